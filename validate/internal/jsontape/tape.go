// Package jsontape reads JSON text once into a flat, reusable index of its
// values. Schemas walk that index in any order, and as often as a union needs,
// without tokenizing again and without allocating.
package jsontape

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/go-json-experiment/json/jsontext"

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
	source    []byte
	nodes     []node
	unescaped []byte
	open      []int32 // the containers not yet closed
	spaced    bool    // whether there is white space between tokens

	input   bytes.Buffer // the decoder reads a bytes.Buffer in place
	decoder jsontext.Decoder
}

var (
	byteOrderMark = []byte("\xEF\xBB\xBF")
	// Repeated names are found on the tape instead, where all can be listed.
	allowRepeats = []jsontext.Options{jsontext.AllowDuplicateNames(true)}
)

// Parse reads text, which must be exactly one JSON value, after an optional
// byte order mark. If it is not, passes a limit or repeats a name, Parse adds
// violations to faults and returns false. Values refer to text; they do not copy it.
func (t *Tape) Parse(text []byte, limits Limits, faults *fault.List) (Value, bool) {
	t.source = bytes.TrimPrefix(text, byteOrderMark)
	t.nodes, t.unescaped, t.open, t.spaced = t.nodes[:0], t.unescaped[:0], t.open[:0], false
	if len(text) > math.MaxInt32 {
		faults.Add(fault.OverLimit(fault.StageParse, "", "is too large to read", "record_bytes"))
		return Value{}, false
	}
	t.input = *bytes.NewBuffer(t.source)
	t.decoder.Reset(&t.input, allowRepeats...)

	if !t.readValue(limits, faults) {
		return Value{}, false
	}
	end := int(t.decoder.InputOffset())
	if rest := bytes.TrimLeft(t.source[end:], whiteSpace); len(rest) > 0 {
		faults.Add(trailingText(t.source, len(t.source)-len(rest)))
		return Value{}, false
	}
	return Value{tape: t}, !t.reportDuplicates(faults)
}

// Release drops the tape's hold on the caller's text, and on memory that only
// an unusually large document needed, so that a pooled tape stays small.
func (t *Tape) Release() {
	const keptNodes, keptText = 16 << 10, 64 << 10
	t.source, t.input = nil, bytes.Buffer{}
	t.decoder.Reset(&t.input)
	if cap(t.nodes) > keptNodes || cap(t.unescaped) > keptText {
		*t = Tape{}
	}
}

const whiteSpace = " \t\r\n"

func (t *Tape) readValue(limits Limits, faults *fault.List) bool {
	var end int32
	for {
		token, err := t.decoder.ReadToken()
		if err != nil {
			faults.Add(syntaxError(t.source, err, errors.Is(err, io.EOF)))
			return false
		}
		start := t.skipSeparators(end)
		end = int32(t.decoder.InputOffset())
		index := int32(len(t.nodes))

		switch kind := Kind(token.Kind()); kind {
		case '}', ']':
			t.closeContainer(end)
		case Object, Array:
			if len(t.open) >= limits.Nesting {
				complaint := fmt.Sprintf("is nested more than %d deep", limits.Nesting)
				faults.Add(fault.OverLimit(fault.StageParse, "", complaint, "nesting"))
				return false
			}
			t.add(node{kind: kind, start: start})
			t.open = append(t.open, index)
		case String:
			t.add(t.stringNode(start, end, index))
		case Number:
			if complaint, setting := checkNumber(t.source[start:end], limits); complaint != "" {
				faults.Add(fault.OverLimit(fault.StageParse, string(t.decoder.StackPointer()), complaint, setting))
				return false
			}
			fallthrough
		default:
			t.add(node{kind: kind, start: start, end: end, next: index + 1})
		}
		if len(t.open) == 0 {
			return true
		}
	}
}

// skipSeparators finds the start of the token that the decoder has just read.
func (t *Tape) skipSeparators(offset int32) int32 {
	for ; ; offset++ {
		switch t.source[offset] {
		case ' ', '\t', '\r', '\n':
			t.spaced = true
		case ',', ':':
		default:
			return offset
		}
	}
}

func (t *Tape) add(n node) {
	if depth := len(t.open); depth > 0 {
		t.nodes[t.open[depth-1]].size++
	}
	t.nodes = append(t.nodes, n)
}

func (t *Tape) closeContainer(end int32) {
	last := len(t.open) - 1
	container := &t.nodes[t.open[last]]
	container.end, container.next = end, int32(len(t.nodes))
	if container.kind == Object {
		container.size /= 2 // names were counted too
	}
	t.open = t.open[:last]
}

func (t *Tape) stringNode(start, end, index int32) node {
	n := node{kind: String, start: start, end: end, next: index + 1}
	if quoted := t.source[start:end]; bytes.IndexByte(quoted, '\\') >= 0 {
		n.escaped, n.textStart = true, int32(len(t.unescaped))
		t.unescaped, _ = jsontext.AppendUnquote(t.unescaped, quoted) // the decoder has checked it
		n.size = int32(len(t.unescaped)) - n.textStart
	}
	return n
}

// checkNumber refuses numbers that would make exact arithmetic slow.
func checkNumber(number []byte, limits Limits) (complaint, setting string) {
	if len(number) > limits.NumberLength {
		return fmt.Sprintf("is a number of more than %d characters", limits.NumberLength), "number_length"
	}
	exponent, inExponent := 0, false
	for _, c := range number {
		switch {
		case c > '9':
			inExponent = true
		case inExponent && c >= '0':
			if exponent = exponent*10 + int(c-'0'); exponent > limits.Exponent {
				return fmt.Sprintf("has an exponent beyond ±%d", limits.Exponent), "exponent"
			}
		}
	}
	return "", ""
}
