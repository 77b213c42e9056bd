package avro

import (
	"encoding/binary"
	"sync"

	"schemagate/validate/internal/codec"
	"schemagate/validate/internal/exact"
	"schemagate/validate/internal/fault"
	"schemagate/validate/internal/jsontape"
)

// encoder writes one JSON record as Avro binary.
type encoder struct {
	run      *codec.Run
	out      []byte
	limit    int // on len(out)
	tooLarge bool
	outcome

	// trying is set while a union's branch is tried. The first violation then ends
	// the attempt, no message is built for it, and the output is thrown away.
	trying    bool
	defaulter *defaulter // set while a schema's own default is encoded

	members []jsontape.Value // for each open record, its values in the order of its fields
	choices map[choiceKey]choice
	digits  exact.Buffer
	decimal decimalScratch

	// While streaming, a fault ends the pass and needs no message. written stands in for members,
	// and unsorted holds fields that came out of order.
	streaming bool
	written   []written
	unsorted  []byte
}

// outcome is how well a value fits a type.
type outcome struct {
	failed bool
	loss   int64 // how much of the value is left out
}

// The amounts of loss. One dropped field counts for more than all truncated times together.
const (
	lossOfDigits = 1       // a time is truncated
	lossOfField  = 1 << 32 // an unknown field is dropped
)

var encoders = sync.Pool{New: func() any { return new(encoder) }}

// Encode checks a JSON record and appends its Avro binary to dst.
func (s *schema) Encode(dst []byte, record jsontape.Value, run *codec.Run) ([]byte, error) {
	picked, err := s.pick(run.Record)
	if err != nil {
		return dst, err
	}
	if s.wrapsOtherBranch(picked, record) {
		run.Faults.Add(otherBranch(fault.CodeUnion, run.Record))
		return dst, nil
	}
	e := startEncoding(dst, run)
	defer e.release()
	e.value(picked, record)
	if e.tooLarge {
		return dst, codec.ErrTooLarge
	}
	return e.out, nil
}

func startEncoding(dst []byte, run *codec.Run) *encoder {
	e := encoders.Get().(*encoder)
	e.run, e.out, e.limit = run, dst, len(dst)+run.Limits.RecordBytes
	return e
}

// release pools the encoder, unless an unusual record made it large.
func (e *encoder) release() {
	const kept = 4096
	if max(len(e.choices), cap(e.members), cap(e.digits), cap(e.written), cap(e.unsorted)/16) > kept {
		return
	}
	clear(e.choices)
	e.written = e.written[:0]
	e.run, e.out, e.tooLarge, e.streaming, e.outcome = nil, nil, false, false, outcome{}
	encoders.Put(e)
}

func (e *encoder) value(n *node, v jsontape.Value) {
	if !e.run.Spend(1) {
		e.failed = true
		return
	}
	switch sent := v.Kind(); {
	case n.kind == kindUnion:
		e.union(n, v)
	case sent == jsontape.String:
		e.text(n, v)
	case sent == jsontape.Number:
		e.number(n, v)
	case sent == jsontape.Object && n.kind == kindRecord:
		e.record(n, v)
	case sent == jsontape.Object && n.kind == kindMap:
		e.entries(n, v)
	case sent == jsontape.Array && n.kind == kindArray:
		e.array(n, v)
	case sent == jsontape.True && n.kind == kindBoolean:
		e.out = append(e.out, 1)
	case sent == jsontape.False && n.kind == kindBoolean:
		e.out = append(e.out, 0)
	case sent == jsontape.Null && n.kind == kindNull:
	default:
		e.refuse(n, v, wrongType)
	}
	e.hasRoom(0)
}

func (e *encoder) array(n *node, v jsontape.Value) {
	if v.Len() > 0 {
		e.long(int64(v.Len()))
	}
	for _, element := range v.Elements() {
		if e.value(n.element, element); e.stopped() {
			return
		}
	}
	e.long(0)
}

func (e *encoder) entries(n *node, v jsontape.Value) {
	if v.Len() > 0 {
		e.long(int64(v.Len()))
	}
	for key, member := range v.Members() {
		e.bytes(key)
		if e.value(n.element, member); e.stopped() {
			return
		}
	}
	e.long(0)
}

func (e *encoder) long(value int64) { e.out = binary.AppendVarint(e.out, value) }

func (e *encoder) bytes(content []byte) {
	if !e.trying {
		e.out = append(binary.AppendVarint(e.out, int64(len(content))), content...)
	}
}

// length starts a value of n, which is a bytes or a fixed.
func (e *encoder) length(n *node, length int) {
	if n.kind == kindBytes && !n.unprefixed {
		e.long(int64(length))
	}
}

// hasRoom reports whether more bytes should be written. If they would pass the
// limit, it stops the record.
func (e *encoder) hasRoom(more int) bool {
	if len(e.out)+more > e.limit && !e.trying {
		e.tooLarge = true
	}
	return !e.tooLarge && !e.trying
}

// stopped reports whether encoding should end, because the verdict cannot change any more.
func (e *encoder) stopped() bool {
	return e.tooLarge || e.failed && (e.trying || e.streaming || e.run.Faults.Truncated || e.run.Exhausted())
}

// refuse marks the record as invalid. Building a message is slow, so it does
// that only for a violation that will be listed.
func (e *encoder) refuse(n *node, v jsontape.Value, word wording) {
	if e.fail() {
		e.run.Faults.Add(word(n, v.Pointer(), v.Raw()))
	}
}

// fail marks the record as invalid, and reports whether the caller should add the violation.
func (e *encoder) fail() bool {
	e.failed = true
	return !e.streaming && e.wants(&e.run.Faults)
}

func (e *encoder) wants(list *fault.List) bool {
	return !e.trying && e.defaulter == nil && !list.Truncated
}
