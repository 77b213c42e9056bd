package avro

import (
	"math"
	"math/big"

	"github.com/go-json-experiment/json/jsontext"
	hamba "github.com/hamba/avro/v2"

	"schemagate/validate/internal/codec"
	"schemagate/validate/internal/exact"
	"schemagate/validate/internal/fault"
	"schemagate/validate/internal/jsontape"
)

// builder turns hamba's reading of a normalized schema into nodes.
type builder struct {
	named  map[hamba.Schema]*node
	fields []*field
}

func (b *builder) build(parsed hamba.Schema) *node {
	if reference, ok := parsed.(*hamba.RefSchema); ok {
		parsed = reference.Schema()
	}
	if n, ok := b.named[parsed]; ok {
		return n
	}
	n := &node{label: string(parsed.Type())}
	if named, ok := parsed.(hamba.NamedSchema); ok {
		n.name, n.doc = property[string](named, propName), property[string](named, propDoc)
		n.label, b.named[parsed] = n.name, n
	}
	switch parsed := parsed.(type) {
	case *hamba.RecordSchema:
		b.record(n, parsed)
	case *hamba.EnumSchema:
		n.kind = kindEnum
		for _, symbol := range property[[]any](parsed, propSymbols) {
			text, _ := symbol.(string)
			n.symbols, n.quoted = append(n.symbols, text), append(n.quoted, quote(text))
		}
		n.numbers, n.names = jsontape.NewFields(n.symbols), fault.NewNames(n.quoted)
	case *hamba.ArraySchema:
		n.kind, n.element = kindArray, b.build(parsed.Items())
	case *hamba.MapSchema:
		n.kind, n.element = kindMap, b.build(parsed.Values())
	case *hamba.UnionSchema:
		var branches []*node
		for _, branch := range parsed.Types() {
			branches = append(branches, b.build(branch))
		}
		n.kind, n.union = kindUnion, newUnion(branches)
	case *hamba.FixedSchema:
		n.kind, n.size = kindFixed, parsed.Size()
		applyLogicalType(n, parsed)
	case *hamba.PrimitiveSchema:
		n.kind = primitiveKinds[n.label]
		applyLogicalType(n, parsed)
	}
	return n
}

func (b *builder) record(n *node, parsed *hamba.RecordSchema) {
	n.kind = kindRecord
	var names []string
	for _, source := range parsed.Fields() {
		f := &field{name: property[string](source, propName), defaultText: property[string](source, propDefault)}
		f.fullName, f.tags = n.name+"."+f.name, codec.TagsIn(source.Prop(codec.TagsKey))
		if f.defaultText != "" {
			f.defaultState = defaultPending
		}
		f.quoted, f.doc, f.node = quote(f.name), property[string](source, propDoc), b.build(source.Type())
		n.fields, b.fields, names = append(n.fields, f), append(b.fields, f), append(names, f.name)
	}
	n.numbers, n.names = jsontape.NewFields(names), fault.NewNames(names)
	n.variableScale = isVariableScaleDecimal(n, property[string](parsed, propConnectName))
}

var timeTypes = map[string]struct {
	kind    kind
	logical logical
	scale   int
}{
	"date":                   {kindInt, logicalDate, 0},
	"time-millis":            {kindInt, logicalTime, 3},
	"time-micros":            {kindLong, logicalTime, 6},
	"timestamp-millis":       {kindLong, logicalTimestamp, 3},
	"timestamp-micros":       {kindLong, logicalTimestamp, 6},
	"timestamp-nanos":        {kindLong, logicalTimestamp, 9},
	"local-timestamp-millis": {kindLong, logicalLocalTimestamp, 3},
	"local-timestamp-micros": {kindLong, logicalLocalTimestamp, 6},
	"local-timestamp-nanos":  {kindLong, logicalLocalTimestamp, 9},
}

// applyLogicalType leaves n plain if its logical type is unknown or invalid, as
// the specification requires. A duration is plain too: any 12 bytes are one.
func applyLogicalType(n *node, parsed properties) {
	n.logicalName = property[string](parsed, propLogical)
	if t, ok := timeTypes[n.logicalName]; ok && t.kind == n.kind {
		n.logical, n.scale = t.logical, t.scale
	}
	switch n.logicalName {
	case "uuid":
		if n.kind == kindString || n.kind == kindFixed && n.size == uuidBytes {
			n.logical = logicalUUID
		}
	case "big-decimal":
		if n.kind == kindBytes {
			n.logical, n.precision = logicalBigDecimal, exact.MaxDecimalDigits
		}
	case "decimal":
		precision, scale := int(property[float64](parsed, propDigits)), int(property[float64](parsed, propScale))
		hasRoom := n.kind == kindBytes || n.kind == kindFixed && float64(precision) <= math.Log10(2)*(8*float64(n.size)-1)
		if hasRoom && precision > 0 && scale <= precision {
			n.logical, n.precision, n.scale = logicalDecimal, precision, scale
		}
	}
	applyConnectDecimal(n, parsed)
	if n.kind == kindInt || n.kind == kindLong {
		n.usual = usualValues(n)
	}
	if n.isDecimal() {
		n.tooMany = new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(min(n.precision, exact.MaxDecimalDigits))), nil)
	}
}

type properties interface{ Prop(string) any }

func property[T any](parsed properties, name string) T {
	value, _ := parsed.Prop(name).(T)
	return value
}

func quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // decoded JSON is valid UTF-8
	return string(quoted)
}
