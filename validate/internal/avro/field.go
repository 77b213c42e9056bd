package avro

import (
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/validate/internal/codec"
)

// AppendField implements codec.FieldReader. It reads the payload only as far as the field.
func (s *schema) AppendField(dst, payload, _ []byte, pointer jsontext.Pointer, run *codec.Run) []byte {
	r := readers.Get().(*reader)
	defer r.release()
	r.run, r.rest = run, payload
	n := r.seek(s.root, pointer)
	if n != nil && n.kind == kindUnion {
		n = r.unwrapped(n)
	}
	if n == nil {
		return dst
	}
	if n.kind == kindString { // The usual key needs no writer, which would be allocated.
		if text := r.scalar(n).bytes; !r.lost {
			dst, _ = jsontext.AppendQuote(dst, text) // A valid payload's text is UTF-8.
		}
		return dst
	}
	w := newJSONWriter(dst, run.Limits)
	r.sink = w
	if r.value(n); r.sink == nil || w.full() {
		return dst
	}
	return w.out
}

// seek moves to the value at pointer and returns its type, or nil if there is
// none. The pointer may name the wrapper of a union, and need not.
func (r *reader) seek(n *node, pointer jsontext.Pointer) *node {
	for step := range pointer.Tokens() {
		if u := n.union; u != nil {
			branch, ok := r.branch(u)
			if !ok {
				return nil
			}
			n = u.branches[branch]
			_, isField := n.numberOf([]byte(step))
			if wrapped, ok := u.wrappers[step]; ok && wrapped == branch && !isField && n.kind != kindMap {
				continue
			}
		}
		if n = r.enter(n, step); n == nil || r.lost {
			return nil
		}
	}
	return n
}

// enter moves to what a record, map or array holds under a name or an index.
func (r *reader) enter(n *node, step string) *node {
	if i, ok := n.numberOf([]byte(step)); ok && n.kind == kindRecord {
		for _, f := range n.fields[:i] {
			r.value(f.node)
		}
		return n.fields[i].node
	}
	if n.element == nil {
		return nil
	}
	index := 0
	for count, _ := r.blockHeader(); count > 0; count, _ = r.blockHeader() {
		for ; count > 0 && !r.lost; count, index = count-1, index+1 {
			if n.kind == kindArray && strconv.Itoa(index) == step || n.kind == kindMap && string(r.take(r.varint(maxLongBytes))) == step {
				return n.element
			}
			r.value(n.element)
		}
	}
	return nil
}

// unwrapped moves into a union's branch, so that 7 is one key as an int and as a
// long. A record stays in its union, since only a wrapper tells some records apart.
func (r *reader) unwrapped(n *node) *node {
	before := r.rest
	branch, ok := r.branch(n.union)
	switch {
	case !ok:
		return nil
	case n.union.branches[branch].kind == kindRecord:
		r.rest = before
		return n
	}
	return n.union.branches[branch]
}
