package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/internal/test/workload"
	"schemagate/loadtest/internal/bench"
	"schemagate/loadtest/internal/figures"
	"schemagate/loadtest/internal/process"
	"schemagate/validate"
)

func TestMain(m *testing.M) {
	bench.ServeIfChild()
	os.Exit(m.Run())
}

// execute sends little, unless args say otherwise.
func execute(t *testing.T, args ...string) (string, error) {
	t.Helper()
	var out bytes.Buffer
	cmd := newCommand()
	cmd.SetArgs(append([]string{"--duration", "100ms", "--rounds", "1"}, args...))
	cmd.SetOut(&out)
	cmd.SetErr(io.Discard)
	err := cmd.ExecuteContext(t.Context())
	return out.String(), err
}

// measure fails the test unless there are rows of these names, all sound and checked in that way.
func measure(t *testing.T, check figures.Check, names string, args ...string) *figures.Report {
	t.Helper()
	out, err := execute(t, append(args, "--json")...)
	var report figures.Report
	if err != nil || json.Unmarshal([]byte(out), &report) != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	var got []string
	for _, row := range report.Rows {
		got = append(got, row.Name())
		written := row.Accepted + row.DeadLettered
		if row.Check != check || written == 0 || row.Audit.Acknowledged < written || row.P50Millis == 0 || row.PeakMiB == 0 {
			t.Errorf("%s: %s %+v", row.Name(), row.Check, row.Sample)
		}
	}
	if !slices.Equal(got, strings.Fields(names)) {
		t.Fatalf("measured %v, want %s", got, names)
	}
	return &report
}

