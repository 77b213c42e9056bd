package registry_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"schemagate/internal/dev/devregistry"
	"schemagate/internal/test/testenv"
	"schemagate/registry"
	"schemagate/validate"
)

func TestMain(m *testing.M) {
	testenv.RaiseParallel()
	goleak.VerifyTestMain(m)
}

const (
	never = time.Hour
	often = 30 * time.Millisecond
	ample = 100_000
)

// rig is the embedded registry behind a proxy that counts requests and can fail.
type rig struct {
	t       testing.TB
	backend atomic.Pointer[devregistry.Server]
	front   *httptest.Server
	fault   atomic.Pointer[fault]

	mu       sync.Mutex
	requests []string
	log      bytes.Buffer
}

// fault reports whether it has answered the request.
type fault func(http.ResponseWriter, *http.Request) bool

func newRig(t testing.TB) *rig {
	r := &rig{t: t}
	r.reset()
	transport := &http.Transport{}
	proxy := &httputil.ReverseProxy{
		Transport:    transport,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
		Rewrite: func(p *httputil.ProxyRequest) {
			target, _ := url.Parse(r.backend.Load().URL())
			p.SetURL(target)
		},
	}
	r.front = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.mu.Lock()
		r.requests = append(r.requests, request.Method+" "+request.RequestURI+" ")
		r.mu.Unlock()
		if f := r.fault.Load(); f == nil || !(*f)(w, request) {
			proxy.ServeHTTP(w, request)
		}
	}))
	t.Cleanup(func() {
		r.front.Close()
		transport.CloseIdleConnections()
	})
	return r
}

// reset puts an empty registry behind the proxy.
func (r *rig) reset() {
	backend, err := devregistry.Start(devregistry.Config{Dir: r.t.TempDir()})
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(backend.Close)
	r.backend.Store(backend)
}

func (r *rig) cache(refresh time.Duration, perSecond float64) *registry.Cache {
	return r.cacheAt(r.front.URL, refresh, perSecond)
}

func (r *rig) cacheAt(address string, refresh time.Duration, perSecond float64) *registry.Cache {
	cache, err := registry.New(registry.Config{URL: address, Refresh: refresh, RequestsPerSecond: perSecond, Logger: slog.New(slog.NewTextHandler(r, nil))})
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(cache.Close)
	return cache
}

func (r *rig) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(line)
}

func (r *rig) logged(text string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Count(r.log.String(), text)
}

// count counts requests by a part of "METHOD /path ".
func (r *rig) count(part string) (n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, request := range r.requests {
		if strings.Contains(request, part) {
			n++
		}
	}
	return n
}

func (r *rig) awaitMore(part string, more int) {
	r.t.Helper()
	want := r.count(part) + more
	testenv.Eventually(r.t, fmt.Sprintf("%d more requests for %q came", more, part), func() bool { return r.count(part) >= want })
}

func (r *rig) inject(f fault) { r.fault.Store(&f) }
func (r *rig) heal()          { r.fault.Store(nil) }

func replying(status int, body string) fault {
	return func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
		return true
	}
}

func dropping(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) }

// serving answers the given paths with JSON, and lets other requests through.
func serving(replies map[string]object) fault {
	return func(w http.ResponseWriter, request *http.Request) bool {
		reply, ok := replies[request.URL.Path]
		return ok && json.NewEncoder(w).Encode(reply) == nil
	}
}

// holding lets no request through until the channel is closed.
func holding(release <-chan struct{}) fault {
	return func(_ http.ResponseWriter, request *http.Request) bool {
		select {
		case <-release:
			return false
		case <-request.Context().Done():
			return true
		}
	}
}

type object = map[string]any

func record(name string) string {
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[{"name":"n","type":"int"}]}`, name)
}

func (r *rig) register(subject, avro string) (id int) {
	return r.registerAs(validate.Avro, subject, avro)
}

func (r *rig) registerAs(format validate.Format, subject, text string, references ...devregistry.Reference) (id int) {
	r.t.Helper()
	id, _, err := r.backend.Load().Register(subject, devregistry.Registration{Format: format, Text: text, References: references})
	if err != nil {
		r.t.Fatal(err)
	}
	return id
}

// send goes straight to the embedded registry.
func (r *rig) send(method, path string, body object) {
	r.t.Helper()
	request, _ := http.NewRequest(method, r.backend.Load().URL()+path, bytes.NewReader(must(json.Marshal(body))))
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		r.t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		r.t.Fatalf("%s %s: %s", method, path, response.Status)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

// wantError also checks that the error is of no other kind.
func wantError(t *testing.T, err, kind error, part string) {
	t.Helper()
	if !errors.Is(err, kind) || errors.Is(err, registry.ErrNotFound) && errors.Is(err, registry.ErrUnavailable) || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want %q with %q", err, kind, part)
	}
}

func wantUnusable(t *testing.T, err error, part string) {
	t.Helper()
	_, unusable := errors.AsType[*registry.UnusableError](err)
	if !unusable || errors.Is(err, registry.ErrNotFound) || errors.Is(err, registry.ErrUnavailable) || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want an unusable schema with %q", err, part)
	}
}

func awaitLatest(t *testing.T, cache *registry.Cache, subject string, number int) {
	t.Helper()
	testenv.Eventually(t, fmt.Sprintf("version %d is the latest of %s", number, subject), func() bool {
		version, err := cache.Latest(t.Context(), subject)
		return err == nil && version.Number == number
	})
}

func together(n int, do func(i int)) {
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { do(i) })
	}
	group.Wait()
}
