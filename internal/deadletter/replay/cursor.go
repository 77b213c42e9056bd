package replay

import (
	"schemagate/internal/kafka"
)

// stretch is the offsets of a partition that a scan has yet to pass.
type stretch struct{ next, end int64 }

// cursor has a stretch for each partition. The ends are those at which the
// first call found them, so that a flood of new letters cannot keep a caller
// going for ever.
type cursor []stretch

func (c cursor) String() string {
	var pairs [][2]int64
	for _, s := range c {
		pairs = append(pairs, [2]int64{s.next, s.end})
	}
	return kafka.EncodeCursor(pairs)
}

// parseCursor returns nil for "".
func parseCursor(text string) (cursor, error) {
	pairs, err := kafka.DecodeCursor(text)
	if err != nil {
		return nil, err
	}
	var parsed cursor
	for _, pair := range pairs {
		if pair[0] > pair[1] {
			return nil, kafka.ErrBadCursor
		}
		parsed = append(parsed, stretch{pair[0], pair[1]})
	}
	return parsed, nil
}
