package inflight

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/problem"
)

// The tests that wait run on synctest's clock, so they take no real time.

const limit = 16 << 20

func newBudget() *Budget {
	return New(config.NewLive(config.Config{Limits: config.Limits{InFlightBytes: limit, Connections: 1000}}))
}

func opened(t testing.TB, budget *Budget, caller string) *Reservation {
	t.Helper()
	reservation := new(Reservation)
	if err := reservation.Open(budget, caller); err != nil {
		t.Fatal(err)
	}
	return reservation
}

func take(t *testing.T, budget *Budget, caller string, bytes int, granted bool) *Reservation {
	t.Helper()
	reservation := opened(t, budget, caller)
	if err := reservation.Take(bytes); (err == nil) != granted || err != nil && problem.Of(err).Kind != problem.Overloaded {
		t.Fatalf("%s taking %d with %d held: got %v", caller, bytes, budget.Counts().Held, err)
	}
	return reservation
}

// fill has a caller take all the memory that large requests can have, in parts of this size.
func fill(t *testing.T, budget *Budget, caller string, part int) (held []*Reservation) {
	t.Helper()
	for range limit*3/4/part + 1 { // The last one stands outside.
		held = append(held, take(t, budget, caller, part, true))
	}
	return held
}

func timed(work func()) time.Duration {
	started := time.Now()
	work()
	return time.Since(started)
}

func TestLastQuarterIsForSmallReservations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := newBudget()
		fill(t, budget, "a", limit/4)
		take(t, budget, "a", SmallBytes+1, false)
		for range limit / 4 / SmallBytes {
			take(t, budget, "a", SmallBytes, true)
		}
		take(t, budget, "a", 1, false)
	})
}

func TestOneLargeReservationAtATimeStandsOutside(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := newBudget()
		first, second := take(t, budget, "a", limit/3, true), take(t, budget, "a", limit/3, true)
		if first.Take(10*limit) != nil || second.Take(limit) == nil {
			t.Fatal("of two reservations that outgrow the budget, only the first must go on")
		}
		take(t, budget, "a", limit/3, true).Release() // in the room that the first left
		if first.Give(10 * limit); second.Take(limit) != nil {
			t.Fatal("a reservation that fits again kept the place outside")
		}
		first.Release()
		if second.Release(); budget.Counts().Held != 0 {
			t.Fatalf("%d bytes are still held", budget.Counts().Held)
		}
		take(t, budget, "a", 10*limit, true)
	})
}

func TestExpectingHoldsNothingAndIsRefusedOnlyWithoutRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := newBudget()
		take(t, budget, "a", limit*3/4, true)
		reservation := opened(t, budget, "a")
		if reservation.Expect(limit) != nil || budget.Counts().Held != limit*3/4 || reservation.Take(SmallBytes+1) != nil {
			t.Fatal("a large request could not make its first steps beside a full budget")
		}
		if opened(t, budget, "a").Expect(limit) == nil {
			t.Fatal("a second was not refused")
		}
	})
}

func TestACallerThatHoldsLittleNeedNotWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := newBudget()
		fill(t, budget, "greedy", limit/4)
		if took := timed(func() { take(t, budget, "modest", limit/10, true) }); took > 0 {
			t.Errorf("it waited %v", took)
		}
		take(t, budget, "greedy", SmallBytes+1, false)
	})
}

func TestAdmittedRequestsAreFinishedAndNewOnesRefusedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := newBudget()
		held, served := fill(t, budget, "a", limit/4), make(chan int, 2)
		if err := held[3].Take(limit); err != nil {
			t.Fatal(err)
		}
		for _, i := range []int{1, 0} {
			go func() {
				if held[i].Take(limit/4) == nil {
					served <- i
				}
			}()
			synctest.Wait()
		}
		if took := timed(func() { take(t, budget, "a", SmallBytes+1, false) }); took > 0 {
			t.Errorf("a new request was refused only after %v", took)
		}
		held[2].Release()
		first := <-served
		if held[first].Release(); first+<-served != 1 {
			t.Error("an admitted request was not served")
		}
	})
}

func TestNobodyWaitsLongWhileNothingEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := newBudget()
		held := fill(t, budget, "a", limit/16)
		if err := held[len(held)-1].Take(limit); err != nil {
			t.Fatal(err)
		}
		refusal := func() time.Duration {
			return timed(func() { take(t, budget, "a", limit/2, false).Release() })
		}
		first, second := refusal(), refusal()
		held[0].Release()
		time.Sleep(time.Millisecond)
		if afterAnEnd := refusal(); first != usualWait || second != lookEvery || afterAnEnd != usualWait {
			t.Errorf("the refusals took %v, %v and %v", first, second, afterAnEnd)
		}
	})
}

