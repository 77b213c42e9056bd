package kafka

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/segmentio/kafka-go/protocol/initproducerid"
	"github.com/segmentio/kafka-go/protocol/produce"
)

const (
	// maxSenders caps the produce requests in flight to one broker, in each lane.
	maxSenders = 5
	// fullRequestBytes is the size past which a request takes no more batches.
	fullRequestBytes = 1 << 20

	firstBackoff = 10 * time.Millisecond
	maxBackoff   = 500 * time.Millisecond
)

// route is one lane to one broker.
type route struct {
	address string
	lane    lane
}

// brokerQueue holds the partitions that wait to be sent on one route.
type brokerQueue struct {
	route
	ready   []*partition
	senders int
	// starting is set while a sender is about to take the ready partitions, so that no other
	// is started for them.
	starting bool
}

// schedule adds an idle partition that has records to its leader's queue. The caller holds
// producer.mu, as for every method in this file that does not take it.
func (p *producer) schedule(part *partition) {
	if part.busy || p.stopped {
		return
	}
	if part.prune(); len(part.queue) == 0 {
		return
	}
	now := time.Now()
	if part.busy = true; part.waitingSince.IsZero() {
		part.waitingSince = now
	}
	address, err := "", errNoLeader
	if layout := p.metadata.cached(part.topic.name); layout != nil {
		address, err = layout.leader(part.id)
	}
	if err != nil {
		p.retryLater(part, err)
		return
	}
	if p.throttled(address) {
		p.holdBack(part, address)
		return
	}
	to := route{address, p.laneOf(part, now)}
	queue := p.brokers[to]
	if queue == nil {
		queue = &brokerQueue{route: to}
		p.brokers[to] = queue
	}
	queue.ready = append(queue.ready, part)
	p.startSender(queue)
}

// release takes a partition back from its sender, and schedules it again at once.
func (p *producer) release(part *partition) {
	if part.busy = false; !part.waitingSince.IsZero() {
		part.idleSince = time.Now()
	}
	p.schedule(part)
}

// retryLater schedules a partition again after a backoff, and before that asks Kafka for its
// current leader. The partition stays busy until then.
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

// noteThrottle stops all writes to a broker for as long as it has muted a connection. The
// quota is the gateway's and not the connection's, so writes on the others would exceed it
// further, and get them muted for longer.
func (p *producer) noteThrottle(c *conn) {
	if c.mutedUntil.After(p.throttledUntil[c.address]) {
		p.throttledUntil[c.address] = c.mutedUntil
	}
}

func (p *producer) throttled(address string) bool {
	until, ever := p.throttledUntil[address]
	return ever && time.Now().Before(until)
}

// holdBack schedules a partition again when its broker's throttle ends. It does not wait
// for all of a long throttle, because the partition may get another leader meanwhile.
func (p *producer) holdBack(part *partition, address string) {
	part.lastError = errThrottled
	wait := min(time.Until(p.throttledUntil[address]), maxBackoff)
	p.senders.Go(func() {
		Pause(p.pool.life, wait)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.release(part)
	})
}

// backoff is how long to wait after so many earlier failures, with jitter.
func backoff(failures int) time.Duration {
	half := min(firstBackoff<<min(failures, 10), maxBackoff) / 2
	return half + rand.N(half)
}

// awaitLayout refreshes a partition's metadata. It waits only briefly, because the broker
// that is asked may hang while the partition's leader is healthy.
func (p *producer) awaitLayout(part *partition) error {
	ctx, cancel := context.WithTimeout(p.pool.life, maxBackoff)
	defer cancel()
	layout, err := p.metadata.refresh(ctx, part.topic.name)
	if err == nil {
		_, err = layout.leader(part.id)
	}
	return err
}

// startSender starts a sender if partitions are ready and the route has fewer than
// maxSenders.
func (p *producer) startSender(queue *brokerQueue) {
	if len(queue.ready) > 0 && !queue.starting && queue.senders < maxSenders && !p.stopped {
		queue.starting = true
		queue.senders++
		p.senders.Go(func() { p.send(queue) })
	}
}

