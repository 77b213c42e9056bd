// Package pagetoken spells the cursors that callers hand back for the next
// page: pairs of numbers, none negative, as text that is safe in a URL.
package pagetoken

import (
	"encoding/base64"
	"encoding/binary"

	"schemagate/internal/problem"
)

// ErrMalformed is the answer to a cursor that the gateway did not give out.
var ErrMalformed = problem.BadRequest.New("cursor must be the next_cursor of an earlier reply")

// Encode returns "" for no pairs.
func Encode(pairs [][2]int64) string {
	var packed []byte
	for _, pair := range pairs {
		packed = binary.AppendVarint(binary.AppendVarint(packed, pair[0]), pair[1])
	}
	return base64.RawURLEncoding.EncodeToString(packed)
}

// Decode fails only with ErrMalformed.
func Decode(text string) ([][2]int64, error) {
	packed, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil {
		return nil, ErrMalformed
	}
	var pairs [][2]int64
	for len(packed) > 0 {
		var pair [2]int64
		for i := range pair {
			value, length := binary.Varint(packed)
			if length <= 0 || value < 0 {
				return nil, ErrMalformed
			}
			pair[i], packed = value, packed[length:]
		}
		pairs = append(pairs, pair)
	}
	return pairs, nil
}
