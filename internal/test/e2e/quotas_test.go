package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

// allowing is a quota of so many records, which takes too long to refill for a test to see.
func allowing(producer string, records int) string {
	return fmt.Sprintf(`{producer: %q, records_per_second: 0.001, burst: %ds}`, producer, 1000*records)
}

func startWithQuotas(t *testing.T, topicSettings string, quotas ...string) (g *gatewaytest.Gateway, schemaID int) {
	t.Helper()
	b := newBackend(t)
	schemaID = b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	return b.Start(fmt.Sprintf(`{quotas: [%s], topics: [{name: TOPIC, %s}]}`, strings.Join(quotas, ","), topicSettings)), schemaID
}

func TestQuotaHoldsOnEveryWayIn(t *testing.T) {
	g, id := startWithQuotas(t, "on_invalid: dead_letter", "{producer: author}", allowing("*", 1))
	stored := 0
	for _, way := range append(waysIn(id), replayWays(t, g, bad)...) {
		if got := way.send(t, g, way.name, good); got.Status >= 300 {
			t.Errorf("%s, within the quota: got %d %.500s", way.name, got.Status, got.Body)
		}
		if !way.writesNothing {
			stored++
		}
		got := way.send(t, g, way.name, good)
		if way.isStream && got.Status == 200 && strings.Contains(got.Body, `"error_code":429`) {
			continue // the reply's header went out before the record came
		}
		wait, _ := strconv.Atoi(got.Header.Get("Retry-After"))
		if got.Status != 429 || way.name != "console" && (wait < 900 || wait > 1000) {
			t.Errorf("%s, over the quota: got %d, Retry-After %d, %.500s", way.name, got.Status, wait, got.Body)
		}
	}
	equal(t, "records stored", len(g.Stored(g.Topic)), stored)
	equal(t, "refusals counted", metricOf(t, g, `schemagate_quota_refusals_total{producer="v2",topic="`+g.Topic+`"}`), 1)
	awaitInFlight(t, g, isZero)
}

func TestRequestOverTheBurstPassesWholeAndIsPaidForAfter(t *testing.T) {
	// An ordered topic has v3 try its records first, and a key has it send them one by one.
	g, id := startWithQuotas(t, "ordered: true", allowing("*", 2))
	for _, way := range waysIn(id) {
		if way.takesOne || way.isStream || way.writesNothing {
			continue
		}
		for producer, key := range map[string]string{way.name: "Accept: */*", way.name + " with a key": someKey} {
			before := len(g.Stored(g.Topic))
			g.Post(way.path, way.body([]string{good, good, good, good, good}), "Content-Type: "+way.contentType, fromProducer(producer), key)
			equal(t, producer+": records stored", len(g.Stored(g.Topic))-before, 5)
			if wait, _ := strconv.Atoi(way.send(t, g, producer, good).Header.Get("Retry-After")); wait < 3900 || wait > 4000 {
				t.Errorf("%s: told to wait %d s, where five records of two leave 4000", producer, wait)
			}
		}
	}
}

func TestQuotaChargesARepeatOnceAndIsNeverAKeysAnswer(t *testing.T) {
	g, _ := startWithQuotas(t, "", allowing("*", 2))
	for range 3 {
		g.Want(g.Post(records+"?key=k", sku(1), someKey), 200, "accepted")
	}
	g.Want(g.Post(records+"?key=k", sku(2)), 200, "accepted")
	wantProblem(t, g.Post(records+"?key=k", sku(3), "Idempotency-Key: next"), 429, "over-quota", "0.001 records a second")
	wantProblem(t, g.Post(records+"?key=k", sku(4), "Idempotency-Key: next"), 429, "over-quota", "")
	g.Want(g.Post(records+"?key=k", sku(1), someKey), 200, "accepted")

	reload(t, g, `{quotas: [{producer: "*", records_per_second: 1000}], topics: [{name: TOPIC}]}`)
	testenv.Eventually(t, "the raised quota holds", func() bool { return g.Post(records+"?key=k", sku(3), "Idempotency-Key: next").Status == 200 })
	wantPayloads(t, g, sku(1), sku(2), sku(3))
}

func TestByteQuotaCountsDecompressedRecords(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	g, _ := startWithQuotas(t, "", `{producer: "*", bytes_per_second: 1, burst: 10000s}`)
	g.Want(g.Post(records, gzipped(skuOfSize(6000)), "Content-Encoding: gzip"), 200, "accepted")
	wantProblem(t, g.Post(records, gzipped(skuOfSize(6000)), "Content-Encoding: gzip"), 429, "over-quota", "1 bytes a second")
	g.Want(g.Post(records, skuOfSize(3000)), 200, "accepted")
}

func TestRecordsOverTheQuotaAreNotTriedFirst(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	g, id := startWithQuotas(t, "ordered: true", allowing("*", 3))
	for _, way := range waysIn(id) {
		if way.takesOne || way.isStream || way.writesNothing {
			continue
		}
		way.send(t, g, way.name, good, good)
		// Only a check could tell that the first record is to go alone.
		if got := way.send(t, g, way.name, good, bad, good); got.Status != 429 {
			t.Errorf("%s: got %d %.300s", way.name, got.Status, got.Body)
		}
		if got := way.send(t, g, way.name, good); got.Status >= 300 {
			t.Errorf("%s, with one record's allowance left: got %d %.300s", way.name, got.Status, got.Body)
		}
	}
}
