package stats

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/kafka/state"
	"schemagate/validate"
)

const (
	keyPrefix = "counts"
	// maxUnflushed bounds the buckets that wait through an outage. Past it,
	// records are counted in the newest bucket, which keeps the totals right.
	maxUnflushed = 240
)

// Add counts records that have no fault.
func (s *Stats) Add(series Series, records int) { s.recorder.add(series, records, nil) }

// AddInvalid counts one record, and each of its kinds of fault once. It keeps
// only the wording without the producer's values.
func (s *Stats) AddInvalid(series Series, violations []validate.Violation) {
	s.recorder.add(series, 1, violations)
}

// recorder holds this replica's buckets until their final totals are stored.
type recorder struct {
	replica string
	bucket  time.Duration

	mu       sync.Mutex
	buckets  []*bucket // oldest first
	earliest time.Time // where the next bucket may start, even if the clock steps back
}

type bucket struct {
	start            time.Time
	sheet            *sheet
	changes, flushed int
	final            bool
}

// snapshot is a replica's running totals for one bucket, as they are stored.
type snapshot struct {
	Replica string    `json:"replica"`
	Start   time.Time `json:"start"`
	// Final says that the replica will count no more in this bucket or an earlier one.
	Final bool `json:"final,omitzero"`
	Totals

	of      *bucket
	changes int
}

func (s snapshot) entry() (state.Entry, error) {
	value, err := json.Marshal(s, jsontext.AllowInvalidUTF8(true))
	return state.Entry{Key: fmt.Sprintf("%s/%s/%d", keyPrefix, s.Replica, s.Start.Unix()), Value: value}, err
}

func (r *recorder) add(series Series, records int, violations []validate.Violation) {
	now := time.Now()
	tally := Tally{int64(records), now.UnixMilli(), now.UnixMilli()}
	r.mu.Lock()
	defer r.mu.Unlock()
	current := r.current(now)
	current.changes++
	current.sheet.addRecords(series, tally, violations)
}

func (r *recorder) current(now time.Time) *bucket {
	if last := len(r.buckets) - 1; last >= 0 && !r.buckets[last].final && (now.Before(r.earliest) || last >= maxUnflushed) {
		return r.buckets[last]
	}
	start := floor(now, r.bucket)
	if start.Before(r.earliest) {
		start = r.earliest
	}
	r.buckets, r.earliest = append(r.buckets, &bucket{start: start, sheet: newSheet(periodCaps)}), start.Add(r.bucket)
	return r.buckets[len(r.buckets)-1]
}

// unflushed returns the totals still to be stored, oldest first. last closes the current bucket too.
func (r *recorder) unflushed(last bool) (snapshots []snapshot) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	for i, b := range r.buckets {
		stillFilling := i == len(r.buckets)-1 && (now.Before(r.earliest) || i >= maxUnflushed)
		if b.final = b.final || last || !stillFilling; b.final || b.changes > b.flushed {
			snapshots = append(snapshots, snapshot{r.replica, b.start, b.final, b.sheet.totals(nil, true).sorted(), b, b.changes})
		}
	}
	return snapshots
}

func (r *recorder) flushed(s snapshot) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s.of.flushed = s.changes; s.Final {
		r.buckets = slices.Delete(r.buckets, 0, 1)
	}
}

// floor aligns to the Unix epoch, so that every replica cuts time alike.
func floor(t time.Time, span time.Duration) time.Time {
	return time.UnixMilli(t.UnixMilli() - t.UnixMilli()%span.Milliseconds()).UTC()
}
