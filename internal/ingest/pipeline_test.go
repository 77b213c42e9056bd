package ingest_test

import (
	"strings"
	"testing"

	"schemagate/internal/contract"
	"schemagate/internal/ingest"
	"schemagate/internal/test/backendtest"
	"schemagate/internal/test/testenv"
)

func TestEveryPolicyWithEveryKindOfRequest(t *testing.T) {
	type outcome struct {
		answer, counted  string
		written, letters []string
		halts            bool
	}
	var (
		refused      = outcome{answer: "skipped rejected invalid-records", counted: "rejected:1"}
		partly       = outcome{answer: "accepted rejected", counted: "accepted:1 rejected:1", written: []string{good}}
		deadLettered = outcome{answer: "accepted dead_lettered", counted: "accepted:1 dead_lettered:1", written: []string{good}, letters: []string{bad}}
		dropped      = outcome{answer: "accepted dropped", counted: "accepted:1 dropped:1", written: []string{good}}
		halted       = outcome{answer: refused.answer, counted: refused.counted, halts: true}
		tried        = outcome{answer: "valid rejected invalid-records"}
	)
	for policy, usual := range map[string]struct{ whole, partial outcome }{
		"reject":      {refused, partly},
		"dead_letter": {deadLettered, deadLettered},
		"drop":        {dropped, dropped},
		"halt":        {halted, halted},
	} {
		for name, test := range map[string]struct {
			request ingest.Request
			want    outcome
		}{
			"whole":            {ingest.Request{}, usual.whole},
			"partial":          {ingest.Request{Partial: true}, usual.partial},
			"dry run":          {ingest.Request{DryRun: true}, tried},
			"partial dry run":  {ingest.Request{DryRun: true, Partial: true}, tried},
			"whole replay":     {ingest.Request{Replay: true}, outcome{answer: refused.answer}},
			"partial replay":   {ingest.Request{Replay: true, Partial: true}, outcome{answer: partly.answer, written: partly.written}},
			"replay's dry run": {ingest.Request{Replay: true, Partial: true, DryRun: true}, tried},
		} {
			t.Run(policy+"/"+name, func(t *testing.T) {
				f := start(t, topic("on_invalid: "+policy))
				request := f.request(good, bad)
				request.Partial, request.DryRun, request.Replay = test.request.Partial, test.request.DryRun, test.request.Replay
				f.send(request, test.want.answer)
				f.wantStored("", test.want.written...)
				f.wantStored(".dlq", test.want.letters...)
				f.wantCounted(test.want.counted)
				if test.want.halts {
					f.send(f.request(good), "halted")
				} else {
					f.send(f.request(good), "accepted")
				}
			})
		}
	}
}

func TestAnOrderedTopicLetsNoRecordOvertakeAnother(t *testing.T) {
	f := start(t, topic("ordered: true"))
	partial, replay := f.request(good), f.request(good)
	partial.Partial, replay.Replay = true, true
	f.send(partial, "partial-breaks-order")
	f.send(replay, "replay-breaks-order")
	f.wantStored("")
}

func TestARequestKeepsItsSnapshotOfTheConfig(t *testing.T) {
	f := start(t, topic("on_invalid: dead_letter, dead_letter_topic: TOPIC.before"))
	snapshot := f.replica.Config.Now()
	f.replica.Config.Replace(f.Config("kafka: {create_topics: false}\n" + topic("on_invalid: dead_letter, dead_letter_topic: TOPIC.after")))
	if _, err := f.replica.Pipeline.Ingest(t.Context(), snapshot, f.request(bad)); err != nil {
		t.Fatal(err)
	}
	f.wantStored(".before", bad)
	f.wantStored(".after")
}

func TestAReplayForOneGroupGoesToItsRetryTopicWithTheKeyThatItHad(t *testing.T) {
	f := start(t, topic("key: /sku"))
	request := f.request(good)
	request.Replay, request.RetryGroup = true, "billing"
	f.send(request, "accepted")
	f.wantStored("")
	if stored := f.Stored(f.Topic + ".retry.billing"); len(stored) != 1 || stored[0].Key != nil {
		t.Errorf("the retry topic holds %+v", stored)
	}
}

func TestARetryUnderOneIdempotencyKeyWritesOnlyWhatFailed(t *testing.T) {
	f := start(t, "kafka: {create_topics: false}\n"+topic("on_invalid: dead_letter"))
	keyed := func(values ...string) *ingest.Request {
		request := f.request(values...)
		request.IdempotencyKey = "k"
		return request
	}
	f.send(keyed(good, bad), "accepted failed kafka-unavailable")
	f.CreateTopic(f.Topic+".dlq", 1, nil)
	testenv.Eventually(t, "the replica knows the dead-letter topic", func() bool { return !f.replica.Kafka.Lacks(t.Context(), f.Topic+".dlq") })
	retried := f.send(keyed(good, bad), "accepted dead_lettered")
	if repeated := f.send(keyed(good, bad), "accepted dead_lettered"); repeated[1].DeadLetter != retried[1].DeadLetter {
		t.Errorf("the dead letter's id changed from %s to %s", retried[1].DeadLetter, repeated[1].DeadLetter)
	}
	f.send(keyed(good), "idempotency-conflict")
	f.wantStored("", good)
	f.wantStored(".dlq", bad)
	f.wantCounted("accepted:1 dead_lettered:1")

	idOn := func(topic string) string { return backendtest.Headers(f.Stored(topic)[0])[contract.IDHeader] }
	if first, second := idOn(f.Topic), idOn(f.Topic+".dlq"); !strings.HasSuffix(first, "-0") || second != strings.TrimSuffix(first, "0")+"1" {
		t.Errorf("the two attempts gave the ids %q and %q", first, second)
	}
}
