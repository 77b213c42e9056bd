package codec

import (
	"fmt"

	"schemagate/validate/internal/jsontape"
)

// Step leads from a value to the field called Name or, if Any is set, to any
// one of its elements or members.
type Step struct {
	Name string
	Any  bool
}

// Outline tells rules which fields a schema's records can have. A codec whose
// types CEL checks by itself has none.
type Outline interface {
	// Reaches returns false only if no valid record has anything at path. declared
	// then lists the fields that the last step could have named instead.
	Reaches(path []Step) (ok bool, declared []string)
	// Kinds includes every kind of value that a valid record can have at path.
	// other has the additional kinds that the registry's rules see in a Logical.
	Kinds(path []Step) (usual, other Kinds)
}

// Kinds is a set of the types that values have in a rule.
type Kinds uint16

// The kinds. True and False are separate, so that a set can say that a condition is never true.
const (
	Null Kinds = 1 << iota
	True
	False
	Int
	Uint
	Double
	String
	Bytes
	Timestamp
	Duration
	List
	Map
	// Record is an Avro record. To CEL it is a map.
	Record
	// Optional and Opaque are made only by rules. Opaque is all that has no kind of its own.
	Optional
	Opaque

	Bool    = True | False
	AnyKind = Opaque<<1 - 1
)

// Logical is a value of an Avro logical type. In Java, a rule sees the stored
// value or a converted one, depending on a setting of the producer's. So the
// registry's rules may be written for either.
type Logical struct {
	// Usual equals Converted or Stored, whichever RuleInput gives.
	Usual, Converted, Stored any
}

// StepsPerField is what it costs to list a field, which bounds the list's memory.
const StepsPerField = 4

// Field is one value of a primitive type, as Confluent's Java serializers
// present it to a CEL_FIELD rule.
type Field struct {
	Name, FullName string
	// TypeName is STRING, BYTES, INT, LONG, FLOAT, DOUBLE, BOOLEAN or NULL.
	TypeName string
	// Tags are those that are written in the schema.
	Tags []string
	// Holder is the record that declares the field.
	Holder *Holder
	Value  any
	// Place is where Value is. Element says that this is inside the field's array or map.
	Place   *Place
	Element bool
}

// Holder is a record. Its fields share one, so that it is converted for CEL once.
type Holder struct{ Value any }

// FixedField is a Field without its value, and the kinds that its value can have.
type FixedField struct {
	Field
	Kinds Kinds
}

// Place is a position in a record. The record itself is at nil.
type Place struct {
	parent *Place
	key    string
}

// Child returns the place of a field, an index or a map's key.
func (p *Place) Child(key string) *Place { return &Place{p, key} }

// Path returns the keys that lead to p.
func (p *Place) Path() []string {
	if p == nil {
		return nil
	}
	return append(p.parent.Path(), p.key)
}

// PointerTo returns the JSON Pointer for a violation, given the names and indexes
// by which a rule or a constraint reads the field.
type PointerTo func(path []string) string

// Locator is a codec whose JSON input can spell a field's place in more than one way.
type Locator interface {
	// Locate follows the names and indexes by which a rule reads a field through
	// a valid record. It returns the last value on the way that the producer
	// sent, and the part of path that is left.
	Locate(record jsontape.Value, path []string, run *Run) (sent jsontape.Value, rest []string)
}

// TagsKey is the property that holds a field's tags in an Avro or JSON schema.
const TagsKey = "confluent:tags"

// TagsIn returns the tags in the decoded JSON of that property.
func TagsIn(property any) (tags []string) {
	list, _ := property.([]any)
	for _, tag := range list {
		tags = append(tags, fmt.Sprint(tag))
	}
	return tags
}