func TestALineRefusesOnlyWhatItCannotServeInTime(t *testing.T) {
	const part, every = limit / 4, 20 * time.Millisecond
	const servedInTime = int64(longestWait / every)
	for _, waiting := range []int64{servedInTime * 4 / 5, servedInTime * 3} {
		synctest.Test(t, func(t *testing.T) {
			budget := newBudget()
			held := make(chan *Reservation, 10)
			for _, reservation := range fill(t, budget, "a", part) {
				held <- reservation
			}
			var served, refused, refusedLate atomic.Int64
			for range waiting {
				go func() {
					reservation, started := opened(t, budget, "a"), time.Now()
					if reservation.Take(part) == nil {
						served.Add(1)
						held <- reservation
						return
					}
					if refused.Add(1); time.Since(started) > usualWait+lookEvery {
						refusedLate.Add(1)
					}
					reservation.Release()
				}()
			}
			for synctest.Wait(); served.Load()+refused.Load() < waiting; synctest.Wait() {
				time.Sleep(every)
				(<-held).Release()
			}
			// A burst has no pace yet, so a few of it are refused at once.
			if least := min(waiting, servedInTime) - shedsASecond/10; served.Load() < least || refusedLate.Load() > 5 {
				t.Errorf("of %d, %d were served, and %d refused after more than the usual wait", waiting, served.Load(), refusedLate.Load())
			}
		})
	}
}

func TestFreedRoomGoesToTheCallerThatHoldsLeast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget, served := newBudget(), make(chan string, 2)
		var running []*Reservation
		for range 875 { // three quarters of the connections, and the headroom that a lone caller does not get
			caller := "greedy"
			if len(running) >= 750 {
				caller = "modest"
			}
			running = append(running, opened(t, budget, caller))
			if err := running[len(running)-1].Run(); err != nil {
				t.Fatal(err)
			}
		}
		for _, caller := range []string{"greedy", "modest"} {
			go func() {
				if opened(t, budget, caller).Run() != nil {
					caller += " refused"
				}
				served <- caller
			}()
			synctest.Wait()
		}
		running[0].Release()
		if first, second := <-served, <-served; first != "modest" || second != "greedy refused" {
			t.Errorf("got %q, and then %q", first, second)
		}
	})
}

// pausedRequest is a request that ends as soon as it is cut short.
type pausedRequest struct{ *Reservation }

func (p pausedRequest) Cut(Awaited) {
	go func() {
		_ = p.Resume() // It says why.
		p.Release()
	}()
}

func pauseAll(held []*Reservation, awaited Awaited) {
	for _, reservation := range held {
		reservation.Pause(awaited, pausedRequest{reservation})
	}
}

func TestWhoIsCutShortToMakeRoom(t *testing.T) {
	for name, test := range map[string]struct {
		awaited     Awaited
		idle        time.Duration
		asker       string
		cut, atOnce bool
	}{
		"a stalled body, for its own caller":      {Body, time.Second, "holder", true, true},
		"a body that stalls while one waits":      {Body, 0, "holder", true, false},
		"a body past its share, for another":      {Body, 0, "other", true, true},
		"a stream past its share, for another":    {Stream, 0, "other", true, true},
		"no shared body, for its own caller":      {SharedBody, time.Second, "holder", false, false},
		"no idle stream, for its own caller":      {Stream, time.Hour, "holder", false, false},
		"no reply that has not stalled":           {Reader, 0, "other", false, false},
		"a reply that nobody takes, for anyone's": {Reader, 3 * time.Second, "holder", true, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				budget := newBudget()
				pauseAll(fill(t, budget, "holder", limit/16), test.awaited)
				time.Sleep(test.idle)
				took := timed(func() { take(t, budget, test.asker, limit/4, test.cut) })
				if cuts := budget.Counts().Cuts; (cuts > 0) != test.cut || cuts > 4 || (took == 0) != test.atOnce {
					t.Errorf("%d were cut, and the answer took %v", cuts, took)
				}
			})
		})
	}
}

func TestWhoIsCutShortToFreeConnections(t *testing.T) {
	for name, test := range map[string]struct {
		awaited           Awaited
		uploads           int
		stall, otherCalls bool
		cuts              int64
	}{
		"stalled uploads, down to half":             {Body, 900, true, false, 401},
		"none while they hold few connections":      {Body, 400, true, true, 0},
		"none on shared connections":                {SharedBody, 900, true, true, 0},
		"no moving upload of a lone caller":         {Body, 900, false, false, 0},
		"moving uploads, if another caller is here": {Body, 900, false, true, 151},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				budget := newBudget()
				modest, uploads := opened(t, budget, "modest"), make([]*Reservation, test.uploads)
				pauseAll([]*Reservation{modest}, Body)
				for i := range uploads {
					uploads[i] = opened(t, budget, "many")
				}
				pauseAll(uploads, test.awaited)
				time.Sleep(3 * time.Second)
				for i := 0; i < len(uploads) && !test.stall; i++ {
					uploads[i].Progress()
				}
				if test.otherCalls {
					opened(t, budget, "other").Release()
				}
				if budget.FreeConnections(); budget.Counts().Cuts != test.cuts || modest.Resume() != nil {
					t.Errorf("%d were cut, want %d and not the modest caller's", budget.Counts().Cuts, test.cuts)
				}
			})
		})
	}
}

