// Package jsontape reads JSON text once into a flat, reusable index of its
// values. Schemas walk that index in any order, and as often as a union needs,
// without tokenizing again and without allocating.
package jsontape

import (
	"bytes"
	"math"

	"schemagate/validate/internal/fault"
)

// Limits bound what Parse accepts.
type Limits struct {
	Nesting      int // arrays and objects inside each other
	NumberLength int // characters in a number
	Exponent     int // size of a number's exponent, either sign
}

// node is one value, or one member name. Containers precede their contents.
type node struct {
	kind       Kind
	escaped    bool  // a string whose text is in Tape.unescaped
	start, end int32 // its JSON text in Tape.source
	next       int32 // the node after this one and all that it contains
	size       int32 // members or elements; for an escaped string, bytes of text
	textStart  int32 // for an escaped string, where in Tape.unescaped
}

// Tape holds one parsed document. The zero value is ready for use, and each
// Parse ends the life of the values from the one before.
type Tape struct {
	source      []byte
	nodes       []node
	unescaped   []byte
	spaced      bool       // whether there is white space between tokens
	suspects    []int32    // the objects that may repeat a name
	seen        []seenName // the names of one of those
	names       []uint64   // a Stream's hashes of the names in its open objects
	undeclared  []byte     // the last name that a Stream found in no Fields
	limits      Limits
	longestName int // in bytes of JSON text
}

const whiteSpace = " \t\r\n"

var byteOrderMark = []byte("\xEF\xBB\xBF")

// Parse reads text, which must be exactly one JSON value, after an optional
// byte order mark. If it is not, passes a limit or repeats a name, Parse adds
// violations to faults and returns false. Values refer to text; they do not copy it.
func (t *Tape) Parse(text []byte, limits Limits, faults *fault.List) (Value, bool) {
	if len(text) > math.MaxInt32 {
		faults.Add(fault.OverLimit(fault.StageParse, "", "is too large to read", "record_bytes"))
		return Value{}, false
	}
	t.source, t.limits = bytes.TrimPrefix(text, byteOrderMark), limits
	t.nodes, t.unescaped, t.suspects, t.spaced, t.longestName = t.nodes[:0], t.unescaped[:0], t.suspects[:0], false, 0

	end := t.scanValue(t.skipSpace(0), 0)
	if end == refused || len(bytes.TrimLeft(t.source[end:], whiteSpace)) > 0 {
		faults.Add(explain(t.source, limits))
		return Value{}, false
	}
	return Value{tape: t}, !t.reportDuplicates(faults)
}

// HasNameOver reports whether a member's name that has been read takes more than
// size bytes of JSON text. It may miss names of up to 64 bytes.
func (t *Tape) HasNameOver(size int) bool { return t.longestName > size }

// Release drops the tape's hold on the caller's text, and on memory that only
// an unusually large document needed, so that a pooled tape stays small.
func (t *Tape) Release() {
	const keptNodes, keptText = 16 << 10, 256 << 10
	t.source, t.undeclared = nil, nil
	if max(cap(t.nodes), cap(t.names), cap(t.seen)) > keptNodes || cap(t.unescaped) > keptText {
		*t = Tape{}
	}
}
