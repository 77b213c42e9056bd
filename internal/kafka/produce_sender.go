package kafka

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/initproducerid"
	"github.com/segmentio/kafka-go/protocol/produce"
	"github.com/segmentio/kafka-go/protocol/rawproduce"
)

const (
	// maxSenders caps the produce requests in flight to one broker.
	maxSenders = 5
	// fullRequestBytes is the size past which a request takes no more batches.
	fullRequestBytes = 1 << 20
	acksAll          = -1

	firstBackoff = 10 * time.Millisecond
	maxBackoff   = 500 * time.Millisecond
)

// lane is the partitions that wait to be sent to one broker.
type lane struct {
	address string
	ready   []*partition
	senders int
	// starting is set while a sender is on its way to take what is ready.
	starting bool
}

// schedule hands an idle partition that has work to its leader's lane. Like
// every method here that does not take producer.mu, it needs it held.
func (p *producer) schedule(part *partition) {
	if part.busy || p.stopped {
		return
	}
	if part.prune(); len(part.queue) == 0 {
		return
	}
	part.busy, part.busySince = true, time.Now()
	address, err := "", errNoLeader
	if layout := p.metadata.cached(part.topic.name); layout != nil {
		address, err = layout.leader(part.id)
	}
	if err != nil {
		p.retryLater(part, err)
		return
	}
	l := p.lanes[address]
	if l == nil {
		l = &lane{address: address}
		p.lanes[address] = l
	}
	l.ready = append(l.ready, part)
	p.staff(l)
}

// release takes a partition back from its sender, to go again at once.
func (p *producer) release(part *partition) {
	part.busy = false
	p.schedule(part)
}

// retryLater keeps a busy partition aside for a while after a failure, and
// meanwhile asks Kafka who leads it now.
func (p *producer) retryLater(part *partition, cause error) {
	if p.stopped {
		return
	}
	part.lastError = cause
	wait := backoff(part.failures)
	part.failures++
	p.senders.Go(func() {
		Pause(p.pool.life, wait)
		err := p.awaitLayout(part)
		p.mu.Lock()
		defer p.mu.Unlock()
		if isFinal(err) {
			part.failAll(err)
		}
		p.release(part)
	})
}

// backoff is how long to wait after so many earlier failures, with jitter.
func backoff(failures int) time.Duration {
	half := min(firstBackoff<<min(failures, 10), maxBackoff) / 2
	return half + rand.N(half)
}

// awaitLayout refreshes what is known of a partition. It waits only briefly:
// the broker being asked may hang while the partition's leader is well.
func (p *producer) awaitLayout(part *partition) error {
	ctx, cancel := context.WithTimeout(p.pool.life, maxBackoff)
	defer cancel()
	layout, err := p.metadata.refresh(ctx, part.topic.name)
	if err == nil {
		_, err = layout.leader(part.id)
	}
	return err
}

// staff starts a sender if the lane needs one and may have one.
func (p *producer) staff(l *lane) {
	if len(l.ready) > 0 && !l.starting && l.senders < maxSenders && !p.stopped {
		l.starting = true
		l.senders++
		p.senders.Go(func() { p.send(l) })
	}
}

// send serves a lane over one connection, until nothing is ready or the
// connection fails or retires. No batch is sealed before the connection is in
// hand, so records for a broker that cannot be reached are surely not written.
func (p *producer) send(l *lane) {
	c, err := p.pool.get(p.pool.life, l.address)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil {
		for _, part := range l.ready {
			p.retryLater(part, err)
		}
		l.ready, l.starting = nil, false
	} else {
		p.serve(l, c)
	}
	l.senders--
	p.staff(l)
}

// gather lets the callers that are ready to run add their records first. Go runs
// a new goroutine before them, so each request to Kafka would carry only one or
// two. This waits for no clock, and an idle gateway not at all.
func (p *producer) gather() {
	const worthSending = 32 << 10
	if p.queued < worthSending {
		p.mu.Unlock()
		runtime.Gosched()
		p.mu.Lock()
	}
}

func (p *producer) serve(l *lane, c *conn) {
	p.gather()
	l.starting = false
	for len(l.ready) > 0 && !c.retired() {
		var err error
		if i := slices.IndexFunc(l.ready, func(part *partition) bool { return !part.identity.valid }); i >= 0 {
			part := l.ready[i]
			l.ready = slices.Delete(l.ready, i, i+1)
			err = p.identify(l, c, part)
		} else {
			err = p.exchange(l, c)
		}
		if err != nil {
			p.pool.discard(c)
			p.pool.dropIdle(l.address)
			return
		}
	}
	p.pool.put(c)
}

