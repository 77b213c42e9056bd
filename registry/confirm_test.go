package registry_test

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"schemagate/internal/test/testenv"
	"schemagate/registry"
)

func refusal(subject string, faults ...string) registry.Refusal {
	return registry.Refusal{Subject: subject, Judged: time.Now(), Faults: faults}
}

func TestALookFromBeforeTheRequestConfirmsNothing(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t), t.Context()
	id := r.register("v", record("One"))
	cache, release := r.cache(never, ample), make(chan struct{})
	must(cache.Latest(ctx, "v"))
	var held atomic.Bool
	r.inject(func(w http.ResponseWriter, request *http.Request) bool {
		if held.Swap(true) {
			return false
		}
		<-release
		return serving(map[string]object{request.URL.Path: {"id": id, "version": 1, "schema": record("One")}})(w, request)
	})
	go cache.Confirm(ctx, refusal("v", "earlier")) //nolint:errcheck // Only its look matters.
	testenv.Eventually(t, "the first look is held", held.Load)

	r.register("v", record("Two"))
	judged, before := time.Now(), r.count("")
	together(50, func(i int) {
		if i == 25 {
			close(release)
		}
		if stands, err := cache.Confirm(ctx, registry.Refusal{Subject: "v", Judged: judged, Faults: []string{fmt.Sprint(i)}}); stands || err != nil {
			t.Errorf("got %v, %v, though there is a new version", stands, err)
		}
	})
	if n, most := r.count("")-before, 1+int(time.Since(judged).Seconds()); n > most {
		t.Errorf("%d looks, want at most %d", n, most)
	}
}

func TestASteadyFaultCostsOneLookASecond(t *testing.T) {
	t.Parallel()
	for eager, first := range map[bool]int{false: 1, true: 5} {
		r := newRig(t)
		r.register("v", record("One"))
		cache := r.cache(never, ample)
		must(cache.Latest(t.Context(), "v"))
		start := time.Now()
		for range 500 {
			steady := refusal("v", "a", "b")
			steady.Eager = eager
			if !must(cache.Confirm(t.Context(), steady)) {
				t.Fatal("the refusal does not stand")
			}
		}
		if n, most := r.count("")-1, first+int(time.Since(start).Seconds()); n < first || n > most {
			t.Errorf("eager %v: %d looks, want %d to %d", eager, n, first, most)
		}
		r.register("v", record("Two"))
		testenv.Eventually(t, "the steady fault meets the new version", func() bool { return !must(cache.Confirm(t.Context(), refusal("v", "a"))) })
	}
}

func TestEverNewFaultsStarveNothing(t *testing.T) {
	t.Parallel()
	const noisy, perSecond = 60, 40
	r, ctx := newRig(t), t.Context()
	start, cache := time.Now(), r.cache(30*often, perSecond)
	for i := range noisy + 2 {
		r.register(fmt.Sprint(i), record("One"))
	}
	together(noisy+2, func(i int) { awaitLatest(t, cache, fmt.Sprint(i), 1) })
	quiet, refreshed := fmt.Sprint(noisy), fmt.Sprint(noisy+1)

	var finished atomic.Bool
	together(noisy+1, func(i int) {
		if i < noisy {
			for n := 0; !finished.Load(); n++ {
				_, _ = cache.Confirm(ctx, refusal(fmt.Sprint(i), fmt.Sprint("/map/key", n))) // These may get a 503.
			}
			return
		}
		defer cache.Close()
		defer finished.Store(true)
		r.register(refreshed, record("Two"))
		awaitLatest(t, cache, refreshed, 2)
		testenv.Eventually(t, "a quiet subject's refusal is confirmed", func() bool {
			stands, _ := cache.Confirm(ctx, refusal(quiet, "/sku"))
			return stands
		})
	})
	// The test ends with looks in the queue, which is up to three seconds long. Refreshes
	// go ahead of it at half of the budget's rate, and those have not been paid for yet.
	const unpaid = 3 * time.Second / 2
	withinBudget(t, r, perSecond, start.Add(-unpaid))
}

func TestOnlyAnOutageLetsARefusalStandUnconfirmed(t *testing.T) {
	t.Parallel()
	for status, stands := range map[int]bool{http.StatusBadGateway: true, http.StatusTooManyRequests: true, http.StatusForbidden: false} {
		r := newRig(t)
		r.register("v", record("One"))
		cache := r.cache(never, ample)
		must(cache.Latest(t.Context(), "v"))
		r.inject(replying(status, ""))
		for i := range 5 {
			if got, err := cache.Confirm(t.Context(), refusal("v", fmt.Sprint(i))); got != stands || (err == nil) != stands {
				t.Errorf("HTTP %d: got %v, %v", status, got, err)
			}
		}
	}
}

func TestTheFirstLookAfterAnOutageWaitsForASlowRegistry(t *testing.T) {
	t.Parallel()
	r, ctx, tries := newRig(t), t.Context(), 0
	// A busy machine can make one try too slow. Without the wait, every try fails.
	testenv.Eventually(t, "the version that followed the outage is found", func() bool {
		tries++
		subject, cache := fmt.Sprint("v", tries), r.cache(never, ample)
		r.heal()
		r.register(subject, record("One"))
		must(cache.Latest(ctx, subject))
		r.inject(replying(http.StatusBadGateway, ""))
		for id := range 3 {
			wantError(t, errorOf(cache.ByID(ctx, 1000+id)), registry.ErrUnavailable, "HTTP 502")
		}
		r.inject(func(http.ResponseWriter, *http.Request) bool {
			time.Sleep(300 * time.Millisecond) // This is the registry's latency.
			return false
		})
		r.register(subject, record("Two"))
		return !must(cache.Confirm(ctx, refusal(subject, "/n")))
	})
}

func TestAnIDIsFoundRightAfterItsNo(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	cache := r.cache(never, ample)
	wantError(t, errorOf(cache.ByID(t.Context(), 1)), registry.ErrNotFound, "")
	if _, err := cache.ByID(t.Context(), r.register("v", record("One"))); err != nil {
		t.Error(err)
	}
}
