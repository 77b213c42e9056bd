package protobuf

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	pb "buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"schemagate/internal/schemadoc"
	"schemagate/validate/internal/fault"
	"schemagate/validate/internal/pattern"
)

// neededFields returns the fields that break a constraint by being left out, such as a string with a min_len.
func (d documenter) neededFields(m *message) map[string]bool {
	needed := map[string]bool{}
	if d.constraints != nil {
		note := func(path []string) string {
			if len(path) == 1 {
				needed[path[0]] = true
			}
			return ""
		}
		// If there is no verdict, no field is known to be needed.
		_ = d.constraints.Run(dynamicpb.NewMessage(m.descriptor), d.run.Limits.Steps, note, &fault.List{Limit: math.MaxInt})
	}
	return needed
}

// oneof is a group of fields, of which at most one may be set.
type oneof struct {
	fields   []*field
	required bool
	advice   string
}

// oneofs returns the message's own oneofs, and those that a constraint declares. It leaves out any that cannot be broken.
func (d documenter) oneofs(m *message) (groups []*oneof) {
	add := func(required bool, fields []*field) {
		const listedBytes = 300 // Each field repeats the list.
		var names []string
		for _, f := range fields {
			names = append(names, m.nameOf(f))
		}
		if count := map[bool]string{true: "exactly", false: "at most"}[required]; len(fields) > 1 || required && len(fields) > 0 {
			groups = append(groups, &oneof{fields, required, fmt.Sprintf("Send %s one of: %s.", count, fault.Clip(strings.Join(names, ", "), listedBytes))})
		}
	}
	for i := range m.descriptor.Oneofs().Len() {
		declared := m.descriptor.Oneofs().Get(i)
		var fields []*field
		for j := range declared.Fields().Len() {
			fields = append(fields, m.byNumber(declared.Fields().Get(j).Number()))
		}
		rules, _ := d.constraints.Rules(declared).(*pb.OneofRules)
		add(rules.GetRequired(), fields)
	}
	rules, _ := d.constraints.Rules(m.descriptor).(*pb.MessageRules)
	for _, rule := range rules.GetOneof() {
		var fields []*field
		for _, name := range rule.GetFields() {
			if f := m.byName[name]; f != nil {
				fields = append(fields, f)
			}
		}
		add(rule.GetRequired(), fields)
	}
	return groups
}

// constrain adds a field's constraints to its schema, and reports whether they require the field.
// The schema may be looser than a constraint, but must not be stricter.
func (d documenter) constrain(s *schemadoc.Schema, f *field, inOneof bool) (required bool) {
	rules, _ := d.constraints.Rules(f.descriptor).(*pb.FieldRules)
	ignoresZero := rules.GetIgnore() == pb.Ignore_IGNORE_IF_ZERO_VALUE || inOneof && !rules.HasIgnore()
	applyRules(s, f, rules, ignoresZero && !f.descriptor.HasPresence())
	if required = rules.GetRequired() && rules.GetIgnore() != pb.Ignore_IGNORE_ALWAYS; !required || f.descriptor.HasPresence() {
		return required
	}
	// Such a field counts as set only if it is not empty or zero.
	switch {
	case f.isMap:
		s.MinProperties = max(s.MinProperties, 1)
	case f.list:
		s.MinItems = max(s.MinItems, 1)
	case f.kind == protoreflect.StringKind || f.kind == protoreflect.BytesKind:
		s.MinLength = max(s.MinLength, 1)
	default:
		s.Type, s.Pattern = slices.Clip(s.Type[:min(len(s.Type), 1)]), ""
		exclude(s, f, constants(f, f.descriptor.Default()))
	}
	return true
}

// zeroOf returns a schema that matches only the zero value of s, which describes f or one of its elements.
func zeroOf(s *schemadoc.Schema, f *field) *schemadoc.Schema {
	var zeros []jsontext.Value
	if s.Type == nil && f.enum != nil {
		zeros = constants(f, protoreflect.ValueOfInt32(0))
	} else if s.Type != nil {
		zeros = append(zeros, jsontext.Value(cmp.Or(map[string]string{"array": "[]", "object": "{}", "string": `""`, "boolean": "false"}[s.Type[0]], "0")))
	}
	return &schemadoc.Schema{Enum: zeros, Never: zeros == nil}
}

// stringFormats has the formats of which a well-known kind of string has one.
var stringFormats = map[protoreflect.Name][]string{
	"email": {"email"}, "hostname": {"hostname"}, "address": {"hostname", "ipv4", "ipv6"}, "ip": {"ipv4", "ipv6"},
	"ipv4": {"ipv4"}, "ipv6": {"ipv6"}, "uri": {"uri"}, "uri_ref": {"uri-reference"}, "uuid": {"uuid"},
}

