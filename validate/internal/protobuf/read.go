package protobuf

import (
	"slices"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"schemagate/validate/internal/codec"
	"schemagate/validate/internal/fault"
)

// reader checks one binary payload. It first splits a message into its fields'
// occurrences, because the wire format lets them come in any order, and lets a
// message come in pieces that only make sense together.
type reader struct {
	schema  *Schema
	run     *codec.Run
	payload []byte
	// occurrences is a stack. Each message that is being read has one part of it.
	occurrences  []occurrence
	path         []step
	depth        int // of the arrays and objects that the record would have in JSON
	messageDepth int
}

var readers = sync.Pool{New: func() any { return new(reader) }}

// Check reads a payload in full.
func (s *Schema) Check(payload []byte, run *codec.Run) error {
	_, _, err := s.check(payload, run)
	return err
}

// check returns the payload's message and binary, which are of use only if the
// run has no faults.
func (s *Schema) check(payload []byte, run *codec.Run) (*record, []byte, error) {
	return s.read(payload, run, func(r *reader, m *message) { r.message(m, []occurrence{{end: len(r.payload)}}) })
}

// read finds the payload's message, and has a reader go through it.
func (s *Schema) read(payload []byte, run *codec.Run, through func(*reader, *message)) (*record, []byte, error) {
	wanted, err := s.pick(run.Record)
	if err != nil {
		return nil, nil, err
	}
	found, binary := s.readIndexes(payload, &run.Faults)
	if found == nil {
		return nil, nil, nil
	}
	if run.Record != "" && found != wanted {
		run.Faults.Add(otherRecord(wanted))
		return nil, nil, nil
	}
	r := readers.Get().(*reader)
	r.schema, r.run, r.payload = s, run, binary
	through(r, found.message)
	const keptOccurrences = 4 << 10
	if cap(r.occurrences) <= keptOccurrences {
		*r = reader{occurrences: r.occurrences[:0], path: r.path[:0]}
		readers.Put(r)
	}
	return found, binary, nil
}

func (r *reader) proceed() bool { return r.run.Spend(1) && !r.run.Faults.Truncated }

func (r *reader) fail(v fault.Violation) { r.run.Faults.Add(v) }

func (r *reader) content(o occurrence) []byte { return r.payload[o.start:o.end] }

// message checks the message that a consumer gets by merging the pieces.
func (r *reader) message(m *message, pieces []occurrence) {
	if m.form == formObject || m.form == formAny {
		if !r.descend() {
			return
		}
		defer r.ascend()
	}
	r.fields(m, pieces)
}

func (r *reader) descend() bool {
	if r.depth >= r.run.Limits.Nesting {
		r.fail(fault.TooDeep(r.pointer(), r.run.Limits.Nesting))
		return false
	}
	r.depth++
	return true
}

func (r *reader) ascend() { r.depth-- }

func (r *reader) fields(m *message, pieces []occurrence) {
	base := len(r.occurrences)
	if given, ok := r.split(m, pieces); ok {
		for rest := given; len(rest) > 0 && r.proceed(); {
			f, before := rest[0].field, given[:len(given)-len(rest)]
			own := occurrencesOf(rest, f)
			r.enterField(m, f)
			r.requireAloneInOneof(f, before)
			r.field(f, own)
			r.leave()
			rest = rest[len(own):]
		}
		r.requireFields(m, given)
		r.wellKnown(m, given)
	}
	r.occurrences = r.occurrences[:base]
}

// requireAloneInOneof is stricter than parsers, which keep the last field of a
// oneof and silently lose the others.
func (r *reader) requireAloneInOneof(f *field, earlier []occurrence) {
	if f.oneof == "" {
		return
	}
	r.run.Spend(len(earlier))
	if i := slices.IndexFunc(earlier, func(o occurrence) bool { return o.field.oneof == f.oneof }); i >= 0 {
		r.fail(oneofClash(r.pointer(), earlier[i].field.name, f.oneof))
	}
}

func (r *reader) requireFields(m *message, given []occurrence) {
	for _, f := range m.required {
		if r.proceed() && len(occurrencesOf(given, f)) == 0 {
			r.fail(fault.Required(r.pointerTo(m, f), ""))
		}
	}
}

func (r *reader) field(f *field, own []occurrence) {
	for _, o := range own {
		// Parsers take any repeated number packed or not, whatever is declared.
		if o.wireType != f.wireType && (o.wireType != protowire.BytesType || !f.list || f.kind == protoreflect.GroupKind) {
			r.fail(wrongWireType(r.pointer(), f))
			return
		}
	}
	switch {
	case f.isMap || f.list:
		if (!f.isMap || r.hasRoomFor(1)) && r.descend() {
			r.elements(f, own)
			r.ascend()
		}
	case f.message != nil:
		r.nested(f.message, own)
	default:
		for _, o := range own {
			if r.proceed() {
				r.scalar(f, r.content(o))
			}
		}
	}
}

func (r *reader) elements(f *field, own []occurrence) {
	index := 0
	for i, o := range own {
		switch {
		case !r.proceed():
			return
		case f.isMap:
			r.entry(f.message, own[i:i+1])
		case o.wireType != f.wireType:
			index = r.packed(f, r.content(o), index)
		default:
			r.enterIndex(index)
			if index++; f.message != nil {
				r.nested(f.message, own[i:i+1])
			} else {
				r.scalar(f, r.content(o))
			}
			r.leave()
		}
	}
}

// packed checks a run of numbers, and returns the index after its last.
func (r *reader) packed(f *field, content []byte, index int) int {
	for ; len(content) > 0 && r.proceed(); index++ {
		r.enterIndex(index)
		if length := protowire.ConsumeFieldValue(f.number, f.wireType, content); length < 0 {
			r.fail(fault.Malformed(r.pointer(), unreadable(length)))
			content = nil
		} else {
			r.scalar(f, content[:length])
			content = content[length:]
		}
		r.leave()
	}
	return index
}

func (r *reader) entry(entry *message, piece []occurrence) {
	base := len(r.occurrences)
	r.messageDepth++
	if given, ok := r.split(entry, piece); ok {
		key, value := entry.fields[entryKey], entry.fields[entryValue]
		r.field(key, occurrencesOf(given, key))
		r.enterKey(key, r.last(given, key))
		r.field(value, occurrencesOf(given, value))
		r.leave()
	}
	r.messageDepth--
	r.occurrences = r.occurrences[:base]
}
