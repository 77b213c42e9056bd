package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"schemagate/internal/dev/devregistry"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

// keptNames lists what the topic of last good schemas holds, as "subject/latest" or "subject/number/id".
func keptNames(b *gatewaytest.Backend) (names []string) {
	for _, record := range b.Stored("_" + b.Topic + ".schemas") {
		_, name, _ := strings.Cut(string(record.Key), "/v1/")
		name = strings.Replace(name, b.Topic, "TOPIC", 1)
		if names = slices.DeleteFunc(names, func(other string) bool { return other == name }); record.Value != nil {
			names = append(names, name)
		}
	}
	return names
}

func awaitKept(t *testing.T, b *gatewaytest.Backend, names ...string) {
	t.Helper()
	testenv.Eventually(t, fmt.Sprint(names, " are kept in Kafka"), func() bool {
		kept := keptNames(b)
		return !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(kept, name) })
	})
}

// registryFront stands before the registry, so that an outage leaves its address as it was.
type registryFront struct {
	t       *testing.T
	backend *gatewaytest.Backend
	instead atomic.Pointer[http.HandlerFunc]
}

func withRegistryFront(t *testing.T, b *gatewaytest.Backend) *registryFront {
	t.Helper()
	target, err := url.Parse(b.RegistryURL)
	if err != nil {
		t.Fatal(err)
	}
	front, proxy := &registryFront{t: t, backend: b}, httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if instead := front.instead.Load(); instead != nil {
			(*instead)(w, r)
		} else {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	b.RegistryURL = server.URL
	return front
}

func (f *registryFront) answerWith(handler http.HandlerFunc) { f.instead.Store(&handler) }

// startInOutage starts a replica whose registry answers as a load balancer with no servers does.
func (f *registryFront) startInOutage(settings string) (g *gatewaytest.Gateway, endOutage func()) {
	f.t.Helper()
	f.answerWith(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	g = f.backend.Start(settings)
	waitForReadiness(f.t, g, 200)
	return g, func() { f.instead.Store(nil) }
}

func TestOneRegistrysSchemasNeverStandInForAnothers(t *testing.T) {
	b := newBackend(t)
	front := withRegistryFront(t, b)
	b.Register(b.Topic+"-value", validate.Avro, itemAvro)
	const settings = "topics: [{name: TOPIC}]"
	b.Start(settings)
	awaitKept(t, b, "TOPIC-value/latest", "TOPIC-key/latest")

	sameURL := b.RegistryURL + "/"
	b.RegistryURL += "/another"
	front.answerWith(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	moved := b.Start(settings)
	b.RegistryURL = sameURL
	stayed, _ := front.startInOutage(settings)
	stayed.Want(stayed.Post(records, good), 200, "accepted")
	equal(t, "the outage is in the metrics", strings.Contains(stayed.Get("/metrics").Body, "\nschemagate_registry_up 0\n"), true)

	wantProblem(t, moved.Post(records, good), 503, "registry-unavailable", "")
	equal(t, "readiness", moved.Get("/readyz").Status, 503)
}

func TestReadinessNamesASubjectThatTheRegistryDenies(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	b := newBackend(t)
	withRegistryFront(t, b).answerWith(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/subjects" {
			w.WriteHeader(http.StatusForbidden)
		}
		fmt.Fprint(w, "[]")
	})
	g := b.Start("topics: [{name: TOPIC}]")
	testenv.Eventually(t, "/readyz says why", func() bool {
		why := g.Get("/readyz").Body
		return strings.Contains(why, "denies") && strings.Contains(why, b.Topic+"-value")
	})
}

func TestAReplicaThatStartsInAnOutageServesEveryFormat(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		format                      validate.Format
		referenceName, item, parcel string
	}{
		{validate.Avro, "shop.Item", itemAvro, `{"type":"record","name":"Parcel","fields":[{"name":"item","type":"shop.Item"}]}`},
		{validate.JSONSchema, "item.json", itemJSON, `{"type":"object","properties":{"item":{"$ref":"item.json"}}}`},
		{validate.Protobuf, "item.proto", itemProto, `syntax = "proto3"; import "item.proto"; message Parcel { shop.Item item = 1; }`},
	} {
		t.Run(string(c.format), func(t *testing.T) {
			b := newBackend(t)
			b.Register("item", c.format, c.item)
			valueID := b.Register(b.Topic+"-value", c.format, c.parcel, devregistry.Reference{Name: c.referenceName, Subject: "item", Version: 1})
			keyID := b.Register(b.Topic+"-key", c.format, c.item)
			const settings = "topics: [{name: TOPIC}]"
			first := b.Start(settings)
			awaitKept(t, b, "TOPIC-value/latest", "TOPIC-key/latest")
			equal(t, "the drain's error", first.Drain(), nil)
			b.Registry.Close()

			g := b.Start(settings)
			waitForReadiness(t, g, 200)
			post := func(key, item string) gatewaytest.Response {
				return g.Post(batch, fmt.Sprintf(`{"records":[{"key":%s,"value":{"item":%s}}]}`, key, item))
			}
			result := g.Want(post(good, good), 200, "accepted").Reply.Results[0]
			equal(t, "the ids", [2]int{result.KeySchemaID, result.SchemaID}, [2]int{keyID, valueID})
			equal(t, "the path", g.Want(post(good, bad), 422, "rejected").Reply.Results[0].Paths()[0], "/item/sku")
			g.Want(post(bad, good), 422, "rejected")
			equal(t, "the record reads back", strings.Contains(g.Get(records).Body, `"sku":"a"`), true)
		})
	}
}

