package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"schemagate/client"
	"schemagate/internal/config"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

const twoTeams = `teams: [{name: shop, producers: [till, kiosk, packer]}, {name: rivals, producers: [crawler]}]`

var (
	asTill, asKiosk, asCrawler = gatewaytest.As("till"), gatewaytest.As("kiosk"), gatewaytest.As("crawler")
	asStray, asAna, asBen      = gatewaytest.As("stray"), gatewaytest.As("ana"), gatewaytest.As("ben")
)

// withKeys opens TOPIC, which shop owns, and TOPIC-vault, which only ana and
// crawler are granted. They share a dead-letter topic. stray has no team.
func withKeys(teams, topicSettings string) string {
	keys := []string{
		gatewaytest.Key("till", config.Producer, "TOPIC"), gatewaytest.Key("kiosk", config.Producer, "TOPIC"),
		gatewaytest.Key("crawler", config.Producer, "TOPIC*"), gatewaytest.Key("stray", config.Producer, "TOPIC"),
		gatewaytest.Key("packer", config.Consumer, "TOPIC"),
		gatewaytest.Key("ana", config.Operator, "*"), gatewaytest.Key("ben", config.Operator, "TOPIC", "TOPIC.dlq"),
	}
	return lines(teams, "auth: {disabled: false, keys: ["+strings.Join(keys, ", ")+"]}", "registry: {refresh: 1s}", "alerts: {window: 1s}",
		"defaults: {dead_letter_topic: TOPIC.dlq, alert_above: 1}",
		"topics: [{name: TOPIC, team: shop, "+topicSettings+"}, {name: TOPIC-vault, on_invalid: dead_letter}]")
}

func startTeams(t *testing.T, topicSettings string) *gatewaytest.Gateway {
	b := newBackend(t)
	b.CreateTopic(b.Topic+"-vault", 1, nil)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	b.Register(b.Topic+"-vault-value", validate.JSONSchema, itemJSON)
	return b.Start(withKeys(twoTeams, topicSettings))
}

// rivalRecord is invalid, with a field and a value that only its own team may see.
const rivalRecord = `{"sku":"rival-value","rival_field":1}`

func letterFrom(g *gatewaytest.Gateway, caller, record string) string {
	return g.Want(g.Post(records, record, caller), 202, "dead_lettered").Reply.Results[0].DeadLetter
}

