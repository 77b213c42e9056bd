package avro

import (
	"encoding/binary"
	"slices"

	"schemagate/validate/internal/codec"
	"schemagate/validate/internal/jsontape"
)

// Most values can be encoded while a record is read, with no index of it. Any
// other is indexed and given to encoder.value, so the conversions that are hard
// to get right are written once. Each method here returns the offset after its
// value, or jsontape.Refused unless the value surely fits.

// EncodeAtOnce implements codec.OnePass.
func (s *schema) EncodeAtOnce(dst, record []byte, run *codec.Run) (encoded []byte, valid bool, err error) {
	picked, err := s.pick(run.Record)
	if err != nil {
		return dst, false, err
	}
	e := startEncoding(dst, run)
	defer e.release()
	e.streaming = true
	text, at := run.Stream(record)
	if !text.Ends(e.stream(picked, text, at, 0)) || !e.hasRoom(0) || run.Exhausted() {
		return dst, false, nil
	}
	return e.out, true, nil
}

func (e *encoder) stream(n *node, text *jsontape.Stream, at, depth int) (end int) {
	sent := text.Kind(at)
	switch end = unusual; n.kind {
	case kindString:
		if sent == jsontape.String && n.logical == plain {
			var content []byte
			content, end = text.String(at)
			e.bytes(content)
		}
	case kindEnum:
		if sent == jsontape.String {
			end = e.streamSymbol(n, text, at)
		}
	case kindInt, kindLong, kindDouble:
		if sent == jsontape.Number {
			end = e.streamNumber(n, text, at)
		}
	case kindNull:
		if sent == jsontape.Null {
			end = text.Literal(at)
		}
	case kindBoolean:
		switch sent {
		case jsontape.False:
			e.out, end = append(e.out, 0), text.Literal(at)
		case jsontape.True:
			e.out, end = append(e.out, 1), text.Literal(at)
		}
	case kindRecord:
		if sent == jsontape.Object {
			end = e.streamRecord(n, text, at, depth)
		}
	case kindMap, kindArray:
		if sent == jsontape.Object && n.kind == kindMap || sent == jsontape.Array && n.kind == kindArray {
			end = e.streamBlock(n, text, at, depth)
		}
	case kindUnion:
		if branch, plain := n.union.plainBranch(text, at, depth); plain {
			e.long(int64(n.union.firstIndex + branch))
			end = e.stream(n.union.branches[branch], text, at, depth)
		}
	}
	if end == unusual {
		return e.indexed(n, text, at, depth)
	}
	if !e.run.Spend(1) {
		return jsontape.Refused
	}
	return end
}

// unusual is returned, with nothing written, for a value that is left to encoder.value.
const unusual = jsontape.Refused - 1

func (e *encoder) indexed(n *node, text *jsontape.Stream, at, depth int) int {
	v, end := text.Index(at, depth)
	if end == jsontape.Refused {
		return end
	}
	e.value(n, v)
	if len(e.choices) > 0 {
		e.choices = nil // they are by position, and the next value has the same positions
	}
	if e.failed || e.run.Warnings.Any() || e.tooLarge {
		// Their paths start at v, and a run that is out of steps is not reset.
		e.run.Warnings.Items, e.run.Warnings.Truncated = nil, false
		return jsontape.Refused
	}
	return end
}

func (e *encoder) streamSymbol(n *node, text *jsontape.Stream, at int) int {
	symbol, end := text.Symbol(n.numbers, at)
	if symbol == jsontape.Undeclared {
		return jsontape.Refused
	}
	e.long(int64(symbol))
	return end
}

func (e *encoder) streamNumber(n *node, text *jsontape.Stream, at int) int {
	if _, digits, places, end := text.ShortNumber(at); end != jsontape.Refused {
		if n.kind == kindDouble {
			e.float(n, codec.ShortFloat(digits, places))
			return end
		}
		if places == 0 && digits <= n.usual.most {
			e.long(digits)
			return end
		}
	}
	number, _, end := text.Number(at)
	if end == jsontape.Refused {
		return end
	}
	if n.kind == kindDouble {
		value, err := e.run.ParseFloat(number, 64)
		if err != nil {
			return jsontape.Refused
		}
		e.float(n, value)
		return end
	}
	value, short := shortInteger(number)
	if !short || !n.usual.has(value) {
		return unusual
	}
	e.long(value)
	return end
}