func TestABodyOnASharedConnectionWaitsOnlyForCuts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := newBudget()
		held, upload := fill(t, budget, "a", limit/16), opened(t, budget, "a")
		upload.Pause(SharedBody, pausedRequest{upload})
		var err error
		if took := timed(func() { err = upload.Expect(limit / 4) }); err == nil || took > 0 {
			t.Errorf("with nothing to cut, it got %v after %v", err, took)
		}
		pauseAll(held, Body)
		time.Sleep(time.Second)
		upload.Progress()
		if err := upload.Expect(limit / 4); err != nil {
			t.Errorf("beside stalled uploads, it got %v", err)
		}
	})
}

func TestAFloodDoesNotCutAnotherCallersSlowUploads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := newBudget()
		slow := []*Reservation{take(t, budget, "slow", limit/4, true), take(t, budget, "flood", SmallBytes, true)}
		pauseAll(slow, Body)
		take(t, budget, "flood", limit/3, true)
		take(t, budget, "flood", limit, true)
		time.Sleep(time.Second)
		if take(t, budget, "flood", limit/2, false); budget.Counts().Cuts > 0 {
			t.Error("an upload was cut short for the caller that holds most")
		}
	})
}

func TestAnEarlierLargeRequestDoesNotMakeALaterOneWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := newBudget()
		opened(t, budget, "victim")
		take(t, budget, "victim", limit/2, true).Release()
		pauseAll(fill(t, budget, "hog", limit/16), Body)
		time.Sleep(time.Second)
		if took := timed(func() { take(t, budget, "victim", limit/5, true) }); took > 0 {
			t.Errorf("it waited %v", took)
		}
	})
}

func TestCallersTakeTurnsWithLargeRecords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var all sync.WaitGroup
		budget := newBudget()
		check := func(caller string, bytes int) {
			reservation := opened(t, budget, caller)
			defer reservation.Release()
			if err := reservation.Borrow(bytes); err != nil {
				t.Error(err)
			}
			time.Sleep(100 * time.Millisecond)
			reservation.Repay()
		}
		started := time.Now()
		for range 20 {
			all.Go(func() { check("hog", 2*limit) })
		}
		synctest.Wait()
		if modest, large := timed(func() { check("other", limit/8) }), timed(func() { check("other", limit) }); modest > 100*time.Millisecond || large > 300*time.Millisecond {
			t.Errorf("another caller's records took %v and %v", modest, large)
		}
		if all.Wait(); time.Since(started) < 2*time.Second {
			t.Errorf("twenty checks that each need all the memory took only %v", time.Since(started))
		}
	})
}

func TestRacingReservationsStayWithinTheBudgetAndReturnIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := newBudget()
		var requests sync.WaitGroup
		for i := range 32 {
			requests.Go(func() {
				for range 500 {
					reservation := opened(t, budget, string(rune('a'+i%3)))
					for step := 0; step < 8 && reservation.Take(i<<15) == nil; step++ {
						budget.mu.Lock()
						if within := budget.held[memory] - budget.outsideBytes(); within > limit {
							t.Errorf("%d bytes are held within the budget", within)
						}
						budget.mu.Unlock()
						reservation.Give(i)
						time.Sleep(time.Millisecond)
					}
					reservation.Release()
				}
			})
		}
		if requests.Wait(); budget.held != (amounts{}) || budget.outside != nil || len(budget.accounts) > 0 {
			t.Errorf("%v is still held, by %d callers; the place outside is taken: %v", budget.held, len(budget.accounts), budget.outside != nil)
		}
	})
}

func TestIdleStreamsLeaveRoomForOtherRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := newBudget()
		for range 2 { // the second time, in the room that the first gave back
			streams, open := make([]*Reservation, 20), 0
			for i := range streams {
				if streams[i] = opened(t, budget, "a"); streams[i].Keep(limit/12) == nil {
					open++
				}
			}
			if open != 7 {
				t.Fatalf("%d streams are open, where the seventh passes half of the budget", open)
			}
			take(t, budget, "a", SmallBytes+1, true).Release()
			take(t, budget, "a", 10*limit, true).Release()
			for _, stream := range streams {
				stream.Release()
			}
		}
		if opened(t, budget, "a").Keep(2*limit) != nil {
			t.Fatal("a lone stream was refused")
		}
	})
}

func BenchmarkReservation(b *testing.B) {
	var reservation Reservation
	budget := newBudget()
	b.ReportAllocs()
	for b.Loop() {
		_, _, _ = reservation.Open(budget, "a"), reservation.Take(13<<10), reservation.Run()
		_ = reservation.TakeTurn(b.Context())
		reservation.EndTurn()
		reservation.Stop(12 << 10)
		reservation.Release()
	}
}
