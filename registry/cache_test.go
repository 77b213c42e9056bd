package registry_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"schemagate/internal/test/testenv"
	"schemagate/registry"
)

func TestConcurrentMissesShareOneRequestThatOutlivesACaller(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	id := r.register("orders-value", record("Order"))
	cache := r.cache(never, ample)
	release := make(chan struct{})
	r.inject(holding(release))

	ctx, cancel := context.WithCancel(t.Context())
	first := make(chan error)
	go func() { first <- errorOf(cache.Latest(ctx, "orders-value")) }()
	testenv.Eventually(t, "the request is sent", func() bool { return r.count("") == 1 })
	cancel()
	wantError(t, <-first, context.Canceled, "")

	versions := make([]*registry.Version, 50)
	together(len(versions), func(i int) {
		if i == len(versions)/2 {
			close(release)
		}
		versions[i] = must(cache.Latest(t.Context(), "orders-value"))
	})
	for _, version := range versions {
		if version != versions[0] || version.ID != id || version.Number != 1 || version.Subject != "orders-value" {
			t.Fatalf("got %+v, and the first got %+v", version, versions[0])
		}
	}
	if n := r.count(""); n != 1 {
		t.Errorf("%d requests, want 1", n)
	}
}

func TestCachedCallsDoNotAllocate(t *testing.T) {
	r := newRig(t)
	id := r.register("orders-value", record("Order"))
	cache, ctx := r.cache(never, ample), t.Context()
	calls := func() {
		must(cache.Latest(ctx, "orders-value"))
		must(cache.Optional(ctx, "orders-key"))
		must(cache.Version(ctx, "orders-value", 1))
		must(cache.WithID(ctx, "orders-value", id))
		must(cache.ByID(ctx, id))
	}
	calls()
	if allocations := testing.AllocsPerRun(1000, calls); allocations != 0 {
		t.Errorf("%v allocations, want none", allocations)
	}
	if n := r.count(""); n != 2 {
		t.Errorf("%d requests, want one for each subject", n)
	}
}

func BenchmarkLatest(b *testing.B) {
	r := newRig(b)
	r.register("orders-value", record("Order"))
	cache, ctx := r.cache(never, ample), b.Context()
	b.ReportAllocs()
	for b.Loop() {
		must(cache.Latest(ctx, "orders-value"))
	}
}

func TestOneIDIsCompiledOnceAndRefreshKeepsThePointer(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	id := r.register("a", record("Order"))
	r.register("b", record("Order"))
	cache := r.cache(often, ample)
	byID, a, b := must(cache.ByID(t.Context(), id)), must(cache.Latest(t.Context(), "a")), must(cache.Latest(t.Context(), "b"))
	if a.Schema != b.Schema || a.Schema != byID {
		t.Error("one id has several compiled schemas")
	}
	r.awaitMore("/subjects/a/", 3)
	if must(cache.Latest(t.Context(), "a")) != a {
		t.Error("a refresh replaced a version that had not changed")
	}
}

func TestANoIsRememberedBriefly(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	cache, start := r.cache(never, ample), time.Now()
	for range 200 {
		wantError(t, errorOf(cache.Latest(t.Context(), "late")), registry.ErrNotFound, `subject "late"`)
	}
	if n, most := r.count(""), 1+int(time.Since(start).Seconds()); n > most {
		t.Errorf("%d requests, want at most %d", n, most)
	}
	r.register("late", record("Late"))
	awaitLatest(t, cache, "late", 1)
}

func TestSubjectNames(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	cache := r.cache(never, ample)
	for _, subject := range []string{"google/type/money.proto", "a b+c", "50%2F", "q?x=1#y", "../config", "zamówienia:v1"} {
		id := r.register(subject, record("Order"))
		if version, err := cache.WithID(t.Context(), subject, id); err != nil || version.Subject != subject {
			t.Errorf("%q: got %+v, %v", subject, version, err)
		}
	}
	before := r.count("")
	for _, subject := range []string{"", ".", "..", strings.Repeat("x", 2000)} {
		wantError(t, errorOf(cache.Latest(t.Context(), subject)), registry.ErrNotFound, "")
		wantError(t, errorOf(cache.WithID(t.Context(), subject, 1)), registry.ErrNotFound, "")
	}
	if r.count("") != before {
		t.Error("a name that cannot be a subject was sent to the registry")
	}
}

