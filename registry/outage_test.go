package registry_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"schemagate/internal/test/testenv"
	"schemagate/registry"
)

func TestOnlyTheRegistrysOwnNoIsNotFound(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fault fault
		cause string
	}{
		"a proxy's 404":      {replying(404, "<html>Not Found</html>"), "not a schema registry (HTTP 404)"},
		"an unknown route":   {replying(404, `{"error_code":404,"message":"HTTP 404 Not Found"}`), "not a schema registry"},
		"401":                {replying(401, ""), "credentials"},
		"403":                {replying(403, `{"error_code":40301}`), "denies"},
		"429":                {replying(429, ""), "slow down"},
		"500 with a 404code": {replying(500, `{"error_code":40401}`), "HTTP 500"},
		"a login page":       {replying(200, "<html>Sign in</html>"), "not what a schema registry sends"},
		"null":               {replying(200, "null"), "not what a schema registry sends"},
		"an empty object":    {replying(200, "{}"), "not what a schema registry sends"},
		"nothing":            {replying(200, ""), "not what a schema registry sends"},
		"a cut-off reply":    {replying(200, `{"id":1,"version":1,"schema":"\"str`), "not what a schema registry sends"},
		"a huge reply":       {replying(200, strings.Repeat(" ", 17<<20)), "larger than 16 MiB"},
		"a dropped line":     {dropping, "EOF"},
	} {
		t.Run(name, func(t *testing.T) {
			r, ctx := newRig(t), t.Context()
			r.inject(c.fault)
			for _, err := range []error{
				errorOf(r.cache(never, ample).Optional(ctx, "v")),
				errorOf(r.cache(never, ample).ByID(ctx, 1)),
				errorOf(r.cache(never, ample).WithID(ctx, "v", 1)),
				errorOf(r.cache(never, ample).Lookup(ctx, "v", "AVRO", `"int"`)),
				r.cache(never, ample).Ping(ctx),
			} {
				wantError(t, err, registry.ErrUnavailable, c.cause)
			}
		})
	}
}

func TestTheCacheServesThroughAnOutage(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	old := r.register("v", record("One"))
	cache, ctx := r.cache(often, ample), t.Context()
	first := must(cache.WithID(ctx, "v", old))
	must(cache.Latest(ctx, "v"))
	must(cache.Optional(ctx, "k"))
	r.register("v", record("Two"))
	awaitLatest(t, cache, "v", 2)

	r.inject(replying(http.StatusNotFound, "<html>no healthy upstream</html>"))
	testenv.Eventually(t, "the outage is noticed", func() bool { return r.logged("is unavailable;") > 0 })
	r.awaitMore("", 4)
	if must(cache.Recheck(ctx, "v")).Number != 2 || must(cache.WithID(ctx, "v", old)) != first || must(cache.Version(ctx, "v", 1)) != first || must(cache.Optional(ctx, "k")) != nil {
		t.Error("the outage changed an answer")
	}
	wantError(t, errorOf(cache.Latest(ctx, "new")), registry.ErrUnavailable, "HTTP 404")

	r.register("v", record("Three"))
	r.heal()
	awaitLatest(t, cache, "v", 3)
	if r.logged("answers again") == 0 {
		t.Errorf("the recovery is not in the log:\n%s", &r.log)
	}
}

func TestInAnOutageOneRequestProbesAndTheRestFailAtOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	cache := r.cache(never, ample)
	r.inject(replying(http.StatusBadGateway, ""))
	for id := range 3 {
		wantError(t, errorOf(cache.ByID(t.Context(), id+1)), registry.ErrUnavailable, "HTTP 502")
	}
	r.inject(holding(nil))
	// The known cause, not a timeout, shows that no caller sat the request out.
	together(50, func(i int) {
		wantError(t, errorOf(cache.Latest(t.Context(), fmt.Sprint("s", i))), registry.ErrUnavailable, "HTTP 502")
	})
	if n := r.count("/latest"); n > 1 {
		t.Errorf("%d requests to a registry that is down, want 1", n)
	}
}

