package inflight

import (
	"sync"
	"testing"

	"schemagate/internal/config"
	"schemagate/internal/problem"
)

const limit = 16 << 20

func newBudget() *Budget {
	return New(config.NewLive(config.Config{Limits: config.Limits{InFlightBytes: limit}}))
}

func take(t *testing.T, budget *Budget, bytes int, granted bool) *Reservation {
	t.Helper()
	reservation := new(Reservation)
	reservation.Open(budget)
	if err := reservation.Take(bytes); (err == nil) != granted || err != nil && problem.Of(err).Kind != problem.Overloaded {
		t.Fatalf("taking %d with %d held: got %v", bytes, budget.Held(), err)
	}
	return reservation
}

func TestLastQuarterIsForSmallReservations(t *testing.T) {
	budget := newBudget()
	take(t, budget, limit*3/4, true)
	take(t, budget, SmallBytes+1, false)
	for range limit / 4 / SmallBytes {
		take(t, budget, SmallBytes, true)
	}
	take(t, budget, 1, false)
}

func TestOneLargeReservationAtATimeStandsOutside(t *testing.T) {
	budget := newBudget()
	first, second := take(t, budget, limit/3, true), take(t, budget, limit/3, true)
	if first.Take(10*limit) != nil || second.Take(limit) == nil {
		t.Fatal("of two reservations that outgrow the budget, only the first must go on")
	}
	take(t, budget, limit/3, true).Release() // in the room that the first left
	if first.Give(10 * limit); second.Take(limit) != nil {
		t.Fatal("a reservation that fits again kept the place outside")
	}
	first.Release()
	if second.Release(); budget.Held() != 0 {
		t.Fatalf("%d bytes are still held", budget.Held())
	}
	take(t, budget, 10*limit, true)
}

func TestExpectingHoldsNothingButEarnsThePlaceOutside(t *testing.T) {
	budget := newBudget()
	take(t, budget, limit*3/4, true)
	reservation := take(t, budget, 0, true)
	if reservation.Expect(limit) != nil || budget.Held() != limit*3/4 || reservation.Take(SmallBytes+1) != nil {
		t.Fatal("a large request could not make its first steps beside a full budget")
	}
	if take(t, budget, 0, true).Expect(limit) == nil {
		t.Fatal("a second was not refused at once")
	}
}

func TestRacingReservationsStayWithinTheBudgetAndReturnIt(t *testing.T) {
	budget := newBudget()
	var requests sync.WaitGroup
	for i := range 32 {
		requests.Go(func() {
			var reservation Reservation
			for range 500 {
				reservation.Open(budget)
				for step := 0; step < 8 && reservation.Take(i<<15) == nil; step++ {
					if shared := budget.shared.Load(); shared > limit {
						t.Errorf("%d bytes are held within the budget", shared)
					}
					reservation.Give(i)
				}
				reservation.Release()
			}
		})
	}
	if requests.Wait(); budget.Held() != 0 || budget.outsideTaken.Load() {
		t.Errorf("%d bytes are still held; the place outside is taken: %v", budget.Held(), budget.outsideTaken.Load())
	}
}

func BenchmarkReservation(b *testing.B) {
	var reservation Reservation
	reservation.Open(newBudget())
	b.ReportAllocs()
	for b.Loop() {
		_, _ = reservation.Take(13<<10), reservation.Take(500)
		reservation.Give(12 << 10)
		reservation.Release()
	}
}

func TestIdleStreamsLeaveRoomForOtherRequests(t *testing.T) {
	budget, streams := newBudget(), make([]Reservation, 20)
	for range 2 { // the second time, in the room that the first gave back
		open := 0
		for i := range streams {
			if streams[i].Open(budget); streams[i].Keep(limit/12) == nil {
				open++
			}
		}
		if open != 7 {
			t.Fatalf("%d streams are open, where the seventh passes half of the budget", open)
		}
		take(t, budget, SmallBytes+1, true).Release()
		take(t, budget, 10*limit, true).Release()
		for i := range streams {
			streams[i].Release()
		}
	}
	if streams[0].Keep(2*limit) != nil {
		t.Fatal("a lone stream was refused")
	}
}
