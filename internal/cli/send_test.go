package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"schemagate/client"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
)

func sendTo(g *gatewaytest.Gateway, files ...string) Send {
	return Send{Gateway: client.Config{URL: g.URL}, Topic: g.Topic, Input: Input{Files: files, Arrays: ArraysAuto}}
}

func runSend(ctx context.Context, send Send) (printed string, passed bool, err error) {
	var out screen
	send.Output = out.output()
	passed, err = send.Run(ctx)
	return out.String(), passed, err
}

func TestSendKeepsOrderAndSetsAsideWhatIsInvalid(t *testing.T) {
	t.Parallel()
	g := oneLane(t, counterSchema, "limits: {records: 300, record_bytes: 500, body_bytes: 4000}")
	large := `{"n":0,"pad":"` + strings.Repeat("x", 300_000) + `"}`
	lines := writeFile(t, "a.ndjson", counters(0, 700)+"{\"n\":\n"+large+"\n{\"n\":0,\"tags\":[1,2]}\n{\n"+counters(700, 2500))
	array := writeFile(t, "b.json", "[\n {\"n\": 2500},\n {\n  \"n\": 0,\n  \"tags\": [\"a\", 3]\n },\n {\n  \"n\": 1,\n },\n {\n  \"n\": 2501\n }\n]")
	send := sendTo(g, lines, array)
	send.RejectsFile = writeFile(t, "rejects", strings.Repeat("from an earlier run\n", 20_000))

	printed, passed, err := runSend(t.Context(), send)
	if passed || err != nil {
		t.Fatalf("got %v, %v", passed, err)
	}
	wantText(t, printed, "2 records: /tags/*:", "a.ndjson:703, "+array+":5\n", "too large", "a.ndjson:702\n", "b.json:8:9",
		"2,502 written, 5 rejected, 1 too large")
	if got := storedLines(g, g.Topic); got != counters(0, 2502) {
		t.Errorf("the topic has %d records, or they are out of order", strings.Count(got, "\n"))
	}

	again := sendTo(g, send.RejectsFile)
	printed, _, _ = runSend(t.Context(), again)
	wantText(t, printed, "6 records for "+g.Topic+": 5 rejected, 1 too large")
	again.RejectsFile = filepath.Dir(send.RejectsFile) + "/./rejects"
	if _, _, err := runSend(t.Context(), again); err == nil || !strings.Contains(err.Error(), "would overwrite") {
		t.Errorf("got %v", err)
	}
}

func TestSendReportsDeadLettersAndDryRuns(t *testing.T) {
	t.Parallel()
	g := gatewaytest.Start(t, "JSON", counterSchema, "on_invalid: dead_letter")
	const broken = "{\n  \"n\": oops\n}"
	send := sendTo(g, writeFile(t, "in.json", counters(0, 2)+broken), writeFile(t, "empty.json", "[]"))

	send.Options.DryRun = true
	printed, _, err := runSend(t.Context(), send)
	wantText(t, printed, "2 valid, 1 rejected (a dry run", "in.json:4:8", "empty.json: there are no records")
	send.Options.DryRun = false
	printed, passed, sendErr := runSend(t.Context(), send)
	wantText(t, printed, "2 written, 1 dead-lettered")
	if passed || errors.Join(err, sendErr) != nil || len(g.Stored(g.Topic)) != 2 || storedLines(g, g.Topic+".dlq") != broken+"\n" {
		t.Errorf("got %v, %v, %v", passed, err, sendErr)
	}
}

func TestSendAsksWhetherTheSchemaIsForArrays(t *testing.T) {
	t.Parallel()
	g := oneLane(t, `{"type":"array","minItems":1}`, "")
	if _, passed, err := runSend(t.Context(), sendTo(g, writeFile(t, "in.json", "[1,2]\n[3]"))); !passed || storedLines(g, g.Topic) != "[1,2]\n[3]\n" {
		t.Errorf("got %v, %v", passed, err)
	}
}

