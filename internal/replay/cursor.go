package replay

import (
	"encoding/base64"
	"encoding/binary"

	"schemagate/internal/problem"
)

// stretch is the offsets of a partition that a scan has yet to pass.
type stretch struct{ next, end int64 }

// cursor has a stretch for each partition. The ends are those at which the
// first call found them, so that a flood of new letters cannot keep a caller
// going for ever.
type cursor []stretch

func (c cursor) String() string {
	var packed []byte
	for _, s := range c {
		packed = binary.AppendVarint(binary.AppendVarint(packed, s.next), s.end)
	}
	return base64.RawURLEncoding.EncodeToString(packed)
}

// parseCursor returns nil for "".
func parseCursor(text string) (cursor, error) {
	malformed := problem.BadRequest.New("cursor must be the next_cursor of an earlier reply")
	packed, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil {
		return nil, malformed
	}
	var parsed cursor
	for len(packed) > 0 {
		var pair [2]int64
		for i := range pair {
			value, length := binary.Varint(packed)
			if length <= 0 || value < 0 {
				return nil, malformed
			}
			pair[i], packed = value, packed[length:]
		}
		if pair[0] > pair[1] {
			return nil, malformed
		}
		parsed = append(parsed, stretch{pair[0], pair[1]})
	}
	return parsed, nil
}
