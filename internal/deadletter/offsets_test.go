package deadletter

import (
	"math/rand/v2"
	"slices"
	"testing"

	"schemagate/internal/kafka"
)

func TestOffsetSetsAndRunsAgreeWithAList(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const limit = 3*blockSize + 100
	pick := func() (list []int64, set offsetSet, stored runs) {
		set, density := offsetSet{}, []float64{0.0002, 0.01, 0.5, 0.999}[random.IntN(4)]
		for offset := range int64(limit) {
			if set.add(offset); random.Float64() < density {
				list = append(list, offset)
				stored.add(offset)
			} else {
				set.remove(offset)
			}
		}
		return list, set, stored
	}
	for range 60 {
		list, set, stored := pick()
		_, otherSet, other := pick()
		if !slices.Equal(slices.Collect(stored.all()), list) || stored.overlaps(other) != slices.ContainsFunc(list, otherSet.has) {
			t.Fatalf("runs %v are wrong, or about overlapping %v", stored, other)
		}
		for range 50 {
			from, end := random.Int64N(limit), random.Int64N(limit)
			low, member := slices.BinarySearch(list, from)
			high, _ := slices.BinarySearch(list, end)
			first := end
			if low < high {
				first = list[low]
			}
			if get := lazySet(set.block); get.count(from, end) != int64(max(high-low, 0)) || get.seek(from, end) != first {
				t.Fatalf("from %d to %d: %d members from %d, want %d from %d", from, end, get.count(from, end), get.seek(from, end), high-low, first)
			}
			if index, found := stored.index(from); found != member || set.has(from) != member || member && index != int64(low) {
				t.Fatalf("offset %d is at %d, %v; want %d, %v", from, index, found, low, member)
			}
		}
	}
}

func FuzzCursor(f *testing.F) {
	f.Add(kafka.EncodeCursor(cursor{{0, 7}, {1 << 40, 1 << 41}}))
	f.Add("gA")
	f.Fuzz(func(t *testing.T, text string) {
		if parsed, err := parseCursor(text); err == nil {
			if again, err := parseCursor(kafka.EncodeCursor(parsed)); err != nil || !slices.Equal(again, parsed) {
				t.Errorf("%v became %v, %v", parsed, again, err)
			}
		}
	})
}
