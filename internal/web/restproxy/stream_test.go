package restproxy_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

// duplex is a request whose body is still being written.
type duplex struct {
	*io.PipeWriter
	t       testing.TB
	status  int
	replies *json.Decoder
}

func eachProtocol(t *testing.T, test func(t *testing.T, http2 bool)) {
	t.Parallel()
	for name, http2 := range map[string]bool{"HTTP1": false, "HTTP2": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, http2)
		})
	}
}

// openStream returns once the reply's header has come, with nothing sent yet.
func openStream(t testing.TB, g *gatewaytest.Gateway, http2 bool, headers ...string) *duplex {
	t.Helper()
	return openStreamAt(t, g.URL+strings.ReplaceAll(v3Path, "TOPIC", g.Topic), http2, headers...)
}

func openStreamAt(t testing.TB, url string, http2 bool, headers ...string) *duplex {
	t.Helper()
	var protocols http.Protocols
	protocols.SetHTTP1(!http2)
	protocols.SetUnencryptedHTTP2(http2)
	transport := &http.Transport{Protocols: &protocols}
	body, writer := io.Pipe()
	request, err := http.NewRequest(http.MethodPost, url, body)
	if err != nil {
		t.Fatal(err)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		writer.Close()
		response.Body.Close()
		transport.CloseIdleConnections()
	})
	return &duplex{writer, t, response.StatusCode, json.NewDecoder(response.Body)}
}

func (d *duplex) next() answer {
	d.t.Helper()
	var next answer
	if err := d.replies.Decode(&next); err != nil {
		d.t.Fatal(err)
	}
	return next
}

func (d *duplex) exchange(record string) answer {
	d.t.Helper()
	if _, err := io.WriteString(d, record); err != nil {
		d.t.Fatal(err)
	}
	return d.next()
}

// rest fails unless the reply ends cleanly.
func (d *duplex) rest() []answer {
	d.t.Helper()
	return readAnswers(d.t, d.replies)
}

// sendCounters sends up to count records, of which each hundredth is invalid.
func (d *duplex) sendCounters(count int) {
	defer d.Close()
	for n := range count {
		record := counter(n)
		if n%100 == 99 {
			record = badCounter
		}
		if _, err := io.WriteString(d, record); err != nil {
			return
		}
	}
}

// wantCounters holds the replies to sendCounters, and the topic, to each other.
func wantCounters(t *testing.T, g *gatewaytest.Gateway, replies []answer) {
	t.Helper()
	var payloads []string
	for n, reply := range replies {
		switch {
		case n%100 == 99 && reply.Code == 400 && reply.Violations[0].Index == n:
		case n%100 != 99 && reply.Code == 200 && reply.Offset == int64(len(payloads)):
			payloads = append(payloads, fmt.Sprintf(`{"n":%d}`, n))
		default:
			t.Fatalf("reply %d is %+v", n, reply)
		}
	}
	wantPayloads(t, g, payloads...)
}

func TestStreamAnswersEachRecordAsItComes(t *testing.T) {
	eachProtocol(t, func(t *testing.T, http2 bool) {
		g := startCounters(t)
		s := openStream(t, g, http2)
		wantCodes(t, []answer{s.exchange(counter(1)), s.exchange("\r\n" + badCounter), s.exchange(`{"x":1}`), s.exchange(counter(2))}, "200 400 422 200")
		s.Close()
		wantCodes(t, s.rest(), "")
		wantPayloads(t, g, `{"n":1}`, `{"n":2}`)
	})
}

func TestStreamTakesUpItsTopicsNewSettings(t *testing.T) {
	t.Parallel()
	g := startCounters(t)
	s := openStream(t, g, true)
	wantCodes(t, []answer{s.exchange(counter(1))}, "200")
	if err := g.Reload("topics: [{name: TOPIC, ordered: true}]"); err != nil {
		t.Fatal(err)
	}
	wantCodes(t, []answer{s.exchange(counter(2)), s.exchange(badCounter)}, "200 400")
	wantCodes(t, s.rest(), "50003") // an ordered topic ends the stream at an invalid record
	wantPayloads(t, g, `{"n":1}`, `{"n":2}`)
}

func TestStreamKeepsOrderPastTheLimitsOfARequest(t *testing.T) {
	eachProtocol(t, func(t *testing.T, http2 bool) {
		g := start(t, validate.JSONSchema, counterSchema, plainTopic+"limits: {records: 200, record_bytes: 1000, body_bytes: 50000}")
		s := openStream(t, g, http2)
		const count = 5000
		go s.sendCounters(count)
		replies := s.rest()
		if len(replies) != count {
			t.Fatalf("got %d replies", len(replies))
		}
		wantCounters(t, g, replies)
	})
}

