package jsonschema

import (
	"schemagate/validate/internal/jsontape"
	"schemagate/validate/internal/pattern"
)

// node is one compiled subschema. A nil node allows everything, and a nil
// group of rules has nothing to check.
type node struct {
	never   bool // the schema "false"
	types   typeSet
	enums   []*valueSet // const and enum
	text    *stringRules
	number  *numberRules
	object  *objectRules
	array   *arrayRules
	inPlace *inPlaceRules

	unevaluatedProperties, unevaluatedItems *node

	scope *dynamicScope // nil unless its resource has dynamic anchors
	shape *shape
	// flat is what is streamed in place of this node, or nil; see flatten.go. The three fields
	// after it are set only in a flat form.
	flat *node
	// streamed is the types of value that need no index to be checked; see stream.go.
	streamed typeSet
	sure     sure
	union    []*node

	title, location string
	hasDefault      bool // only compatibility checks use it
	// ruleTags are its confluent:tags, which count where it is a property's schema.
	ruleTags []string
	refName  string // what its $ref leads to, such as "Card" for #/$defs/Card
}

// span bounds a length or a count. Either end is -1 where the schema sets none.
type span struct{ least, most int }

func (s span) holds(n int) bool { return n >= s.least && (s.most < 0 || n <= s.most) }

var unbounded = span{-1, -1}

type stringRules struct {
	length  span
	pattern *pattern.Pattern
	formats []*format // "format", and draft-07's content keywords
}

type numberRules struct {
	bounds     []bound
	multipleOf *divisor
}

type objectRules struct {
	size          span
	fields        fieldTable
	names         []string // of "properties", sorted
	required      []string
	patterns      []patternField
	additional    *node
	propertyNames *node
	dependencies  []dependency
}

type patternField struct {
	pattern *pattern.Pattern
	schema  *node
}

// dependency is what an object must satisfy once it has the field called trigger.
type dependency struct {
	trigger  string
	required []string
	schema   *node
}

type arrayRules struct {
	size     span
	unique   bool
	prefix   []*node
	rest     *node
	contains *node
	matches  span // how many elements must fit contains
	// containsEvaluates says that those elements count as evaluated.
	containsEvaluates bool
}

// inPlaceRules apply other schemas to the same value.
type inPlaceRules struct {
	all                        []*node // $ref and allOf
	dynamic                    *dynamicRef
	anyOf, oneOf               []*node
	not                        *node
	condition, then, otherwise *node
}

// dynamicRef leads to the outermost anchor of its name, or else to fallback.
type dynamicRef struct {
	anchor   string
	fallback *node
}

// dynamicScope holds one resource's dynamic anchors.
type dynamicScope struct{ anchors map[string]*node }

// typeSet is a set of JSON Schema's types. One with typeNumber also has typeInteger.
type typeSet uint8

const (
	typeObject typeSet = 1 << iota
	typeArray
	typeString
	typeNumber
	typeInteger
	typeBoolean
	typeNull
	anyType = typeNull<<1 - 1
)

var (
	typeNames  = []string{"object", "array", "string", "number", "integer", "boolean", "null"}
	typeOfKind = [256]typeSet{
		jsontape.Object: typeObject, jsontape.Array: typeArray, jsontape.String: typeString, jsontape.Number: typeNumber,
		jsontape.True: typeBoolean, jsontape.False: typeBoolean, jsontape.Null: typeNull,
	}
)

// typesFor returns the types that a value of some kind may have.
func typesFor(kind jsontape.Kind) typeSet { return typeOfKind[kind].widened() }

func (t typeSet) widened() typeSet {
	if t&typeNumber != 0 {
		return t | typeInteger
	}
	return t
}

func (t typeSet) names() []string {
	if t&typeNumber != 0 {
		t &^= typeInteger
	}
	var names []string
	for i, name := range typeNames {
		if t&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}
