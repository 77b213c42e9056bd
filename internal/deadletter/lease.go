package deadletter

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"schemagate/internal/config"
	"schemagate/internal/kafka/state"
	"schemagate/internal/problem"
)

// lease is the sole right, among all replicas and for a limited time, to act on some records.
type lease struct {
	store *state.Store
	key   string
	// startBy is the last moment to begin a write. The time from then until
	// the lease ends is enough for the write, and for storing that it was made.
	startBy, ends time.Time
}

// acquire stores a request for a lease, and blocks until no earlier request for the
// same records is left. That takes a moment, or a whole lease if the earlier holder has
// crashed. When acquire returns, the views have all that the earlier holders stored.
func (s *Store) acquire(ctx context.Context, settings *config.Config, records []leasedRecords) (*lease, error) {
	write := settings.Kafka.DeliveryTimeout
	toStart := max(write/2, 5*time.Second)
	duration := toStart + 2*write + write/2
	waiting, cancel := context.WithTimeout(ctx, duration+toStart)
	defer cancel()
	for waiting.Err() == nil {
		now := time.Now()
		entry := newEntry(leasePrefix+"/"+rand.Text(), leaseRequest{Millis: duration.Milliseconds(), Records: records})
		l := &lease{store: s.options.State, key: entry.Key, startBy: now.Add(toStart), ends: now.Add(duration)}
		// If this write were cancelled, the request could still be stored, and nobody would release it.
		if err := s.options.State.Put(context.WithoutCancel(ctx), entry); err != nil {
			return nil, stateProblem(err)
		}
		// Compaction may have removed an earlier request whose resolutions come after this
		// request in the log. Only reading to the end of the log finds those.
		err := s.sync(ctx)
		if err == nil && s.leases.awaitTurn(waiting, l.key) && time.Until(l.startBy) > toStart/2 {
			return l, nil
		}
		// The wait has used up too much of the lease, or failed. If the release fails too, the request expires.
		if _ = l.release(ctx); err != nil {
			return nil, err
		}
	}
	return nil, problem.DeadLettersBusy.New("other requests held the same records for over %v; try again", duration)
}

// release stores the entries that say what was done, and then ends the lease. If those
// are lost, someone will do the work again. So it goes on after ctx has ended,
// and retries for as long as the lease lasts.
func (l *lease) release(ctx context.Context, done ...state.Entry) error {
	const pause = 200 * time.Millisecond
	for {
		err := l.store.Put(context.WithoutCancel(ctx), append(done, state.Entry{Key: l.key})...)
		if err == nil || len(done) == 0 || time.Until(l.ends) < pause {
			return err
		}
		time.Sleep(pause)
	}
}

const leasePrefix = "claim"

// leaseRequest is a stored format. It is written once, under a key of its own, and deleted on
// release. Of two requests that overlap, the one that is earlier in the log gets its lease first.
type leaseRequest struct {
	Millis  int64           `json:"lease_ms"`
	Records []leasedRecords `json:"holds"`

	offset int64 // in the state topic
	// expires counts from when this replica read the request. The holder began to
	// count before that, so it always stops first, even if the clocks disagree.
	expires time.Time
}

// leasedRecords names some dead letters or, if Group is set, records that the group is reporting as errant.
type leasedRecords struct {
	Topic     string `json:"topic"`
	Partition int    `json:"partition"`
	Group     string `json:"group,omitzero"`
	Offsets   runs   `json:"offsets"`
}

func (r *leaseRequest) overlaps(other *leaseRequest) bool {
	return slices.ContainsFunc(r.Records, func(a leasedRecords) bool {
		return slices.ContainsFunc(other.Records, func(b leasedRecords) bool {
			return a.Topic == b.Topic && a.Partition == b.Partition && a.Group == b.Group && a.Offsets.overlaps(b.Offsets)
		})
	})
}

// leaseView holds the lease requests that are in the state topic.
type leaseView struct {
	mu      sync.Mutex
	byKey   map[string]*leaseRequest
	removed chan struct{} // closed and replaced whenever a request is removed
}

func (v *leaseView) Reset() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.byKey = map[string]*leaseRequest{}
	v.wakeWaiters()
}

func (v *leaseView) Apply(entry state.Entry) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if entry.Value == nil {
		delete(v.byKey, entry.Key)
		v.wakeWaiters()
		return
	}
	request := &leaseRequest{offset: entry.Offset}
	if json.Unmarshal(entry.Value, request) == nil {
		request.expires = time.Now().Add(time.Duration(request.Millis) * time.Millisecond)
		v.byKey[entry.Key] = request
	}
}

func (v *leaseView) wakeWaiters() {
	if v.removed != nil {
		close(v.removed)
	}
	v.removed = make(chan struct{})
}

// awaitTurn blocks until every overlapping request before this one is released or has
// expired. It returns false if ctx ends first, or if the view does not have the request.
func (v *leaseView) awaitTurn(ctx context.Context, key string) bool {
	for {
		wait, changed, known := v.longestWait(key)
		if wait <= 0 {
			return known
		}
		select {
		case <-changed:
		case <-time.After(wait):
		case <-ctx.Done():
			return false
		}
	}
}

// longestWait returns how long the overlapping requests before this one may still
// last, and a channel that is closed when the answer may have changed.
func (v *leaseView) longestWait(key string) (wait time.Duration, changed <-chan struct{}, known bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	own := v.byKey[key]
	if own == nil {
		return 0, nil, false
	}
	for _, other := range v.byKey {
		if other.offset < own.offset && other.overlaps(own) {
			wait = max(wait, time.Until(other.expires))
		}
	}
	return wait, v.removed, true
}

func (v *leaseView) expired() (keys []string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for key, request := range v.byKey {
		if time.Now().After(request.expires) {
			keys = append(keys, key)
		}
	}
	return keys
}
