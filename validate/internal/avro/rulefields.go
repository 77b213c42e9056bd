package avro

import (
	"slices"
	"strconv"

	"schemagate/validate/internal/codec"
)

// typeNames has the types that a field rule applies to. An enum or a fixed is not one.
var typeNames = map[kind]string{
	kindNull: "NULL", kindBoolean: "BOOLEAN", kindInt: "INT", kindLong: "LONG",
	kindFloat: "FLOAT", kindDouble: "DOUBLE", kindBytes: "BYTES", kindString: "STRING",
}

// RegistryRuleInput implements codec.Codec.
func (s *schema) RegistryRuleInput(payload []byte, listFields bool, run *codec.Run) (any, []codec.Field, error) {
	b := &registryBuilder{valueBuilder: valueBuilder{run: run}, listFields: listFields}
	s.read(payload, run, b)
	return b.result, b.fields, nil
}

// FixedFields implements codec.Codec.
func (s *schema) FixedFields() (fixed []codec.FixedField) {
	for _, f := range s.root.fields {
		branches := f.node.alternatives()
		if slices.ContainsFunc(branches, func(n *node) bool { return typeNames[n.kind] == "" }) {
			continue
		}
		var kinds codec.Kinds
		for _, n := range branches {
			kinds |= n.logicalKinds()
		}
		fixed = append(fixed, codec.FixedField{Field: f.forRules(), Kinds: kinds})
	}
	return fixed
}

func (f *field) forRules() codec.Field {
	return codec.Field{Name: f.name, FullName: f.fullName, Tags: f.tags}
}

// registryBuilder is the sink that builds values for the registry's rules.
type registryBuilder struct {
	valueBuilder
	listFields bool
	fields     []codec.Field
	// within has an entry for each of parents, while fields are listed.
	within []enclosure
}

// enclosure is a record, array or map that is being read.
type enclosure struct {
	place    *codec.Place
	isRecord bool
	// field is the innermost field that is being read, and holder its record.
	// Both are nil in an array or map that no record encloses.
	field  *field
	holder *codec.Holder
}

func (b *registryBuilder) field(f *field) {
	if b.valueBuilder.field(f); b.listFields {
		b.within[len(b.within)-1].field = f
	}
}

func (b *registryBuilder) open(n *node) {
	if !b.listFields || n.kind == kindUnion {
		b.valueBuilder.open(n)
		return
	}
	entered := b.here()
	b.valueBuilder.open(n)
	if entered.isRecord = n.kind == kindRecord; entered.isRecord {
		entered.holder = &codec.Holder{Value: b.parents[len(b.parents)-1].object}
	}
	b.within = append(b.within, entered)
}

func (b *registryBuilder) close(n *node, branch int) {
	if b.valueBuilder.close(n, branch); b.listFields && n.kind != kindUnion {
		b.within = b.within[:len(b.within)-1]
	}
}

// here returns the innermost enclosure, with place set to where its next value goes.
func (b *registryBuilder) here() enclosure {
	if len(b.within) == 0 {
		return enclosure{}
	}
	at, parent := b.within[len(b.within)-1], b.parents[len(b.parents)-1]
	if parent.object == nil {
		parent.key = strconv.Itoa(len(parent.array))
	}
	at.place = at.place.Child(parent.key)
	return at
}

func (b *registryBuilder) scalar(n *node, read scalar) {
	value := storedValue(n, read)
	if n.convertedKind() != 0 {
		logical := codec.Logical{Usual: value, Converted: b.convertedValue(n, read), Stored: value}
		if n.usuallyConverted() {
			logical.Usual = logical.Converted
		}
		value = logical
	}
	if at := b.here(); at.field != nil && typeNames[n.kind] != "" && b.run.Spend(codec.StepsPerField) {
		listed := at.field.forRules()
		listed.TypeName, listed.Holder, listed.Value, listed.Place, listed.Element = typeNames[n.kind], at.holder, value, at.place, !at.isRecord
		b.fields = append(b.fields, listed)
	}
	b.add(value)
}
