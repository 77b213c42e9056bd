package tail

import (
	"maps"
	"slices"

	"schemagate/internal/kafka"
)

// cursor holds each partition's next offset. A partition that it lacks, such as
// one added since, is read from its start.
type cursor map[int]int64

func (c cursor) String() string {
	var pairs [][2]int64
	for _, partition := range slices.Sorted(maps.Keys(c)) {
		pairs = append(pairs, [2]int64{int64(partition), c[partition]})
	}
	return kafka.EncodeCursor(pairs)
}

func parseCursor(text string) (cursor, error) {
	pairs, err := kafka.DecodeCursor(text)
	if err != nil {
		return nil, err
	}
	parsed := cursor{}
	for _, pair := range pairs {
		parsed[int(pair[0])] = pair[1]
	}
	return parsed, nil
}
