package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

func TestEmptyPagesSayWhatToDoNext(t *testing.T) {
	c := start(t, "on_invalid: reject")
	c.get("/", 200).says("No records in the last hour", "gateway dev --demo", "shop")
	c.get(c.path(""), 200).says("gateway send --url "+c.URL, "No consumer group", "Version 1")
	c.get(c.path("/dead-letters"), 200).says("on_invalid: dead_letter")
	c.get(c.path("/try"), 200).says("Paste a record")
	c.get(teamPath+"?period=7d", 200).says("Nothing was wrong in the last 7 days")
	c.get("/console/console.css", 200)

	c.get("/console/topics/nowhere", 404).says("no such topic")
	c.get("/console/teams/nobody", 404).says("no such team")
	c.get(c.path("/dead-letters/nothing"), 404)
	c.get("/?period=soon", 400).says("period must be")
}

func TestMarkupStaysText(t *testing.T) {
	const markup = `</textarea><img src=x>`
	c := start(t, "on_invalid: dead_letter")
	producer, value := "till<img src=x>", `{"`+markup+`":1,"id":["`+markup+`"]}`
	id := c.deadLetter(producer, value, "Kafka-Header-note: "+markup)
	letter := "/dead-letters/" + id
	for i, p := range []page{
		c.get(c.path(""), 200).says("Invalid1 100%"),
		c.get(teamPath, 200),
		c.get(c.path("/dead-letters"), 200),
		c.get(c.path(letter), 200),
		c.submit(letter, 422, "action", "replay", "value", value),
		c.submit("/try", 200, "value", value, "key", markup),
		c.submit("/review", 400, "action", "replay", "id", id, "patch", markup),
		c.submit("/review", 200, "action", "replay-all", "search", markup, "jq", `.note = "`+markup+`"`),
		c.get(c.path("/dead-letters?search="+url.QueryEscape(markup)), 200),
		c.get(c.path("/search?q="+url.QueryEscape(markup)), 200),
		c.submit("/halt", 400, "reason", markup, "producer", markup+" "),
		c.submit("/halt", 200, "reason", markup, "producer", producer),
		c.get("/", 200),
		c.afterDiscard(id, markup),
	} {
		if p.says("<img src=x>"); strings.Contains(p.html, "<img src=x") {
			t.Errorf("page %d has the markup as markup", i)
		}
	}
}

func (c console) afterDiscard(id, reason string) page {
	c.submit("/discard", 200, "id", id, "reason", reason).says("Discarded 1 dead letter.")
	return c.get(c.path("/dead-letters/"+id), 200).says("discarded by anonymous: " + reason)
}

func TestTryMarksFaultsAndWritesNothing(t *testing.T) {
	c := start(t, "on_invalid: dead_letter")
	c.submit("/try", 200, "value", "{\r\n\"id\": \"a\"\r\n}").says("Valid would be accepted")
	c.submit("/try", 200, "value", `{"quantity":"2"}`).says("2 faults", `"id" is missing`)
	for _, broken := range []string{"{\r\n\"id\": 'a'}", "\uFEFF{\"é\": 'a'}", "\r\n  {\"id\": 'a'}"} {
		if marked := c.submit("/try", 200, "value", broken).find(`<mark class="position">(.*?)</mark>`); marked != "'" {
			t.Errorf("%q is marked at %q", broken, marked)
		}
	}
	c.submit("/try", 413, "value", strings.Repeat("x", 3_300_000)).says("the form is over")
	c.wantStored()
	c.get(c.path("/dead-letters"), 200).says("No open dead letters")
}

func TestAnEditKeepsItsNumbersAndIsReplayedOnce(t *testing.T) {
	c := start(t, "on_invalid: dead_letter")
	letter := "/dead-letters/" + c.deadLetter("till", `{"id":7,"quantity":9007199254740993}`)
	editor := c.get(c.path(letter), 200).find(textarea)
	c.submit(letter, 200, "action", "check", "value", editor).says("Still invalid: 1 fault")
	edit := strings.NewReplacer("\n", "\r\n", ": 7", `: "7\r\n"`).Replace(editor)
	c.submit(letter, 200, "action", "replay", "value", edit).says("Replayed.")
	c.submit(letter, 200, "action", "replay", "value", edit).says("nothing was written")
	c.wantStored(`{"id":"7\r\n","quantity":9007199254740993}`)
}

