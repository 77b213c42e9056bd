package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/loadtest/faults/internal/proxy"
)

const (
	// A burst makes a few batches for each partition, so that several are in flight.
	recordsPerBurst, nativeBatchBytes = 48, 1024
	// eventHeader names a native record, also where its value cannot be decoded.
	eventHeader = "event"
)

// nativeProducer writes to the first topic of its kind with franz-go, through kafka_proxy.
// Each burst of records is one request in the ledger, and it does not wait for one before the next.
// It leaves retries to the client, and never sends again what the client has failed.
type nativeProducer struct {
	*producer
	// via is the gateway for its new connections, unless it roams.
	via  atomic.Pointer[gateway]
	wire wire
	// failures counts the records that the client failed for a reason of its own.
	failures map[string]int
}

// run returns once the client has reported on every record.
func (p *nativeProducer) run(ctx context.Context, pause, timeout time.Duration) error {
	options := []kgo.Opt{
		kgo.SeedBrokers(p.fleet.proxyAddress(0, 0)), kgo.Dialer(p.dial), kgo.DefaultProduceTopic(p.names.topic(p.topic)),
		kgo.ClientID(fmt.Sprint(proxy.NativeClient, p.lastID/idsPerProducer)),
		kgo.ProducerBatchMaxBytes(nativeBatchBytes), kgo.MaxBufferedRecords(4 * recordsPerBurst), kgo.UnknownTopicRetries(-1),
		// These only make the client notice a fault as soon as the HTTP producers do.
		kgo.ProduceRequestTimeout(timeout), kgo.RequestTimeoutOverhead(time.Second), kgo.MetadataMinAge(2 * retryPause),
		kgo.RetryBackoffFn(func(int) time.Duration { return retryPause }),
	}
	if !p.habits.idempotent {
		options = append(options, kgo.DisableIdempotentWrite())
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return err
	}
	var unreported sync.WaitGroup
	defer unreported.Wait()
	defer client.Close()
	for p.goesOn(ctx, rand.N(pause)) {
		unreported.Add(1)
		p.sendBurst(ctx, client, unreported.Done)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := client.Flush(ctx); err != nil {
		return fmt.Errorf("a native producer's last records got no answer: %w", err)
	}
	return nil
}

func (p *nativeProducer) sendBurst(ctx context.Context, client *kgo.Client, done func()) {
	r := p.ledger.open(p.habits, p.topic, anyOf, p.newEvents(recordsPerBurst))
	r.resends = make([]int, len(r.events))
	got, left := reply{status: http.StatusOK, answers: make([]answer, len(r.events))}, len(r.events)
	for i, id := range r.events {
		// The client calls these one at a time.
		client.Produce(ctx, p.record(r, i), func(record *kgo.Record, err error) {
			attempts := p.wire.take(id)
			r.resends[i], got.answers[i] = max(attempts.count-1, 0), p.answer(id, record, attempts, err)
			if code, isKafkas := errors.AsType[*kerr.Error](err); isKafkas && code != kerr.InvalidRecord {
				got.malformed = err
			} else if err != nil && !isKafkas {
				p.failures[err.Error()]++
			}
			if left--; left > 0 {
				return
			}
			if p.ledger.note(r, got, 0); got.has(accepted) {
				p.served.Store(max(p.served.Load(), int64(r.number)))
			}
			done()
		})
	}
}

func (p *nativeProducer) record(r *request, index int) *kgo.Record {
	e, f := p.seed.event(r.events[index])
	framing := p.names.framing(r.topic)
	// After an error, franz-go has one batch in flight until one succeeds. So a burst starts with records that can.
	if older := p.olderID.Load(); older != 0 && r.topic == versionedTopic && index >= recordsPerBurst/2 {
		framing = framingOf(int(older))
	}
	return &kgo.Record{
		Key: []byte(e.Account), Value: append(framing, r.topic.setup().encode(e, f)...),
		Headers: []kgo.RecordHeader{{Key: tagHeader, Value: fmt.Append(nil, r.tag)}, {Key: eventHeader, Value: fmt.Append(nil, e.ID)}},
	}
}

// nativeID returns 0 for a record that no native producer sent.
func nativeID(record *kgo.Record) eventID {
	id, _ := strconv.ParseInt(header(record, eventHeader), 10, 64)
	return eventID(id)
}

// answer puts what the client reported in the ledger's terms.
func (p *nativeProducer) answer(id eventID, record *kgo.Record, a attempts, err error) answer {
	switch _, f := p.seed.event(id); {
	case err == nil && f != noFlaw && !p.habits.idempotent:
		return answer{Outcome: deadLettered}
	case err == nil:
		return answer{Outcome: accepted, Partition: record.Partition, Offset: record.Offset}
	case a.refusedWrongly, f != noFlaw && p.habits.idempotent:
		return answer{Outcome: rejected}
	default:
		// With a refused batch, franz-go fails all that it holds for the partition. Some of that may be stored.
		return answer{Outcome: unknown}
	}
}

// dial is the producer's load balancer. It leads to the same port of whichever gateway is in service.
func (p *nativeProducer) dial(ctx context.Context, _, address string) (net.Conn, error) {
	asked, err := netip.ParseAddrPort(address)
	port := int(asked.Port()) - p.fleet.firstPort
	if err != nil || port < 0 || port >= replicaCount*portsPerReplica {
		err = fmt.Errorf("%w: a native producer was sent round it, to %s", errBroken, address)
		p.fleet.abort(err)
		return nil, err
	}
	to := p.via.Load()
	if to == nil {
		to = p.fleet.pick(roaming)
	} else if to.retired.Load() {
		to = p.fleet.replicas[otherReplica(to.replica)].current.Load()
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", p.fleet.proxyAddress(to.replica, port%portsPerReplica))
	if err != nil {
		return nil, err
	}
	return p.fleet.replicas[to.replica].tap.Watch(conn, link{&p.wire, to, port % portsPerReplica}), nil
}

// goHome brings the producer back after its gateway was replaced, so that the next fault there meets it.
func (p *nativeProducer) goHome() {
	if p.habits.home == roaming {
		return
	}
	home := p.fleet.replicas[p.habits.home].current.Load()
	if before := p.via.Swap(home); before != nil && before != home {
		p.fleet.replicas[otherReplica(p.habits.home)].tap.Cut()
	}
}
