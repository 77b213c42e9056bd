package jsonschema

import (
	"schemagate/validate/internal/codec"
	"schemagate/validate/internal/jsontape"
)

// Most subschemas can be applied while a record is read, with no index of it.
// A value for any other is indexed and given to check, so the keywords that are
// hard to get right are written once. Each method here returns the offset after
// its value, or jsontape.Refused unless the value is surely valid.

// EncodeAtOnce implements codec.OnePass.
func (s *schema) EncodeAtOnce(dst, record []byte, run *codec.Run) (encoded []byte, valid bool, err error) {
	text, valid, err := s.streamWhole(record, run)
	if !valid {
		return dst, false, err
	}
	return text.AppendCompact(dst), true, nil
}

// CheckAtOnce implements codec.Skimmer.
func (s *schema) CheckAtOnce(payload []byte, run *codec.Run) (valid bool, err error) {
	if _, marked := jsontape.ByteOrderMark(payload); !marked {
		_, valid, err = s.streamWhole(payload, run)
	}
	return valid, err
}

func (s *schema) streamWhole(record []byte, run *codec.Run) (_ *jsontape.Stream, valid bool, err error) {
	if s.root.streamed == 0 {
		return nil, false, nil
	}
	w := startWalk(run)
	defer w.end(&valid, &err)
	text, at := run.Stream(record)
	if !text.Ends(w.stream(s.root, text, at, 0)) || w.halted() || run.Tape.HasNameOver(maxNameBytes) {
		return nil, false, w.err
	}
	return text, true, nil
}

// streamedTypes returns the types of value to which n can be applied as they are read.
func streamedTypes(n *node) typeSet {
	if n.never || n.scope != nil || n.unevaluatedProperties != nil || n.unevaluatedItems != nil {
		return 0
	}
	if n.inPlace != nil {
		return n.aliasedTypes()
	}
	types := n.types
	if n.enums != nil {
		types &= typeString
	}
	if o := n.object; o == nil || o.patterns != nil || o.propertyNames != nil || o.dependencies != nil || len(o.fields.byName) > len(fieldSet{})*64 {
		types &^= typeObject
	}
	if a := n.array; a == nil || a.unique || a.prefix != nil || a.contains != nil {
		types &^= typeArray
	}
	return types
}

// aliasedTypes is every type if n does nothing but refer to another node, and otherwise none.
func (n *node) aliasedTypes() typeSet {
	r := n.inPlace
	if len(r.all) == 1 && r.dynamic == nil && r.anyOf == nil && r.oneOf == nil && r.not == nil && r.condition == nil &&
		n.types == anyType && n.enums == nil && n.text == nil && n.number == nil && n.object == nil && n.array == nil {
		return anyType
	}
	return 0
}

func (w *walker) stream(n *node, text *jsontape.Stream, at, depth int) (end int) {
	kind := text.Kind(at)
	if kind == jsontape.Number && n != nil {
		whole, _, places, end := text.ShortNumber(at)
		if end != jsontape.Refused && (places == 0 && n.sure.whole.holds(whole) || n.sure.fraction.holds(whole)) {
			return passIf(w.run.Spend(1), end)
		}
	}
	if n == nil || n.streamed&typesOfKind[kind] == 0 {
		v, end := text.Index(at, depth)
		return passIf(end != jsontape.Refused && w.check(n, v, false), end)
	}
	if !w.run.Spend(1) {
		return jsontape.Refused
	}
	if n.inPlace != nil {
		return w.streamAlias(n.inPlace.all[0], text, at, depth)
	}
	switch kind {
	case jsontape.String:
		content, end := text.String(at)
		if n.sure.textBytes.holds(int64(len(content))) {
			return end
		}
		for _, allowed := range n.enums {
			end = passIf(w.isStringAmong(allowed, content), end)
		}
		return passIf(n.text == nil || w.checkString(n.text, content, jsontape.Value{}), end)
	case jsontape.Number:
		number, whole, end := text.Number(at)
		return passIf(end != jsontape.Refused && (whole || n.types&typeNumber != 0 || w.isInteger(number)) &&
			(n.number == nil || w.checkNumber(n.number, number, jsontape.Value{})), end)
	case jsontape.Object:
		return w.streamObject(n.object, text, at, depth)
	case jsontape.Array:
		return w.streamArray(n.array, text, at, depth)
	}
	return text.Literal(at)
}

// streamAlias bounds the stack as checkNested does: a chain of references can repeat at each level of a record.
func (w *walker) streamAlias(target *node, text *jsontape.Stream, at, depth int) int {
	if w.depth+depth >= maxDepth {
		return jsontape.Refused
	}
	w.depth++
	end := w.stream(target, text, at, depth)
	w.depth--
	return end
}

// typesOfKind is typesFor, as a table.
var typesOfKind = func() (types [256]typeSet) {
	for kind := range types {
		types[kind] = typesFor(jsontape.Kind(kind))
	}
	return types
}()

func passIf(valid bool, end int) int {
	if valid {
		return end
	}
	return jsontape.Refused
}

// fieldSet holds fields by their numbers.
type fieldSet [4]uint64

// add reports whether the field is new to the set.
func (s *fieldSet) add(number int) bool {
	word, bit := &s[uint(number)/64%uint(len(s))], uint64(1)<<(uint(number)%64)
	isNew := *word&bit == 0
	*word |= bit
	return isNew
}

func (w *walker) streamObject(rules *objectRules, text *jsontape.Stream, at, depth int) int {
	var declared fieldSet
	others, size, present, previous := text.OpenNames(), 0, 0, -1
	at, more := text.Enter(at, depth, '}')
	for ; more; size++ {
		number, name, value := text.Field(rules.fields.numbers, previous, at)
		applied := rules.additional
		if previous = number; number < 0 {
			value = passIf(text.IsNew(others, name), value)
		} else {
			known := &rules.fields.list[number]
			value = passIf(declared.add(number), value)
			if known.required {
				present++
			}
			if known.schema != nil {
				applied = known.schema
			}
		}
		at, more = text.Next(w.stream(applied, text, value, depth+1), '}')
	}
	text.CloseNames(others)
	return passIf(w.run.Spend(size) && present == len(rules.required) && rules.size.holds(size), at)
}

func (w *walker) streamArray(rules *arrayRules, text *jsontape.Stream, at, depth int) int {
	size := 0
	at, more := text.Enter(at, depth, ']')
	for ; more; size++ {
		at, more = text.Next(w.stream(rules.rest, text, at, depth+1), ']')
	}
	return passIf(rules.size.holds(size), at)
}
