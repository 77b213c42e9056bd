package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
)

const (
	nonsense = `{"type":"nonsense"}`
	// needsCoupon is a topic's rule that fits only orderV1.
	needsCoupon = `rules: [{name: coupon, expr: "message.coupon != 'stolen'"}]`
)

// laxRegistry holds what the embedded registry would refuse: schemas that do
// not compile, and live versions that share an id.
type laxRegistry struct {
	mu       sync.Mutex
	subject  string
	versions map[int]laxVersion
}

type laxVersion struct {
	Subject string          `json:"subject"`
	Version int             `json:"version"`
	ID      int             `json:"id"`
	Schema  string          `json:"schema"`
	RuleSet json.RawMessage `json:"ruleSet,omitempty"`
}

// withLaxRegistry answers for one subject, and leaves the others to the backend's registry.
func withLaxRegistry(t *testing.T, b *gatewaytest.Backend, suffix string) *laxRegistry {
	t.Helper()
	r := &laxRegistry{subject: b.Topic + suffix, versions: map[int]laxVersion{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch reply, mine := r.answer(request.URL.Path); {
		case request.URL.Path == "/subjects":
			_ = json.NewEncoder(w).Encode(append(b.Registry.Subjects(), r.subject))
		case !mine:
			http.Redirect(w, request, b.Registry.URL()+request.URL.Path, http.StatusTemporaryRedirect)
		case reply == nil:
			http.Error(w, `{"error_code":40402,"message":"not found"}`, http.StatusNotFound)
		default:
			_ = json.NewEncoder(w).Encode(reply)
		}
	}))
	t.Cleanup(server.Close)
	b.RegistryURL = server.URL
	return r
}

func (r *laxRegistry) answer(path string) (reply any, mine bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	numbers, replies := slices.Sorted(maps.Keys(r.versions)), map[string]any{}
	versions := "/subjects/" + r.subject + "/versions"
	for _, number := range numbers {
		v := r.versions[number]
		byID := "/schemas/ids/" + strconv.Itoa(v.ID)
		uses, _ := replies[byID+"/versions"].([]laxVersion)
		replies[versions], replies[versions+"/latest"], replies[versions+"/"+strconv.Itoa(number)] = numbers, v, v
		replies[byID], replies[byID+"/versions"] = v, append(uses, v)
	}
	return replies[path], replies[path] != nil || strings.HasPrefix(path, versions)
}

func (r *laxRegistry) put(number, id int, schema string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.versions[number] = laxVersion{Subject: r.subject, Version: number, ID: id, Schema: schema}
}

func (r *laxRegistry) remove(numbers ...int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, number := range numbers {
		delete(r.versions, number)
	}
}

func quickRefresh(topicSettings string) string {
	return "registry: {refresh: 100ms}\n" + rolloutConfig(topicSettings)
}

func awaitProblem(t *testing.T, g *gatewaytest.Gateway, saying string) {
	t.Helper()
	testenv.Eventually(t, "status says "+saying, func() bool { return strings.Contains(rolloutOf(t, g).Problem, saying) })
}

func TestAnUnusableVersionIsPassedOverByOldAndNewReplicas(t *testing.T) {
	t.Parallel()
	for _, rollout := range []string{"auto", "staged"} {
		for fault, schema := range map[string]string{"does not compile": nonsense, "does not fit the rules": orderV3} {
			t.Run(rollout+" "+fault, func(t *testing.T) {
				b, settings := newBackend(t), quickRefresh("rollout: "+rollout+", "+needsCoupon)
				r := withLaxRegistry(t, b, "-value")
				r.put(1, 101, orderV1)
				r.put(2, 102, schema)
				g := b.Start(settings)
				awaitSchemaID(t, 101, g)
				awaitProblem(t, g, "version 2")
				wantProblem(t, g.Post(schemaRoute+"/promote", `{"force":true}`), 409, "rollout-conflict", "version 2")

				// The good version is never the registry's latest.
				r.put(4, 104, schema)
				r.put(3, 103, strings.Replace(orderV1, `"default":""`, `"default":"none"`, 1))
				awaitProblem(t, g, "version 4")
				if rollout == "staged" {
					testenv.Eventually(t, "it is promoted", func() bool { return g.Post(schemaRoute+"/promote", "").Status == 200 })
				}
				awaitSchemaID(t, 103, g, b.Start(settings))
				r.remove(3)
				awaitSchemaID(t, 101, g)
				r.remove(2, 4)
				testenv.Eventually(t, "the problem is gone", func() bool { return rolloutOf(t, g).Problem == "" })
			})
		}
	}
}