func TestStreamEndsWhereRecordsCannotBeToldApart(t *testing.T) {
	eachProtocol(t, func(t *testing.T, http2 bool) {
		g := start(t, validate.JSONSchema, counterSchema, plainTopic+"limits: {record_bytes: 1000, body_bytes: 4000}")
		for text, codes := range map[string]string{`{"value":oops}` + counter(2): "200 400", `{"value":"` + strings.Repeat("x", 4000): "200 413"} {
			s := openStream(t, g, http2)
			wantCodes(t, append([]answer{s.exchange(counter(1) + text)}, s.rest()...), codes)
		}
		wantPayloads(t, g, `{"n":1}`, `{"n":1}`)
	})
}

func TestStreamIsRefusedAtOnce(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	eachProtocol(t, func(t *testing.T, http2 bool) {
		g := startCounters(t)
		for _, header := range []string{"Content-Type: text/csv", "Content-Encoding: br"} {
			s := openStream(t, g, http2, header)
			// The header may have gone before the encoding was looked at.
			if refusal := s.next(); refusal.Code != 415 || s.status != 415 && !strings.Contains(header, "Encoding") {
				t.Errorf("%s: got %d %+v", header, s.status, refusal)
			}
		}
	})
}

func TestCompressedStream(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	eachProtocol(t, func(t *testing.T, http2 bool) {
		g := startCounters(t)
		s := openStream(t, g, http2, "Content-Encoding: gzip")
		writer := gzip.NewWriter(s)
		for n := range 2 {
			_, _ = io.WriteString(writer, counter(n))
			writer.Flush()
			wantCodes(t, []answer{s.next()}, "200")
		}
		writer.Close()
		s.Close()
		wantCodes(t, s.rest(), "")
	})
}

func TestRepeatedStreamWritesOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	g := startCounters(t)
	var replies []answer
	for _, count := range []int{10, 25} {
		s := openStream(t, g, false, "Idempotency-Key: import-1")
		go s.sendCounters(count)
		if replies = s.rest(); len(replies) != count {
			t.Fatalf("got %d replies, want %d", len(replies), count)
		}
	}
	wantCounters(t, g, replies)
}

func TestOutageEndsAStream(t *testing.T) {
	t.Parallel()
	s := openStream(t, startWithoutKafka(t), false)
	got := wantCodes(t, append([]answer{s.exchange(counter(1))}, s.rest()...), "50003 50003")
	if !strings.Contains(got[1].Message, "stream ends") {
		t.Errorf("got %+v", got)
	}
}

func TestDrainEndsStreams(t *testing.T) {
	eachProtocol(t, func(t *testing.T, http2 bool) {
		g := startCounters(t)
		idle, busy := openStream(t, g, http2), openStream(t, g, http2)
		go busy.sendCounters(1 << 30)
		replies := []answer{busy.next()}
		drained := make(chan error)
		go func() { drained <- g.Drain() }()

		replies = append(replies, busy.rest()...)
		last := len(replies) - 1
		wantCodes(t, append(idle.rest(), replies[last]), "50003 50003")
		if err := <-drained; err != nil {
			t.Error(err)
		}
		wantCounters(t, g, replies[:last])
	})
}

func TestDrainDoesNotWaitForACallerThatDoesNotRead(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	eachProtocol(t, func(t *testing.T, http2 bool) {
		g := start(t, validate.JSONSchema, `{"additionalProperties":false}`, plainTopic)
		fields := map[string]int{}
		for i := range 50 {
			fields[fmt.Sprint(strings.Repeat("x", 50), i)] = 0
		}
		data, _ := json.Marshal(fields)
		s := openStream(t, g, http2)
		// These are read ahead at once, and their replies are more than the buffers on the way hold.
		if _, err := io.WriteString(s, strings.Repeat(`{"value":{"data":`+string(data)+`}}`, 350)); err != nil {
			t.Fatal(err)
		}
		s.next()
		if err := g.Drain(); err != nil {
			t.Error(err)
		}
	})
}

// BenchmarkStream compares sending ahead with waiting for each reply.
func BenchmarkStream(b *testing.B) {
	g := startCounters(b)
	b.Run("ahead", func(b *testing.B) {
		s := openStream(b, g, false)
		b.ResetTimer()
		go s.sendCounters(b.N)
		for range b.N {
			s.next()
		}
	})
	b.Run("lockstep", func(b *testing.B) {
		s := openStream(b, g, false)
		for b.Loop() {
			s.exchange(counter(1))
		}
	})
}