func TestSeveralAtOnce(t *testing.T) {
	c := start(t, "on_invalid: dead_letter")
	const patch = `[{"op":"move","from":"/ID","path":"/id"}]`
	fixable, hopeless := c.deadLetter("till", `{"ID":"a"}`), c.deadLetter("till", `{`)
	c.Post(records, strings.Repeat("{}\n", 30), "Content-Type: application/x-ndjson")
	next := c.get(c.path("/dead-letters"), 200).find(`rel="next" href="(.*?)"`)
	if rest := strings.Count(c.get(next, 200).html, `class="letter"`); rest != 7 {
		t.Errorf("the second page has %d letters, want 7", rest)
	}

	c.submit("/review", 200, "action", "discard").says("Nothing was selected")
	c.submit("/review", 200, "action", "replay-all", "producer", "till").says("None can be replayed yet", "2 dead letters would be refused")
	c.submit("/review", 200, "action", "replay", "id", fixable, "id", hopeless, "patch", patch).says("1 dead letter will be written")
	c.submit("/review", 200, "action", "discard-all").says("32 dead letters will be discarded")
	c.wantStored()
	c.submit("/replay", 200, "id", fixable, "id", hopeless, "patch", patch).says("Replayed 1 dead letter. Left open: 1.")
	c.wantStored(`{"id":"a"}`)
	c.submit("/discard", 400, "id", hopeless).says("give a reason")
	c.submit("/discard", 400, "reason", "no ids must not mean all")
	c.get("/", 200).says("31 open dead letters")
}

func TestAFiringAlertIsShown(t *testing.T) {
	c := start(t, "on_invalid: reject")
	for _, path := range []string{"/", c.path("")} {
		testenv.Eventually(t, path+" shows the alert", func() bool {
			c.Post(records, strings.Repeat("{}\n", 10), "Content-Type: application/x-ndjson", "Gateway-Producer: till")
			return strings.Contains(c.get(path, 200).text(), "Most often from till: id is required")
		})
	}
}

func TestAConsumerGroupIsShownWithItsLag(t *testing.T) {
	c := start(t, "on_invalid: reject")
	c.Want(c.Post(records, `{"id":"a"}`), 200, "accepted")
	consumer, err := kgo.NewClient(kgo.SeedBrokers(c.Brokers...), kgo.ConsumerGroup(c.Topic+"-billing"), kgo.ConsumeTopics(c.Topic), kgo.DisableAutoCommit())
	if err != nil {
		t.Fatal(err)
	}
	defer consumer.Close()
	testenv.Eventually(t, "the group has one member and is one record behind", func() bool {
		return strings.Contains(c.get(c.path(""), 200).text(), "-billingStable11")
	})
}

func TestHaltAndResume(t *testing.T) {
	c := start(t, "on_invalid: dead_letter")
	letter := "/dead-letters/" + c.deadLetter("till", `{}`)
	c.submit("/halt", 200, "reason", "migration").says("Every record is refused", "migration")
	c.Want(c.Post(records, `{"id":"a"}`), 423, "")
	c.get(c.path(letter), 200).says("cannot be replayed now")
	c.submit(letter, 423, "action", "replay", "value", `{"id":"kept"}`).says(`{"id":"kept"}`)
	c.submit("/resume", 200).says("Lifted 1 halt")
	c.Want(c.Post(records, `{"id":"a"}`), 200, "accepted")
}

func TestAHaltThatWouldStopNobodyIsRefusedOrWarnedOf(t *testing.T) {
	c := start(t, "on_invalid: reject")
	c.Want(c.Post(records, `{"id":"a"}`, "Gateway-Producer: checkout"), 200, "accepted")
	for _, route := range []string{"/halt", "/resume"} {
		for _, name := range []string{"checkout ", " ", "\tcheckout", "\xff", strings.Repeat("n", 129)} {
			c.submit(route, 400, "producer", name).says("no producer can have the name")
		}
		for _, reason := range []string{strings.Repeat("r", 900_000), "\xff"} {
			c.submit(route, 400, "reason", reason).says("at most 1000 bytes")
		}
	}
	const notice = `class="banner (\w+)" id="notice"`
	for name, want := range map[string]string{"checkout": "good", "chekout": "warn"} {
		if got := c.submit("/halt", 200, "producer", name).says("Halted").find(notice); got != want {
			t.Errorf("the notice for %s is %s, want %s", name, got, want)
		}
	}
	c.submit("/resume", 200).says("Lifted 2 halts")
}

