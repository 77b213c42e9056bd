package ingest_test

import (
	"fmt"
	"strings"
	"testing"

	"schemagate/internal/ingest"
	"schemagate/internal/problem"
	"schemagate/internal/report/stats"
	"schemagate/internal/test/backendtest"
	"schemagate/internal/test/pipelinetest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

const good, bad = `{"sku":"a"}`, `{"sku":1}`

func TestMain(m *testing.M) {
	testenv.RaiseParallel()
	m.Run()
}

// fixture is a pipeline for one topic of one partition, which takes plain JSON.
type fixture struct {
	*backendtest.Backend
	t       *testing.T
	replica *pipelinetest.Replica
	// counted is for tests that send one request at a time.
	counted map[stats.Outcome]int
}

// start takes a config in which TOPIC stands for the topic's name.
func start(t *testing.T, settings string) *fixture {
	t.Helper()
	t.Parallel()
	f := &fixture{Backend: backendtest.New(t), t: t, counted: map[stats.Outcome]int{}}
	f.CreateTopic(f.Topic, 1, nil)
	f.Register(f.Topic+"-value", validate.JSONSchema, `{"required":["sku"],"properties":{"sku":{"type":"string"}}}`)
	f.replica = pipelinetest.Start(t, f.Config(settings), f)
	return f
}

// topic returns a config with the inside of the topic's YAML mapping.
func topic(settings string) string { return "topics: [{name: TOPIC, framing: none, " + settings + "}]" }

func (f *fixture) Add(series stats.Series, records int) { f.counted[series.Outcome] += records }

func (f *fixture) AddInvalid(series stats.Series, _ []validate.Violation) { f.Add(series, 1) }

func (f *fixture) request(values ...string) *ingest.Request {
	return pipelinetest.Request(f.Topic, "checkout", values...)
}

// send wants the results' statuses and then the kind of problem, if any, with spaces between them.
// It also checks that the pipeline has given back all the memory that it reserved for itself.
func (f *fixture) send(request *ingest.Request, want string) []ingest.Result {
	f.t.Helper()
	results, err := f.replica.Pipeline.Ingest(f.t.Context(), f.replica.Config.Now(), request)
	var got []string
	for _, result := range results {
		got = append(got, string(result.Status))
	}
	if err != nil {
		got = append(got, problem.Of(err).Kind.Name)
	}
	if strings.Join(got, " ") != want {
		f.t.Fatalf("got %v (error: %v), want %s", got, err, want)
	}
	if held := f.replica.Budget.Counts().Held; held != 0 && request.Memory == nil {
		f.t.Errorf("%d bytes are still reserved after %s", held, want)
	}
	return results
}

// wantStored compares the values on the topic whose name has the given suffix. A missing topic counts as empty.
func (f *fixture) wantStored(suffix string, want ...string) {
	f.t.Helper()
	var got []string
	if len(want) > 0 || !f.replica.Kafka.Lacks(f.t.Context(), f.Topic+suffix) {
		for _, record := range f.Stored(f.Topic + suffix) {
			got = append(got, string(record.Value))
		}
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		f.t.Errorf("TOPIC%s holds %v, want %v", suffix, got, want)
	}
}

func (f *fixture) wantCounted(want string) {
	f.t.Helper()
	if got := fmt.Sprint(f.counted); got != "map["+want+"]" {
		f.t.Errorf("counted %s, want %s", got, want)
	}
}