func TestSendSummaryIsBounded(t *testing.T) {
	t.Parallel()
	var input strings.Builder
	for i := range 3 * mostGroups {
		fmt.Fprintf(&input, "{\"n\":1,\"field%d\":1}\n", i)
	}
	printed, _, _ := runSend(t.Context(), sendTo(oneLane(t, counterSchema, ""), writeFile(t, "in.json", input.String())))
	if wantText(t, printed, "and 2,980 faults of other kinds"); strings.Count(printed, "\n") > 70 {
		t.Errorf("the summary has %d lines", strings.Count(printed, "\n"))
	}
}

func TestSendFinishesItsRequestOnCtrlCAndCanGoOn(t *testing.T) {
	t.Parallel()
	g := oneLane(t, counterSchema, "")
	ctx, interrupt := context.WithCancel(t.Context())
	send := sendTo(g, writeFile(t, "in.json", counters(0, 5000)))
	send.Gateway.URL = serve(t, func(w http.ResponseWriter, r *http.Request) {
		interrupt()
		forwardTo(g.URL).ServeHTTP(w, r)
	})
	printed, _, err := runSend(ctx, send)
	if send.Skip = len(g.Stored(g.Topic)); !errors.Is(err, errInterrupted) {
		t.Fatalf("got %v", err)
	}
	wantText(t, printed, fmt.Sprintf("in.json:%d.\n", send.Skip), fmt.Sprintf("add --skip %d.", send.Skip))
	if _, passed, err := runSend(t.Context(), send); !passed || storedLines(g, g.Topic) != counters(0, 5000) {
		t.Errorf("going on gave %v, %v", passed, err)
	}
}

func TestSendDoesNotHoldRecordsFromASlowPipe(t *testing.T) {
	t.Parallel()
	g := oneLane(t, counterSchema, "")
	stdin, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	send, printed := sendTo(g), make(chan string)
	send.Stdin = stdin
	go func() {
		text, _, _ := runSend(ctx, send)
		printed <- text
	}()
	fmt.Fprint(writer, counters(0, 1))
	testenv.Eventually(t, "the record is written", func() bool { return len(g.Stored(g.Topic)) == 1 })
	interrupt()
	wantText(t, <-printed, "Stopped after record 1, at stdin:1.")
}

func TestSendSaysWhatAFailedRequestStored(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		status int
		want   string
	}{
		"no answer": {http.StatusBadGateway, "perhaps written"},
		"refused":   {http.StatusForbidden, "Nothing was written."},
	} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int32
			address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
				requests.Add(1)
				w.WriteHeader(test.status)
			})
			send := Send{Gateway: client.Config{URL: address, RetryFor: -1}, Topic: "t", Input: Input{Files: []string{writeFile(t, "in", counters(0, 5000))}}}
			printed, _, err := runSend(t.Context(), send)
			if wantText(t, printed, test.want); err == nil || requests.Load() != 1 {
				t.Errorf("got %v after %d requests", err, requests.Load())
			}
		})
	}

	report := newSendReport(Send{})
	for i, status := range []client.Status{client.Accepted, client.Failed, client.Accepted, client.Accepted, client.Unknown, ""} {
		it := &item{file: "in", number: i + 1, result: client.Result{Status: status}}
		it.Line = 10 * it.number
		report.add(it)
	}
	var out screen
	report.finish(errInterrupted, nil)
	if err := report.print(out.output()); err != nil {
		t.Fatal(err)
	}
	wantText(t, out.String(), "Stopped after record 1, at in:10.", "Records 3-4 (from in:30 to in:40): written.", "5 (from in:50 to in:50): perhaps written.")
}

func TestSendCopesWithKafkasOwnLimit(t *testing.T) {
	t.Parallel()
	b := gatewaytest.NewBackend(t)
	b.CreateTopic(b.Topic, 1, map[string]*string{"max.message.bytes": new("5000")})
	b.Register(b.Topic+"-value", "JSON", counterSchema)
	g := b.Start("topics: [{name: TOPIC, framing: none}]")
	large := `{"n":0,"pad":"` + strings.Repeat("x", 6000) + "\"}\n"
	printed, _, err := runSend(t.Context(), sendTo(g, writeFile(t, "in", counters(0, 200)+large+counters(200, 400))))
	if wantText(t, printed, "400 written, 1 too large", "in:201\n"); err != nil || storedLines(g, g.Topic) != counters(0, 400) {
		t.Errorf("got %v, with %d records stored", err, len(g.Stored(g.Topic)))
	}
}
