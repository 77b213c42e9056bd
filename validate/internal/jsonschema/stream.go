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
	if s.root.flat == nil || s.root.flat.streamed == 0 {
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

// streamedTypes returns the types of value to which a flat node can be applied as they are read.
func streamedTypes(n *node) typeSet {
	types := n.types
	if n.union != nil {
		if types&typeNumber == 0 {
			types &^= typeInteger // A branch would not see to it that the number is whole.
		}
		return types
	}
	if n.enums != nil {
		types &= typeString
	}
	if n.object == nil || !n.object.canStream() {
		types &^= typeObject
	}
	if a := n.array; a == nil || a.unique || a.prefix != nil || a.contains != nil {
		types &^= typeArray
	}
	return types
}

func (o *objectRules) canStream() bool {
	return o.patterns == nil && o.propertyNames == nil && o.dependencies == nil && len(o.fields.list) <= len(fieldSet{})*64
}

func (w *walker) stream(applied *node, text *jsontape.Stream, at, depth int) (end int) {
	kind := text.Kind(at)
	if applied == nil || applied.flat == nil || applied.flat.streamed&typesOfKind[kind] == 0 {
		return w.indexed(applied, text, at, depth)
	}
	switch n := applied.flat; {
	case n.union != nil:
		return w.streamUnion(applied, text, at, depth)
	case !w.run.Spend(1):
		return jsontape.Refused
	case kind == jsontape.String:
		if n.sure.symbols != nil {
			symbol, end := text.Symbol(n.sure.symbols, at)
			return passIf(symbol != jsontape.Undeclared, end)
		}
		content, end := text.String(at)
		if n.sure.textBytes.holds(int64(len(content))) {
			return end
		}
		for _, allowed := range n.enums {
			end = passIf(w.isStringAmong(allowed, content), end)
		}
		return passIf(n.text == nil || w.checkString(n.text, content, jsontape.Value{}), end)
	case kind == jsontape.Number:
		whole, _, places, end := text.ShortNumber(at)
		if end != jsontape.Refused && (places == 0 && n.sure.whole.holds(whole) || n.sure.fraction.holds(whole)) {
			return end
		}
		number, isWhole, end := text.Number(at)
		return passIf(end != jsontape.Refused && (isWhole || n.types&typeNumber != 0 || w.isInteger(number)) &&
			(n.number == nil || w.checkNumber(n.number, number, jsontape.Value{})), end)
	case kind == jsontape.Object:
		return w.streamObject(n.object, text, at, depth)
	case kind == jsontape.Array:
		return w.streamArray(n.array, text, at, depth)
	}
	return text.Literal(at)
}

func (w *walker) indexed(n *node, text *jsontape.Stream, at, depth int) int {
	v, end := text.Index(at, depth)
	return passIf(end != jsontape.Refused && w.check(n, v, false), end)
}

// streamUnion bounds the stack as checkNested does: a chain of unions can repeat at each level of a record.
func (w *walker) streamUnion(n *node, text *jsontape.Stream, at, depth int) int {
	branch := w.soleBranch(n.flat.union, text, at)
	if branch == nil {
		return w.indexed(n, text, at, depth)
	}
	if w.depth+depth >= maxDepth || !w.run.Spend(1) {
		return jsontape.Refused
	}
	w.depth++
	end := w.stream(branch, text, at, depth)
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
	others, size, present := text.OpenNames(), 0, 0
	number, at := text.Member(rules.fields.numbers, jsontape.Opening, text.Open(at, depth))
	for ; number != jsontape.Closed; size++ {
		applied := rules.additional
		if number == jsontape.Undeclared {
			at = passIf(text.IsNew(others, text.UndeclaredName()), at)
		} else {
			known := &rules.fields.list[number]
			at = passIf(declared.add(number), at)
			if known.required {
				present++
			}
			if known.schema != nil {
				applied = known.schema
			}
		}
		number, at = text.Member(rules.fields.numbers, number, w.stream(applied, text, at, depth+1))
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
