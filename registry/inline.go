package registry

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"schemagate/validate"
)

// inlineRulesKey holds rules inside an Avro or JSON schema. It also serves as
// the name of such a rule that has none.
const inlineRulesKey = "confluent:rules"

// Field numbers in confluent/meta.proto, which holds them in a Protobuf schema.
const (
	metaOption    = 1088
	metaRules     = 4
	metaRulesName = 1
)

// inlineRules names the rules written inside a schema or its references.
func inlineRules(s *Schema) []string {
	var names []string
	if s.Source.Format == validate.Protobuf {
		names = inlineProtobufRules(s)
	} else {
		names = inlineJSONRules(s.Source.Text)
		for _, reference := range s.Source.References {
			names = append(names, inlineJSONRules(reference.Text)...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func inlineJSONRules(text string) []string {
	var schema any
	if !strings.Contains(text, "confluent") || json.Unmarshal([]byte(strings.TrimPrefix(text, "\uFEFF")), &schema) != nil {
		return nil
	}
	return appendJSONRules(nil, schema)
}

func appendJSONRules(names []string, node any) []string {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			names = appendJSONRules(names, item)
		}
	case map[string]any:
		rules, _ := node[inlineRulesKey].([]any)
		for _, rule := range rules {
			fields, _ := rule.(map[string]any)
			name, _ := fields["name"].(string)
			names = append(names, cmp.Or(name, inlineRulesKey))
		}
		for _, member := range node {
			names = appendJSONRules(names, member)
		}
	}
	return names
}

func inlineProtobufRules(s *Schema) []string {
	names := descriptorRules(s.Compiled)
	for i, reference := range s.Source.References {
		if isText := strings.Contains(reference.Text, ";"); isText && !strings.Contains(reference.Text, "rules") {
			continue
		}
		// One that does not compile is not imported, since the schema did compile.
		source := validate.Source{Format: validate.Protobuf, Text: reference.Text, References: s.Source.References[:i]}
		if compiled, err := validate.Compile(source); err == nil {
			names = append(names, descriptorRules(compiled)...)
		}
	}
	return names
}

func descriptorRules(compiled *validate.Schema) (names []string) {
	serialized, _ := compiled.SerializedDescriptor()
	data, err := base64.StdEncoding.DecodeString(serialized)
	var file descriptorpb.FileDescriptorProto
	// With no extensions known, every custom option stays an unknown field.
	if err != nil || (proto.UnmarshalOptions{Resolver: new(protoregistry.Types)}).Unmarshal(data, &file) != nil {
		return nil
	}
	_ = protorange.Range(file.ProtoReflect(), func(path protopath.Values) error { // It fails only if this does.
		if last := path.Index(-1); last.Step.Kind() == protopath.UnknownAccessStep {
			for _, rule := range nestedFields(last.Value.Bytes(), metaOption, metaRules) {
				name := slices.Concat(nestedFields(rule, metaRulesName)...)
				names = append(names, cmp.Or(string(name), inlineRulesKey))
			}
		}
		return nil
	})
	return names
}

// nestedFields returns the length-delimited values at a path of field numbers.
func nestedFields(message []byte, path ...protowire.Number) (values [][]byte) {
	if len(path) == 0 {
		return [][]byte{message}
	}
	for len(message) > 0 {
		number, kind, length := protowire.ConsumeField(message)
		if length < 0 {
			break
		}
		if number == path[0] && kind == protowire.BytesType {
			_, _, tagLength := protowire.ConsumeTag(message)
			value, _ := protowire.ConsumeBytes(message[tagLength:])
			values = append(values, nestedFields(value, path[1:]...)...)
		}
		message = message[length:]
	}
	return values
}
