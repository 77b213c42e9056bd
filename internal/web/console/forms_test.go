package console_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/config"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/idptest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

func TestBrowserDoubleClickOnForceGetsTheFirstResultAndNoOldBanner(t *testing.T) {
	c, b := start(t, "rollout: staged"), newBrowser(t)
	c.stageFailingCandidate()
	testenv.Eventually(t, "the alert fires", func() bool {
		c.Post(records, failsCandidate)
		return strings.Contains(c.get(c.path(""), 200).text(), "accepted until it is promoted")
	})
	link := c.slowLink()
	b.visit(link.URL + c.path(""))
	b.unfold("#force")
	b.doubleClick(link, "#force button")
	b.wantText("main", "Version 2 is now active")
	if text := ask(b, chromedp.Text(chromedp.CSS("main"))); strings.Contains(text, "accepted until") {
		t.Errorf("a banner is about the candidate:\n%s", text)
	}
}

func TestAChangeOutlivesItsRequestAndARepeatGetsItsResult(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	t.Parallel()
	backend := gatewaytest.NewBackend(t)
	cluster := backend.UseFakeKafka()
	backend.CreateTopic(backend.Topic, 1, nil)
	backend.Register(backend.Topic+"-value", validate.JSONSchema, schema)
	c := consoleOf(t, backend.Start("topics: [{name: TOPIC}]"))
	c.get(c.path(""), 200)

	// The browser hangs up while the halt is on its way to Kafka.
	ctx, hangUp := context.WithCancel(t.Context())
	gone := make(chan struct{})
	cluster.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		if ctx.Err() == nil {
			hangUp()
			cluster.SleepControl(func() { <-gone })
		}
		return nil, nil, false
	})
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, c.URL+c.path("/halt"), strings.NewReader("once=1&reason=migration"))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if response, err := c.client.Do(request); err == nil {
		response.Body.Close()
		t.Error("the first request was answered")
	}
	close(gone)
	c.submit("/halt", 200, "once", "1", "reason", "migration").says("Halted.", "Every record is refused")
	if lines := strings.Count(c.Log(), "action=halt"); lines != 1 {
		t.Errorf("the audit log has %d halts, want 1:\n%s", lines, c.Log())
	}
	// Another form is another change, also when a caller has sent more than a replica remembers.
	for i := range 40 {
		c.submit("/halt", 400, "once", fmt.Sprint(i), "producer", " ")
	}
	c.submit("/halt", 200, "once", "2", "reason", "migration").says("halted already")
}

func TestBrowserGoesBackToWhatWasTyped(t *testing.T) {
	c, b := start(t, "on_invalid: reject"), newBrowser(t)
	b.visit(c.URL + c.path("/try"))
	for _, value := range []string{`{"id":"first"}`, `{"id":2}`} {
		b.fill("textarea", value)
		b.follow("button.primary")
	}
	b.follow(".tabs a")
	// Each page has the text that it had when it was left.
	for _, want := range []struct{ result, value string }{{"1 fault", `{"id":2}`}, {"Valid", `{"id":2}`}, {"Result", `{"id":"first"}`}} {
		b.goBackUntil(fmt.Sprintf(`!!document.querySelector("#result h2")?.innerText.startsWith(%q)`, want.result))
		b.awaitValue("textarea", want.value)
	}
}

func TestBrowserShowsARefusedFormAgain(t *testing.T) {
	c, b := start(t, "on_invalid: reject"), newBrowser(t)
	b.visit(c.URL + c.path(""))
	b.unfold("#halt")
	b.fill("#halt [name=reason]", "prices are wrong")
	b.fill("#halt [name=producer]", "till ")
	b.follow("#halt button")
	b.wantText("[role=alert]", "producer can have the name")
	b.awaitValue("#kept [name=reason]", "prices are wrong")
	b.fill("#kept [name=producer]", "till")
	b.follow("#send-again")
	b.wantText(".alarm", "Records from till are refused")
	b.wantText(".alarm", "prices are wrong")
}

