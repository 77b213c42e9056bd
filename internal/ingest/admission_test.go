package ingest_test

import (
	"slices"
	"strings"
	"testing"

	"schemagate/internal/halt"
	"schemagate/internal/ingest/inflight"
	"schemagate/internal/test/pipelinetest"
)

// smallQuota allows two records. A third would take 1,000 seconds to earn.
const smallQuota = "quotas: [{producer: checkout, records_per_second: 0.001, burst: 2000s}]\n"

func TestARequestOverItsQuotaWritesNothing(t *testing.T) {
	f := start(t, smallQuota+topic("on_invalid: dead_letter"))
	f.send(f.request(good), "accepted")
	f.send(f.request(good, bad), "over-quota")
	f.wantStored("", good)
	f.wantStored(".dlq")
	f.wantCounted("accepted:1")
	f.send(f.request(good), "accepted") // The refused request was not charged.
}

func TestAHaltedProducerWritesNothingAndPaysNoQuota(t *testing.T) {
	f := start(t, smallQuota+topic("on_invalid: dead_letter"))
	if _, _, err := f.replica.Halts.Add(t.Context(), f.Topic, halt.Halt{Producer: "checkout", Cause: halt.Manual, By: "ops"}); err != nil {
		t.Fatal(err)
	}
	f.send(f.request(good, bad), "halted")
	f.wantStored("")
	f.wantStored(".dlq")
	f.wantCounted("")

	f.send(pipelinetest.Request(f.Topic, "search", good), "accepted")
	if _, err := f.replica.Halts.Lift(t.Context(), f.Topic, ""); err != nil {
		t.Fatal(err)
	}
	f.send(f.request(good, good), "accepted accepted")
}

func TestACallersReservationHoldsOnlyTheResultsAfterwards(t *testing.T) {
	f := start(t, topic("on_invalid: drop"))
	large := `{"sku":"` + strings.Repeat("x", 500_000) + `"}`
	var memory inflight.Reservation
	if err := memory.Open(f.replica.Budget, "checkout"); err != nil {
		t.Fatal(err)
	}
	defer memory.Release()
	request := f.request(append(slices.Repeat([]string{bad}, 200), large)...)
	request.Memory = &memory
	f.send(request, strings.Repeat("dropped ", 200)+"accepted")
	if held := f.replica.Budget.Counts().Held; held < 200*1000 || held >= int64(2*len(large)) {
		t.Errorf("%d bytes are reserved, want enough for the violations and nothing for the encoded record", held)
	}
	request.ReleaseResults()
	if held := f.replica.Budget.Counts().Held; held != 0 {
		t.Errorf("%d bytes are still reserved", held)
	}
}
