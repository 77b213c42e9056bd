package e2e

import (
	"strings"
	"testing"

	"schemagate/validate"
)

func TestATopicWithSplitReadsAnArrayAsRecords(t *testing.T) {
	g := startItems(t, "split: true")
	const both = "[" + good + "," + good + "]"
	g.Want(g.Post(records, "\uFEFF \n"+both), 200, "accepted accepted")
	g.Want(g.Post(records, gzipped(both), "Content-Type: application/json", "Content-Encoding: gzip"), 200, "accepted accepted")
	g.Want(g.Post(records, good), 200, "accepted")
	g.Want(g.Post(records, lines(good, good), ndjson), 200, "accepted accepted")
	g.Want(g.Post(records, string(g.Stored(g.Topic)[0].Value), binary), 200, "accepted")
	g.Want(g.Post(records, "[]"), 200, "")

	// None of these arrays is split.
	g.Want(g.Post(records+"?split=false", both), 422, "rejected")
	g.Want(g.Post(records, both, ndjson), 422, "rejected")
	g.Want(g.Post(batch, `{"records":[{"value":`+both+`}]}`), 422, "rejected")

	wantProblem(t, g.Post(records, "["+good+","), 400, "bad-request", "nothing was written")
	wantProblem(t, g.Post(records+"?split=true", good), 400, "bad-request", "array")
	equal(t, "the stored records", len(g.Stored(g.Topic)), 8)
}

// Such a body is cut into records by its brackets alone, and is found out only when they are checked.
func TestABodyThatIsNotJSONInsideARecordIsRefusedWhole(t *testing.T) {
	const broken = `{"sku":"x",,"qty":1}`
	for _, policy := range []string{"reject", "dead_letter", "observe", "halt"} {
		t.Run(policy, func(t *testing.T) {
			g := startItems(t, "on_invalid: "+policy)
			written := 0
			for _, way := range waysIn(0) {
				if way.name != "array" && way.name != "batch" && way.name != "v2" {
					continue
				}
				contentType, key := "Content-Type: "+way.contentType, "Idempotency-Key: "+way.name
				for _, headers := range [][]string{{contentType}, {contentType, key}} {
					response := g.Post(way.path, way.body([]string{good, broken}), headers...)
					if response.Status != 400 || !strings.Contains(response.Body, "the body is not valid JSON (line 1") {
						t.Errorf("%s: %d %s", way.name, response.Status, response.Body)
					}
				}
				equal(t, "the mended body under the same key", g.Post(way.path, way.body([]string{good}), contentType, key).Status, 200)
				written++
			}
			equal(t, "the stored records", len(g.Stored(g.Topic)), written)
		})
	}
}

func TestABodyThatIsNotJSONIsToldSoOnAHaltedTopic(t *testing.T) {
	g := startItems(t, "on_invalid: halt, split: true")
	equal(t, "the status of an invalid record", g.Post(records, bad).Status, 422)
	equal(t, "the status of a valid one", g.Post(records, good).Status, 423)
	wantProblem(t, g.Post(records, `[{"sku":"x",}]`), 400, "bad-request", "not valid JSON")
}

func TestStrayQuotesAreNotTakenForOneLargeRecord(t *testing.T) {
	g := startItems(t, "split: true")
	const stray = `{"sku":"5" disk"}`
	wantProblem(t, g.Post(records, "["+stray+strings.Repeat(","+skuOfSize(1000), 1100)+","+stray+"]"), 400, "bad-request", "line 1, column 13")
}

func TestASplitArrayIsHeldToTheLimitOnRecords(t *testing.T) {
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	g := b.Start("limits: {records: 2}\ntopics: [{name: TOPIC, split: true}]")
	wantProblem(t, g.Post(records, "["+good+","+good+","+good+"]"), 413, "too-large", "limits.records")
}