// identify gets a producer id for a partition, letting go of the lock
// meanwhile. It returns an error only if the connection failed.
func (p *producer) identify(l *lane, c *conn, part *partition) error {
	p.staff(l)
	p.mu.Unlock()
	response, err := timedRoundTrip[*initproducerid.Response](c, p.requestTimeout,
		&initproducerid.Request{ProducerID: -1, ProducerEpoch: -1})
	p.mu.Lock()
	if err != nil {
		p.retryLater(part, err)
		return err
	}
	switch refusal := codeError(response.ErrorCode, ""); {
	case refusal == nil:
		part.identity = identity{valid: true, id: response.ProducerID, epoch: response.ProducerEpoch}
		p.release(part)
	case isFinal(refusal):
		part.failAll(refusal)
		p.release(part)
	default:
		p.retryLater(part, refusal)
	}
	return nil
}

// exchange sends one request and settles its batches, letting go of the lock
// meanwhile. It returns an error only if the connection failed.
func (p *producer) exchange(l *lane, c *conn) error {
	parts := p.collect(l)
	if len(parts) == 0 {
		return nil
	}
	p.staff(l)
	p.mu.Unlock()
	response, err := timedRoundTrip[*produce.Response](c, p.requestTimeout, p.request(parts))
	var results map[partitionKey]*produce.ResponsePartition
	if err == nil {
		results = resultsOf(response)
	}
	p.mu.Lock()

	// This sender comes straight back for whatever settling makes ready.
	wasStarting := l.starting
	l.starting = wasStarting || err == nil
	for _, part := range parts {
		if result := results[partitionKey{part.topic.name, part.id}]; result != nil {
			p.settle(part, result)
		} else {
			part.batch.doubtful = true
			p.retryLater(part, cmp.Or(err, errors.New("the broker left the partition out of its answer")))
		}
	}
	l.starting = wasStarting
	return err
}

// collect seals a request's worth of the ready partitions, oldest first.
func (p *producer) collect(l *lane) []*partition {
	parts := make([]*partition, 0, len(l.ready))
	taken, size := 0, 0
	for ; taken < len(l.ready) && size < fullRequestBytes; taken++ {
		if part := l.ready[taken]; part.seal() {
			parts = append(parts, part)
			size += len(part.batch.wire)
		} else {
			p.release(part)
		}
	}
	l.ready = slices.Delete(l.ready, 0, taken)
	return parts
}

// request runs without the lock: only their sender touches batches in flight.
func (p *producer) request(parts []*partition) *rawproduce.Request {
	// The broker stops waiting for its followers in time to say so.
	request := &rawproduce.Request{Acks: acksAll, Timeout: milliseconds(p.requestTimeout * 4 / 5)}
	slices.SortFunc(parts, func(a, b *partition) int { return cmp.Compare(a.topic.name, b.topic.name) })
	entries := make([]rawproduce.RequestPartition, len(parts))
	first := 0
	for i, part := range parts {
		b := part.batch
		b.finish(p.codec)
		b.reader.Reset(b.wire)
		entries[i] = rawproduce.RequestPartition{Partition: int32(part.id), RecordSet: protocol.RawRecordSet{Reader: &b.reader}}
		if i+1 == len(parts) || parts[i+1].topic != part.topic {
			request.Topics = append(request.Topics, rawproduce.RequestTopic{Topic: part.topic.name, Partitions: entries[first : i+1]})
			first = i + 1
		}
	}
	return request
}

type partitionKey struct {
	topic string
	id    int
}

func resultsOf(response *produce.Response) map[partitionKey]*produce.ResponsePartition {
	results := map[partitionKey]*produce.ResponsePartition{}
	for _, topic := range response.Topics {
		for i := range topic.Partitions {
			results[partitionKey{topic.Topic, int(topic.Partitions[i].Partition)}] = &topic.Partitions[i]
		}
	}
	return results
}

func timedRoundTrip[R protocol.Message](c *conn, limit time.Duration, request protocol.Message) (response R, err error) {
	if err := c.SetDeadline(time.Now().Add(limit)); err != nil {
		return response, err
	}
	return roundTrip[R](c, request)
}