// plainBranch returns the branch for a value that only one can take, and that is surely no wrapper.
func (u *union) plainBranch(text *jsontape.Stream, at, depth int) (branch int, found bool) {
	kind, whole := text.Kind(at), false
	switch kind {
	case jsontape.Number:
		_, whole, _ = text.Number(at)
	case jsontape.Object:
		first, _ := text.Enter(at, depth, '}')
		name, _ := text.Name(first)
		if _, mayWrap := u.wrappers[string(name)]; mayWrap {
			return 0, false
		}
	}
	if candidates := u.bare[shapeOfKind(kind, whole)]; len(candidates) == 1 {
		return candidates[0], true
	}
	return 0, false
}

// streamBlock writes an array or a map as one block, whose count is filled in last.
func (e *encoder) streamBlock(n *node, text *jsontape.Stream, at, depth int) int {
	closing := byte(']')
	if n.kind == kindMap {
		closing = '}'
	}
	start, count, keys := len(e.out), int64(0), text.OpenNames()
	e.long(0)
	at, more := text.Enter(at, depth, closing)
	for ; more; count++ {
		if n.kind == kindMap {
			var key []byte
			if key, at = text.Name(at); !text.IsNew(keys, key) {
				return jsontape.Refused
			}
			e.bytes(key)
		}
		at, more = text.Next(e.stream(n.element, text, at, depth+1), closing)
	}
	text.CloseNames(keys)
	if count > 0 {
		var encoded [binary.MaxVarintLen64]byte
		e.out = slices.Replace(e.out, start, start+1, binary.AppendVarint(encoded[:0], count)...)
		e.long(0)
	}
	return at
}

// written places a field's bytes in encoder.out. The zero value is a field that has not come.
type written struct {
	start, end int
	present    bool
}

// streamRecord writes fields as they come, for as long as they come in the schema's order.
func (e *encoder) streamRecord(n *node, text *jsontape.Stream, at, depth int) int {
	e.run.Spend(len(n.fields) / 8)
	next := 0
	i, at := text.Member(n.numbers, jsontape.Opening, text.Open(at, depth))
	for ; i == next; next++ {
		i, at = text.Member(n.numbers, i, e.stream(n.fields[i].node, text, at, depth+1))
	}
	if at == jsontape.Refused || i == jsontape.Closed && next == len(n.fields) {
		return at
	}

	// The remaining fields are written as they come too, and then sorted.
	base, start := len(e.written), len(e.out)
	e.written = append(e.written, make([]written, len(n.fields)-next)...)
	for i != jsontape.Closed {
		if i < next || e.written[base+i-next].present {
			return jsontape.Refused
		}
		from := len(e.out)
		at = e.stream(n.fields[i].node, text, at, depth+1)
		e.written[base+i-next] = written{from, len(e.out), true}
		i, at = text.Member(n.numbers, i, at)
	}
	if at == jsontape.Refused || !e.arrange(n.fields[next:], e.written[base:], start) {
		return jsontape.Refused
	}
	e.written = e.written[:base]
	return at
}

// arrange puts the bytes from start on into the order of fields, with defaults for those that did not come.
func (e *encoder) arrange(fields []*field, came []written, start int) bool {
	e.unsorted, e.out = append(e.unsorted[:0], e.out[start:]...), e.out[:start]
	for i, f := range fields {
		switch {
		case came[i].present:
			e.out = append(e.out, e.unsorted[came[i].start-start:came[i].end-start]...)
		case f.defaultState == defaultUsable:
			e.absent(f, jsontape.Value{})
		default:
			return false
		}
	}
	return !e.failed && !e.tooLarge
}
