package stats

import (
	"slices"
	"sort"
	"time"
)

// maxLoose is how many of a tier's periods are not packed: the current one, and the one
// before it, for which replicas still write their final totals.
const maxLoose = 2

// tier has the periods of one resolution.
type tier struct {
	length, kept time.Duration
	// floor is the time before which periods were given up early.
	floor time.Time

	periods     []*period // oldest first
	loose       []*period // the one that was changed last comes last
	packedBytes int
}

func (t *tier) bytes() int {
	bytes := t.packedBytes
	for _, p := range t.loose {
		bytes += p.bytes()
	}
	return bytes
}

// oldestMS returns the earliest start that a period may have.
func (t *tier) oldestMS(now time.Time) int64 {
	return max(now.Add(-t.kept-t.length).UnixMilli(), t.floor.UnixMilli())
}

// search returns the index of the first period that starts at a time or later.
func (t *tier) search(startMS int64) int {
	return sort.Search(len(t.periods), func(i int) bool { return t.periods[i].startMS >= startMS })
}

// between returns the periods from the one that contains since, up to but not including
// the one that starts at until. A zero until means all later ones.
func (t *tier) between(since, until, now time.Time) []*period {
	from, to := t.search(max(since.Add(-t.length).UnixMilli()+1, t.oldestMS(now))), len(t.periods)
	if !until.IsZero() {
		to = max(from, t.search(until.UnixMilli()))
	}
	return t.periods[from:to]
}

// toChange returns the period that contains a time, loose, or nil if that is no longer
// kept. It has room for ids below size.
func (t *tier) toChange(at, now time.Time, size int) *period {
	startMS := PeriodStart(at, t.length).UnixMilli()
	if startMS < t.oldestMS(now) {
		return nil
	}
	i := t.search(startMS)
	if i == len(t.periods) || t.periods[i].startMS != startMS {
		t.periods = slices.Insert(t.periods, i, &period{startMS: startMS})
		t.packedBytes += t.periods[i].bytes()
	}
	t.loosen(t.periods[i], size)
	return t.periods[i]
}

func (t *tier) loosen(p *period, size int) {
	if p.loose == nil {
		t.packedBytes -= p.bytes()
		p.unpack(size)
	}
	t.loose = append(slices.DeleteFunc(t.loose, func(other *period) bool { return other == p }), p)
	if len(t.loose) > maxLoose {
		t.loose[0].pack()
		t.packedBytes += t.loose[0].bytes()
		t.loose = slices.Delete(t.loose, 0, 1)
	}
}

// expire removes the periods that are no longer kept.
func (t *tier) expire(now time.Time) {
	oldestMS := t.oldestMS(now)
	expired := t.search(oldestMS)
	for _, p := range t.periods[:expired] {
		if p.loose == nil {
			t.packedBytes -= p.bytes()
		}
	}
	t.periods = slices.Delete(t.periods, 0, expired)
	t.loose = slices.DeleteFunc(t.loose, func(p *period) bool { return p.startMS < oldestMS })
}