func TestDeniedSubjectsAreNoOutage(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.inject(func(w http.ResponseWriter, request *http.Request) bool {
		return strings.Contains(request.URL.Path, "private") && replying(http.StatusForbidden, "")(w, request)
	})
	cache := r.cache(never, ample)
	for i := range 5 {
		wantError(t, errorOf(cache.Latest(t.Context(), fmt.Sprint("private", i))), registry.ErrUnavailable, "denies")
	}
	together(10, func(i int) {
		wantError(t, errorOf(cache.Latest(t.Context(), fmt.Sprint("open", i))), registry.ErrNotFound, "")
	})
	if r.logged("denies") != 1 || r.logged("is unavailable;") != 0 {
		t.Errorf("log:\n%s", &r.log)
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	t.Parallel()
	for name, retryAfter := range map[string]func() string{
		"seconds": func() string { return "2" },
		"date":    func() string { return time.Now().Add(3 * time.Second).UTC().Format(http.TimeFormat) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.register("v", record("One"))
			cache, start := r.cache(never, ample), time.Now()
			r.inject(func(w http.ResponseWriter, request *http.Request) bool {
				w.Header().Set("Retry-After", retryAfter())
				return replying(http.StatusTooManyRequests, "")(w, request)
			})
			wantError(t, errorOf(cache.Latest(t.Context(), "v")), registry.ErrUnavailable, "429")
			r.heal()
			awaitLatest(t, cache, "v", 1)
			if waited := time.Since(start); waited < 2*time.Second || r.count("") != 2 {
				t.Errorf("%d requests in %v", r.count(""), waited)
			}
		})
	}
}

func TestLookupsThatAreHeldBackSpendNoGuesses(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.register("v", record("One"))
	cache := r.cache(never, tight)
	r.inject(replying(http.StatusTooManyRequests, ""))
	for i := range 5 {
		wantError(t, errorOf(cache.Latest(t.Context(), fmt.Sprint("s", i))), registry.ErrUnavailable, "429")
	}
	r.heal()
	awaitLatest(t, cache, "v", 1)
	if r.count("/subjects ") != 0 {
		t.Error("the list of subjects was asked for, as when guesses are scarce")
	}
}

// withinBudget allows for the burst, and for the refreshes that are paid for afterwards.
func withinBudget(t *testing.T, r *rig, perSecond float64, start time.Time) {
	t.Helper()
	n, elapsed := r.count(""), time.Since(start)
	if most := perSecond * (elapsed.Seconds() + 2.1); float64(n) > most {
		t.Errorf("%d requests in %v, want at most %.0f", n, elapsed, most)
	}
}

func TestTwoHundredSubjectsStayFreshWithinTheBudget(t *testing.T) {
	t.Parallel()
	const subjects, perSecond = 200, 100
	r := newRig(t)
	for i := range subjects + 1 {
		r.register(fmt.Sprint(i, "-value"), record("One"))
	}
	// Refreshing this often would take 6,000 requests a second.
	start, cache := time.Now(), r.cache(often, perSecond)
	together(subjects, func(i int) {
		if err := errors.Join(errorOf(cache.Latest(t.Context(), fmt.Sprint(i, "-value"))), errorOf(cache.Optional(t.Context(), fmt.Sprint(i, "-key")))); err != nil {
			t.Error(err)
		}
	})
	for i := 0; i < subjects; i += 20 {
		r.register(fmt.Sprint(i, "-value"), record("Two"))
	}
	if _, err := cache.Latest(t.Context(), fmt.Sprint(subjects, "-value")); err != nil {
		t.Errorf("a miss starved behind the refresh: %v", err)
	}
	for i := 0; i < subjects; i += 20 {
		awaitLatest(t, cache, fmt.Sprint(i, "-value"), 2)
	}
	withinBudget(t, r, perSecond, start)
}

func TestMadeUpNamesAndIDsStarveNothing(t *testing.T) {
	t.Parallel()
	const perSecond = 40
	r := newRig(t)
	r.register("v", record("One"))
	r.register("cold", record("Cold"))
	start, cache, ctx := time.Now(), r.cache(10*often, perSecond), t.Context()
	must(cache.Latest(ctx, "v"))

	const floods = 60
	finished := make(chan struct{})
	together(floods+1, func(worker int) {
		if worker == floods {
			defer close(finished)
			r.awaitMore("/schemas/ids/", 45)
			if _, err := cache.Latest(ctx, "cold"); err != nil {
				t.Errorf("a real subject starved: %v", err)
			}
			r.register("v", record("Two"))
			awaitLatest(t, cache, "v", 2)
			return
		}
		for n := 1000 + worker; ; n += floods {
			err := errorOf(cache.Latest(ctx, fmt.Sprint("made-up-", n)))
			if worker%3 == 0 {
				err = errorOf(cache.WithID(ctx, "v", n))
			}
			if !errors.Is(err, registry.ErrNotFound) && !errors.Is(err, registry.ErrUnavailable) {
				t.Errorf("got %v", err)
			}
			select {
			case <-finished:
				return
			case <-time.After(5 * time.Millisecond):
			}
		}
	})
	withinBudget(t, r, perSecond, start)
}