func TestBrowserKeepsAnEditThroughSigningInAgain(t *testing.T) {
	t.Parallel()
	b, backend, provider := newBrowser(t), gatewaytest.NewBackend(t), idptest.Start(t)
	provider.User = idptest.Claims{"email": "ann@shop.example", "groups": []string{"sre"}}
	backend.CreateTopic(backend.Topic, 1, nil)
	backend.Register(backend.Topic+"-value", validate.JSONSchema, schema)
	c := consoleOf(t, backend.Start(fmt.Sprintf(`
topics: [{name: TOPIC, on_invalid: dead_letter, framing: none}]
auth:
  keys: [%s]
  oidc: {issuer: %q, audience: api, name_claim: email, console: {client_id: console}, grants: [{claim: groups, value: sre, role: operator}]}`,
		gatewaytest.Key("till", config.Producer, "TOPIC"), provider.URL)))
	signIn := func(key string) {
		b.fill(".sign-in [name=key]", key)
		b.follow("#sign-in")
	}
	replaySignedOut := func(edit string) {
		id := c.Want(c.Post(records, `{}`, gatewaytest.As("till")), 202, "dead_lettered").Reply.Results[0].DeadLetter
		b.visit(c.URL + c.path("/dead-letters/"+id))
		b.fill("textarea[name=value]", edit)
		other := b.newTab()
		other.visit(c.URL + "/")
		other.follow("#sign-out")
		b.follow("[value=replay]")
		b.wantText("[role=alert]", "not signed in")
		b.awaitValue("#kept textarea", edit)
	}
	b.visit(c.URL)
	signIn(gatewaytest.KeyOf("till"))

	replaySignedOut("{\n\"id\": \"é & </textarea>\"}")
	signIn("wrong")
	signIn(gatewaytest.KeyOf("till"))
	b.wantText("#caller", "till")
	c.wantStored()
	b.follow("#send-again")
	c.wantStored(`{"id":"é & </textarea>"}`)

	replaySignedOut(`{"id":"b"}`)
	other := b.newTab()
	other.visit(ask(b, chromedp.Evaluate[string](`document.querySelector("#single-sign-on[target=_blank]").href`)))
	other.wantText("#caller", "ann@shop.example")
	b.follow("#send-again")
	c.wantStored(`{"id":"é & </textarea>"}`, `{"id":"b"}`)

	// A kept form leads only to the console's own pages.
	signedIn := c.load(http.MethodPost, "/console/sign-in", "kept_for=//elsewhere.example/&kept=YT1i&key="+gatewaytest.KeyOf("till"), 200)
	if strings.Contains(signedIn.says("Overview").html, "elsewhere") {
		t.Error("the page has a form for another site")
	}
}

func TestEveryRefusalIsAPageThatNoBrowserKeeps(t *testing.T) {
	c := start(t, "on_invalid: reject")
	for _, refused := range []struct {
		method, path, site string
		status             int
	}{
		{"GET", "/console/nothing", "", 404}, {"GET", c.path("/nothing"), "", 404}, {"GET", c.path("/halt"), "", 405},
		{"PUT", "/console/sign-in", "", 405}, {"GET", c.path("?format=pdf"), "", 400}, {"GET", c.path("?download=nothing"), "", 400},
		{"POST", c.path("/halt"), "cross-site", 403}, {"POST", "/console/sign-in", "cross-site", 403}, {"POST", "/console/sign-out", "cross-site", 403},
	} {
		request, _ := http.NewRequest(refused.method, c.URL+refused.path, strings.NewReader("reason=planted"))
		request.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Sec-Fetch-Site": {refused.site}}
		response, body := c.fetch(request)
		if response.StatusCode != refused.status || !strings.HasPrefix(body, "<!doctype html>") || strings.Contains(body, "planted") ||
			response.Header.Get("Cache-Control") != "no-store" {
			t.Errorf("%v: got %d %v %.2000s", refused, response.StatusCode, response.Header, body)
		}
	}
	c.get("/favicon.ico", 200)
}

func TestABrowserMayKeepTheAnswerToAFormUnlessItWasRevealed(t *testing.T) {
	c := start(t, "on_invalid: reject")
	for form, want := range map[string]string{"reason=a&producer=+": "private, no-cache", "reason=a&producer=+&revealed=true": "no-store"} {
		request, _ := http.NewRequest(http.MethodPost, c.URL+c.path("/halt"), strings.NewReader(form))
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		if response, _ := c.fetch(request); response.Header.Get("Cache-Control") != want {
			t.Errorf("%s is answered with %v, want %s", form, response.Header, want)
		}
	}
}
