package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/registrytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

// itemWith is itemJSON with one more field, and itemUsing a record that needs it.
func itemWith(field string) string {
	return strings.Replace(itemJSON, `"properties":{`, fmt.Sprintf(`"properties":{%q:{"type":"string"},`, field), 1)
}

func itemUsing(field string) string { return fmt.Sprintf(`{"sku":"a",%q:"x"}`, field) }

func TestAVersionWorksAtOnceAfterAnInvalidRecord(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	for policy, status := range map[string]int{"drop": 202, "dead_letter": 202, "reject": 422} {
		t.Run(policy, func(t *testing.T) {
			g := startItems(t, "on_invalid: "+policy)
			for _, field := range []string{"coupon", "note"} {
				equal(t, "an invalid record's status", g.Post(records, bad).Status, status)
				g.Register(g.Topic+"-value", validate.JSONSchema, itemWith(field))
				g.Want(g.Post(records, itemUsing(field)), 200, "accepted")
			}
		})
	}
	t.Run("halt", func(t *testing.T) {
		g := startItems(t, "on_invalid: halt")
		g.Want(g.Post(records+"?dry_run=true", bad), 422, "rejected")
		g.Register(g.Topic+"-value", validate.JSONSchema, itemWith("coupon"))
		g.Want(g.Post(records, itemUsing("coupon")), 200, "accepted")
	})
}

func TestAVersionWorksAtOnceHoweverItIsNamed(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	const restV2 = "Content-Type: application/vnd.kafka.jsonschema.v2+json"
	next, record := itemWith("coupon"), itemUsing("coupon")
	inline, _ := json.Marshal(next + " ")
	// The subjects of the test have the ids 1 and 2, so the next schema gets 3.
	for name, c := range map[string]struct {
		subject, path, body string
		headers             []string
	}{
		"a dry run":              {"-value", records + "?dry_run=true", record, nil},
		"an id in wire format":   {"-value", records, framed(3, record), []string{binary}},
		"a version":              {"-value", records + "?version=2", record, nil},
		"REST Proxy's id":        {"-value", "/topics/TOPIC", `{"value_schema_id":3,"records":[{"value":` + record + `}]}`, []string{restV2}},
		"an inline schema":       {"-value", "/topics/TOPIC", `{"value_schema":` + string(inline) + `,"records":[{"value":` + record + `}]}`, []string{restV2}},
		"a key":                  {"-keyed-key", "/v1/topics/TOPIC-keyed/batch?dry_run=true", `{"records":[{"key":` + record + `,"value":` + good + `}]}`, nil},
		"a new key subject":      {"-key", "/topics/TOPIC", `{"key_schema_id":3,"value_schema_id":1,"records":[{"key":` + record + `,"value":` + good + `}]}`, []string{restV2}},
		"a new subject":          {"-new-value", "/v1/topics/TOPIC-new/records", record, nil},
		"a new record's subject": {"-named-Item", "/v1/topics/TOPIC-named/records?record=Item", record, nil},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBackend(t)
			for _, suffix := range []string{"-keyed", "-new", "-named"} {
				b.CreateTopic(b.Topic+suffix, 1, nil)
			}
			b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
			b.Register(b.Topic+"-keyed-value", validate.JSONSchema, itemJSON)
			b.Register(b.Topic+"-keyed-key", validate.JSONSchema, itemWith("other"))
			g := b.Start(`topics: [{name: TOPIC-named, subject_strategy: topic_record}, {name: "TOPIC*"}]`)
			if before := g.Post(c.path, c.body, c.headers...); before.Status < 400 {
				t.Fatalf("before the registration, got %d %s", before.Status, before.Body)
			}
			b.Register(b.Topic+c.subject, validate.JSONSchema, next)
			if after := g.Post(c.path, c.body, c.headers...); after.Status != 200 {
				t.Errorf("got %d %s", after.Status, after.Body)
			}
		})
	}
}

func TestAReplayMeetsAVersionThatWasJustRegistered(t *testing.T) {
	g := startItems(t, "on_invalid: dead_letter")
	id := g.Want(g.Post(records, itemUsing("coupon")), 202, "dead_lettered").Reply.Results[0].DeadLetter
	g.Register(g.Topic+"-value", validate.JSONSchema, itemWith("coupon"))
	g.Post(replayRoute, fmt.Sprintf(`{"ids":[%q]}`, id))
	wantPayloads(t, g, itemUsing("coupon"))
}

