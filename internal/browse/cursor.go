package browse

import (
	"encoding/base64"
	"encoding/binary"
	"maps"
	"slices"

	"schemagate/internal/problem"
)

// cursor holds each partition's next offset. A partition that it lacks, such as
// one added since, is read from its start.
type cursor map[int]int64

func (c cursor) String() string {
	var packed []byte
	for _, partition := range slices.Sorted(maps.Keys(c)) {
		packed = binary.AppendVarint(binary.AppendVarint(packed, int64(partition)), c[partition])
	}
	return base64.RawURLEncoding.EncodeToString(packed)
}

func parseCursor(text string) (cursor, error) {
	malformed := problem.BadRequest.New("cursor must be the next_cursor of an earlier reply")
	packed, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil {
		return nil, malformed
	}
	parsed := cursor{}
	for len(packed) > 0 {
		var pair [2]int64
		for i := range pair {
			value, length := binary.Varint(packed)
			if length <= 0 || value < 0 {
				return nil, malformed
			}
			pair[i], packed = value, packed[length:]
		}
		parsed[int(pair[0])] = pair[1]
	}
	return parsed, nil
}
