package stats

import (
	"slices"
	"sync"
	"time"

	"github.com/coder/quartz"

	"schemagate/validate"
)

const (
	// seriesPerPage is how many series are stored together. A change to one of them writes
	// them all again, but each page adds a key and a header to the topic.
	seriesPerPage = 8

	// These limit the buckets that wait while Kafka is down, and their counts and groups.
	// Beyond either, records go into the newest bucket: their time is then too early, but
	// none is lost.
	maxUnflushed, maxUnflushedEntries = 240, 20_000
)

// Add counts records that have no violation.
func (s *Stats) Add(series Series, records int) { s.recorder.add(series, records, nil) }

// AddInvalid counts one invalid record, and adds it once to the group of each of
// its violations. It keeps their wording, but no value from the record.
func (s *Stats) AddInvalid(series Series, violations []validate.Violation) {
	onStack := make([]sighting, 0, 4)
	s.recorder.add(series, 1, appendSightings(onStack, violations))
}

// recorder holds this replica's buckets until their final totals are stored.
type recorder struct {
	clock   quartz.Clock
	replica string
	bucket  time.Duration

	mu       sync.Mutex
	buckets  []*bucket // oldest first
	earliest time.Time // the next bucket starts no earlier, even if the clock is set back
}

type bucket struct {
	start   time.Time
	counter *counter
	pages   []page
	final   bool
}

// page tracks the changes to seriesPerPage neighbours in a counter's order.
type page struct {
	changes int // how many additions there were
	// These say how many of them are in Kafka, and how many this replica's queries see.
	stored, shown int
}

// flush is the pages of one bucket that are due to be written.
type flush struct {
	snapshots []snapshot
	bucket    *bucket
	pages     []page // as they were when the snapshots were taken
	final     bool
}

// add holds a lock that every request needs, so the violations come ready to be counted.
func (r *recorder) add(series Series, records int, violations []sighting) {
	now := r.clock.Now()
	tally := Tally{int64(records), now.UnixMilli(), now.UnixMilli()}
	r.mu.Lock()
	defer r.mu.Unlock()
	b := r.current(now)
	number := b.counter.addRecords(series, tally, violations).position / seriesPerPage
	if number == len(b.pages) {
		b.pages = append(b.pages, page{})
	}
	b.pages[number].changes++
}

// current returns the bucket to count in, and starts a new one if it is time to.
func (r *recorder) current(now time.Time) *bucket {
	if last := len(r.buckets) - 1; last >= 0 && !r.buckets[last].final && (now.Before(r.earliest) || r.backlogIsFull()) {
		return r.buckets[last]
	}
	start := PeriodStart(now, r.bucket)
	if start.Before(r.earliest) {
		start = r.earliest
	}
	r.buckets, r.earliest = append(r.buckets, &bucket{start: start, counter: newCounter(bucketCaps)}), start.Add(r.bucket)
	return r.buckets[len(r.buckets)-1]
}

func (r *recorder) backlogIsFull() bool {
	entries := 0
	for _, b := range r.buckets[:len(r.buckets)-1] {
		entries += len(b.counter.counts) + len(b.counter.groups)
	}
	return len(r.buckets) > maxUnflushed || entries >= maxUnflushedEntries
}

// nextFlush returns the pages of the oldest bucket that have changed, or all of them if
// the bucket has ended. last ends the current bucket too.
func (r *recorder) nextFlush(last bool) flush {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.buckets) == 0 {
		return flush{}
	}
	b := r.buckets[0]
	b.final = b.final || last || len(r.buckets) > 1 || !r.clock.Now().Before(r.earliest)
	f := flush{bucket: b, pages: slices.Clone(b.pages), final: b.final}
	for number, p := range b.pages {
		if b.final || p.changes > p.stored {
			f.snapshots = append(f.snapshots, r.snapshot(b, number, b.final))
		}
	}
	return f
}

// flushed notes that a flush is stored, and frees its bucket if it was the final one.
func (r *recorder) flushed(f flush) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for number, p := range f.pages {
		f.bucket.pages[number].stored = p.changes
	}
	if f.final {
		r.buckets = slices.Delete(r.buckets, 0, 1)
	}
}

// unshown returns the pages with changes that are neither stored nor returned by an earlier call.
func (r *recorder) unshown() (snapshots []snapshot) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, b := range r.buckets {
		for number := range b.pages {
			if p := &b.pages[number]; p.changes > max(p.stored, p.shown) {
				snapshots, p.shown = append(snapshots, r.snapshot(b, number, false)), p.changes
			}
		}
	}
	return snapshots
}

func (r *recorder) snapshot(b *bucket, page int, final bool) snapshot {
	entries := b.counter.order[page*seriesPerPage:]
	return snapshot{Writer: writerName(r.replica, page), Start: b.start, Final: final, Totals: totalsOf(entries[:min(len(entries), seriesPerPage)])}
}