func TestInAnOutageWhatWasNeverKeptIs503(t *testing.T) {
	b := newBackend(t)
	front := withRegistryFront(t, b)
	for _, suffix := range []string{"-used", "-unused", ".new"} {
		b.CreateTopic(b.Topic+suffix, 1, nil)
		b.Register(b.Topic+suffix+"-value", validate.JSONSchema, itemJSON)
	}
	var ids []int
	for version := range 4 {
		ids = append(ids, b.Register(b.Topic+"-value", validate.JSONSchema, strings.Replace(itemJSON, "Item", fmt.Sprint("V", version+1), 1)))
	}
	const settings = `{defaults: {on_invalid: dead_letter, dead_letter_topic: TOPIC.dlq}, topics: [{name: TOPIC}, {name: "TOPIC-*"}%s]}`
	seen := func(g *gatewaytest.Gateway) {
		equal(t, "version 1's id", g.Want(g.Post(records+"?version=1", good), 200, "accepted").Reply.Results[0].SchemaID, ids[0])
		g.Want(g.Post(records, framed(ids[1], good), binary), 200, "accepted")
		g.Want(g.Post("/v1/topics/TOPIC-used/records?key=k", good), 200, "accepted")
	}
	seen(b.Start(fmt.Sprintf(settings, "")))
	awaitKept(t, b, "TOPIC-value/latest", "TOPIC-key/latest", "TOPIC-used-value/latest", "TOPIC-used-key/latest",
		fmt.Sprint("TOPIC-value/1/", ids[0]), fmt.Sprint("TOPIC-value/2/", ids[1]))

	g, endOutage := front.startInOutage(fmt.Sprintf(settings, ", {name: TOPIC.new}"))
	seen(g)
	unseen := func() []gatewaytest.Response {
		return []gatewaytest.Response{
			g.Post(records+"?version=3", good), g.Post(records, framed(ids[2], good), binary),
			g.Post("/v1/topics/TOPIC-unused/records", good), g.Post("/v1/topics/TOPIC.new/records", good),
		}
	}
	for _, response := range unseen() {
		wantProblem(t, response, 503, "registry-unavailable", "")
	}
	equal(t, "dead letters", len(g.Stored(g.Topic+".dlq")), 0)
	endOutage()
	testenv.Eventually(t, "all of them work", func() bool {
		return !slices.ContainsFunc(unseen(), func(r gatewaytest.Response) bool { return r.Status != 200 })
	})
}

func TestTheRegistryWinsSoonAfterItIsBack(t *testing.T) {
	b := newBackend(t)
	front := withRegistryFront(t, b)
	old := b.Register(b.Topic+"-value", validate.Avro, orderV1)
	const settings = "{registry: {refresh: 1h}, topics: [{name: TOPIC}]}"
	b.Start(settings)
	awaitKept(t, b, "TOPIC-value/latest", "TOPIC-key/latest")
	newer := b.Register(b.Topic+"-value", validate.Avro, orderV2)
	b.Register(b.Topic+"-key", validate.Avro, `"int"`)

	g, endOutage := front.startInOutage(settings)
	equal(t, "the id", g.Want(g.Post(records+"?key=k", good), 200, "accepted").Reply.Results[0].SchemaID, old)
	endOutage()
	testenv.Eventually(t, "keys are checked", func() bool { return g.Post(records+"?key=k", good).Status == 422 })
	testenv.Eventually(t, "the newer version is active", func() bool {
		return g.Want(g.Post(records+"?key=1", good), 200, "accepted").Reply.Results[0].SchemaID == newer
	})
}

