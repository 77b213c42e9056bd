package stats

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/coder/quartz"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/kafka/state"
	"schemagate/validate"
)

const (
	keyPrefix = "counts"
	// maxUnflushed limits the buckets that wait while Kafka is down. Beyond it, records
	// go into the newest bucket: their time is then too early, but none is lost.
	maxUnflushed = 240
)

// Add counts records that have no violation.
func (s *Stats) Add(series Series, records int) { s.recorder.add(series, records, nil) }

// AddInvalid counts one invalid record, and adds it once to the group of each of
// its violations. It keeps their wording, but no value from the record.
func (s *Stats) AddInvalid(series Series, violations []validate.Violation) {
	s.recorder.add(series, 1, violations)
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
	start            time.Time
	counter          *counter
	changes, flushed int // how many additions there were, and how many of them are stored
	final            bool
}

// snapshot is a replica's running totals for one bucket, as they are stored.
type snapshot struct {
	Replica string    `json:"replica"`
	Start   time.Time `json:"start"`
	// Final says that the replica will count no more in this bucket or an earlier one.
	Final bool `json:"final,omitzero"`
	Totals

	bucket  *bucket
	changes int // the bucket's changes when the snapshot was taken
}

func (s snapshot) entry() (state.Entry, error) {
	value, err := json.Marshal(s, jsontext.AllowInvalidUTF8(true))
	return state.Entry{Key: fmt.Sprintf("%s/%s/%d", keyPrefix, s.Replica, s.Start.Unix()), Value: value}, err
}

func (r *recorder) add(series Series, records int, violations []validate.Violation) {
	now := r.clock.Now()
	tally := Tally{int64(records), now.UnixMilli(), now.UnixMilli()}
	r.mu.Lock()
	defer r.mu.Unlock()
	current := r.current(now)
	current.changes++
	current.counter.addRecords(series, tally, violations)
}

// current returns the bucket to count in, and starts a new one if it is time to.
func (r *recorder) current(now time.Time) *bucket {
	if last := len(r.buckets) - 1; last >= 0 && !r.buckets[last].final && (now.Before(r.earliest) || last >= maxUnflushed) {
		return r.buckets[last]
	}
	start := PeriodStart(now, r.bucket)
	if start.Before(r.earliest) {
		start = r.earliest
	}
	r.buckets, r.earliest = append(r.buckets, &bucket{start: start, counter: newCounter(periodCaps)}), start.Add(r.bucket)
	return r.buckets[len(r.buckets)-1]
}

// unflushed returns the totals still to be stored, oldest first. last closes the current bucket too.
func (r *recorder) unflushed(last bool) (snapshots []snapshot) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.clock.Now()
	for i, b := range r.buckets {
		stillFilling := i == len(r.buckets)-1 && (now.Before(r.earliest) || i >= maxUnflushed)
		if b.final = b.final || last || !stillFilling; b.final || b.changes > b.flushed {
			snapshots = append(snapshots, snapshot{r.replica, b.start, b.final, b.counter.totals(nil, true).sorted(), b, b.changes})
		}
	}
	return snapshots
}

// flushed notes that a snapshot is stored, and frees its bucket if it was the final one.
func (r *recorder) flushed(s snapshot) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s.bucket.flushed = s.changes; s.Final {
		r.buckets = slices.Delete(r.buckets, 0, 1)
	}
}
