package protobuf

import (
	"encoding/binary"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// appendTag uses package binary, whose varints are the same as protowire's, and are inlined.
func appendTag(dst []byte, f *field, wireType protowire.Type) []byte {
	return binary.AppendUvarint(dst, protowire.EncodeTag(f.number, wireType))
}

func (e *encoder) appendText(f *field, text []byte) {
	if len(text) > 0 || !f.implicit {
		e.out = append(binary.AppendUvarint(appendTag(e.out, f, protowire.BytesType), uint64(len(text))), text...)
	}
}

func (e *encoder) appendScalar(f *field, bits uint64) {
	if bits != f.defaultBits || !f.implicit {
		e.out = appendTag(e.out, f, f.wireType)
		e.appendBits(f.wireType, bits)
	}
}

func (e *encoder) appendBits(wireType protowire.Type, bits uint64) {
	switch wireType {
	case protowire.Fixed32Type:
		e.out = protowire.AppendFixed32(e.out, uint32(bits))
	case protowire.Fixed64Type:
		e.out = protowire.AppendFixed64(e.out, bits)
	default:
		e.out = binary.AppendUvarint(e.out, bits)
	}
}

// openLength starts a value whose length is not yet known, leaving one byte
// for it. It returns where the content starts.
func (e *encoder) openLength(f *field) int {
	e.out = append(appendTag(e.out, f, protowire.BytesType), 0)
	return len(e.out)
}

// closeLength fills in the length, moving the content if one byte is too few.
func (e *encoder) closeLength(start int) {
	length := len(e.out) - start
	if extra := protowire.SizeVarint(uint64(length)) - 1; extra > 0 {
		e.out = slices.Grow(e.out, extra)[:len(e.out)+extra]
		copy(e.out[start+extra:], e.out[start:start+length])
	}
	binary.AppendUvarint(e.out[:start-1], uint64(length))
}

// closeOrOmit is closeLength for bytes that are left out when empty and implicit.
func (e *encoder) closeOrOmit(f *field, start int) {
	if f.implicit && len(e.out) == start {
		e.out = e.out[:start-1-protowire.SizeTag(f.number)]
		return
	}
	e.closeLength(start)
}