func save(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// savedOrders is a good order and a bad one, as an editor on Windows might leave them.
func savedOrders(t *testing.T) string {
	var pretty bytes.Buffer
	if err := json.Indent(&pretty, fmt.Appendf(nil, "[%s,%s]", workload.Orders()[0], workload.InvalidOrders(1)[1]), "", "  "); err != nil {
		t.Fatal(err)
	}
	return save(t, "orders.json", "\uFEFF"+strings.ReplaceAll(pretty.String(), "\n", "\r\n")+"\r\n\r\n")
}

func TestOnGatewaysThatItStarts(t *testing.T) {
	binary, err := process.BuildGateway(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}

	t.Run("built-in scenarios", func(t *testing.T) {
		report := measure(t, figures.Counted,
			"single/gateway-json single/gateway-avro single/stock-avro array/gateway-json envelope/gateway-json rest-proxy/gateway-json "+
				"all-invalid-single/gateway-json keyed/gateway-avro ten-topics/gateway-protobuf half-rate-single/forward",
			"--gateway", binary, "--corpus", t.TempDir(),
			"--only", "^single/stock-avro|(array|envelope|rest-proxy)/.*json|all-invalid-single|^keyed/.*avro|ten-topics/.*protobuf|half-rate-single/forward|github|kafka-batch")
		for _, row := range report.Rows {
			if invalid := row.Scenario == "all-invalid-single"; invalid != (row.Accepted == 0) || invalid != (row.DeadLettered > 0) {
				t.Errorf("%s: %+v", row.Name(), row.Sample)
			}
		}
		if len(report.Skipped) != 2 || !strings.Contains(report.Skipped[0], "--corpus") || !strings.Contains(report.Skipped[1], "--brokers") {
			t.Errorf("skipped %q", report.Skipped)
		}
	})

	t.Run("a user's schema, on two builds and a broker that keeps records", func(t *testing.T) {
		profiles := t.TempDir()
		report := measure(t, figures.Read, "custom/forward custom/gateway-avro custom/gateway-avro-2",
			"--gateway", binary, "--gateway", binary, "--brokers", strings.Join(gatewaytest.NewBackend(t).Brokers, ","), "--profile", profiles,
			"--schema", save(t, "order.avsc", workload.Avro), "--records", savedOrders(t), "--per-request", "4", "--rate", "100")
		if row := report.Rows[1]; row.Accepted != 20 || row.DeadLettered != 20 {
			t.Errorf("10 requests had 2 good and 2 bad records each: %+v", row.Sample)
		}
		if profile, err := os.Stat(filepath.Join(profiles, "custom.gateway-avro-2.1.pprof")); err != nil || profile.Size() == 0 {
			t.Errorf("no profile: %v", err)
		}
	})

	t.Run("the corpus", func(t *testing.T) {
		report := measure(t, figures.Counted, "github/gateway-json astronomy/gateway-avro telemetry/gateway-protobuf",
			"--gateway", binary, "--corpus", testenv.Shared(t, "corpus"), "--only", "(github|astronomy|telemetry)/gateway")
		for _, row := range report.Rows {
			if row.DeadLettered > 0 {
				t.Errorf("%s: real events were found invalid", row.Name())
			}
		}
	})
}

func TestOnAUsersGateway(t *testing.T) {
	g := gatewaytest.Start(t, validate.Protobuf, workload.Protobuf, "on_invalid: dead_letter")
	testenv.Eventually(t, "the gateway is ready", func() bool { return process.Answers(g.URL+"/readyz")(t.Context()) == nil })
	args := func(url string, more ...string) []string {
		return append([]string{"--url", url, "--topic", g.Topic, "--records", savedOrders(t), "--connections", "2", "--rate", "100"}, more...)
	}
	brokers := "--brokers=" + strings.Join(g.Brokers, ",")

	if row := measure(t, figures.Read, "custom/gateway", args(g.URL+"/", brokers, "--metrics", g.MetricsURL)...).Rows[0]; row.Accepted != 5 || row.DeadLettered != 5 {
		t.Errorf("10 requests were good and bad in turn: %+v", row.Sample)
	}
	if out, err := execute(t, args(g.URL)...); err != nil || !strings.Contains(out, "13 acknowledged records were not checked") {
		t.Errorf("without brokers: %v\n%s", err, out)
	}
	if _, err := execute(t, args(g.URL, "--topic", "unheard-of")...); err == nil || !strings.Contains(err.Error(), "HTTP 404") {
		t.Errorf("on an unknown topic: %v", err)
	}

	target, _ := url.Parse(g.URL)
	var turn atomic.Int64
	losing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if turn.Add(1) == 5 {
			fmt.Fprint(w, `{"counts":{"accepted":1},"results":[{"index":0,"status":"accepted","partition":0,"offset":5000}]}`)
		} else {
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
		}
	}))
	defer losing.Close()
	if out, err := execute(t, args(losing.URL, brokers)...); !errors.Is(err, errUnsound) || !strings.Contains(out, "LOST 1 records") {
		t.Errorf("on a gateway that loses a record: %v\n%s", err, out)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	schema, records := save(t, "order.avsc", workload.Avro), savedOrders(t)
	for want, args := range map[string][]string{
		"matches no case":      {"--only", "nothing"},
		"--only: ":             {"--only", "("},
		"needs --brokers":      {"--only", "kafka"},
		"one or the other":     {"--all", "--rate", "5"},
		"--topic needs --url":  {"--topic", "orders"},
		"needs --topic":        {"--url", "nowhere"},
		"must be like http://": {"--url", "nowhere", "--topic", "t", "--records", records},
		"needs --records":      {"--schema", schema},
		"holds no records":     {"--schema", schema, "--records", save(t, "empty", "\r\n")},
		"over 64 MiB":          {"--url", "http://127.0.0.1:0", "--topic", "t", "--per-request", "10000", "--records", save(t, "big", strings.Repeat("1", 7000))},
		"--per-request must":   {"--per-request", "0"},
		"--rate must":          {"--rate", "NaN"},
		"has no <!--":          {"--page", schema},
	} {
		if _, err := execute(t, args...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gave %v, want %q", args, err, want)
		}
	}
}
