package validate

import (
	"encoding/binary"
	"math"
)

// FrameBytes is the length of Confluent's prefix: a zero, then the schema id.
const FrameBytes = 5

// AppendFrame appends Confluent's prefix for a schema id.
func AppendFrame(dst []byte, schemaID int) []byte {
	return binary.BigEndian.AppendUint32(append(dst, 0), uint32(schemaID))
}

// SplitFrame takes Confluent's prefix off a record. ok is false if it has none.
func SplitFrame(framed []byte) (schemaID int, payload []byte, ok bool) {
	if len(framed) < FrameBytes || framed[0] != 0 {
		return 0, nil, false
	}
	id := binary.BigEndian.Uint32(framed[1:])
	if id > math.MaxInt32 {
		return 0, nil, false
	}
	return int(id), framed[FrameBytes:], true
}
