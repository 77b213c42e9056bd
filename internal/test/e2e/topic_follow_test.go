package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/client"
	"schemagate/internal/config"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

// awaitAuditLag waits until the audit has begun, and has this lag. Kafka's figures are cached for a second, so after a
// write it must be asked for together with a count.
func awaitAuditLag(t *testing.T, g *gatewaytest.Gateway, want int64, headers ...string) {
	t.Helper()
	testenv.Eventually(t, fmt.Sprint("the audit's lag is ", want), func() bool {
		lag := bodyOf[client.Topic](t, g.Get("/v1/topics/TOPIC", headers...), 200).AuditLag
		return lag != nil && *lag == want
	})
}

// awaitAudited fails if the counts ever pass those that are wanted.
func awaitAudited(t *testing.T, g *gatewaytest.Gateway, records, invalid int64, headers ...string) (report client.Report) {
	t.Helper()
	testenv.Eventually(t, fmt.Sprintf("%d records are audited", records), func() bool {
		report = bodyOf[client.Report](t, g.Get("/v1/reports", headers...), 200)
		return report.Audited >= records
	})
	equal(t, "audited and invalid", [2]int64{report.Audited, report.AuditedInvalid}, [2]int64{records, invalid})
	return report
}

func onEachPartition(value string) []*kgo.Record {
	return []*kgo.Record{{Value: []byte(value)}, {Value: []byte(value), Partition: 1}, {Value: []byte(value), Partition: 2}}
}

func TestReplicasShareTheAuditAndMissNothingAcrossRestarts(t *testing.T) {
	b := newBackend(t)
	id := b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	store(t, b, onEachPartition(framed(id, bad))...) // from before the audit
	const settings = `{topics: [{name: "TOPIC*", audit: true}], alerts: {window: 1s}}`
	first := b.Start(settings)
	awaitAuditLag(t, first, 0)
	equal(t, "stopping", first.Drain(), nil)

	// No partition has had a record since the audit began, and yet it goes on from there.
	store(t, b, onEachPartition(framed(id, bad))...)
	one, other := b.Start(settings), b.Start(settings)
	awaitAudited(t, one, 3, 3)
	written := int64(3)
	testenv.Eventually(t, "each replica has a share", func() bool {
		store(t, b, onEachPartition(framed(id, good))...)
		written += 3
		awaitAudited(t, one, written, 3)
		return strings.Contains(one.Get("/metrics").Body, `verdict="valid"`) && strings.Contains(other.Get("/metrics").Body, `verdict="valid"`)
	})
	equal(t, "stopping one", one.Drain(), nil)
	store(t, b, onEachPartition(good)...)
	report := awaitAudited(t, other, written+3, 6)
	equal(t, "the other counts", fmt.Sprint(report.Accepted, report.Invalid, len(report.Groups), len(report.Producers), len(report.AuditGroups)), "0 0 0 0 2")
	equal(t, "the consumer groups", len(bodyOf[client.Topic](t, other.Get("/v1/topics/TOPIC"), 200).ConsumerGroups), 0)

	// A topic that is created later is read from its first record. This one has no schema.
	b.CreateTopic(b.Topic+"-new", 1, nil)
	store(t, b, &kgo.Record{Topic: b.Topic + "-new", Value: []byte(framed(id, good))})
	awaitAudited(t, other, written+4, 7)
}

func TestTheAuditWaitsForTheRegistryAndHoldsUpNoOtherPartition(t *testing.T) {
	b := newBackend(t)
	id := b.Register(b.Topic+"-value", validate.JSONSchema, `{"type":"object","additionalProperties":false}`)
	var away atomic.Bool
	target, _ := url.Parse(b.RegistryURL)
	forward := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if away.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	b.RegistryURL = proxy.URL
	g := b.Start("topics: [{name: TOPIC, audit: true}]")
	waitForReadiness(t, g, 200)
	awaitAuditLag(t, g, 0)

	away.Store(true)
	next := b.Register(b.Topic+"-value", validate.JSONSchema, `{"type":"object","additionalProperties":false,"properties":{"sku":{"type":"string"}}}`)
	store(t, b, valued(framed(id, "{}"), framed(next, good), framed(next, bad))...)
	awaitAudited(t, g, 1, 0)
	store(t, b, &kgo.Record{Value: []byte(framed(id, "{}")), Partition: 1})
	awaitAudited(t, g, 2, 0)
	awaitAuditLag(t, g, 2)
	away.Store(false)
	awaitAudited(t, g, 4, 1)
	awaitAuditLag(t, g, 0)
}

func TestOnlyTheOwnerAndOperatorsSeeWhatTheAuditFinds(t *testing.T) {
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	key, as := gatewaytest.Key, gatewaytest.As
	g := b.Start(fmt.Sprintf(`{topics: [{name: TOPIC, team: data, framing: none, audit: true}], limits: {record_bytes: 1000},
		teams: [{name: data, producers: [owner]}, {name: rest, producers: ["*"]}], auth: {keys: [%s, %s, %s]}}`,
		key("ops", config.Operator, "TOPIC"), key("owner", config.Producer, "TOPIC"), key("other", config.Producer, "TOPIC")))
	awaitAuditLag(t, g, 0, as("ops"))
	store(t, b, valued(`{"sku":"`+strings.Repeat("x", 1000)+`"}`, good, `{"sku":"a","hidden":1}`)...)

	report := awaitAudited(t, g, 2, 1, as("owner"))
	equal(t, "the owner's report", fmt.Sprintf("%d %q %s %v", report.AuditUnchecked, report.AuditGroups[0].Team, report.AuditGroups[0].Path, report.AuditGroups[0].Share), `1 "" /hidden 0.5`)
	for _, path := range []string{"/v1/reports", "/v1/reports?team=data", "/v1/reports?format=csv", "/v1/reports?format=markdown"} {
		equal(t, "whether the operator sees it in "+path, strings.Contains(g.Get(path, as("ops")).Body, "hidden"), true)
		equal(t, "whether another team sees it in "+path, strings.Contains(g.Get(path, as("other")).Body, "hidden"), false)
	}
	for caller, sees := range map[string]bool{"owner": true, "other": false} {
		page := fetch(t, g, "/console/topics/TOPIC", as(caller)).Body
		equal(t, "whether the console shows "+caller+" the lag and the fault", [2]bool{strings.Contains(page, ">lag "), strings.Contains(page, "/hidden")}, [2]bool{true, sees})
	}
	equal(t, "whether it counts for a team whose glob takes any name", strings.Contains(g.Get("/v1/reports?team=rest", as("ops")).Body, "hidden"), false)
}