// stringSamples are for the well-known kinds of string that JSON Schema has no format for.
var stringSamples = map[protoreflect.Name]string{
	"tuuid": "123e4567e89b42d3a456426614174000", "ulid": "01ARZ3NDEKTSV4RRFFQ69G5FAV", "host_and_port": "api.example.com:443",
	"ip_with_prefixlen": "192.0.2.1/24", "ipv4_with_prefixlen": "192.0.2.1/24", "ipv6_with_prefixlen": "2001:db8::1/32",
	"ip_prefix": "192.0.2.0/24", "ipv4_prefix": "192.0.2.0/24", "ipv6_prefix": "2001:db8::/32",
}

// applyRules goes by the names of the rules, which mean the same for every type that has them.
func applyRules(s *schemadoc.Schema, f *field, rules *pb.FieldRules, ignoresZero bool) {
	if rules == nil || rules.GetIgnore() == pb.Ignore_IGNORE_ALWAYS {
		return
	}
	chosen := rules.ProtoReflect().WhichOneof(rules.ProtoReflect().Descriptor().Oneofs().ByName("type"))
	if chosen == nil || chosen.Name() == "any" || chosen.Name() == "timestamp" || chosen.Name() == "duration" || chosen.Name() == "field_mask" {
		return
	}
	typed := rules.ProtoReflect().Get(chosen).Message()
	if slices.Contains(s.Type, "integer") { // A bound says nothing of a number in text.
		s.Type, s.Pattern = schemadoc.Types{"integer"}, ""
	}
	if ignoresZero { // Generators ignore "else". From an "anyOf" they would make a union.
		others := *s
		s.If, s.Else, others.Description = zeroOf(s, f), &others, ""
		s = &others
	}
	for i := range typed.Descriptor().Fields().Len() {
		if rule := typed.Descriptor().Fields().Get(i); typed.Has(rule) && typed.Get(rule).Interface() != false {
			applyRule(s, f, rule.Name(), typed.Get(rule))
		} else if typed.Has(rule) && rule.Name() == "const" {
			s.Const = jsontext.Value("false")
		}
	}
	// The range of the type says nothing beside a tighter constraint.
	if s.ExclusiveMinimum != nil {
		s.Minimum = nil
	}
	if s.ExclusiveMaximum != nil {
		s.Maximum = nil
	}
	outsideIfReversed(s)
}

func applyRule(s *schemadoc.Schema, f *field, name protoreflect.Name, value protoreflect.Value) {
	count := func() int { return int(min(value.Uint(), math.MaxInt32)) }
	applyNested := func(s *schemadoc.Schema, f *field) {
		rules, _ := value.Message().Interface().(*pb.FieldRules)
		applyRules(s, f, rules, rules.GetIgnore() == pb.Ignore_IGNORE_IF_ZERO_VALUE)
	}
	bounds := map[protoreflect.Name]*jsontext.Value{"gt": &s.ExclusiveMinimum, "gte": &s.Minimum, "lt": &s.ExclusiveMaximum, "lte": &s.Maximum, "const": &s.Const}
	switch name {
	case "gt", "gte", "lt", "lte", "const":
		for _, constant := range constants(f, value) {
			*bounds[name] = constant
		}
	case "in":
		s.Enum = constants(f, value)
		exclude(s, f, nil)
	case "not_in":
		exclude(s, f, constants(f, value))
	case "example":
		s.Examples = constants(f, value)
	case "len", "min_len", "max_len", "len_bytes", "min_bytes", "max_bytes":
		boundLength(s, string(name), count())
	case "pattern", "prefix", "suffix", "contains":
		if text, isText := value.Interface().(string); isText && s.ContentEncoding == "" {
			quoted := regexp.QuoteMeta(text)
			addPattern(s, map[protoreflect.Name]string{"pattern": text, "prefix": "^" + quoted, "suffix": quoted + "$", "contains": quoted}[name])
		}
	case "min_items":
		s.MinItems = count()
	case "max_items":
		s.MaxItems = new(count())
	case "unique":
		s.UniqueItems = true
	case "min_pairs":
		s.MinProperties = count()
	case "max_pairs":
		s.MaxProperties = new(count())
	case "items":
		if s.Items.All != nil {
			applyNested(s.Items.All, f)
		}
	case "values":
		if f.isMap {
			applyNested(s.AdditionalProperties, f.message.fields[entryValue])
		}
	case "keys":
		if f.isMap && s.PropertyNames == nil { // Its keys are strings.
			s.PropertyNames = schemadoc.Of("string")
			applyNested(s.PropertyNames, f.message.fields[entryKey])
		}
	default:
		if s.ContentEncoding != "" {
			return
		}
		if formats := stringFormats[name]; len(formats) == 1 {
			s.Format = formats[0]
		} else if sample, ok := stringSamples[name]; ok {
			s.Examples = []jsontext.Value{schemadoc.Text(sample)}
		} else {
			for _, format := range formats {
				s.AnyOf = append(s.AnyOf, &schemadoc.Schema{Type: s.Type, Format: format})
			}
		}
	}
}