// beforeRegistry calls do ahead of each request that a gateway makes to the registry.
func beforeRegistry(t *testing.T, b *gatewaytest.Backend, do func()) {
	target, _ := url.Parse(b.Registry.URL())
	proxy := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		do()
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	b.RegistryURL = server.URL
}

func TestASlowLookIsNotANo(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	var delay atomic.Int64
	beforeRegistry(t, b, func() { <-time.After(time.Duration(delay.Load())) })
	g := b.Start("topics: [{name: TOPIC, on_invalid: drop}]")
	g.Want(g.Post(records, good), 200, "accepted")
	delay.Store(int64(1300 * time.Millisecond))
	b.Register(b.Topic+"-value", validate.JSONSchema, itemWith("coupon"))
	g.Want(g.Post(records, itemUsing("coupon")), 200, "accepted")
}

func TestAVersionWorksAtOnceBesideSixtyNoisyTopics(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	const noisy, perSecond = 60, 40
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	for i := range noisy {
		b.Register(fmt.Sprint(b.Topic, "-", i, "-value"), validate.JSONSchema, itemJSON)
	}
	var asked, refused atomic.Int64
	beforeRegistry(t, b, func() { asked.Add(1) })
	start := time.Now()
	g := b.Start(fmt.Sprintf(`{registry: {requests_per_second: %d}, topics: [{name: TOPIC, on_invalid: drop}, {name: "TOPIC-*"}]}`, perSecond))
	g.Want(g.Post(records, good), 200, "accepted")

	var producers sync.WaitGroup
	defer producers.Wait()
	stop := make(chan struct{})
	defer close(stop)
	for i := range noisy {
		producers.Go(func() {
			for tick := time.Tick(time.Second); ; {
				if g.Post(fmt.Sprintf("/v1/topics/TOPIC-%d/records", i), bad).Status == 422 {
					refused.Add(1)
				}
				select {
				case <-stop:
					return
				case <-tick:
				}
			}
		})
	}
	for round, field := range []string{"coupon", "note", "gift"} {
		testenv.Eventually(t, "the noisy topics' records are refused", func() bool { return refused.Load() >= int64(round+2)*noisy })
		b.Register(b.Topic+"-value", validate.JSONSchema, itemWith(field))
		var response gatewaytest.Response
		testenv.Eventually(t, "the record gets a verdict", func() bool {
			response = g.Post(records, itemUsing(field))
			return response.Status != 503
		})
		g.Want(response, 200, "accepted")
	}
	if n, most := asked.Load(), perSecond*(time.Since(start).Seconds()+2.1); float64(n) > most {
		t.Errorf("%d requests to the registry, want at most %.0f", n, most)
	}
}

func TestOlderIDsAndLaterKeysInAContextAndUnderAnAlias(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	for name, alias := range map[string]bool{"a context": false, "an alias": true} {
		t.Run(name, func(t *testing.T) {
			b, r := newBackend(t), registrytest.Start(t)
			target := ":.prod:" + b.Topic
			if b.RegistryURL = r.URL + "/contexts/.prod"; alias {
				b.RegistryURL, target = r.URL, "real"
				r.Alias(b.Topic+"-value", target+"-value")
			}
			old := r.Register(target+"-value", validate.JSONSchema, itemJSON)
			r.Register(target+"-value", validate.JSONSchema, itemWith("coupon"))
			var staged int
			for _, field := range []string{"a", "b", "c"} {
				staged = r.Register(":.staging:"+b.Topic+"-value", validate.JSONSchema, itemWith(field))
			}
			g := b.Start("{registry: {refresh: 100ms}, topics: [{name: TOPIC}]}")
			g.Want(g.Post(records, framed(old, good), binary), 200, "accepted")
			g.Want(g.Post(records, framed(staged, good), binary), 422, "rejected")

			r.Register(target+"-key", validate.JSONSchema, `{"type":"integer"}`)
			if alias {
				r.Alias(b.Topic+"-key", target+"-key")
			}
			testenv.Eventually(t, "keys are checked", func() bool { return g.Post(records+"?key=text", good).Status == 422 })
		})
	}
}