// fetch is g.Get, or with a form g.Post, that takes console pages too, which /openapi.json leaves out.
func fetch(t *testing.T, g *gatewaytest.Gateway, path, caller string, form ...string) gatewaytest.Response {
	t.Helper()
	if strings.HasPrefix(path, "/v1/") {
		return g.Get(path, caller)
	}
	request, _ := http.NewRequest(http.MethodGet, g.URL+strings.ReplaceAll(path, "TOPIC", g.Topic), strings.NewReader(strings.Join(form, "&")))
	request.Header.Set("Authorization", strings.TrimPrefix(caller, "Authorization: "))
	if request.Close = true; form != nil {
		request.Method = http.MethodPost
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	answer, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer answer.Body.Close()
	body, _ := io.ReadAll(answer.Body)
	return gatewaytest.Response{Status: answer.StatusCode, Body: string(body)}
}

func wantNothingOfRivals(t *testing.T, what string, response gatewaytest.Response, status int) {
	t.Helper()
	if body := response.Body; response.Status != status || strings.Contains(body, "rival") || strings.Contains(body, "crawler") || strings.Contains(body, "-vault") {
		t.Errorf("%s: got %d, want %d and nothing of the other team:\n%s", what, response.Status, status, body)
	}
}

func idsSeenBy(t *testing.T, g *gatewaytest.Gateway, caller string) string {
	t.Helper()
	var ids []string
	for cursor := ""; ; {
		page := bodyOf[client.DeadLetterPage](t, g.Get(deadLetters+"?limit=1&cursor="+cursor, caller), 200)
		for _, letter := range page.DeadLetters {
			ids = append(ids, letter.ID)
		}
		if cursor = page.Cursor; cursor == "" {
			equal(t, "the count of open ones", int(bodyOf[client.Topic](t, g.Get(topicRoute, caller), 200).DeadLetters.Open), len(ids))
			return sortedIDs(ids...)
		}
	}
}

func sortedIDs(ids ...string) string { return strings.Join(slices.Sorted(slices.Values(ids)), " ") }

func TestATeamHasOnlyItsOwnDeadLetters(t *testing.T) {
	g := startTeams(t, "on_invalid: dead_letter")
	rival, till, stray := letterFrom(g, asCrawler, rivalRecord), letterFrom(g, asTill, renamed(1)), letterFrom(g, asStray, renamed(2))
	kiosk, rival2 := letterFrom(g, asKiosk, renamed(3)), letterFrom(g, asCrawler, rivalRecord)
	// A teammate's report of the other team's record must not open it to the team.
	stored := g.Want(g.Post(records, `{"sku":"rival-value"}`, asCrawler), 200, "accepted").Reply.Results[0]
	report := fmt.Sprintf(`{"group":"g","partition":%d,"offset":%d,"error":"no"}`, stored.Partition, stored.Offset)
	errant := bodyOf[map[string]string](t, g.Post(errantRoute, report, gatewaytest.As("packer")), 202)["dead_letter"]

	equal(t, "till's", idsSeenBy(t, g, asTill), sortedIDs(till, kiosk))
	equal(t, "stray's", idsSeenBy(t, g, asStray), stray)
	equal(t, "an operator's", idsSeenBy(t, g, asBen), sortedIDs(rival, till, stray, kiosk, rival2, errant))
	wantNothingOfRivals(t, "a filter", g.Get(deadLetters+"?producer=crawler&state=all", asTill), 200)

	const absent = "aaaaaaaa-0-0"
	for _, id := range []string{rival, stray, errant} {
		for name, ask := range map[string]func(id string) gatewaytest.Response{
			"show":    func(id string) gatewaytest.Response { return g.Get(deadLetters+"/"+id, asTill) },
			"replay":  func(id string) gatewaytest.Response { return g.Post(replayRoute, byIDs(`"value":`+good, id), asTill) },
			"discard": func(id string) gatewaytest.Response { return g.Post(discardRoute, byIDs("", till, id), asTill) },
		} {
			got := ask(id)
			equal(t, name+" of another's", fmt.Sprint(got.Status, got.Body), fmt.Sprint(404, strings.ReplaceAll(ask(absent).Body, absent, id)))
		}
	}
	const page = "/console/topics/TOPIC"
	wantNothingOfRivals(t, "another's page", fetch(t, g, page+"/dead-letters/"+rival, asTill), 404)
	wantNothingOfRivals(t, "another's editor", fetch(t, g, page+"/dead-letters/"+rival, asTill, "action=replay", "value="+good), 404)
	wantNothingOfRivals(t, "another's in a form", fetch(t, g, page+"/discard", asTill, "reason=x", "id="+rival), 404)
	equal(t, "the review has two", strings.Contains(fetch(t, g, page+"/review", asTill, "action=discard-all").Body, ">2 dead letters will be discarded"), true)

	first := outcomeOf(t, g.Post(replayRoute, `{"filter":{},"limit":1,`+renamePatch+`}`, asTill))
	equal(t, "replayed and remaining", fmt.Sprint(first.Counts.Replayed, first.Remaining), "1 0")
	// With a cursor, ids are not checked beforehand.
	sneaked := outcomeOf(t, g.Post(discardRoute, byIDs(`"cursor":"`+first.Cursor+`"`, rival2, errant), asTill))
	equal(t, "discarded by way of a cursor", len(sneaked.Results), 0)
	equal(t, "discarded by filter", outcomeOf(t, g.Post(discardRoute, `{"filter":{}}`, asTill)).Counts.Discarded, 1)
	equal(t, "what is left", idsSeenBy(t, g, asBen), sortedIDs(rival, stray, rival2, errant))

	if err := g.Reload(withKeys(`teams: [{name: shop, producers: [till, stray]}]`, "on_invalid: dead_letter")); err != nil {
		t.Fatal(err)
	}
	equal(t, "till's, once stray has joined", idsSeenBy(t, g, asTill), stray)
}

func TestReportsAndPagesKeepToTheCallersTeamAndTopics(t *testing.T) {
	g := startTeams(t, "on_invalid: dead_letter")
	own := letterFrom(g, asKiosk, bad)
	g.Want(g.Post(records, good, asTill), 200, "accepted")
	g.Want(g.Post("/v1/topics/TOPIC-vault/records", `{"vault_field":1}`, asCrawler), 202, "dead_lettered")
	g.Post(haltRoute, `{"producer":"crawler-2"}`, asAna)
	testenv.Eventually(t, "an alert names the other team", func() bool {
		g.Post(records, lines(rivalRecord, rivalRecord, good), ndjson, asCrawler)
		return strings.Contains(fetch(t, g, "/", asAna).Body, "Most often from crawler")
	})

	const page = "/console/topics/TOPIC"
	for _, path := range []string{
		"/v1/reports", "/v1/reports?format=csv", "/v1/reports?format=markdown&since=7d", "/v1/reports?owner=shop", "/v1/topics", topicRoute, topicRoute + "/schema",
		"/", "/console/teams/shop", page, page + "?format=csv", page + "/dead-letters", page + "/dead-letters/" + own,
	} {
		wantNothingOfRivals(t, path, fetch(t, g, path, asTill), 200)
	}
	for _, path := range []string{"/v1/reports?team=rivals", "/v1/reports?team=nobody", "/v1/reports?producer=crawler", "/v1/reports?owner=rivals", "/console/teams/rivals"} {
		wantNothingOfRivals(t, path, fetch(t, g, path, asTill), 403)
	}
	report := bodyOf[client.Report](t, g.Get("/v1/reports", asTill), 200)
	var inMinutes int64
	for _, minute := range report.Minutes {
		inMinutes += minute.Accepted + minute.Invalid
	}
	equal(t, "accepted, invalid, in minutes, groups", fmt.Sprint(report.Accepted, report.Invalid, inMinutes, len(report.Groups)), "1 1 2 1")
	equal(t, "the download has kiosk's fault", strings.Contains(fetch(t, g, "/console/teams/shop?format=csv", asTill).Body, "shop,kiosk,"), true)
	equal(t, "a producer with no team sees faults", len(bodyOf[client.Report](t, g.Get("/v1/reports", asStray), 200).Groups), 0)

	for _, path := range []string{"/v1/reports", "/v1/topics", "/", "/console/teams/rivals", "/v1/topics/TOPIC.dlq/records?last=1000"} {
		for caller, granted := range map[string]bool{asAna: true, asBen: false} {
			equal(t, path+" shows the vault to "+caller, strings.Contains(fetch(t, g, path, caller).Body, "-vault"), granted)
		}
	}
	wantProblem(t, g.Get("/v1/reports?topic=TOPIC-vault", asBen), 403, "forbidden", "not granted")
	for caller, offered := range map[string]bool{asBen: true, asTill: false} {
		body := fetch(t, g, page, caller).Body
		equal(t, "a halt is offered to "+caller, strings.Contains(body, "Halt this topic"), offered)
		equal(t, "the figures are called a team's to "+caller, strings.Contains(body, "What your team sent"), !offered)
	}
}

func TestAHaltDoesNotNameAnotherTeamsProducer(t *testing.T) {
	g := startTeams(t, "on_invalid: halt")
	equal(t, "the cause's own 422", haltIn(t, g.Post(records, rivalRecord, asCrawler), 422).By, "crawler")
	equal(t, "the cause's own 423", len(haltIn(t, g.Post(records, good, asCrawler), 423).Violations), 1)
	wantProblem(t, g.Post(records, good, asTill), 423, "halted", `"(another team)" sent an invalid record`)
	wantNothingOfRivals(t, "a request", g.Post(records, good, asTill), 423)
	wantNothingOfRivals(t, "a replay", g.Post(replayRoute, renameAll, asTill), 423)
	for _, path := range []string{topicRoute, "/", "/console/topics/TOPIC"} {
		seen := fetch(t, g, path, asTill)
		wantNothingOfRivals(t, path, seen, 200)
		equal(t, path+" has the halt", strings.Contains(seen.Body, "(another team)") && !strings.Contains(seen.Body, "Resume all"), true)
	}
	equal(t, "an operator's view", bodyOf[client.Topic](t, g.Get(topicRoute, asBen), 200).Halts[0].By, "crawler")
}

func TestAProducersReplayHeedsItsHalt(t *testing.T) {
	g := startTeams(t, "on_invalid: dead_letter")
	till, kiosk := letterFrom(g, asTill, renamed(1)), letterFrom(g, asKiosk, renamed(2))
	g.Post(haltRoute, `{"producer":"till"}`, asAna)
	for _, try := range [][2]string{{asTill, till}, {asTill, kiosk}, {asKiosk, till}} {
		wantProblem(t, g.Post(replayRoute, byIDs(renamePatch, try[1]), try[0]), 423, "halted", `producer "till"`)
	}
	wantPayloads(t, g)
	equal(t, "a teammate's own", outcomeOf(t, g.Post(replayRoute, byIDs(renamePatch, kiosk), asKiosk)).Counts.Replayed, 1)
	equal(t, "an operator's", outcomeOf(t, g.Post(replayRoute, byIDs(renamePatch, till), asAna)).Counts.Replayed, 1)
}

// stageRivalBreaker registers a candidate that only crawler's records fail.
func stageRivalBreaker(t *testing.T, g *gatewaytest.Gateway) (candidate string) {
	candidate = strings.Replace(itemJSON, `["sku"]`, `["sku","qty"]`, 1)
	g.Want(g.Post(records, good, asCrawler), 200, "accepted")
	g.Register(g.Topic+"-value", validate.JSONSchema, candidate)
	testenv.Eventually(t, "both teams' records are tried", func() bool {
		g.Post(records, good, asCrawler)
		g.Post(records, `{"sku":"a","qty":1}`, asTill)
		tried := bodyOf[client.SchemaStatus](t, g.Get(topicRoute+"/schema", asAna), 200).Candidate
		return tried != nil && tried.Failed > 0 && tried.Checked > tried.Failed
	})
	return candidate
}

func TestRolloutsKeepToTheCallersTeam(t *testing.T) {
	g := startTeams(t, "on_invalid: dead_letter, rollout: staged")
	proposal, _ := json.Marshal(client.ProposedSchema{Schema: stageRivalBreaker(t, g), SchemaType: "JSON"})
	letterFrom(g, asCrawler, rivalRecord)
	status := g.Get(topicRoute+"/schema", asTill)
	wantNothingOfRivals(t, "the status", status, 200)
	seen := bodyOf[client.SchemaStatus](t, status, 200).Candidate
	equal(t, "the candidate", fmt.Sprint(seen.Checked > 0, seen.Failed, seen.Failing, seen.Breaking), "true 0 true [(another team)]")
	page := fetch(t, g, "/console/topics/TOPIC", asTill)
	wantNothingOfRivals(t, "the page", page, 200)
	equal(t, "the page offers no promotion", strings.Contains(page.Body, "Blocked by (another team)") && !strings.Contains(page.Body, "/promote"), true)

	for caller, want := range map[string]string{asAna: "true false 1", asTill: "true false 0", asCrawler: "false true 1"} {
		check := bodyOf[client.SchemaCheck](t, g.Post(topicRoute+"/schema/check", string(proposal), caller), 200)
		equal(t, "records tried, withheld, and dead letters for "+caller, fmt.Sprint(check.Sampled > 0, check.Unavailable["records"] != "", check.DeadLetters.Sampled), want)
	}
}
