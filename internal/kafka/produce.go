package kafka

import (
	"context"
	"log/slog"
	"math"
	"sync"
	"time"

	"github.com/segmentio/kafka-go/compress"
)

// recordOverhead is what each record counts for in the queue in addition to its bytes. It
// stands for the receipt and bookkeeping, so that empty records fill the queue too.
const recordOverhead = 100

// producer holds the queues of all partitions.
type producer struct {
	pool     *pool
	metadata *metadata
	logger   *slog.Logger
	codec    compress.Compression
	capacity int64
	// requestTimeout is half the delivery timeout, which leaves time to retry a request that
	// gets no response.
	requestTimeout  time.Duration
	callersHaveRoom func() bool // may be nil
	// Tests change these two.
	quickWait, stallAfter time.Duration
	calls, senders        sync.WaitGroup

	// mu guards what follows, and every queue, call and run. It is never held
	// across I/O or compression.
	mu      sync.Mutex
	closed  bool // no new call is accepted
	stopped bool // no call is left, and no sender may start
	queued  int64
	// stalledWeight is what the calls that wait for stalled partitions count for.
	stalledWeight int64
	topics        map[string]*topicQueues
	brokers       map[route]*brokerQueue
	// throttledUntil has, by address, when each broker that enforced a quota takes writes again.
	throttledUntil map[string]time.Time
}

func newProducer(config Config, codec compress.Compression, pool *pool, metadata *metadata) *producer {
	return &producer{
		pool: pool, metadata: metadata, logger: config.Logger, codec: codec, capacity: config.QueueBytes,
		callersHaveRoom: config.CallersHaveRoom,
		requestTimeout:  max(config.DeliveryTimeout/2, time.Second), quickWait: slowAfter, stallAfter: defaultStallAfter,
		topics: map[string]*topicQueues{}, brokers: map[route]*brokerQueue{}, throttledUntil: map[string]time.Time{},
	}
}

// Produce writes records to a topic and returns a receipt for each, in order. It blocks
// until every record has an outcome, for at most the delivery timeout. It does not keep the
// records' bytes after it returns.
//
// Records for one partition are written in the order given. After one fails, the later ones
// are not sent. All of the call's records that have no key and no partition go to one
// partition.
//
// Only a few calls may wait for a partition that has stalled (produce_stall.go). The others
// fail early, and none of their records for that partition is written.
//
// An error means that nothing was queued. ctx limits only the wait for the topic's metadata:
// queued records may be written, so Produce always waits for their outcome.
func (c *Client) Produce(ctx context.Context, topic string, partitioner Partitioner, records []Record) ([]Receipt, error) {
	return c.produce(ctx, topic, partitioner, records, nil)
}

// produce puts the receipts in room, if that has the capacity.
func (c *Client) produce(ctx context.Context, topic string, partitioner Partitioner, records []Record, room []Receipt) ([]Receipt, error) {
	if err := partitioner.check(); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	now := time.Now()
	layout, err := c.layoutFor(ctx, topic, records)
	if err != nil || len(records) == 0 {
		return nil, err
	}
	call := newCall(records, room, partitioner, layout, now)
	call.lastRetry = now.Add(c.timeout - min(c.timeout/4, maxBackoff))
	if err := c.producer.enqueue(call, layout); err != nil {
		return nil, err
	}
	c.producer.await(call, now.Add(c.timeout))
	c.producer.withdraw(call)
	if call.hasTooLarge {
		c.forgetLimit(topic)
	}
	return call.receipts, nil
}

// await blocks until every record of a call has an outcome, or until the deadline.
func (p *producer) await(call *call, deadline time.Time) {
	timer := time.NewTimer(min(slowAfter, time.Until(deadline)))
	defer timer.Stop()
	for {
		select {
		case <-call.done:
			return
		case <-timer.C:
		}
		left := time.Until(deadline)
		if left <= 0 {
			return
		}
		p.shed(call)
		timer.Reset(min(slowAfter, left))
	}
}

// layoutFor returns a layout that has every partition that the records name. If the cached
// one lacks a partition it asks Kafka, because the partition may have just been added.
func (c *Client) layoutFor(ctx context.Context, topic string, records []Record) (*layout, error) {
	lowest, highest := AnyPartition, AnyPartition
	for i := range records {
		lowest, highest = min(lowest, records[i].Partition), max(highest, records[i].Partition)
	}
	layout := c.metadata.cached(topic)
	if layout == nil || highest >= len(layout.ids) {
		ctx, cancel := context.WithTimeout(ctx, c.timeout)
		defer cancel()
		var err error
		if layout, err = c.metadata.refresh(ctx, topic); err != nil {
			return nil, err
		}
	}
	if lowest < AnyPartition {
		return nil, unknownPartition(lowest, len(layout.ids))
	}
	if highest >= len(layout.ids) {
		return nil, unknownPartition(highest, len(layout.ids))
	}
	return layout, nil
}

func (p *producer) enqueue(call *call, layout *layout) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return ErrClosed
	}
	// An empty queue takes a call of any size. A call larger than the queue could otherwise
	// never succeed.
	if p.queued > 0 && p.queued+call.weight > p.capacity {
		return ErrQueueFull
	}
	topic := p.queuesOf(layout)
	keyless := AnyPartition
	for i := range call.receipts {
		receipt := &call.receipts[i]
		if receipt.Partition == AnyPartition {
			if keyless == AnyPartition {
				keyless = topic.pickKeyless(layout, call.started)
			}
			receipt.Partition = keyless
		}
		call.add(i, topic.partitions[receipt.Partition])
	}
	if err := p.admit(call, time.Now()); err != nil {
		call.takeBack()
		return err
	}
	p.queued += call.weight
	p.calls.Add(1)
	if call.hasEarlyTime {
		call.refuseEarlyTimes()
	}
	for i := range call.runs {
		p.schedule(call.runs[i].partition)
	}
	return nil
}

// withdraw takes a call out of the queues. Records that have no outcome yet have timed out.
func (p *producer) withdraw(call *call) {
	defer p.calls.Done()
	var firstTimeout error
	topic := call.topic()

	p.mu.Lock()
	for i := range call.runs {
		if run := &call.runs[i]; run.length > 0 {
			err := run.partition.timeoutError()
			run.abandon(err)
			if !run.partition.timingOut && topic.timingOut == 0 {
				firstTimeout = err
			}
			run.partition.setTimingOut(true)
		}
	}
	recovered := topic.logged && topic.timingOut == 0
	topic.logged = topic.timingOut > 0
	call.records = nil
	p.queued -= call.weight
	p.stalledWeight -= call.stalledWeight
	topic.stalledWeight -= call.stalledWeight
	p.mu.Unlock()

	if firstTimeout != nil {
		p.logger.Error("writes to a topic are timing out", "topic", topic.name, "error", firstTimeout)
	} else if recovered {
		p.logger.Info("writes to a topic succeed again", "topic", topic.name)
	}
}

// drain refuses new calls and waits for the others.
func (p *producer) drain() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.calls.Wait()

	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopped = true
}

// milliseconds converts a wait to the form that requests carry.
func milliseconds(wait time.Duration) int32 {
	return int32(min(max(wait.Milliseconds(), 0), math.MaxInt32))
}
