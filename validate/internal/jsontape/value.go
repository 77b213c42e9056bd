package jsontape

import (
	"iter"
	"strconv"

	"schemagate/validate/internal/fault"
)

// Kind is a value's JSON type.
type Kind byte

// The kinds, each the first byte of its values as jsontext normalizes it.
const (
	Null   Kind = 'n'
	False  Kind = 'f'
	True   Kind = 't'
	String Kind = '"'
	Number Kind = '0'
	Object Kind = '{'
	Array  Kind = '['
)

// Value is a place on a tape. It is small: pass it by value.
type Value struct {
	tape  *Tape
	index int32
}

// Exists is false for the zero Value, which no other method may be called on.
func (v Value) Exists() bool { return v.tape != nil }

// Position tells values of one document apart, for use as a memo key.
func (v Value) Position() int { return int(v.index) }

// Kind returns the value's JSON type.
func (v Value) Kind() Kind { return v.tape.nodes[v.index].kind }

// Raw returns the value's JSON text as it was sent.
func (v Value) Raw() []byte {
	n := &v.tape.nodes[v.index]
	return v.tape.source[n.start:n.end]
}

// Text returns a string's content, unescaped and valid UTF-8.
func (v Value) Text() []byte {
	n := &v.tape.nodes[v.index]
	if n.escaped {
		return v.tape.unescaped[n.textStart : n.textStart+n.size]
	}
	return v.tape.source[n.start+1 : n.end-1]
}

// Len returns the number of an object's members or an array's elements.
func (v Value) Len() int { return int(v.tape.nodes[v.index].size) }

// Elements yields an array's elements with their indexes.
func (v Value) Elements() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		nodes := v.tape.nodes
		for i, at := 0, v.index+1; at < nodes[v.index].next; i, at = i+1, nodes[at].next {
			if !yield(i, Value{v.tape, at}) {
				return
			}
		}
	}
}

// Members yields an object's names, unescaped, and values in the order sent.
func (v Value) Members() iter.Seq2[[]byte, Value] {
	return func(yield func([]byte, Value) bool) {
		nodes := v.tape.nodes
		for at := v.index + 1; at < nodes[v.index].next; at = nodes[at+1].next {
			if !yield(Value{v.tape, at}.Text(), Value{v.tape, at + 1}) {
				return
			}
		}
	}
}

// Key returns the name of an object's member as a string value of its own.
func (v Value) Key() Value { return Value{v.tape, v.index - 1} }

// Member finds an object's member by scanning its names.
func (v Value) Member(name string) (Value, bool) {
	for candidate, member := range v.Members() {
		if string(candidate) == name {
			return member, true
		}
	}
	return Value{}, false
}

// Child finds an object's member by its name, or an array's element by its index.
func (v Value) Child(key string) (Value, bool) {
	if v.Kind() == Object {
		return v.Member(key)
	}
	if wanted, err := strconv.Atoi(key); err == nil && v.Kind() == Array {
		for i, element := range v.Elements() {
			if i == wanted {
				return element, true
			}
		}
	}
	return Value{}, false
}

// Pointer returns the JSON Pointer to v. It searches from the root, so that
// valid records pay nothing for paths: call it only for a fault that is kept.
func (v Value) Pointer() string {
	nodes, path := v.tape.nodes, ""
	for parent := int32(0); parent != v.index; {
		child, position := parent+1, 0
		if nodes[parent].kind == Object {
			for nodes[child+1].next <= v.index {
				child = nodes[child+1].next
			}
			path = fault.Field(path, string(Value{v.tape, child}.Text()))
			parent = min(child+1, v.index) // a name has its member's path
			continue
		}
		for ; nodes[child].next <= v.index; position++ {
			child = nodes[child].next
		}
		path, parent = fault.Index(path, position), child
	}
	return path
}

// AppendCompact appends the value's text without white space between tokens.
// Strings and numbers keep their spelling.
func (v Value) AppendCompact(dst []byte) []byte {
	if !v.tape.spaced {
		return append(dst, v.Raw()...)
	}
	return appendCompact(dst, v.Raw())
}

// appendCompact takes text that is known to be JSON.
func appendCompact(dst, text []byte) []byte {
	for at := 0; at < len(text); at++ {
		start := at
		for ; at < len(text) && text[at] > ' '; at++ {
			if text[at] == '"' {
				at = closingQuote(text, at)
			}
		}
		dst = append(dst, text[start:at]...)
	}
	return dst
}

func closingQuote(text []byte, opening int) int {
	at := skipPlainText(text, opening+1)
	for ; text[at] != '"'; at = skipPlainText(text, at+1) {
		if text[at] == '\\' {
			at++
		}
	}
	return at
}
