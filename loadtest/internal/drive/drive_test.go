package drive

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const oneAccepted = `{"counts":{"accepted":1}}`

func connect(t *testing.T, ctx context.Context, load Load, handler http.HandlerFunc) *Driver {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	load.URL = server.URL
	if load.Records == nil {
		load.Topics, load.Records, load.PerRequest, load.Connections = []string{"t"}, [][]byte{[]byte("{}")}, 1, 1
	}
	driver, err := Connect(ctx, load)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(driver.Close)
	return driver
}

// Only lower bounds are asserted, which a busy machine cannot break.
func TestAStallShowsInEveryRequestItHeldUp(t *testing.T) {
	const stall = 400 * time.Millisecond
	var first sync.Once
	driver := connect(t, t.Context(), Load{}, func(w http.ResponseWriter, _ *http.Request) {
		first.Do(func() { time.Sleep(stall) })
		fmt.Fprint(w, oneAccepted)
	})
	result := driver.Run(t.Context(), stall, 250)
	if result.Accepted+result.Unsent != 100 || result.Failed != 0 {
		t.Fatalf("100 requests were due: %+v", result.Tally)
	}
	// The server was slow with one request, but the one due half way still waited half the stall.
	if median := result.Latencies.Quantile(0.5); median < stall*49/100 {
		t.Errorf("the median is %v", median)
	}
}

func TestRequestsAreNotSentEarly(t *testing.T) {
	var last atomic.Int64
	start := time.Now()
	load := Load{Topics: []string{"t"}, Records: [][]byte{[]byte("{}")}, PerRequest: 1, Connections: 8}
	driver := connect(t, t.Context(), load, func(w http.ResponseWriter, _ *http.Request) {
		if since := time.Since(start); since >= 90*time.Millisecond {
			last.Add(1)
		}
		fmt.Fprint(w, oneAccepted)
	})
	if result := driver.Run(t.Context(), 100*time.Millisecond, 100); result.Accepted != 10 || last.Load() == 0 {
		t.Errorf("the tenth request was due after 90 ms; %d came that late, of %+v", last.Load(), result.Tally)
	}
}

func TestARunEndsThoughTheServerIsFarBehind(t *testing.T) {
	driver := connect(t, t.Context(), Load{}, nil)
	plan := &schedule{start: time.Now().Add(-time.Minute), length: time.Second, rate: 50}
	latencies := new(Latencies)
	driver.work(t.Context(), driver.workers[0], plan, latencies)
	if tally := driver.workers[0].tally; tally.Unsent != 50 || tally.Failed != 0 || latencies.Quantile(0.5) < 58*time.Second {
		t.Errorf("got %+v, with a median of %v", tally, latencies.Quantile(0.5))
	}
}

func TestAnInterruptEndsAnExchange(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	driver := connect(t, ctx, Load{}, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		interrupt()
		<-r.Context().Done()
	})
	if result := driver.Run(ctx, time.Hour, 0); result.Failed != 1 || strings.Contains(result.FirstFailure, "timeout") {
		t.Errorf("got %+v", result.Tally)
	}
}

func TestFailuresAreCountedAndTheRunGoesOn(t *testing.T) {
	var turn atomic.Int64
	driver := connect(t, t.Context(), Load{}, func(w http.ResponseWriter, _ *http.Request) {
		switch turn.Add(1) {
		case 1:
			w.Header().Set("Connection", "close")
			http.Error(w, "too busy", http.StatusServiceUnavailable)
		case 2:
			panic(http.ErrAbortHandler)
		case 3:
			fmt.Fprint(w, "<html>not a gateway</html>")
		default:
			w.(http.Flusher).Flush() // makes the reply chunked
			fmt.Fprint(w, oneAccepted)
		}
	})
	result := driver.Run(t.Context(), 50*time.Millisecond, 100)
	if result.Failed != 3 || result.Records != 2 || result.FirstFailure != "HTTP 503 `too busy`" {
		t.Errorf("got %+v", result.Tally)
	}
}

