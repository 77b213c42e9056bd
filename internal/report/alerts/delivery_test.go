package alerts

import (
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"

	"schemagate/internal/report/stats"
	"schemagate/internal/test/testenv"
)

const firingAtOwner, resolvedAtOwner = "/data invalid_rate firing 6", "/data invalid_rate resolved 6"

// startDelivering stores an alert that fired at the start and resolved three minutes later, and starts to send it.
func startDelivering(t *testing.T, settings string, answer http.HandlerFunc) *sender {
	t.Helper()
	s := startSender(t, settings)
	s.setAnswer(answer)
	s.count(0, "checkout", stats.Rejected, 6)
	s.check(s.evaluate(t.Context()))
	s.setClock(3 * minute)
	s.check(s.evaluate(t.Context()))
	s.background(s.deliverUntilReload)
	return s
}

func (s *sender) setAnswer(answer http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answer = answer
}

func refuseOwner(status int, retryAfter string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/data" {
			w.Header().Set("Retry-After", retryAfter)
			w.WriteHeader(status)
		}
	}
}

// awaitPause returns how long a delivery has begun to wait.
func (s *sender) awaitPause() (wait time.Duration) {
	s.t.Helper()
	testenv.Eventually(s.t, "a delivery waits", func() (waiting bool) {
		wait, waiting = s.mock.Peek()
		return waiting
	})
	return wait
}

func (s *sender) endPause() { s.mock.Advance(s.awaitPause()).MustWait(s.t.Context()) }

// awaitUnsent waits until only so many messages, of all destinations, have no receipt.
func (s *sender) awaitUnsent(want int) {
	s.t.Helper()
	testenv.Eventually(s.t, "the receipts are stored", func() bool {
		unsent := 0
		for _, to := range s.destinations(s.options.Config.Now()) {
			unsent += len(s.queueOf(to))
		}
		return unsent == want
	})
}

func TestRetriesBackOffAndKeepTheOrder(t *testing.T) {
	s := startDelivering(t, ownerOnly, refuseOwner(http.StatusServiceUnavailable, ""))
	backoffs := []time.Duration{1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300}
	for i, seconds := range backoffs {
		if wait, least := s.awaitPause(), seconds*second; wait < least || wait > least+least/4 {
			t.Fatalf("it waits %v, want %v and up to a quarter more", wait, least)
		}
		s.wantReceived(firingAtOwner)
		if i == len(backoffs)-1 {
			s.setAnswer(nil)
		}
		s.endPause()
	}
	s.awaitUnsent(0)
	s.wantReceived(firingAtOwner, resolvedAtOwner)
}

func TestRetryAfterIsHeededUpToAnHour(t *testing.T) {
	for header, want := range map[string]time.Duration{
		"90": 90 * second, "86400": hour, time.Now().Add(24 * hour).UTC().Format(http.TimeFormat): hour,
	} {
		t.Run(header, func(t *testing.T) {
			s := startDelivering(t, ownerOnly, refuseOwner(http.StatusTooManyRequests, header))
			if wait := s.awaitPause(); wait != want {
				t.Errorf("it waits %v, want %v", wait, want)
			}
		})
	}
}

func TestAMessageThatCanNeverBeAcceptedIsTriedOnce(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity} {
		t.Run(strconv.Itoa(status), func(t *testing.T) {
			s := startDelivering(t, ownerOnly, refuseOwner(status, ""))
			s.awaitUnsent(0)
			s.wantReceived(firingAtOwner, resolvedAtOwner)
		})
	}
}

func TestAMessageIsGivenUpWhenItIsADayOld(t *testing.T) {
	s := startDelivering(t, ownerOnly, refuseOwner(http.StatusBadGateway, "3600"))
	for range 24 {
		s.endPause()
	}
	// The clock is at 24h3m, so the resolved alert is not yet older than a day.
	s.awaitPause()
	s.wantReceived(append(slices.Repeat([]string{firingAtOwner}, 25), resolvedAtOwner)...)
	s.endPause()
	s.awaitUnsent(0)
	s.wantReceived(resolvedAtOwner)
}

func TestADeadDestinationDelaysNoOtherAndKeepsItsMessages(t *testing.T) {
	s := startDelivering(t, `{topics: [{name: orders, team: data}], teams: [{name: data, webhook: HOOKS/data}, {name: shop, producers: [checkout], webhook: HOOKS/shop}]}`,
		refuseOwner(http.StatusNotFound, ""))
	s.awaitPause()
	s.awaitUnsent(2)
	s.wantReceived(firingAtOwner, "/shop invalid_rate firing 6", "/shop invalid_rate resolved 6")
	s.check(s.evaluate(t.Context())) // which cleans up what has been delivered
	s.setAnswer(nil)
	s.endPause()
	s.awaitUnsent(0)
	s.wantReceived(firingAtOwner, resolvedAtOwner)
}
