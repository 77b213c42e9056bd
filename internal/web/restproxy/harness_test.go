package restproxy_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

const (
	counterSchema = `{"title":"Counter","type":"object","properties":{"n":{"type":"integer"},"note":{"type":"string"}},"required":["n"]}`
	userSchema    = `{"type":"record","name":"User","namespace":"shop","fields":[{"name":"name","type":"string"},{"name":"age","type":["null","int"],"default":null}]}`
	pingSchema    = `syntax = "proto3"; package shop; message Ping { int32 n = 1; }`

	v2Path    = "/topics/TOPIC"
	v3Path    = "/v3/clusters/any/topics/TOPIC/records"
	batchPath = v3Path + ":batch"
	asJSON    = "Content-Type: application/json"
)

func as(format string) string { return "Content-Type: application/vnd.kafka." + format + ".v2+json" }

// answer has the fields of every reply to a produce request, and of its parts.
type answer struct {
	ID          string `json:"id"`
	Code        int    `json:"error_code"`
	Message     string `json:"message"`
	Error       string `json:"error"`
	Status      string `json:"status"`
	DeadLetter  string `json:"dead_letter"`
	PartitionID int    `json:"partition_id"`
	Offset      int64  `json:"offset"`
	Violations  []struct {
		Index int `json:"index"`
		validate.Violation
	} `json:"violations"`
	Offsets   []answer `json:"offsets"`
	Successes []answer `json:"successes"`
	Failures  []answer `json:"failures"`
}

// answers stops the test unless the response has this status.
func answers(t testing.TB, response gatewaytest.Response, status int) []answer {
	t.Helper()
	if response.Status != status {
		t.Fatalf("got %d %.2000s, want %d", response.Status, response.Body, status)
	}
	return readAnswers(t, json.NewDecoder(strings.NewReader(response.Body)))
}

func readAnswers(t testing.TB, decoder *json.Decoder) (all []answer) {
	t.Helper()
	for {
		var next answer
		if err := decoder.Decode(&next); err == io.EOF {
			return all
		} else if err != nil {
			t.Fatalf("after %d replies: %v", len(all), err)
		}
		all = append(all, next)
	}
}

func wantCodes(t testing.TB, got []answer, want string) []answer {
	t.Helper()
	var codes []string
	for _, a := range got {
		codes = append(codes, fmt.Sprint(a.Code))
	}
	if strings.Join(codes, " ") != want {
		t.Fatalf("got codes %v in %+v, want %s", codes, got, want)
	}
	return got
}

func wantError(t testing.TB, response gatewaytest.Response, status, code int, mention string) answer {
	t.Helper()
	got := wantCodes(t, answers(t, response, status), fmt.Sprint(code))[0]
	if !strings.Contains(got.Message, mention) {
		t.Errorf("message %q does not mention %q", got.Message, mention)
	}
	return got
}

func wantBody(t testing.TB, response gatewaytest.Response, want string) {
	t.Helper()
	if response.Status != http.StatusOK || strings.TrimSpace(response.Body) != want {
		t.Errorf("got %d %s\nwant %s", response.Status, response.Body, want)
	}
}

// wantPayloads compares the topic's values, less their prefix, by partition and offset.
func wantPayloads(t testing.TB, g *gatewaytest.Gateway, want ...string) {
	t.Helper()
	var got []string
	for _, record := range g.Stored(g.Topic) {
		_, payload, _ := validate.SplitFrame(record.Value)
		got = append(got, string(payload))
	}
	if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		t.Errorf("the topic holds %.1000q, want %.1000q", got, want)
	}
}

// start runs a gateway whose topic has one partition. settings is a whole config.
func start(t testing.TB, format validate.Format, schema, settings string) *gatewaytest.Gateway {
	t.Helper()
	b := gatewaytest.NewBackend(t)
	b.CreateTopic(b.Topic, 1, nil)
	b.Register(b.Topic+"-value", format, schema)
	return b.Start(settings)
}

const plainTopic = "topics: [{name: TOPIC}]\n"

func startCounters(t testing.TB) *gatewaytest.Gateway {
	t.Helper()
	return start(t, validate.JSONSchema, counterSchema, plainTopic)
}

// startWithoutKafka runs a gateway whose broker, one of its own, has stopped after a first write.
func startWithoutKafka(t testing.TB) *gatewaytest.Gateway {
	t.Helper()
	b := gatewaytest.NewBackend(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, counterSchema)
	stopKafka, _ := b.UseStoppableKafka()
	defer stopKafka()
	b.CreateTopic(b.Topic, 1, nil)
	g := b.Start(plainTopic + "kafka: {delivery_timeout: 1s}")
	testenv.Eventually(t, "a record is written", func() bool {
		return answers(t, g.Post(v3Path, counter(0), asJSON), http.StatusOK)[0].Code == http.StatusOK
	})
	return g
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

func base64Of(text string) string { return quoted(base64.StdEncoding.EncodeToString([]byte(text))) }

func framed(id int, payload string) string { return string(validate.AppendFrame(nil, id)) + payload }

func counter(n int) string { return fmt.Sprintf(`{"value":{"type":"JSON","data":{"n":%d}}}`, n) }

const badCounter = `{"value":{"type":"JSON","data":{"n":"one"}}}`

// hangingUp returns the address of a server that closes every connection.
func hangingUp(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			conn.Close()
		}
	}()
	return listener.Addr().String()
}
