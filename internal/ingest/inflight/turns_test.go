package inflight

import (
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// work stands for a request that needs the processor for some milliseconds, one at a time.
func work(t *testing.T, budget *Budget, caller string, milliseconds int, done *atomic.Int64) error {
	reservation := opened(t, budget, caller)
	defer reservation.Release()
	for range milliseconds {
		if err := reservation.TakeTurn(t.Context()); err != nil {
			return err
		}
		time.Sleep(time.Millisecond)
		done.Add(1)
	}
	return nil
}

// flood keeps this many of a caller's requests at work for a second.
func flood(t *testing.T, all *sync.WaitGroup, budget *Budget, caller string, requests int) *atomic.Int64 {
	done, end := new(atomic.Int64), time.Now().Add(time.Second)
	for range requests {
		all.Go(func() {
			for time.Now().Before(end) && work(t, budget, caller, 10, done) == nil {
			}
		})
	}
	return done
}

func withCPUs(cpus int) *Budget {
	budget := newBudget()
	budget.turns.cpus = cpus
	return budget
}

func TestALoneCallerHasEveryCPU(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var all sync.WaitGroup
		done := flood(t, &all, withCPUs(8), "a", 8)
		if all.Wait(); done.Load() != 8000 {
			t.Errorf("it had %d ms of 8000", done.Load())
		}
	})
}

func TestCallersGetEqualTimeHoweverManyRequestsTheyHave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var all sync.WaitGroup
		budget := withCPUs(9)
		many, few := flood(t, &all, budget, "many", 300), flood(t, &all, budget, "few", 10)
		time.Sleep(time.Second)
		if many, few := many.Load(), few.Load(); few < many*8/10 || many < few*8/10 || many+few < 7500 {
			t.Errorf("the caller with many requests had %d ms, and the other %d", many, few)
		}
		all.Wait()
	})
}

func TestAQuietCallerDoesNotWaitForAFlood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var all sync.WaitGroup
		budget := withCPUs(2)
		flood(t, &all, budget, "loud", 100)
		for range 50 {
			time.Sleep(7 * time.Millisecond)
			var err error
			if took := timed(func() { err = work(t, budget, "quiet", 1, new(atomic.Int64)) }); err != nil || took > time.Millisecond {
				t.Fatalf("a millisecond of work took %v: %v", took, err)
			}
		}
		all.Wait()
	})
}

func TestACallersOldestRequestIsFinishedFirstAndASmallOneStillPasses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var all sync.WaitGroup
		budget, finished := withCPUs(1), new(atomic.Int64)
		for range 20 {
			all.Go(func() {
				if work(t, budget, "a", 100, new(atomic.Int64)) == nil {
					finished.Add(1)
				}
			})
			time.Sleep(time.Millisecond)
		}
		time.Sleep(480 * time.Millisecond) // Two turns have now had the time for ten requests.
		if finished.Load() < 8 {
			t.Errorf("only %d requests are finished", finished.Load())
		}
		if took := timed(func() { _ = work(t, budget, "a", 1, new(atomic.Int64)) }); took > 10*time.Millisecond {
			t.Errorf("a small request took %v", took)
		}
		all.Wait()
	})
}

func TestACallersStreamsAllGetTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var all sync.WaitGroup
		budget, batches, end := withCPUs(2), make([]int, 12), time.Now().Add(3*time.Second)
		for i := range batches {
			stream := opened(t, budget, "a")
			if err := stream.Keep(1); err != nil {
				t.Fatal(err)
			}
			all.Go(func() {
				for ; time.Now().Before(end); batches[i]++ {
					for step := 0; step < 10 && stream.TakeTurn(t.Context()) == nil; step++ {
						time.Sleep(time.Millisecond)
					}
					stream.EndTurn()
					stream.Stop(0)
				}
			})
			time.Sleep(time.Millisecond)
		}
		if all.Wait(); slices.Min(batches) < slices.Max(batches)*8/10 {
			t.Errorf("the streams finished %v batches", batches)
		}
	})
}
