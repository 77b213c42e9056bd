package replay

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/go-json-experiment/json"

	"schemagate/internal/kafka/state"
	"schemagate/internal/problem"
)

// lease is a claim whose turn has come.
type lease struct {
	store *state.Store
	key   string
	// startBy is the last moment to begin a write. What is left of the lease
	// then covers the write, and storing the fact that it was made.
	startBy, ends time.Time
}

func (s *Service) leaseTimes() (window, whole time.Duration) {
	write := s.options.Config.Now().Kafka.DeliveryTimeout
	window = max(write/2, 5*time.Second)
	return window, window + 2*write + write/2
}

// acquire waits for earlier claims on the same records: a moment if their
// makers are alive, and up to a whole lease if one has crashed. When it returns,
// the views have all that those makers stored.
func (s *Service) acquire(ctx context.Context, holds []hold) (*lease, error) {
	window, whole := s.leaseTimes()
	waiting, cancel := context.WithTimeout(ctx, whole+window)
	defer cancel()
	for waiting.Err() == nil {
		now := time.Now()
		entry := newEntry(claimPrefix+"/"+rand.Text(), claim{LeaseMillis: whole.Milliseconds(), Holds: holds})
		l := &lease{store: s.options.State, key: entry.Key, startBy: now.Add(window), ends: now.Add(whole)}
		// Cut short, the claim could be stored with nobody left to give it back.
		if err := s.options.State.Put(context.WithoutCancel(ctx), entry); err != nil {
			return nil, stateProblem(err)
		}
		// An earlier claim may have been compacted away, and its resolution be later in the log than this one.
		err := s.sync(ctx)
		if err == nil && s.awaitTurn(waiting, l.key) && time.Until(l.startBy) > window/2 {
			return l, nil
		}
		// Whether or not this is stored, the claim runs out.
		if _ = l.release(ctx); err != nil {
			return nil, err
		}
	}
	return nil, problem.DeadLettersBusy.New("other requests held the same records for over %v; try again", whole)
}

func (s *Service) awaitTurn(ctx context.Context, key string) bool {
	for {
		wait, changed, known := s.claims.ahead(key)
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

// release stores what was done, and then gives the claim back. It goes on if the
// caller has hung up, and keeps trying while the lease lasts: if what was done
// is not stored, someone will do it again.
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

func newEntry[Value claim | *resolution | report](key string, value Value) state.Entry {
	text, _ := json.Marshal(value) // their text and patches were checked on the way in
	return state.Entry{Key: key, Value: text}
}