func TestAReplicaIsReadyWhileTheRegistryHangs(t *testing.T) {
	b := newBackend(t)
	front := withRegistryFront(t, b)
	// Random text does not compress, so its record is over Kafka's default limit.
	var padding strings.Builder
	for padding.Len() < 2<<20 {
		padding.WriteString(rand.Text())
	}
	b.Register(b.Topic+"-value", validate.JSONSchema, strings.Replace(itemJSON, `"title"`, `"description":"`+padding.String()+`","title"`, 1))
	b.Start("topics: [{name: TOPIC}]")
	awaitKept(t, b, "TOPIC-value/latest", "TOPIC-key/latest")

	front.answerWith(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	g := b.Start("topics: [{name: TOPIC}]")
	waitForReadiness(t, g, 200)
	g.Want(g.Post(records+"?key=k", good), 200, "accepted")
	g.Want(g.Post(records, bad), 422, "rejected")
}

func TestTheActiveVersionOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ settings, second, step string }{
		"staged":                 {"rollout: staged", orderV2, ""},
		"rolled back":            {"rollout: auto", orderV2, "/rollback"},
		"does not compile":       {"rollout: auto", nonsense, ""},
		"does not fit the rules": {needsCoupon, orderV3, ""},
	} {
		t.Run(name, func(t *testing.T) {
			b, settings := newBackend(t), quickRefresh(c.settings)
			r := withLaxRegistry(t, b, "-value")
			front := withRegistryFront(t, b)
			r.put(1, 101, orderV1)
			first := b.Start(settings)
			awaitSchemaID(t, 101, first)
			r.put(2, 102, c.second)
			awaitKept(t, b, "TOPIC-value/1/101", "TOPIC-value/2/102", "TOPIC-key/latest")
			if c.step != "" {
				equal(t, c.step, first.Post(schemaRoute+c.step, "").Status, 200)
			} else if c.second != orderV2 {
				awaitProblem(t, first, "version 2")
				awaitKept(t, b, "TOPIC-value/versions")
			}
			g, _ := front.startInOutage(settings)
			equal(t, "the id", g.Want(g.Post(records, good), 200, "accepted").Reply.Results[0].SchemaID, 101)
		})
	}
}

func TestAStaleCopyDoesNotSetTheFirstActiveVersion(t *testing.T) {
	b := newBackend(t)
	front := withRegistryFront(t, b)
	v1 := b.Register(b.Topic+"-value", validate.Avro, orderV1)
	first := b.Start(rolloutConfig("rollout: auto"))
	awaitKept(t, b, "TOPIC-value/latest", "TOPIC-key/latest")
	equal(t, "the drain's error", first.Drain(), nil)
	v2 := b.Register(b.Topic+"-value", validate.Avro, orderV2)

	g, endOutage := front.startInOutage(quickRefresh("rollout: staged"))
	awaitSchemaID(t, v1, g)
	equal(t, "a first use is stored", strings.Contains(g.Log(), "the active version is set"), false)
	endOutage()
	testenv.Eventually(t, "a first use is stored", func() bool { return strings.Contains(g.Log(), "the active version is set") })
	awaitSchemaID(t, v2, g, b.Start(rolloutConfig("rollout: staged")))
}

func TestRecordSubjectsAndTheirRulesAreKeptButNotMadeUpNames(t *testing.T) {
	b := newBackend(t)
	r := withLaxRegistry(t, b, "")
	front := withRegistryFront(t, b)
	r.subject = "shop.Item"
	r.versions[1] = laxVersion{Subject: r.subject, Version: 1, ID: 101, Schema: itemAvro,
		RuleSet: json.RawMessage(`{"domainRules":[{"name":"few","kind":"CONDITION","type":"CEL","mode":"WRITE","expr":"message.qty < 5"}]}`)}
	const settings = `topics: [{name: "TOPIC*", subject_strategy: record}]`
	first := b.Start(settings)
	for i := range 20 {
		first.Post(fmt.Sprintf("/v1/topics/TOPIC-%d/records?record=shop.Item", i), good)
		first.Post(fmt.Sprintf("%s?record=Nothing%d", records, i), good)
	}
	first.Want(first.Post(records+"?record=shop.Item", good), 200, "accepted")
	awaitKept(t, b, "shop.Item/latest", "TOPIC-key/latest")
	equal(t, "what is kept", fmt.Sprint(slices.Sorted(slices.Values(keptNames(b)))), "[TOPIC-key/latest shop.Item/1/101 shop.Item/latest]")

	g, _ := front.startInOutage(settings)
	g.Want(g.Post(records+"?record=shop.Item", good), 200, "accepted")
	g.Want(g.Post(records+"?record=shop.Item", `{"sku":"a","qty":9}`), 422, "rejected")
	// Nobody has asked whether this topic has a key schema.
	b.CreateTopic(b.Topic+"-other", 1, nil)
	wantProblem(t, g.Post("/v1/topics/TOPIC-other/records?record=shop.Item", good), 503, "registry-unavailable", "-other-key")
}

func TestWithoutTheSchemasTopicTheGatewayWorksAndSaysSo(t *testing.T) {
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	for _, own := range []string{".state", ".stats"} {
		b.CreateTopic("_"+b.Topic+own, 1, map[string]*string{"cleanup.policy": new("compact")})
	}
	g := b.Start("{kafka: {create_topics: false}, topics: [{name: TOPIC}]}")
	waitForReadiness(t, g, 200)
	g.Want(g.Post(records, good), 200, "accepted")
	testenv.Eventually(t, "it says so", func() bool { return strings.Count(g.Log(), b.Topic+".schemas") == 1 })
}
