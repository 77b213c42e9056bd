package main

import (
	"context"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	maxRecordsPerRequest = 300
	retryPause           = 100 * time.Millisecond
	// singlesPerBatch is how much more often a producer of single records sends.
	singlesPerBatch = 5
	// haste is how much shorter the producers' pauses are while the run waits for them.
	haste = 10
)

// load is the producers at work.
type load struct {
	seed   seed
	names  namespace
	fleet  *fleet
	ledger *ledger
	client *http.Client
	// acknowledged counts each record sent over HTTP once, however often it was sent.
	acknowledged atomic.Int64
	producers    []*producer
	// natives has those of the producers that use Kafka's protocol.
	natives []*nativeProducer
	// olderID, unless it is 0, is the schema id that they give on versionedTopic.
	olderID atomic.Int64
	// awaited counts the waits that only more requests can end.
	awaited atomic.Int32
	ending  atomic.Bool
	running sync.WaitGroup
}

// producer has one request open at a time, which gives each of its keys an order.
type producer struct {
	*load
	habits *habits
	random *rand.Rand
	lastID eventID
	topic  topicID
	// served is the number of its last request that went well.
	served atomic.Int64
}

// startLoad runs until stop, or until ctx ends.
func startLoad(ctx context.Context, s seed, names namespace, f *fleet, pause, timeout time.Duration) *load {
	transport := &http.Transport{MaxIdleConnsPerHost: len(producers)}
	l := &load{seed: s, names: names, fleet: f, ledger: &ledger{}, client: &http.Client{Transport: transport, Timeout: patience}}
	for number := range producers {
		p := &producer{
			load: l, habits: &producers[number], lastID: eventID(number) * idsPerProducer, topic: topicID(producers[number].kind),
			random: rand.New(rand.NewPCG(uint64(number), uint64(s))),
		}
		l.producers = append(l.producers, p)
		if p.habits.shape != native {
			l.running.Go(func() { p.run(ctx, pause) })
			continue
		}
		n := &nativeProducer{producer: p, failures: map[string]int{}, wire: wire{seed: s, idempotent: p.habits.idempotent, records: map[eventID]attempts{}, leaders: map[int32]int{}}}
		l.natives = append(l.natives, n)
		n.goHome()
		l.running.Go(func() {
			if err := n.run(ctx, pause, timeout); err != nil && ctx.Err() == nil {
				f.abort(err)
			}
		})
	}
	return l
}

// stop waits for the replies that are due.
func (l *load) stop() {
	l.ending.Store(true)
	l.running.Wait()
	l.client.CloseIdleConnections()
}

// servedSince reports whether each producer has had a request go well, from the given one on.
func (l *load) servedSince(number int) bool {
	return !slices.ContainsFunc(l.producers, func(p *producer) bool { return p.served.Load() < int64(number) })
}

// hurry shortens the producers' pauses until relax is called.
func (l *load) hurry() (relax func()) {
	l.awaited.Add(1)
	return func() { l.awaited.Add(-1) }
}

func (l *load) hurried(pause time.Duration) time.Duration {
	if l.awaited.Load() > 0 {
		return pause / haste
	}
	return pause
}

func (p *producer) run(ctx context.Context, pause time.Duration) {
	count := maxRecordsPerRequest
	if p.habits.shape == single {
		count, pause = 1, pause/singlesPerBatch
	}
	for p.goesOn(ctx, rand.N(p.hurried(pause))) {
		servedBefore := p.served.Load()
		pending := p.newEvents(1 + p.random.IntN(count))
		for {
			if pending = p.send(ctx, pending); len(pending) == 0 || !p.goesOn(ctx, p.hurried(retryPause)) {
				break
			}
		}
		// It stays until a request goes well, so that one turn of the topics shows that all are served.
		if p.served.Load() != servedBefore {
			p.topic = p.names.after(p.topic)
		}
	}
}

func (p *producer) newEvents(count int) []eventID {
	events := make([]eventID, count)
	for i := range events {
		p.lastID++
		events[i] = p.lastID
	}
	return events
}