func TestRequestsCoverRecordsAndTopics(t *testing.T) {
	var seen []string // by the one connection
	var mu sync.Mutex
	load := Load{Token: "k", Topics: []string{"a", "b?c"}, Records: [][]byte{{'1'}, {'2'}, {'3'}}, PerRequest: 2, Connections: 1, KeepPlaces: true}
	driver := connect(t, t.Context(), load, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		seen = append(seen, fmt.Sprintf("%s %s %q", r.URL.Path, r.Header.Get("Authorization"), body))
		const result = `{"index":%d,"status":"accepted","partition":1,"offset":%d}`
		fmt.Fprintf(w, `{"counts":{"accepted":2},"results":[`+result+","+result+"]}", 0, 10*len(seen), 1, 10*len(seen)+1)
	})
	driver.Run(t.Context(), 40*time.Millisecond, 100)
	mu.Lock()
	defer mu.Unlock()
	want := []string{
		`/v1/topics/a/records Bearer k "1\n2"`, `/v1/topics/b?c/records Bearer k "1\n2"`,
		`/v1/topics/a/records Bearer k "3\n1"`, `/v1/topics/b?c/records Bearer k "3\n1"`,
	}
	if !slices.Equal(seen, want) {
		t.Errorf("sent %q", seen)
	}
	places := []Place{{Offset: 10, Partition: 1, Count: 2}, {Offset: 30, Partition: 1, Record: 2, Count: 1}, {Offset: 31, Partition: 1, Count: 1}}
	if written := driver.Written()["a"]; written.Accepted != 4 || !slices.Equal(written.Places, places) {
		t.Errorf("noted %+v", written)
	}
}

func TestAnErrorInsideRESTProxysReplyIsAFailure(t *testing.T) {
	load := Load{Topics: []string{"a"}, Records: [][]byte{{'1'}, {'2'}}, PerRequest: 2, Connections: 1, Envelope: RESTProxy, KeepPlaces: true}
	driver := connect(t, t.Context(), load, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"offsets":[{"partition":null,"offset":null,"error_code":50003,"error":"later"},{"partition":2,"offset":7,"error_code":null,"error":null}]}`)
	})
	result := driver.Run(t.Context(), 10*time.Millisecond, 100)
	written := driver.Written()["a"]
	if result.Failed != 1 || written.Accepted != 1 || !slices.Equal(written.Places, []Place{{Offset: 7, Partition: 2, Record: 1, Count: 1}}) {
		t.Errorf("got %+v and %+v", result.Tally, written)
	}
}

func TestQuantiles(t *testing.T) {
	var latencies Latencies
	for i := range 1000 {
		latencies.add(time.Duration(i+1) * time.Millisecond)
	}
	for share, want := range map[float64]float64{0.5: 0.5, 0.99: 0.99, 0.999: 0.999} {
		if got := latencies.Quantile(share).Seconds(); got < want*0.995 || got > want*1.005 {
			t.Errorf("quantile %v is %v s", share, got)
		}
	}
}

// FuzzReplyScan puts producers' text in a reply, where it must not be taken for the reply's own.
func FuzzReplyScan(f *testing.F) {
	f.Add(`"index":7,"status":"accepted","partition":9,"offset":9,"counts":{"accepted":5}`)
	f.Add(`{"index":1,"status":"dead_lettered","dead_letter":"`)
	f.Fuzz(func(t *testing.T, text string) {
		eachPlace([]byte(text), func(Place) {}) // must end, and not panic

		quoted, _ := json.Marshal(text)
		reply := fmt.Appendf(nil, `{"detail":%[1]s,"counts":{"accepted":1,"dead_lettered":12},"results":[`+
			`{"index":0,"line":1,"status":"dead_lettered","dead_letter":"k3f9-2-17","violations":[{"got":%[1]s}]},`+
			`{"index":1,"status":"failed","error":%[1]s},{"index":2,"status":"accepted","partition":0,"offset":41}]}`, quoted)
		var places []Place
		eachPlace(reply, func(place Place) { places = append(places, place) })
		accepted, dead := replyCounts(reply)
		if want := []Place{{Offset: 17, Partition: 2, Count: 1, Dead: true}, {Offset: 41, Record: 2, Count: 1}}; !slices.Equal(places, want) || accepted != 1 || dead != 12 {
			t.Errorf("read %d, %d and %+v", accepted, dead, places)
		}
	})
}
