package app_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"weak"

	"schemagate/internal/app"
	"schemagate/internal/config"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

func startApp(t *testing.T, settings config.Config, source app.Source) *app.App {
	t.Helper()
	running, err := app.Start(app.Options{Config: settings, Source: source, PollInterval: gatewaytest.PollInterval, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := running.Drain(); err != nil {
			t.Error(err)
		}
	})
	return running
}

func TestAFileCaughtHalfWrittenIsNeverInForce(t *testing.T) {
	t.Parallel()
	b := gatewaytest.NewBackend(t)
	half, whole := b.Config("topics: [{name: a}]"), b.Config("topics: [{name: a}, {name: b}]")
	var reads atomic.Int64
	running := startApp(t, b.Config(""), app.Source{Load: func() (config.Config, error) {
		if reads.Add(1) == 1 {
			return half, nil
		}
		return whole, nil
	}})
	testenv.Eventually(t, "a reload comes", func() bool { return len(running.Config().Topics) > 0 })
	if len(running.Config().Topics) != 2 {
		t.Error("what one read alone saw came into force")
	}
}

// logLines delivers each line of a log.
type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func TestAKeyRemovedBehindAStandingRefusalIsToldOf(t *testing.T) {
	t.Parallel()
	b := gatewaytest.NewBackend(t)
	kept, leaked := gatewaytest.Key("kept", config.Producer, "*"), gatewaytest.Key("leaked", config.Producer, "*")
	settings := func(format string, keys ...string) *config.Config {
		return new(b.Config(fmt.Sprintf("log: {format: %s}\nauth: {keys: [%s]}", format, strings.Join(keys, ", "))))
	}
	var file atomic.Pointer[config.Config]
	file.Store(settings("json", kept, leaked))
	log := make(logLines, 100)
	running, err := app.Start(app.Options{
		Config: *settings("text", kept, leaked), Source: app.Source{Load: func() (config.Config, error) { return *file.Load(), nil }},
		Logger: slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelError})), PollInterval: gatewaytest.PollInterval,
	})
	if err != nil {
		t.Fatal(err)
	}
	defer running.Drain() //nolint:errcheck // No request is in progress.
	next := func(want string) {
		t.Helper()
		testenv.Eventually(t, "the log says "+want, func() bool { return len(log) > 0 })
		if line := <-log; !strings.Contains(line, want) {
			t.Fatalf("the log says %s, want %s", line, want)
		}
	}
	next("only a restart can change log.format")
	file.Store(settings("json", kept))
	next("only a restart can change log.format")
	next("changed=auth.keys removed_keys=leaked\n")
}

func TestReplacedConfigsAreFreed(t *testing.T) {
	t.Parallel()
	b := gatewaytest.NewBackend(t)
	b.CreateTopic(b.Topic, 1, nil)
	b.Register(b.Topic+"-value", validate.JSONSchema, `{"type":"integer"}`)
	settings := func(n int) config.Config {
		return b.Config(fmt.Sprintf("teams: [{name: t%d}]\ntopics: [{name: TOPIC, rollout: staged, rules: [{name: r, expr: 'message > -%[1]d'}]}]", n))
	}
	running := startApp(t, settings(0), app.Source{})
	var replaced []weak.Pointer[config.Topic]
	for n := range 50 {
		if err := running.Reload(settings(n + 1)); err != nil {
			t.Fatal(err)
		}
		testenv.Eventually(t, "a record is accepted", func() bool { return post(running.URL()+"/v1/topics/"+b.Topic+"/records", "1") == 200 })
		replaced = append(replaced, weak.Make(&running.Config().Topics[0]))
	}
	// Some work in the background keeps the config that it began with.
	testenv.Eventually(t, "all but a few are freed", func() bool {
		runtime.GC()
		replaced = slices.DeleteFunc(replaced, func(p weak.Pointer[config.Topic]) bool { return p.Value() == nil })
		return len(replaced) <= 3
	})
}

func post(url, body string) (status int) {
	response, err := http.Post(url, "application/json", strings.NewReader(body))
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}