func TestAbsentSubjectsShareOneBackgroundRequest(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	cache := r.cache(often, ample)
	for _, subject := range []string{"a-key", "b-key", "c-key"} {
		if version, err := cache.Optional(t.Context(), subject); version != nil || err != nil {
			t.Fatalf("got %v, %v", version, err)
		}
	}
	r.awaitMore("GET /subjects ", 3)
	if n := r.count("/versions/latest"); n != 3 {
		t.Errorf("%d requests for single subjects, want the first 3 only", n)
	}
	r.register("b-key", `"string"`)
	testenv.Eventually(t, "the key subject is found", func() bool { return must(cache.Optional(t.Context(), "b-key")) != nil })
	r.send(http.MethodDelete, "/subjects/b-key", nil)
	testenv.Eventually(t, "the key subject is gone", func() bool { return must(cache.Optional(t.Context(), "b-key")) == nil })
}

func TestAbsentSubjectIsFoundWhereListingIsForbidden(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.inject(func(w http.ResponseWriter, request *http.Request) bool {
		return request.URL.Path == "/subjects" && replying(http.StatusForbidden, "")(w, request)
	})
	cache := r.cache(often, ample)
	must(cache.Optional(t.Context(), "a-key"))
	r.register("a-key", `"string"`)
	testenv.Eventually(t, "the key subject is found", func() bool { return must(cache.Optional(t.Context(), "a-key")) != nil })
}

func TestInvalidateMakesTheVeryNextCallAsk(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	cache, ctx := r.cache(never, ample), t.Context()
	wantError(t, errorOf(cache.Latest(ctx, "v")), registry.ErrNotFound, "")
	must(cache.Optional(ctx, "k"))
	for i, name := range []string{"One", "Two"} {
		for _, subject := range []string{"v", "k"} {
			r.register(subject, record(name))
			cache.Invalidate(subject)
		}
		if v, k := must(cache.Latest(ctx, "v")), must(cache.Optional(ctx, "k")); v.Number != i+1 || k == nil || k.Number != i+1 {
			t.Fatalf("got %+v and %+v, want version %d", v, k, i+1)
		}
	}
	must(cache.Version(ctx, "v", 1))
	r.send(http.MethodDelete, "/subjects/v/versions/1", nil)
	cache.Invalidate("v")
	wantError(t, errorOf(cache.Version(ctx, "v", 1)), registry.ErrNotFound, "version 1")

	r.inject(replying(http.StatusInternalServerError, ""))
	cache.Invalidate("v")
	before := r.count("")
	for range 10 {
		if version := must(cache.Latest(ctx, "v")); version.Number != 2 {
			t.Fatalf("fell back on version %d", version.Number)
		}
	}
	if n := r.count("") - before; n != 1 {
		t.Errorf("%d requests to a failing registry, want 1", n)
	}
}

func TestASlowOldAnswerDoesNotReplaceANewerOne(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	id := r.register("v", record("One"))
	cache, release := r.cache(never, ample), make(chan struct{})
	var held atomic.Bool
	r.inject(func(w http.ResponseWriter, request *http.Request) bool {
		if held.Swap(true) {
			return false
		}
		<-release
		return serving(map[string]object{request.URL.Path: {"id": id, "version": 1, "schema": record("One")}})(w, request)
	})
	slow := make(chan *registry.Version)
	go func() { slow <- must(cache.Latest(t.Context(), "v")) }()
	testenv.Eventually(t, "the first request is held", held.Load)

	r.register("v", record("Two"))
	cache.Invalidate("v")
	fresh := must(cache.Latest(t.Context(), "v"))
	close(release)
	<-slow
	if fresh.Number != 2 || must(cache.Latest(t.Context(), "v")) != fresh {
		t.Error("the answer from before the invalidation won")
	}
}

