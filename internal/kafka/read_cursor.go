package kafka

import (
	"encoding/base64"
	"encoding/binary"

	"schemagate/internal/problem"
)

// ErrBadCursor is the answer to a cursor that the gateway did not give out.
var ErrBadCursor = problem.BadRequest.New("cursor must be the next_cursor of an earlier reply")

// EncodeCursor turns a position into text that is safe in a URL. A caller sends it back to
// get the next page. No number may be negative. Without pairs the text is empty.
func EncodeCursor(pairs [][2]int64) string {
	var packed []byte
	for _, pair := range pairs {
		packed = binary.AppendVarint(binary.AppendVarint(packed, pair[0]), pair[1])
	}
	return base64.RawURLEncoding.EncodeToString(packed)
}

// DecodeCursor fails only with ErrBadCursor.
func DecodeCursor(text string) ([][2]int64, error) {
	packed, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil {
		return nil, ErrBadCursor
	}
	var pairs [][2]int64
	for len(packed) > 0 {
		var pair [2]int64
		for i := range pair {
			value, length := binary.Varint(packed)
			if length <= 0 || value < 0 {
				return nil, ErrBadCursor
			}
			pair[i], packed = value, packed[length:]
		}
		pairs = append(pairs, pair)
	}
	return pairs, nil
}
