package protobuf

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"schemagate/validate/internal/fault"
)

// occurrence is one appearance of a field.
type occurrence struct {
	field      *field
	wireType   protowire.Type
	start, end int // of its content in the payload, without tag or length
}

// split pushes the occurrences in pieces, sorted by field number and then by
// place. ok is false if they could not all be read.
func (r *reader) split(m *message, pieces []occurrence) (given []occurrence, ok bool) {
	base := len(r.occurrences)
	for _, piece := range pieces {
		for at := piece.start; at < piece.end; {
			if at = r.splitOne(m, at, piece.end); at < 0 || !r.proceed() {
				return nil, false
			}
		}
	}
	given = r.occurrences[base:]
	slices.SortFunc(given, func(a, b occurrence) int {
		return cmp.Or(cmp.Compare(a.field.number, b.field.number), cmp.Compare(a.start, b.start))
	})
	return given, true
}

// splitOne reads the field at an offset. It returns the offset of the next field, or -1.
func (r *reader) splitOne(m *message, at, end int) int {
	number, wireType, tagLength := protowire.ConsumeTag(r.payload[at:end])
	if tagLength < 0 || number > protowire.MaxValidNumber {
		r.fail(fault.Malformed(r.pointer(), unreadable(tagLength)))
		return -1
	}
	at += tagLength
	f := m.byNumber(number)
	o, length := delimit(r.payload[:end], at, number, wireType)
	if wireType == protowire.StartGroupType {
		// A group has no length, so each level of nested groups is scanned again.
		const bytesPerStep = 8
		r.run.Spend((o.end - o.start) / bytesPerStep)
	}
	switch {
	case length < 0:
		r.fail(fault.Malformed(r.pointerTo(m, f), unreadable(length)))
		return -1
	case f == nil && wireType == protowire.StartGroupType && !r.hasRoomFor(1+groupDepth(r.content(o))):
		return -1
	case f == nil:
		if list := unknownFields(r.run); !list.Truncated {
			list.Add(unknownFieldNumber(r.pointer(), int(number)))
		}
	default:
		o.field = f
		// append grows a large list by a quarter at a time, which allocates five times its size in all.
		if len(r.occurrences) == cap(r.occurrences) {
			r.occurrences = slices.Grow(r.occurrences, len(r.occurrences))
		}
		r.occurrences = append(r.occurrences, o)
	}
	return at + length
}

// delimit finds the content of the value that starts at an offset in message. It
// also returns the value's whole length, which is negative if it cannot be read.
func delimit(message []byte, at int, number protowire.Number, wireType protowire.Type) (occurrence, int) {
	switch wireType {
	case protowire.BytesType:
		content, length := protowire.ConsumeBytes(message[at:])
		return occurrence{wireType: wireType, start: at + length - len(content), end: at + length}, length
	case protowire.StartGroupType:
		content, length := protowire.ConsumeGroup(number, message[at:])
		return occurrence{wireType: wireType, start: at, end: at + len(content)}, length
	}
	length := protowire.ConsumeFieldValue(number, wireType, message[at:])
	return occurrence{wireType: wireType, start: at, end: at + length}, length
}

func unreadable(code int) string {
	if errors.Is(protowire.ParseError(code), io.ErrUnexpectedEOF) {
		return "is cut short"
	}
	return "is not in Protobuf's wire format"
}

// occurrencesOf returns the part of the sorted occurrences that belongs to a field.
func occurrencesOf(given []occurrence, f *field) []occurrence {
	start, _ := slices.BinarySearchFunc(given, f.number, func(o occurrence, n protowire.Number) int { return cmp.Compare(o.field.number, n) })
	end := start
	for end < len(given) && given[end].field == f {
		end++
	}
	return given[start:end]
}

// last returns the content that a consumer would keep of a singular field.
func (r *reader) last(given []occurrence, f *field) []byte {
	own := occurrencesOf(given, f)
	if len(own) == 0 {
		return nil
	}
	return r.content(own[len(own)-1])
}