func TestARetiredVersionNeverStandsIn(t *testing.T) {
	b := newBackend(t)
	r := withLaxRegistry(t, b, "-value")
	r.put(1, 101, orderV1)
	r.put(2, 102, nonsense)
	wantProblem(t, b.Start(rolloutConfig("min_version: 2")).Post(records, good), 503, "schema-unusable", "nonsense")
}

func TestNoVersionStandsInForOneThatEncrypts(t *testing.T) {
	b := newBackend(t)
	r := withLaxRegistry(t, b, "-value")
	r.put(1, 101, orderV1)
	r.versions[2] = laxVersion{r.subject, 2, 102, orderV2, []byte(`{"domainRules":[{"name":"hide","kind":"TRANSFORM","type":"ENCRYPT","mode":"WRITEREAD"}]}`)}
	wantProblem(t, b.Start(rolloutConfig("")).Post(records, good), 503, "schema-unusable", "hide")
	r.put(3, 103, nonsense)
	wantProblem(t, b.Start(rolloutConfig("")).Post(records, good), 503, "schema-unusable", "hide")
}

func TestAnUnusableKeyVersionIsPassedOver(t *testing.T) {
	b := newBackend(t)
	b.Register(b.Topic+"-value", "AVRO", orderV1)
	r := withLaxRegistry(t, b, "-key")
	r.put(1, 101, `"string"`)
	r.put(2, 102, nonsense)
	g := b.Start(rolloutConfig(""))
	equal(t, "the key's id", g.Want(g.Post(records+"?key=k", good), 200, "accepted").Reply.Results[0].KeySchemaID, 101)
	awaitProblem(t, g, b.Topic+"-key")
}

func TestDeletedVersionsAndSubjectsAreFollowed(t *testing.T) {
	t.Parallel()
	for _, rollout := range []string{"auto", "staged"} {
		t.Run(rollout, func(t *testing.T) {
			b := newBackend(t)
			r := withLaxRegistry(t, b, "-value")
			r.put(1, 101, orderV1)
			r.put(2, 102, orderV2)
			g := b.Start(quickRefresh("rollout: " + rollout))
			awaitSchemaID(t, 102, g)
			r.remove(2)
			awaitSchemaID(t, 101, g)
			wantProblem(t, g.Post(records+"?version=2", good), 400, "unknown-schema", "no version 2")

			// A soft deletion's numbers go on, and a permanent one's start again.
			for _, again := range []struct{ old, number, id int }{{1, 3, 103}, {3, 1, 104}, {1, 1, 105}} {
				r.remove(again.old)
				testenv.Eventually(t, "the subject is gone", func() bool { return g.Post(records, good).Status == 503 })
				r.put(again.number, again.id, orderV3)
				testenv.Eventually(t, fmt.Sprint("records get id ", again.id), func() bool {
					reply := g.Post(records, good)
					return reply.Status == 200 && reply.Reply.Results[0].SchemaID == again.id
				})
			}
		})
	}
}

func TestAnIDIsTakenIfAnyOfItsVersionsIs(t *testing.T) {
	b := newBackend(t)
	r := withLaxRegistry(t, b, "-value")
	r.put(1, 101, orderV3)
	r.put(2, 102, orderV1)
	g := b.Start(quickRefresh("rollout: staged"))
	awaitSchemaID(t, 102, g)
	r.put(3, 101, orderV3)
	testenv.Eventually(t, "there is a candidate", func() bool { return rolloutOf(t, g).Candidate != nil })
	g.Want(g.Post(records, framed(101, "\x02a"), binary), 200, "accepted")
	wantProblem(t, g.Post(records+"?version=3", good), 409, "version-not-active", "on version 2")
	strict := b.Start(rolloutConfig("rollout: staged, min_version: 2"))
	wantProblem(t, strict.Post(records, framed(101, "\x02a"), binary), 409, "version-not-active", "on version 2")
}
