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

	"github.com/twmb/franz-go/pkg/kadm"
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

// failRegistry answers some requests to the registry with a status.
func failRegistry(t *testing.T, b *gatewaytest.Backend, status int, fails func(*http.Request) bool) {
	target, _ := url.Parse(b.RegistryURL)
	forward := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fails(r) {
			w.WriteHeader(status)
		} else {
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(proxy.Close)
	b.RegistryURL = proxy.URL
}

const (
	noFields = `{"type":"object","additionalProperties":false}`
	onlySKU  = `{"type":"object","additionalProperties":false,"properties":{"sku":{"type":"string"}}}`
)

func TestTheAuditBlamesNothingThatTheGatewayWrote(t *testing.T) {
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, `{"type":"object","properties":{"at":{"type":"string"}}}`)
	b.Register(b.Topic+"-key", validate.JSONSchema, `{"type":"string"}`)
	g := b.Start(`topics: [{name: TOPIC, audit: true, framing: none, rules: [{name: past, expr: "timestamp(message.at) <= now"}]}]`)
	awaitAuditLag(t, g, 0)
	const at = "2026-03-14T09:26:53.123456Z" // Kafka keeps only the milliseconds of the timestamp.
	g.Want(g.Post(batch, `{"records":[{"key":"a","value":{"at":"`+at+`"},"timestamp":"`+at+`"}]}`), 200, "accepted")
	store(t, b, kgo.KeyStringRecord("7", `{"at":"`+at+`"}`))
	equal(t, "the part that is invalid", awaitAudited(t, g, 2, 1).AuditGroups[0].Part, "key")
}

func TestTheAuditSeesWhatWasJustRegistered(t *testing.T) {
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, noFields)
	id := b.Register(b.Topic+"-other-value", validate.JSONSchema, onlySKU)
	g := b.Start("{topics: [{name: TOPIC, audit: true}], registry: {refresh: 1h}}")
	awaitAuditLag(t, g, 0)
	store(t, b, kgo.KeyStringRecord("a", framed(id, good)))
	awaitAudited(t, g, 1, 1)

	b.Register(b.Topic+"-value", validate.JSONSchema, onlySKU)
	keyHeader := kgo.RecordHeader{Key: "__key_schema_id", Value: []byte(framed(b.Register(b.Topic+"-key", validate.Avro, `"string"`), ""))}
	store(t, b, &kgo.Record{Key: []byte("\x02a"), Value: []byte(framed(id, good)), Headers: []kgo.RecordHeader{keyHeader}})
	awaitAudited(t, g, 2, 1)
}

func TestTheAuditDoesNotRefuseByTheCacheInAnOutage(t *testing.T) {
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, noFields)
	var away atomic.Bool
	failRegistry(t, b, http.StatusBadGateway, func(*http.Request) bool { return away.Load() })
	g := b.Start("{topics: [{name: TOPIC, audit: true, framing: none}], registry: {refresh: 1h}}")
	waitForReadiness(t, g, 200)
	awaitAuditLag(t, g, 0)
	away.Store(true)
	testenv.Eventually(t, "the outage is known", func() bool { return strings.Contains(g.Get("/metrics").Body, "\nschemagate_registry_up 0") })
	b.Register(b.Topic+"-value", validate.JSONSchema, onlySKU)
	store(t, b, valued(good)...)
	testenv.Eventually(t, "the audit waits", func() bool { return strings.Contains(g.Log(), "the audit waits for the registry") })
	away.Store(false)
	awaitAudited(t, g, 1, 0)
}

func TestADeniedSchemaIDIsForeignAndHoldsUpNothing(t *testing.T) {
	b := newBackend(t)
	id := b.Register(b.Topic+"-value", validate.JSONSchema, onlySKU)
	failRegistry(t, b, http.StatusForbidden, func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/ids/77777") })
	store(t, b, valued(framed(77777, good), framed(id, bad), framed(id, good))...)
	equal(t, "the faults", faultsOf(audited(t, b, "{}")), "1 schema_id at 0:0, 1 /sku type at 0:1")
}

func TestAPartitionThatIsAddedWhileNoReplicaRunsIsAuditedFromItsStart(t *testing.T) {
	b := newBackend(t)
	id := b.Register(b.Topic+"-value", validate.JSONSchema, onlySKU)
	g := b.Start("topics: [{name: TOPIC, audit: true}]")
	awaitAuditLag(t, g, 0)
	store(t, b, valued(framed(id, good))...)
	awaitAudited(t, g, 1, 0)
	equal(t, "stopping", g.Drain(), nil)
	admin := kadm.NewClient(kafkaClient(t, b))
	_, err := admin.CreatePartitions(t.Context(), 1, b.Topic)
	equal(t, "adding a partition", err, nil)
	testenv.Eventually(t, "the new partition takes a record", func() bool {
		writer := kafkaClient(t, b, kgo.RecordPartitioner(kgo.ManualPartitioner()))
		defer writer.Close()
		return writer.ProduceSync(t.Context(), &kgo.Record{Topic: b.Topic, Partition: 3, Value: []byte(framed(id, bad))}).FirstErr() == nil
	})
	awaitAudited(t, b.Start("topics: [{name: TOPIC, audit: true}]"), 2, 1)
}

func TestATopicThatIsCreatedAgainIsAuditedFromItsStart(t *testing.T) {
	b := newBackend(t)
	id := b.Register(b.Topic+"-value", validate.JSONSchema, onlySKU)
	store(t, b, repeated(3, framed(id, good))...)
	g := b.Start("topics: [{name: TOPIC, audit: true}]")
	awaitAuditLag(t, g, 0)
	_, err := kadm.NewClient(kafkaClient(t, b)).DeleteTopic(t.Context(), b.Topic)
	equal(t, "deleting", err, nil)
	b.CreateTopic(b.Topic, 3, nil)
	store(t, b, repeated(5, framed(id, bad))...)
	awaitAudited(t, g, 5, 5)
}

func TestTheAuditWaitsForTheRegistryAndHoldsUpNoOtherPartition(t *testing.T) {
	b := newBackend(t)
	id := b.Register(b.Topic+"-value", validate.JSONSchema, noFields)
	var away atomic.Bool
	failRegistry(t, b, http.StatusBadGateway, func(*http.Request) bool { return away.Load() })
	g := b.Start("topics: [{name: TOPIC, audit: true}]")
	waitForReadiness(t, g, 200)
	awaitAuditLag(t, g, 0)

	away.Store(true)
	next := b.Register(b.Topic+"-value", validate.JSONSchema, onlySKU)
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
		equal(t, "whether the overview shows "+caller+" the counts", strings.Contains(fetch(t, g, "/", as(caller)).Body, "audit checked 2 records"), sees)
	}
	equal(t, "whether it counts for a team whose glob takes any name", strings.Contains(g.Get("/v1/reports?team=rest", as("ops")).Body, "hidden"), false)
}
