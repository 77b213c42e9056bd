package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

// At one request a second, loading these topics would take longer than any test waits.
const manyTopics, fewRequests = 100, 1

func TestARestartWithMoreTopicsThanTheBudgetRefusesNothing(t *testing.T) {
	t.Parallel()
	c := newCompany(t, manyTopics)
	c.keepSchemas()
	for _, settings := range []string{c.globbed(fewRequests), c.named(fewRequests, ""), c.named(fewRequests, "rollout: staged")} {
		g := c.startReady(settings)
		equal(t, "refused requests", c.postToEach(g), 0)
		equal(t, "an outage is logged", strings.Contains(g.Log(), "does not answer"), false)
		equal(t, "the drain's error", g.Drain(), nil)
	}
}

func TestAFirstStartIsReadyWhileItStillLoadsSchemas(t *testing.T) {
	t.Parallel()
	c := newCompany(t, manyTopics)
	g := c.startReady(c.named(fewRequests, ""))
	g.Want(g.Post(recordsOf(manyTopics-1), good), 200, "accepted")
}

func TestWithoutTheSchemasTopicAReplicaLoadsEverythingBeforeItIsReady(t *testing.T) {
	t.Parallel()
	c := newCompany(t, 30)
	for _, own := range []string{".state", ".stats"} {
		c.CreateTopic("_"+c.Topic+own, 1, map[string]*string{"cleanup.policy": new("compact")})
	}
	g := c.startReady(strings.Replace(c.named(10, ""), "{", "{kafka: {create_topics: false}, ", 1))
	c.Registry.Close()
	equal(t, "refused requests", c.postToEach(g), 0)
}

func TestAReloadLoadsTopicsTogetherAndCreatesTheirDeadLetterTopics(t *testing.T) {
	t.Parallel()
	c := newCompany(t, 20)
	front := withRegistryFront(t, c.Backend)
	g := c.startReady(c.globbed(1000))
	// No subject is answered, so topics that were loaded in turn would never all be waiting.
	var waiting atomic.Int64
	front.answerWith(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/subjects" {
			fmt.Fprint(w, "[]")
			return
		}
		waiting.Add(1)
		defer waiting.Add(-1)
		<-r.Context().Done()
	})
	var creations atomic.Int64
	c.kafka.ControlKey(int16(kmsg.CreateTopics), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if strings.HasSuffix(request.(*kmsg.CreateTopicsRequest).Topics[0].Topic, ".dlq") {
			creations.Add(1)
		}
		return nil, nil, false
	})
	equal(t, "the reload's error", g.Reload(c.named(1000, "on_invalid: dead_letter")), nil)
	testenv.Eventually(t, "all topics are being loaded", func() bool { return waiting.Load() >= 20 })
	equal(t, "/readyz", g.Get("/readyz").Status, 200)
	c.awaitDeadLetterTopics()
	equal(t, "requests that create them", creations.Load(), 1)
}

func TestADeniedSubjectCostsOnlyItsTopic(t *testing.T) {
	t.Parallel()
	for _, part := range []string{"-key", "-value"} {
		t.Run(part, func(t *testing.T) {
			c := newCompany(t, 3)
			c.denied.Store(new(c.Topic + "-0" + part))
			g := c.startReady("topics: [{name: TOPIC-0}, {name: TOPIC-1}]")
			g.Want(g.Post(recordsOf(1), good), 200, "accepted")
			wantProblem(t, g.Post(recordsOf(0), good), 503, "registry-unavailable", c.Topic+"-0"+part)
			testenv.Eventually(t, "the log names the subject", func() bool { return strings.Contains(g.Log(), c.Topic+"-0"+part) })

			equal(t, "the reload's error", g.Reload(c.named(1000, "")), nil)
			awaitKept(t, c.Backend, "TOPIC-2-value/latest", "TOPIC-2-key/latest")

			c.denied.Store(nil)
			awaitKept(t, c.Backend, "TOPIC-0-key/latest")
			g.Want(g.Post(recordsOf(0), good), 200, "accepted")
		})
	}
}

func TestTheFirstEntryThatMatchesWinsInALongList(t *testing.T) {
	t.Parallel()
	c := newCompany(t, 3)
	var others strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&others, `{name: team%d}, {name: "team%[1]d.*"}, `, i)
	}
	g := c.startReady(`topics: [{name: TOPIC-0}, {name: "*-[01]", on_invalid: drop}, ` + others.String() + `{name: "TOPIC-*", on_invalid: dead_letter}]`)
	for topic, want := range []string{"rejected", "dropped", "dead_lettered"} {
		testenv.Eventually(t, "the record is "+want, func() bool { return g.Post(recordsOf(topic), bad).Statuses() == want })
	}
	wantProblem(t, g.Post("/v1/topics/TOPIC-2.dlq/records", good), 404, "unknown-topic", "dead-letter topic")
}

func TestAReplicaThatCannotReadTheStateTopicIsUnreadyOnlyIfToldSo(t *testing.T) {
	t.Parallel()
	b := gatewaytest.NewBackend(t)
	cluster := b.UseFakeKafka(kfake.SeedTopics(1, b.Topic))
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	lax, strict := b.Start("topics: [{name: TOPIC}]"), b.Start("{kafka: {max_state_staleness: 2s}, topics: [{name: TOPIC}]}")
	waitForReadiness(t, lax, 200)
	waitForReadiness(t, strict, 200)

	var cutOff atomic.Bool
	cutOff.Store(true)
	cluster.ControlKey(int16(kmsg.Fetch), func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		return nil, errors.New("cut off"), cutOff.Load()
	})
	testenv.Eventually(t, "/readyz says why", func() bool { return strings.Contains(strict.Get("/readyz").Body, "kafka.max_state_staleness") })
	equal(t, "/readyz with the setting", strict.Get("/readyz").Status, 503)
	equal(t, "/readyz without it", lax.Get("/readyz").Status, 200)
	cutOff.Store(false)
	waitForReadiness(t, strict, 200)
}