// send sends a broker's batches over one connection, until no partition is ready or the
// connection fails, retires or is muted. It seals no batch before it has the connection, so
// records for an unreachable or throttling broker are certainly not written.
func (p *producer) send(queue *brokerQueue) {
	c, err := p.pool.get(p.pool.life, queue.address)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil {
		for _, part := range queue.ready {
			p.retryLater(part, err)
		}
		queue.ready, queue.starting = nil, false
	} else {
		p.serve(queue, c)
	}
	queue.senders--
	p.startSender(queue)
}

// yieldToCallers lets other goroutines add their records before a request is built. Go runs
// a new goroutine ahead of them, so each request would otherwise carry only one or two
// records. It uses no timer, and adds no delay on an idle gateway.
func (p *producer) yieldToCallers() {
	const worthSending = 32 << 10
	if p.queued < worthSending {
		p.mu.Unlock()
		runtime.Gosched()
		p.mu.Lock()
	}
}

func (p *producer) serve(queue *brokerQueue, c *conn) {
	p.yieldToCallers()
	queue.starting = false
	for len(queue.ready) > 0 && !c.retired() {
		if p.throttled(queue.address) {
			for _, part := range queue.ready {
				p.holdBack(part, queue.address)
			}
			queue.ready = nil
			break
		}
		var err error
		if i := slices.IndexFunc(queue.ready, func(part *partition) bool { return !part.identity.valid }); i >= 0 {
			part := queue.ready[i]
			queue.ready = slices.Delete(queue.ready, i, i+1)
			err = p.initProducerID(queue, c, part)
		} else {
			err = p.sendBatches(queue, c)
		}
		if err != nil {
			p.pool.discard(c)
			p.pool.dropIdle(queue.address)
			return
		}
	}
	p.pool.put(c)
}

// initProducerID gets a producer id for a partition. It releases the lock while it waits,
// and returns an error only if the connection failed.
func (p *producer) initProducerID(queue *brokerQueue, c *conn, part *partition) error {
	p.startSender(queue)
	p.mu.Unlock()
	response, err := timedRoundTrip[*initproducerid.Response](c, p.requestTimeout,
		&initproducerid.Request{ProducerID: -1, ProducerEpoch: -1})
	p.mu.Lock()
	p.noteThrottle(c)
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

// sendBatches sends one request and settles its batches. It releases the lock while it
// waits, and returns an error only if the connection failed.
func (p *producer) sendBatches(queue *brokerQueue, c *conn) error {
	parts := p.collect(queue)
	if len(parts) == 0 {
		return nil
	}
	p.startSender(queue)
	p.mu.Unlock()
	response, err := p.produce(c, queue.lane, parts)
	var results map[partitionKey]*produce.ResponsePartition
	if err == nil {
		results = resultsOf(response)
	}
	p.mu.Lock()
	p.noteThrottle(c)

	// This sender goes on to send the partitions that become ready below, so no other needs
	// to start.
	wasStarting := queue.starting
	queue.starting = wasStarting || err == nil
	for _, part := range parts {
		if result := results[partitionKey{part.topic.name, part.id}]; result != nil {
			p.settle(part, result)
		} else {
			part.batch.maybeWritten = true
			part.slow = part.slow || errors.Is(err, os.ErrDeadlineExceeded)
			p.retryLater(part, cmp.Or(err, errors.New("the broker left the partition out of its answer")))
		}
	}
	queue.starting = wasStarting
	return err
}

// collect seals batches of the ready partitions, oldest first, until a request is full.
func (p *producer) collect(queue *brokerQueue) []*partition {
	parts := make([]*partition, 0, len(queue.ready))
	var ended []*partition
	size := 0
	queue.ready = slices.DeleteFunc(queue.ready, func(part *partition) (taken bool) {
		switch {
		case size >= fullRequestBytes, queue.lane == stalledLane && len(parts) > 0 && part.topic != parts[0].topic:
			return false
		case part.seal():
			parts = append(parts, part)
			size += len(part.batch.wire)
		default:
			ended = append(ended, part)
		}
		return true
	})
	for _, part := range ended {
		p.release(part)
	}
	return parts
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
