package devregistry

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"

	"schemagate/validate"
)

// fingerprint is equal for two schemas that differ only in how they are written.
type fingerprint struct {
	// schema is the same however the schema is written. spelling differs between ways to write one
	// Avro schema. It is needed because older data folders hold those under different ids, and
	// because GUIDs are made from it.
	schema, spelling  [sha256.Size]byte
	metadata, ruleSet string
}

// fingerprintOf needs compiled only for Protobuf. If compiled is nil, it uses the text.
func fingerprintOf(c content, compiled *validate.Schema) fingerprint {
	text := canonicalJSON(c.Text)
	if compiled != nil {
		if descriptor, ok := compiled.SerializedDescriptor(); ok {
			text = canonicalDescriptor(descriptor)
			// A constraint that cannot be read is not in the descriptor, yet removing it makes another schema.
			if err := compiled.CompileConstraints(); err != nil {
				text += err.Error()
			}
		}
	}
	sum := func(text string) [sha256.Size]byte {
		return sha256.Sum256(fmt.Appendf(nil, "%s %q %#v", c.Format, text, append([]Reference{}, c.References...)))
	}
	spelling := sum(text)
	f := fingerprint{schema: spelling, spelling: spelling, metadata: canonicalJSON(string(c.Metadata)), ruleSet: canonicalJSON(string(c.RuleSet))}
	if c.Format == validate.Avro {
		if digest, err := validate.AvroDigest(c.Text, nil); err == nil {
			f.schema = sum(string(digest[:]))
		}
	}
	return f
}

func (c *catalog) fingerprintAll() {
	for _, s := range c.Schemas {
		var compiled *validate.Schema
		if s.Format == validate.Protobuf {
			compiled, _ = c.compile(s.content) // One that no longer compiles is still served.
		}
		s.fingerprint = fingerprintOf(s.content, compiled)
	}
}

// matches reports whether a request with this fingerprint means a stored schema. A request
// without metadata or rules matches a schema that has any.
func (f fingerprint) matches(stored fingerprint) bool {
	return f.schema == stored.schema &&
		(f.metadata == "" || f.metadata == stored.metadata) &&
		(f.ruleSet == "" || f.ruleSet == stored.ruleSet)
}

// withSchema returns the versions that a request with this fingerprint means. If some of them
// have exactly its spelling, it returns only those.
func (c *catalog) withSchema(versions []version, f fingerprint) []version {
	var same, respelled []version
	for _, v := range versions {
		switch stored := c.Schemas[v.ID].fingerprint; {
		case !f.matches(stored):
		case f.spelling == stored.spelling:
			same = append(same, v)
		default:
			respelled = append(respelled, v)
		}
	}
	if len(same) > 0 {
		return same
	}
	return respelled
}

// guid is a version 8 UUID made from the content, so it is the same in every folder.
func (f fingerprint) guid() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%x %q %q", f.spelling, f.metadata, f.ruleSet))
	sum[6], sum[8] = sum[6]&0x0f|0x80, sum[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

// canonicalJSON drops white space and sorts keys. Other text is only trimmed.
func canonicalJSON(text string) string {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil || decoder.More() {
		return strings.TrimSpace(text)
	}
	canonical, _ := json.Marshal(value) // What was decoded can be encoded.
	return string(canonical)
}

// canonicalDescriptor drops what differs between a .proto file and the
// descriptor that a generated class registers for it.
func canonicalDescriptor(serialized string) string {
	var file descriptorpb.FileDescriptorProto
	data, err := base64.StdEncoding.DecodeString(serialized)
	if err != nil || proto.Unmarshal(data, &file) != nil {
		return serialized
	}
	file.Name, file.SourceCodeInfo = nil, nil
	if file.GetSyntax() == "proto2" {
		file.Syntax = nil
	}
	dropDefaultJSONNames(file.Extension, file.MessageType)
	if data, err = (proto.MarshalOptions{Deterministic: true}).Marshal(&file); err != nil {
		return serialized
	}
	return string(data)
}

func dropDefaultJSONNames(fields []*descriptorpb.FieldDescriptorProto, messages []*descriptorpb.DescriptorProto) {
	for _, field := range fields {
		words := strings.Split(field.GetName(), "_")
		for i, word := range words {
			if i > 0 && word != "" {
				words[i] = strings.ToUpper(word[:1]) + word[1:]
			}
		}
		if field.GetJsonName() == strings.Join(words, "") {
			field.JsonName = nil
		}
	}
	for _, message := range messages {
		dropDefaultJSONNames(message.Field, message.NestedType)
		dropDefaultJSONNames(message.Extension, nil)
	}
}
