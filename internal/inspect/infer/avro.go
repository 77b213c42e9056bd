package infer

import (
	"cmp"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"schemagate/validate"
)

// avroUnion is a plain type if it has one branch.
type avroUnion = oneOrList[avroType]

type avroType struct {
	Type        string      `json:"type"`
	Name        string      `json:"name,omitzero"`
	Namespace   string      `json:"namespace,omitzero"`
	LogicalType string      `json:"logicalType,omitzero"`
	Precision   int         `json:"precision,omitzero"`
	Scale       *int        `json:"scale,omitzero"`
	Fields      []avroField `json:"fields,omitzero"`
	Items       avroUnion   `json:"items,omitzero"`
	Values      avroUnion   `json:"values,omitzero"`
}

type avroField struct {
	Name    string         `json:"name"`
	Type    avroUnion      `json:"type"`
	Default jsontext.Value `json:"default,omitzero"`
}

// MarshalJSONTo writes a primitive type as its name alone.
func (t avroType) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if t.LogicalType == "" && t.Fields == nil && t.Items == nil && t.Values == nil {
		return encoder.WriteToken(jsontext.String(t.Type))
	}
	type inFull avroType
	return json.MarshalEncode(encoder, inFull(t))
}

// avroWrappers are the types that can be a branch beside an object's. The gateway reads an object
// whose only key is one of its union's types as a value of that type.
var avroWrappers = []string{"boolean", "int", "long", "double", "bytes", "string", "array", "map"}

type avroPrinter struct {
	namespace string
	names     recordNames
	notes     []Note
	// err is the first value that no Avro type can hold.
	err error
}

func printAvro(root *shape, fullName string) ([]byte, []Note, error) {
	namespace, name := splitAvroName(fullName)
	p := avroPrinter{namespace: namespace, names: recordNames{}}
	schema := p.union(root, "", name, false)
	if p.err != nil {
		return nil, p.notes, p.err
	}
	text, err := indented(schema)
	return text, p.notes, err
}

func (p *avroPrinter) note(path, format string, args ...any) {
	p.notes = append(p.notes, newNote(path, format, args...))
}

// union returns a branch for each kind of value. name is for a record among them.
func (p *avroPrinter) union(s *shape, path, name string, optional bool) (branches avroUnion) {
	// Nothing is known of the items of empty arrays. A later version can widen null to any union.
	if s == nil {
		return avroUnion{{Type: "null"}}
	}
	// A default must be of the first branch.
	if optional || s.has(kindNull) {
		branches = append(branches, avroType{Type: "null"})
	}
	if s.has(kindBoolean) {
		branches = append(branches, avroType{Type: "boolean"})
	}
	branches = append(branches, p.numbers(s, path)...)
	if s.has(kindString) {
		branches = append(branches, p.text(s, path))
	}
	if s.has(kindObject) {
		branches = append(branches, p.object(s, path, name, optional || len(s.types()) > 1))
	}
	if s.has(kindArray) {
		branches = append(branches, avroType{Type: "array", Items: p.union(s.items, path+"/*", name+"Item", false)})
	}
	for _, branch := range branches {
		if at := s.loneKeys[branch.Type]; at != nil && len(branches) > 1 {
			p.note(path, "an object whose only key is %q can be read as that branch of the union, and not as an object (first at %s)", branch.Type, at.where)
		}
	}
	return branches
}

// numbers gives integers a branch of their own unless a double holds them all exactly.
func (p *avroPrinter) numbers(s *shape, path string) (branches avroUnion) {
	if s.pastDouble != nil && p.err == nil {
		p.err = errors.New(newNote(path, "the number at %s is too large for Avro's double; a JSON Schema can describe it", s.pastDouble.where).String())
	}
	if s.has(kindNumber) {
		branches = append(branches, avroType{Type: "double"})
	}
	switch {
	case s.integerDigits > 0:
		// This is the most that many databases take, and it leaves room for larger values.
		const usualPrecision = 38
		return append(branches, avroType{Type: "bytes", LogicalType: "decimal", Precision: max(s.integerDigits, usualPrecision), Scale: new(0)})
	case s.pastExactDouble || s.has(kindInteger) && !s.has(kindNumber):
		return append(branches, avroType{Type: "long"})
	}
	return branches
}

func (p *avroPrinter) text(s *shape, path string) avroType {
	format, misfits := s.nearestFormat(validate.Avro)
	// A time is stored as a number, so beside other numbers a reader could not tell them apart.
	if misfits.count == 0 && (format.avroType == "string" || !s.has(kindInteger) && !s.has(kindNumber)) {
		return avroType{Type: format.avroType, LogicalType: format.name}
	}
	if other, others := s.nearestFormat(validate.JSONSchema); misfits.count > 0 && others.count == 0 && other.name == "date-time" {
		p.note(path, "stays a string, since an Avro timestamp would lose the offset or another part of the date-time at %s", misfits.first.where)
	}
	return avroType{Type: "string"}
}

func (p *avroPrinter) object(s *shape, path, name string, inUnion bool) avroType {
	values, fields := s.values, s.fieldsInOrder()
	// The gateway takes any field name, but most Avro libraries do not. A field under another name would not match the samples.
	if i := slices.IndexFunc(fields, func(f *field) bool { return !avroName.MatchString(f.name) }); i >= 0 {
		p.note(path, "is a map, since Avro does not allow %q as the name of a field; rename it to get a record", fields[i].name)
		values = s.mergedFields()
	}
	if values != nil {
		return avroType{Type: "map", Values: p.union(values, path+"/*", name+"Value", false)}
	}
	record := avroType{Type: "record", Name: p.names.take(name), Fields: []avroField{}}
	// In a union, a field with the name of its record could be read as a wrapper.
	for inUnion && s.byName[record.Name] != nil {
		record.Name = p.names.take(name)
	}
	// The records inside this one inherit its namespace.
	namespace := p.namespace
	record.Namespace, p.namespace = namespace, ""
	for _, f := range fields {
		written := avroField{Name: f.name, Type: p.union(&f.shape, pathTo(path, f.name), cmp.Or(pascalCase(f.name), "Field"), f.firstAbsent != nil)}
		if f.firstAbsent != nil {
			written.Default = jsontext.Value("null")
		}
		record.Fields = append(record.Fields, written)
	}
	p.namespace = namespace
	return record
}
