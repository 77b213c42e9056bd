package main

import (
	"context"
	"net/http"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// history is a planter on an embedded cluster, with which a test acts out what a gateway did.
type history struct {
	*planter
	ctx     context.Context
	brokers []string
}

func newHistory(t *testing.T) history {
	t.Helper()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(brokerCount))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	names := namespace{prefix: "test", schemaIDs: []int{1, 2, 3, 3, 1}}
	p, err := newPlanter(cluster.ListenAddrs(), 7, names, &ledger{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.client.Close)
	if err := createTopics(t.Context(), p.client, names); err != nil {
		t.Fatal(err)
	}
	return history{p, t.Context(), cluster.ListenAddrs()}
}

var idempotentHabits = habits{kind: jsonDeadLetter, shape: single, idempotent: true}

func (h history) openAt(process int, events ...eventID) *request {
	return h.ledger.open(&planterHabits, planterTopic, process, events)
}

func (h history) store(r *request, index int) answer {
	return h.write(h.ctx, h.record(r, r.events[index]))
}

func (h history) storeWithID(r *request, id string) answer {
	record := h.record(r, r.events[0])
	record.Headers = append(record.Headers, kgo.RecordHeader{Key: "gateway.id", Value: []byte(id)})
	return h.write(h.ctx, record)
}

func (h history) silence(r *request) { h.ledger.note(r, reply{}, 0) }

// storeChanged acknowledges a valid record that was written otherwise.
func (h history) storeChanged(change func(*kgo.Record)) {
	r := h.open(h.next(true))
	record := h.record(r, r.events[0])
	change(record)
	h.answer(r, h.write(h.ctx, record))
}

// overtake stores a record after one that was sent later, through the given process.
func (h history) overtake(process int, answer func(*request)) {
	first, second := h.openAt(0, h.next(true)), h.openAt(process, h.next(true))
	h.answer(second, h.store(second, 0))
	h.store(first, 0)
	answer(first)
}

func (h history) expect(t *testing.T, want ...breach) audit {
	t.Helper()
	result, err := check(h.ctx, h.brokers, h.seed, h.names, h.ledger)
	if err != nil || h.err != nil {
		t.Fatal(err, h.err)
	}
	var got []breach
	for _, f := range result.findings {
		got = append(got, f.breach)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("found %q, want %q", result.findings, want)
	}
	return result
}

func TestTheCheckerCatchesEachPlantedBreach(t *testing.T) {
	h := newHistory(t)
	good, bad := h.open(h.next(true), h.next(true)), h.open(h.next(false))
	h.answer(good, h.store(good, 0), h.store(good, 1))
	h.write(h.ctx, h.deadLetter(bad, bad.events[0]))
	h.answer(bad, answer{Outcome: deadLettered})
	if result := h.expect(t); result.records != 2 || result.deadLetters != 1 {
		t.Fatalf("read %d records and %d dead letters, want 2 and 1", result.records, result.deadLetters)
	}
	if err := proveChecker(h.ctx, h.brokers, h.seed, h.names, h.ledger); err != nil {
		t.Error(err)
	}
}

func TestTheCheckerAllowsWhatThePromisesAllow(t *testing.T) {
	h := newHistory(t)
	id := h.next(true)
	doubtful, resend := h.open(id), h.open(id)
	h.store(doubtful, 0)
	h.answer(doubtful, answer{Outcome: unknown})
	h.answer(resend, h.store(resend, 0))

	h.answer(h.open(h.next(true)), answer{Outcome: unknown})
	h.silence(h.open(h.next(true)))
	h.overtake(1, func(r *request) { h.answer(r, answer{Outcome: unknown}) })
	h.overtake(0, h.silence)

	elsewhere := h.ledger.open(&planterHabits, h.names.after(planterTopic), 0, []eventID{h.next(true)})
	h.answer(elsewhere, h.store(elsewhere, 0))

	keyed := h.ledger.open(&idempotentHabits, planterTopic, 0, []eventID{h.next(true)})
	h.answer(keyed, answer{Outcome: failed})
	h.silence(keyed)
	h.storeWithID(keyed, "a")
	moved := h.ledger.move(keyed, 1)
	h.answer(moved, h.storeWithID(moved, "a"))

	result := h.expect(t)
	if result.resent != 2 || result.doubtful[unknown] != 3 || result.doubtfulStored[unknown] != 2 ||
		result.doubtful[noAnswer] != 3 || result.doubtfulStored[noAnswer] != 2 {
		t.Errorf("the counts are wrong: %+v", result)
	}
}

func TestTheCheckerAllowsWhatKafkasClientsDo(t *testing.T) {
	h := newHistory(t)
	r := h.ledger.open(&atLeastOnceHabits, planterTopic, anyOf, []eventID{h.next(false), h.next(true)})
	r.resends = []int{1, 1}
	var told answer
	for range 2 {
		h.write(h.ctx, h.deadLetter(r, r.events[0]))
		told = h.store(r, 1)
	}
	told.Offset++ // The client counts the record that was taken out.
	h.answer(r, answer{Outcome: deadLettered}, told)

	failed := h.ledger.open(&nativeHabits, planterTopic, anyOf, []eventID{h.next(false), h.next(true), h.next(true)})
	h.store(failed, 1)
	h.answer(failed, answer{Outcome: rejected}, answer{Outcome: unknown}, answer{Outcome: unknown})

	if result := h.expect(t); result.nativeResent != 2 || result.nativeFailedStored != 1 {
		t.Errorf("the counts are wrong: %+v", result)
	}
}

func TestTheCheckerCatchesSubtlerBreaches(t *testing.T) {
	cases := []struct {
		name string
		act  func(h history)
		want []breach
	}{
		{"acknowledged at another record's offset", func(h history) {
			first, second := h.open(h.next(true)), h.open(h.next(true))
			place := h.store(first, 0)
			h.answer(first, place)
			h.answer(second, place)
		}, []breach{lost}},
		{"stored at another offset than acknowledged", func(h history) {
			r := h.open(h.next(true))
			place := h.store(r, 0)
			place.Offset++
			h.answer(r, place)
		}, []breach{lost, duplicated}},
		{"unknown, and stored twice", func(h history) {
			r := h.open(h.next(true))
			h.store(r, 0)
			h.store(r, 0)
			h.answer(r, answer{Outcome: unknown})
		}, []breach{duplicated}},
		{"a dead letter stored twice", func(h history) {
			r := h.open(h.next(false))
			h.write(h.ctx, h.deadLetter(r, r.events[0]))
			h.write(h.ctx, h.deadLetter(r, r.events[0]))
			h.answer(r, answer{Outcome: deadLettered})
		}, []breach{duplicated}},
		{"an idempotency key forgotten by the same process", func(h history) {
			r := h.ledger.open(&idempotentHabits, planterTopic, 0, []eventID{h.next(true)})
			h.storeWithID(r, "a")
			h.silence(r)
			h.answer(r, h.storeWithID(r, "a"))
		}, []breach{duplicated}},
		{"a repeat with another gateway.id", func(h history) {
			r := h.ledger.open(&idempotentHabits, planterTopic, 0, []eventID{h.next(true)})
			h.storeWithID(r, "a")
			h.silence(r)
			moved := h.ledger.move(r, 1)
			h.answer(moved, h.storeWithID(moved, "b"))
		}, []breach{altered}},
		{"a repeat that takes an acknowledgement back", func(h history) {
			r := h.ledger.open(&idempotentHabits, planterTopic, 0, []eventID{h.next(true)})
			h.answer(r, h.storeWithID(r, "a"))
			h.answer(r, answer{Outcome: failed})
		}, []breach{wrongReply}},
		{"failed, and stored beside its resend", func(h history) {
			id := h.next(true)
			first, resend := h.open(id), h.open(id)
			h.store(first, 0)
			h.answer(first, answer{Outcome: failed})
			h.answer(resend, h.store(resend, 0))
		}, []breach{failedButStored}},
		{"stored after an error without results", func(h history) {
			r := h.open(h.next(true))
			h.store(r, 0)
			h.ledger.note(r, reply{status: http.StatusServiceUnavailable}, 0)
		}, []breach{failedButStored}},
		{"acknowledged, and overtaken through another process", func(h history) {
			h.overtake(1, func(r *request) { h.answer(r, answer{Outcome: accepted, Offset: 1}) })
		}, []breach{reordered}},
		{"swapped within an unanswered request", func(h history) {
			r := h.open(h.next(true), h.next(true))
			h.store(r, 1)
			h.store(r, 0)
			h.silence(r)
		}, []breach{reordered}},
		{"written past a failed record of its key", func(h history) {
			r := h.open(h.next(true), h.next(true))
			h.answer(r, answer{Outcome: failed}, h.store(r, 1))
		}, []breach{reordered}},
		{"a key in two partitions", func(h history) {
			h.storeChanged(func(*kgo.Record) {})
			h.storeChanged(func(r *kgo.Record) { r.Partition = 1 })
		}, []breach{reordered}},
		{"on another topic of the same kind", func(h history) {
			h.storeChanged(func(r *kgo.Record) { r.Topic = h.names.topic(h.names.after(planterTopic)) })
		}, []breach{lost, stray}},
		{"another key", func(h history) { h.storeChanged(func(r *kgo.Record) { r.Key = nil }) }, []breach{altered}},
		{"another schema id", func(h history) {
			h.storeChanged(func(r *kgo.Record) { r.Value[4]++ })
		}, []breach{lost, invalidStored}},
		{"no tag", func(h history) { h.storeChanged(func(r *kgo.Record) { r.Headers = nil }) }, []breach{lost, stray}},
		{"valid, and rejected", func(h history) {
			h.answer(h.open(h.next(true)), answer{Outcome: rejected})
		}, []breach{validRefused}},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			h := newHistory(t)
			c.act(h)
			h.expect(t, c.want...)
		})
	}
}
