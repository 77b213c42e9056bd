package e2e

import (
	"fmt"
	"strings"
	"testing"

	"schemagate/client"
	"schemagate/internal/report"
	"schemagate/internal/test/clocktest"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

const reportedTeams = `{topics: [{name: TOPIC, team: shop, on_invalid: dead_letter}], teams: [{name: shop}, {name: payments, producers: ["check*"]}]}`

func startReported(t *testing.T) *gatewaytest.Gateway {
	t.Helper()
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	return b.Start(reportedTeams)
}

func fleetReport(t *testing.T, g *gatewaytest.Gateway, query string) client.Report {
	t.Helper()
	return bodyOf[client.Report](t, g.Get("/v1/reports?"+query), 200)
}

func TestReportsEqualWhatWasSentAcrossReplicasAndRestarts(t *testing.T) {
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	b.Clock = clocktest.New(t) // If a minute began while a report waited for the counts, the report would have one more.
	first := b.Start(reportedTeams)
	second := first.Start(reportedTeams)
	for _, g := range []*gatewaytest.Gateway{first, second} {
		g.Want(g.Post(records, lines(good, good, good, bad), ndjson, "Gateway-Producer: checkout"), 202, "accepted accepted accepted dead_lettered")
		g.Want(g.Post(records, good), 200, "accepted")
	}
	equal(t, "a drain's error", first.Drain(), nil)
	equal(t, "accepted, at the other replica", fleetReport(t, second, "").Accepted, 8)
	equal(t, "a drain's error", second.Drain(), nil)

	restarted := first.Start(reportedTeams)
	for since, hours := range map[string]int{"1h": 2, "24h": 25, "7d": 169, "2001-01-01T00:00:00+01:00": 169} {
		r := fleetReport(t, restarted, "team=payments&since="+since)
		equal(t, "counts", r.ReportCounts, client.ReportCounts{Accepted: 6, Invalid: 2, DeadLettered: 2, InvalidShare: 0.25})
		equal(t, since+": hours", len(r.Hours), hours)
		equal(t, since+": minutes", len(r.Minutes), min(hours-1, 24)*60+1)
		for _, periods := range [][]client.ReportPeriod{r.Minutes, r.Hours} {
			var accepted, invalid int64
			for _, period := range periods {
				accepted, invalid = accepted+period.Accepted, invalid+period.Invalid
			}
			equal(t, since+": the periods' sums", [2]int64{accepted, invalid}, [2]int64{6, 2})
		}
		g := r.Groups[0]
		equal(t, "group", fmt.Sprintln(len(r.Groups), g.Team, g.Producer, g.Path, g.Code, g.Count, g.Share), "1 payments checkout /sku type 2 0.25\n")
	}
	equal(t, "the owner's own traffic", fleetReport(t, restarted, "team=shop").Accepted, 0)
	equal(t, "checkout's share of the owner's topics", fleetReport(t, restarted, "owner=shop").Producers[0].Share, 0.8)
	for query, saying := range map[string]string{
		"since=soon": "duration", "since=-1h": "duration", "since=NaNd": "duration", "since=2999-01-01T00:00:00Z": "future", "format=xml": "markdown", "team=paymnets": "no team",
	} {
		wantProblem(t, restarted.Get("/v1/reports?"+query), 400, "bad-request", saying)
	}
}

func TestReportsCountEachRecordOnceAndHoldNoValues(t *testing.T) {
	g := startReported(t)
	const secret = `{"sku":["hunter2"],"qty":"hunter2"}`
	var stored gatewaytest.Result
	for range 2 {
		stored = g.Want(g.Post(records, lines(good, secret), ndjson, "Idempotency-Key: k"), 202, "accepted dead_lettered").Reply.Results[0]
	}
	for _, query := range []string{"?dry_run=true", "?dry_run=true&report=true"} {
		g.Want(g.Post(records+query, lines(good, `hunter2`), ndjson), 422, "valid rejected")
	}
	replayed := g.Post("/v1/topics/TOPIC/dead-letters/replay", `{"filter":{"producer":"anonymous"},"patch":[{"op":"replace","path":"","value":`+good+`}]}`)
	equal(t, "replayed", replayed.Reply.Counts["replayed"], 1)
	deadLetterIn(t, g.Post("/v1/topics/TOPIC/errant", fmt.Sprintf(`{"group":"billing","partition":%d,"offset":%d,"error":"no hunter2"}`, stored.Partition, stored.Offset)))
	equal(t, "a post that cannot be checked", g.Post(records+"?version=9", secret).Status, 400)

	r := fleetReport(t, g, "")
	equal(t, "counts", r.ReportCounts, client.ReportCounts{Accepted: 1, Invalid: 1, DeadLettered: 1, InvalidShare: 0.5, Errant: 1, TrialValid: 1, TrialInvalid: 1})
	last := r.Groups[len(r.Groups)-1]
	equal(t, "the last group", fmt.Sprintln(last.Trial, last.Code, last.Share), "true syntax 0.5\n")
	owner := fleetReport(t, g, "team=shop").Groups
	equal(t, "what the owner hears", fmt.Sprintln(len(owner), owner[0].Message, owner[0].Share), "1 consumer group billing gave up on the record 1\n")
	var written string
	testenv.Eventually(t, "the last count is in the stats topic", func() bool {
		written = ""
		for _, record := range g.Stored("_" + g.Topic + ".stats") {
			written += string(record.Value)
		}
		return strings.Contains(written, "errant")
	})
	for _, text := range []string{
		g.Get("/v1/reports").Body, g.Get("/v1/reports?format=csv").Body, g.Get("/v1/reports?format=markdown").Body, g.Get("/metrics").Body, g.Log(),
		written,
	} {
		if strings.Contains(text, "hunter2") {
			t.Errorf("a value is in:\n%s", text)
		}
	}
}

func TestReportsLeaveOutOutages(t *testing.T) {
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	down, _ := b.UseRegistryOutage()
	down.Store(true)
	g := b.Start(reportedTeams)
	equal(t, "status", g.Post(records, lines(good, bad), ndjson).Status, 503)
	equal(t, "counts", fleetReport(t, g, "").ReportCounts, client.ReportCounts{})
}

func TestReportsSumWhatTheyCannotName(t *testing.T) {
	g := startItems(t, "on_invalid: drop")
	for n := range 210 {
		g.Want(g.Post(records, bad, fmt.Sprint("Gateway-Producer: p", n)), 202, "dropped")
	}
	r := bodyOf[report.Report](t, g.Get("/v1/reports"), 200)
	other := r.Groups[len(r.Groups)-1]
	equal(t, "groups", fmt.Sprintln(len(r.Groups), other.Producer, other.Topic, other.Count), "101 (other) "+g.Topic+" 110\n")
	equal(t, "producers", fmt.Sprintln(len(r.Producers), r.Producers[0].Name, r.Producers[0].Dropped), "201 (other) 10\n")
	equal(t, "producers in metrics", strings.Count(g.Get("/metrics").Body, "\nschemagate_records_total{"), 51)
}
