package main

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/loadtest/faults/internal/proxy"
)

// nativeHarm is something that must befall native producers, or the run proves too little.
type nativeHarm int

const (
	leaderMoved nativeHarm = iota
	brokerAckLost
	gatewayAckLost
	refusedForRegistry
	refusedWithMoreInFlight
	movedAfterKill
	metDrain
	refusedAsInvalid
	resentWithoutID
	nativeHarmCount
)

var nativeHarmNames = [nativeHarmCount]string{
	leaderMoved:             "batches acknowledged by a new leader",
	brokerAckLost:           "acknowledgements lost between broker and gateway",
	gatewayAckLost:          "acknowledgements lost between gateway and client",
	refusedForRegistry:      "batches refused for now, since the registry was away",
	refusedWithMoreInFlight: "such refusals with later requests in flight",
	movedAfterKill:          "idempotent batches unanswered by a killed gateway, and sent to the other",
	metDrain:                "batches sent to a gateway that was told to stop",
	refusedAsInvalid:        "batches refused for an invalid record",
	resentWithoutID:         "batches sent again without idempotence",
}

// nativeHarm sums up what the taps and the brokers' proxies have seen.
func (l *load) nativeHarm() (harm [nativeHarmCount]int64) {
	for _, p := range l.natives {
		for h := range harm {
			harm[h] += p.wire.harm[h].Load()
		}
	}
	for i := range replicaCount {
		harm[brokerAckLost] += l.fleet.replicas[i].kafka.Native.LostAcks.Load()
		harm[gatewayAckLost] += l.fleet.replicas[i].tap.Dropped.Load()
	}
	return harm
}

// attempts is what the client did with a record before it reported on it.
type attempts struct {
	count int
	// unansweredBy is set while the last attempt has no answer.
	unansweredBy *gateway
	// refusedWrongly says that its batch was refused as invalid, and should not have been.
	refusedWrongly bool
}

// wire is what one native producer's connections have carried.
type wire struct {
	seed       seed
	idempotent bool
	harm       [nativeHarmCount]atomic.Int64

	mu      sync.Mutex
	records map[eventID]attempts
	// leaders has the port that last acknowledged a batch, by partition.
	leaders map[int32]int
}

func (w *wire) take(id eventID) attempts {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer delete(w.records, id)
	return w.records[id]
}

func (w *wire) count(h nativeHarm, happened bool) {
	if happened {
		w.harm[h].Add(1)
	}
}

// link is a connection to one of a gateway's ports. It implements proxy.Watcher.
type link struct {
	*wire
	to   *gateway
	port int
}

func (l link) Sent(batch proxy.Batch) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.records[nativeID(batch.Records[0])]
	from := before.unansweredBy
	l.count(movedAfterKill, l.idempotent && from != nil && from.killed.Load() && from.replica != l.to.replica)
	l.count(metDrain, l.to.ending.Load() && !l.to.killed.Load())
	l.count(resentWithoutID, !l.idempotent && before.count > 0)
	for _, record := range batch.Records {
		id := nativeID(record)
		l.records[id] = attempts{count: l.records[id].count + 1, unansweredBy: l.to}
	}
}

func (l link) Answered(batch proxy.Batch, answer kmsg.ProduceResponseTopicPartition, behind int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	refusedWrongly := false
	switch answer.ErrorCode {
	case 0:
		last, isKnown := l.leaders[batch.Partition]
		l.count(leaderMoved, isKnown && last != l.port)
		l.leaders[batch.Partition] = l.port
	case kerr.NotEnoughReplicas.Code:
		forRegistry := answer.ErrorMessage != nil && strings.Contains(*answer.ErrorMessage, "not in the gateway's cache")
		l.count(refusedForRegistry, forRegistry)
		l.count(refusedWithMoreInFlight, forRegistry && l.idempotent && behind > 0)
	case kerr.InvalidRecord.Code:
		l.count(refusedAsInvalid, true)
		refusedWrongly = !l.idempotent || !slices.ContainsFunc(batch.Records, func(record *kgo.Record) bool {
			_, f := l.seed.event(nativeID(record))
			return f != noFlaw
		})
	}
	for _, record := range batch.Records {
		if a, isOpen := l.records[nativeID(record)]; isOpen {
			l.records[nativeID(record)] = attempts{count: a.count, refusedWrongly: refusedWrongly}
		}
	}
}
