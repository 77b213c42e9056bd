package stats

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// writers remembers how much of each replica's running totals has been added already.
type writers struct {
	// open has the last snapshot of each page that may still grow.
	open map[pageKey]openPage
	// closed has, for each replica and page number, the start of the last final bucket in
	// Unix seconds, so that a final snapshot that is stored twice counts once.
	closed                 map[string][]int64
	openBytes, closedBytes int
}

type pageKey struct {
	replica string
	page    int
	start   int64 // in Unix seconds
}

type openPage struct {
	records int64
	counts  map[uint64]int64 // by the hash of a series or a group's key
}

func (p openPage) bytes() int { return 300 + 36*len(p.counts) }

func closedBytes(starts []int64) int { return 100 + 8*cap(starts) }

func newWriters() writers {
	return writers{open: map[pageKey]openPage{}, closed: map[string][]int64{}}
}

// cutToGrowth takes from a snapshot's counts what was in earlier snapshots of its page.
// It returns false if the snapshot is older than one of those.
func (w *writers) cutToGrowth(s *snapshot) bool {
	key := pageKey{start: s.Start.Unix()}
	key.replica, key.page = splitWriter(s.Writer)
	if starts := w.closed[key.replica]; key.page < len(starts) && key.start <= starts[key.page] {
		return false
	}
	earlier, wasOpen := w.open[key]
	var latest openPage
	for _, count := range s.Counts {
		latest.records += count.Count
	}
	// A write that timed out can still reach Kafka, after a later snapshot.
	if latest.records < earlier.records {
		return false
	}
	if s.Final {
		if w.close(key); !wasOpen {
			return true // as nearly all are in a compacted topic
		}
	}
	latest.counts = make(map[uint64]int64, len(s.Counts)+len(s.Groups))
	// Names that are not UTF-8 can be stored as the same text, so a hash may come twice.
	cut := func(hash uint64, tally *Tally) {
		before := latest.counts[hash]
		latest.counts[hash] += tally.Count
		tally.Count = latest.counts[hash] - max(before, earlier.counts[hash])
	}
	for i := range s.Counts {
		cut(hashOf(s.Counts[i].Series), &s.Counts[i].Tally)
	}
	for i := range s.Groups {
		cut(hashOf(s.Groups[i].GroupKey), &s.Groups[i].Tally)
	}
	if !s.Final {
		w.forget(key)
		w.open[key] = latest
		w.openBytes += latest.bytes()
	}
	return true
}

func (w *writers) forget(key pageKey) {
	if page, open := w.open[key]; open {
		w.openBytes -= page.bytes()
		delete(w.open, key)
	}
}

// close makes later snapshots of the page count for nothing.
func (w *writers) close(key pageKey) {
	w.forget(key)
	starts, known := w.closed[key.replica]
	if missing := key.page + 1 - len(starts); missing > 0 {
		if known {
			w.closedBytes -= closedBytes(starts)
		}
		starts = append(starts, make([]int64, missing)...)
		w.closed[key.replica] = starts
		w.closedBytes += closedBytes(starts)
	}
	starts[key.page] = max(starts[key.page], key.start)
}

// closeAbandoned closes the oldest open pages from before a time, until the rest fit in
// maxBytes. A replica that is killed never closes its last bucket.
func (w *writers) closeAbandoned(before time.Time, maxBytes int) {
	if w.openBytes <= maxBytes {
		return
	}
	for _, key := range slices.SortedFunc(maps.Keys(w.open), func(a, b pageKey) int { return cmp.Compare(a.start, b.start) }) {
		if w.openBytes <= maxBytes || key.start >= before.Unix() {
			return
		}
		w.close(key)
	}
}

// expire forgets the buckets that began before a time.
func (w *writers) expire(before time.Time) {
	w.closeAbandoned(before, 0)
	for replica, starts := range w.closed {
		if slices.Max(starts) < before.Unix() {
			w.closedBytes -= closedBytes(starts)
			delete(w.closed, replica)
		}
	}
}