func TestARolloutFormActsOnlyOnTheVersionsItShowed(t *testing.T) {
	c := start(t, "rollout: staged")
	c.stageFailingCandidate()
	c.submit("/promote", 409, "shown", "1-2")
	c.submit("/promote", 409, "shown", "1-3", "force", "true").says("Nothing was changed")
	shown := c.submit("/promote", 200, "shown", "1-2", "force", "true").find(`name="shown" value="(.*?)"`)
	c.submit("/rollback", 200, "shown", shown).says("Version 1 is now active")
	c.submit("/rollback", 409, "shown", shown).says("Nothing was changed")
}

func TestPromoteTakesTheVersionThatThePageShowed(t *testing.T) {
	c := start(t, "rollout: staged")
	c.Want(c.Post(records, failsCandidate), 200, "accepted")
	c.Register(c.Topic+"-value", validate.JSONSchema, strings.Replace(schema, `["id"]`, `["id","quantity"]`, 1))
	c.Register(c.Topic+"-value", validate.JSONSchema, strings.Replace(schema, `["id"]`, `["quantity"]`, 1))
	testenv.Eventually(t, "version 3 is known", func() bool { return strings.Contains(c.get(c.path(""), 200).html, "Candidate: version 3") })
	shown := c.submit("/promote", 409, "shown", "1-2").says("would refuse 1 of", "Force version 2").find(`name="shown" value="(.*?)"`)
	c.submit("/promote", 200, "shown", shown, "force", "true").says("Version 2 is now active")
}

func TestBinaryValuesAreListed(t *testing.T) {
	c := start(t, "on_invalid: dead_letter")
	id := c.deadLetter("till", "\xff\xfe\x01", "Content-Type: application/octet-stream")
	c.get(c.path("/dead-letters/"+id), 200).says("ff fe 01", "3 bytes in all", "not text")
}

func TestAFramedValueIsShownAsJSON(t *testing.T) {
	t.Parallel()
	gateway := gatewaytest.Start(t, validate.Avro, `{"type":"record","name":"R","fields":[{"name":"n","type":"int"}]}`, "on_invalid: reject")
	c := console{gateway, t, http.DefaultClient}
	at := c.Want(c.Post(records, `{"n":41}`), 200, "accepted").Reply.Results[0]
	c.Want(c.Post("/v1/topics/TOPIC/errant", fmt.Sprintf(`{"group":"billing","partition":%d,"offset":%d,"error":"too odd"}`, at.Partition, at.Offset)), 202, "")
	letter := c.get(c.path("/dead-letters"), 200).find(`class="letter" href="(.*?)"`)
	c.get(letter, 200).says("shown as JSON", `"n": 41`, "too odd", "billing")
}

func TestAPartThatIsDownLeavesTheRest(t *testing.T) {
	t.Parallel()
	backend := gatewaytest.NewBackend(t)
	backend.CreateTopic(backend.Topic, 1, nil)
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	t.Cleanup(down.Close)
	backend.RegistryURL = down.URL
	c := console{backend.Start("topics: [{name: TOPIC}]"), t, http.DefaultClient}
	c.get(c.path(""), 200).says("Not available now", "Settings", "No consumer group")
	c.get(c.path("/try"), 200).says("Not available now", "Check")
	c.submit("/try", 503, "value", `{"kept":1}`).says(`{"kept":1}`)
}

func TestACandidateWhoseProducerIsFixedDoesNotClaimToHavePassed(t *testing.T) {
	c := start(t, "rollout: staged")
	c.stageFailingCandidate()
	var page string
	testenv.Eventually(t, "the producer counts as fixed", func() bool {
		c.Post(records, `{"id":"a","quantity":1}`)
		page = c.get(c.path(""), 200).text()
		return !strings.Contains(page, "fails live records")
	})
	if !strings.Contains(page, "no producer blocks it now") || strings.Contains(page, "passes live records") {
		t.Errorf("the page says:\n%s", page)
	}
}