// boundLength applies a rule such as min_len or len_bytes.
func boundLength(s *schemadoc.Schema, rule string, length int) {
	isLeast, isMost := !strings.HasPrefix(rule, "max"), !strings.HasPrefix(rule, "min")
	if s.ContentEncoding != "" {
		if isLeast && length <= 1024 { // Three lengths share each length of base64, so give one that fits.
			s.Examples = []jsontext.Value{schemadoc.Text(base64.StdEncoding.EncodeToString([]byte(strings.Repeat("example ", length)[:length])))}
		}
		length = base64.StdEncoding.EncodedLen(length)
	}
	if isLeast && strings.HasSuffix(rule, "bytes") { // JSON Schema counts characters.
		s.MinLength = max(s.MinLength, (length+utf8.UTFMax-1)/utf8.UTFMax)
	} else if isLeast {
		s.MinLength = max(s.MinLength, length)
	}
	if isMost && (s.MaxLength == nil || length < *s.MaxLength) {
		s.MaxLength = &length
	}
}

// addPattern leaves out a pattern that only RE2 can read.
func addPattern(s *schemadoc.Schema, source string) {
	switch _, err := pattern.Compile(source); {
	case err != nil:
	case s.Pattern == "":
		s.Pattern = source
	default: // Generators ignore "then". From a plain "allOf" they would make a wrong type or a wrong pattern.
		s.If, s.Then = &schemadoc.Schema{}, cmp.Or(s.Then, &schemadoc.Schema{})
		s.Then.AllOf = append(s.Then.AllOf, &schemadoc.Schema{Pattern: source})
	}
}

// exclude refuses some values. An enum gets its own list of the names that are left, since generators ignore "not".
func exclude(s *schemadoc.Schema, f *field, values []jsontext.Value) {
	switch {
	case f.enum != nil && !f.enum.isNull && s.Items.All == nil:
		if s.Enum == nil {
			for _, name := range f.enum.quoted {
				s.Enum = append(s.Enum, jsontext.Value(name))
			}
		}
		s.Enum = slices.DeleteFunc(s.Enum, func(name jsontext.Value) bool {
			return slices.ContainsFunc(values, func(other jsontext.Value) bool { return bytes.Equal(name, other) })
		})
		s.Ref, s.Type, s.Never = "", schemadoc.Types{"string"}, len(s.Enum) == 0
	case values == nil:
	case s.Not == nil:
		s.Not = &schemadoc.Schema{Enum: values}
	default:
		s.Not.Enum = append(s.Not.Enum, values...)
	}
}

// outsideIfReversed follows protovalidate, where a lower bound above the upper one asks for a value outside the two.
func outsideIfReversed(s *schemadoc.Schema) {
	number := func(exclusive, inclusive jsontext.Value) (value float64) {
		if exclusive != nil {
			inclusive = exclusive
		}
		if _, err := fmt.Sscan(string(inclusive), &value); err != nil {
			return math.NaN()
		}
		return value
	}
	if number(s.ExclusiveMinimum, s.Minimum) > number(s.ExclusiveMaximum, s.Maximum) {
		s.AnyOf = []*schemadoc.Schema{
			{Type: s.Type, Minimum: s.Minimum, ExclusiveMinimum: s.ExclusiveMinimum},
			{Type: s.Type, Maximum: s.Maximum, ExclusiveMaximum: s.ExclusiveMaximum},
		}
		s.Minimum, s.ExclusiveMinimum, s.Maximum, s.ExclusiveMaximum = nil, nil, nil, nil
	}
}

// constants spells a rule's value, or each in its list, as a value of the field. It leaves out what JSON cannot spell.
func constants(f *field, value protoreflect.Value) (spelled []jsontext.Value) {
	switch held := value.Interface().(type) {
	case protoreflect.List:
		for i := range held.Len() {
			spelled = append(spelled, constants(f, held.Get(i))...)
		}
		return spelled
	case string:
		return []jsontext.Value{schemadoc.Text(held)}
	case []byte:
		return []jsontext.Value{schemadoc.Text(base64.StdEncoding.EncodeToString(held))}
	}
	text := jsontext.Value(fmt.Sprint(value.Interface()))
	if f.enum != nil {
		for i, quoted := range f.enum.quoted {
			if fmt.Sprint(f.enum.values[i]) == string(text) {
				spelled = append(spelled, jsontext.Value(quoted))
			}
		}
	} else if text.IsValid() {
		spelled = append(spelled, text)
	}
	return spelled
}