func TestRecheckFindsANewVersionAndAsksOnceASecond(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.register("v", record("One"))
	cache := r.cache(never, ample)
	must(cache.Latest(t.Context(), "v"))
	r.register("v", record("Two"))

	start := time.Now()
	together(100, func(int) {
		// Only a machine so busy that the wait ran out may leave a caller with version 1.
		if version := must(cache.Recheck(t.Context(), "v")); version.Number != 2 && time.Since(start) < time.Second {
			t.Errorf("got version %d", version.Number)
		}
	})
	awaitLatest(t, cache, "v", 2)
	if n, most := r.count("/latest")-1, 1+int(time.Since(start).Seconds()); n > most {
		t.Errorf("%d rechecks, want at most %d", n, most)
	}

	r.inject(holding(nil))
	before := r.count("/latest")
	testenv.Eventually(t, "a recheck meets the silent registry", func() bool {
		return must(cache.Recheck(t.Context(), "v")).Number == 2 && r.count("/latest") > before
	})
}

func TestCredentialsAreSentAndNeverShown(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.register("v", record("One"))
	r.inject(func(w http.ResponseWriter, request *http.Request) bool {
		user, password, _ := request.BasicAuth()
		return (user != "apikey" || password != "s3cret/+") &&
			replying(http.StatusUnauthorized, `{"error_code":40101,"message":"`+user+password+`"}`)(w, request)
	})
	as := func(credentials string) string { return strings.Replace(r.front.URL, "://", "://"+credentials+"@", 1) }
	must(r.cacheAt(as("apikey:s3cret%2F+")+"/", never, ample).Latest(t.Context(), "v"))

	wrong := r.cacheAt(as("apikey:s3cret-old"), never, ample)
	denied := errorOf(wrong.Latest(t.Context(), "v"))
	wantError(t, denied, registry.ErrUnavailable, "credentials")
	r.inject(dropping)
	all := errors.Join(denied, wrong.Ping(t.Context()), errorOf(wrong.ByID(t.Context(), 1)))
	for _, address := range []string{as("apikey:s3cret/x"), as("apikey:/s3cret"), as("apikey:s3cret%"), "apikey:s3cret@host", "", "localhost:8081"} {
		_, err := registry.New(registry.Config{URL: address})
		if err == nil {
			t.Fatalf("%q was accepted", address)
		}
		all = errors.Join(all, err)
	}
	if r.logged("is unavailable;") != 1 || r.logged("s3cret")+r.logged("apikey") > 0 || strings.Contains(all.Error(), "s3cret") || strings.Contains(all.Error(), "apikey") {
		t.Errorf("errors:\n%v\nlog:\n%s", all, &r.log)
	}
}

func TestOwnHTTPClientAndPathPrefix(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.register("v", record("One"))
	secure := httptest.NewTLSServer(http.StripPrefix("/apis/ccompat/v7", r.front.Config.Handler))
	defer secure.Close()
	cache := must(registry.New(registry.Config{URL: secure.URL + "/apis/ccompat/v7", HTTPClient: secure.Client()}))
	defer cache.Close()
	if err := errors.Join(cache.Ping(t.Context()), errorOf(cache.Latest(t.Context(), "v"))); err != nil {
		t.Error(err)
	}
}

func TestCloseEndsRequestsUnderWay(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.inject(holding(nil))
	cache, waiting := r.cache(never, ample), make(chan error)
	go func() { waiting <- errorOf(cache.Latest(t.Context(), "v")) }()
	testenv.Eventually(t, "the request is sent", func() bool { return r.count("") == 1 })
	cache.Close()
	wantError(t, <-waiting, registry.ErrUnavailable, "canceled")
	wantError(t, errorOf(cache.Latest(t.Context(), "w")), registry.ErrUnavailable, "closed")
}