func (p *producer) goesOn(ctx context.Context, after time.Duration) bool {
	return sleep(ctx, after) == nil && !p.ending.Load()
}

// send returns the records to send again, in a new request.
func (p *producer) send(ctx context.Context, events []eventID) (again []eventID) {
	to := p.fleet.pick(p.habits.home)
	r := p.ledger.open(p.habits, p.topic, to.number, events)
	got := p.attempt(ctx, to, r)
	for p.habits.idempotent && got.has(failed, noAnswer) && p.goesOn(ctx, retryPause) {
		if to.retired.Load() {
			to = p.fleet.pick(p.habits.home)
			r = p.ledger.move(r, to.number)
		}
		got = p.attempt(ctx, to, r)
	}
	for i, id := range events {
		switch o := got.answer(i).Outcome; {
		case o.acknowledged():
			p.acknowledged.Add(1)
		case o == failed || o == skipped || o.doubtful() && p.habits.persistent:
			again = append(again, id)
		}
	}
	return again
}

func (p *producer) attempt(ctx context.Context, to *gateway, r *request) reply {
	began := time.Now()
	got := p.post(ctx, to, r)
	p.ledger.note(r, got, time.Since(began))
	switch {
	case got.status == 0:
		to.unanswered.Add(1)
	case got.has(accepted) && !got.has(failed, unknown):
		p.served.Store(int64(r.number))
		to.served[r.topic].Store(int64(r.number))
	}
	return got
}

// shape is how a producer puts records in a request.
type shape int

const (
	single   shape = iota // one record to /records, with ?key=
	lines                 // NDJSON to /records, with the key taken from the value
	envelope              // /batch, with a key beside each value
	native                // Kafka's protocol: see nativeProducer
)

// roaming is the home of a producer that picks a gateway for each request, or each native connection.
const roaming = -1

// habits is how one producer behaves. All send again what was failed or skipped.
type habits struct {
	// kind says which topics it writes to, one after another.
	kind  kind
	shape shape
	// home is the gateway that it uses whenever that one is up.
	home    int
	keyless bool
	// idempotent repeats a request under its key until no record is failed or unanswered.
	// For a native producer, it is Kafka's idempotence.
	idempotent bool
	// persistent sends doubtful records again in a new request, and risks a duplicate.
	persistent bool
}

// atLeastOnce reports whether the client's own resends may store a record again.
func (h *habits) atLeastOnce() bool { return h.shape == native && !h.idempotent }

// producers gives each kind of topic an HTTP producer on either gateway, and one that roams.
// Either gateway also has a native producer with idempotence, and one without.
var producers = []habits{
	{kind: jsonDeadLetter, shape: lines, home: 0, persistent: true},
	{kind: jsonDeadLetter, shape: envelope, home: 1, idempotent: true},
	{kind: jsonDeadLetter, shape: single, home: roaming},
	{kind: protobufDeadLetter, shape: single, home: 0, idempotent: true, persistent: true},
	{kind: protobufDeadLetter, shape: lines, home: 1},
	{kind: protobufDeadLetter, shape: envelope, home: roaming, persistent: true},
	{kind: avroOrdered, shape: envelope, home: 0},
	{kind: avroOrdered, shape: single, home: 1, persistent: true},
	{kind: avroOrdered, shape: lines, home: roaming, idempotent: true},
	{kind: avroPartial, shape: envelope, home: 0, idempotent: true, persistent: true},
	{kind: avroPartial, shape: envelope, home: 1, keyless: true, persistent: true},
	{kind: avroPartial, shape: single, home: roaming, keyless: true},
	{kind: jsonDeadLetter, shape: native, home: 0, idempotent: true},
	{kind: avroOrdered, shape: native, home: 1, idempotent: true},
	{kind: jsonDeadLetter, shape: native, home: roaming, idempotent: true},
	{kind: protobufDeadLetter, shape: native, home: 0},
	{kind: protobufDeadLetter, shape: native, home: 1},
}
