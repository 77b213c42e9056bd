package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	// maxBatchBytes is under Kafka's default max.message.bytes, 1,048,588.
	maxBatchBytes = 1_000_000
	// slowAfter is how long a partition may go without an answer before
	// keyless records avoid it.
	slowAfter = 250 * time.Millisecond
)

// topicQueues is the producer's side of one topic.
type topicQueues struct {
	name       string
	partitions []*partition
	// sticky is where keyless records go, until that partition seals a batch.
	sticky int
	// timingOut counts the partitions whose last write timed out, and logged
	// is set while the log's last word on the topic is that they do.
	timingOut int
	logged    bool
}

// partition is a queue with at most one batch sent and unsettled, which is
// what keeps its records in order.
type partition struct {
	topic *topicQueues
	id    int
	queue []*run
	// batch is in flight, or awaits another attempt after a doubtful one.
	batch *batch
	// batchLimit shrinks when Kafka refuses a batch without naming a record,
	// and grows back with each success.
	batchLimit int
	identity   identity

	// busy is set while a lane, a sender or a retry timer has the partition.
	busy      bool
	busySince time.Time
	failures  int // in a row
	lastError error
	timingOut bool
}

// identity lets the broker drop a batch that it has already written. Each
// partition has its own, so that giving up on one disturbs no other.
type identity struct {
	valid    bool
	id       int64
	epoch    int16
	sequence int32
}

// advance moves past a written batch. Sequences wrap round to zero.
func (i *identity) advance(records int) {
	i.sequence = (i.sequence + int32(records)) & math.MaxInt32
}

// bump starts a new epoch. After giving up on a batch, that is vital twice
// over: were the batch written, the next would be taken for its duplicate and
// lost; were it still on its way, the broker now refuses it once a later batch
// has landed.
func (i *identity) bump() {
	i.epoch, i.sequence = i.epoch+1, 0
	i.valid = i.valid && i.epoch < math.MaxInt16
}

// queuesOf returns a topic's queues, with one for each partition of the layout.
func (p *producer) queuesOf(layout *layout) *topicQueues {
	topic := p.topics[layout.Name]
	if topic == nil {
		// A random start spreads the first records of many replicas.
		topic = &topicQueues{name: layout.Name, sticky: rand.N(len(layout.ids))}
		p.topics[layout.Name] = topic
	}
	for id := len(topic.partitions); id < len(layout.ids); id++ {
		topic.partitions = append(topic.partitions, &partition{topic: topic, id: id, batchLimit: maxBatchBytes})
	}
	return topic
}

// pickKeyless returns the first partition from the sticky one on that is in
// good health, or failing that, one that at least has a leader.
func (t *topicQueues) pickKeyless(layout *layout, now time.Time) int {
	count := len(layout.leaders)
	fallback := AnyPartition
	for step := range count {
		id := (t.sticky + step) % count
		if layout.leaders[id] == "" {
			continue
		}
		if p := t.partitions[id]; !p.busy || p.failures == 0 && now.Sub(p.busySince) < slowAfter {
			t.sticky = id
			return id
		}
		if fallback == AnyPartition {
			fallback = id
		}
	}
	if fallback == AnyPartition {
		return t.sticky % count
	}
	return fallback
}

// prune forgets the runs that have ended, and gives up on a doubtful batch
// for which nobody waits any more. No batch may be in flight.
func (p *partition) prune() {
	p.queue = slices.DeleteFunc(p.queue, func(r *run) bool { return r.length == 0 })
	// Sealed runs are at the front.
	if p.batch != nil && (len(p.queue) == 0 || p.queue[0].sealed == 0) {
		p.dissolve()
		p.identity.bump()
	}
}

// seal reports whether the partition has a batch to send: the doubtful one,
// byte for byte, or else a new one from the head of the queue.
func (p *partition) seal() bool {
	p.prune()
	if p.batch != nil {
		return true
	}
	if len(p.queue) == 0 || !p.identity.valid {
		return false
	}
	p.batch = newBatch(p.identity)
	for _, r := range p.queue {
		if !p.batch.take(r, p.batchLimit) {
			break
		}
	}
	if p.topic.sticky == p.id {
		p.topic.sticky++
	}
	return true
}

// dissolve drops the batch. Those of its records that have no outcome are
// still at the head of the queue, and go into the next.
func (p *partition) dissolve() {
	for _, m := range p.batch.members {
		m.run.sealed = 0
	}
	p.batch.release()
	p.batch = nil
}

// failAll ends every run for a reason that holds for them all. No batch may be
// in flight.
func (p *partition) failAll(err error) {
	if p.batch != nil {
		p.giveUp(err)
	}
	for _, r := range p.queue {
		r.abandon(err)
	}
}

// giveUp ends the runs of a doubtful batch. The cause is quoted, not wrapped,
// since a refusal of the last attempt says nothing of the earlier ones.
func (p *partition) giveUp(cause error) {
	err := fmt.Errorf("%w for one attempt, and the next failed: %s", ErrUnavailable, cause.Error())
	for _, m := range p.batch.members {
		m.run.abandon(err)
	}
	p.dissolve()
	p.identity.bump()
}

func (p *partition) timeoutError() error {
	return fmt.Errorf("%w within the delivery timeout: %w", ErrUnavailable,
		cmp.Or(p.lastError, errors.New("the broker has not answered")))
}

func (p *partition) setTimingOut(timingOut bool) {
	switch {
	case timingOut && !p.timingOut:
		p.topic.timingOut++
	case !timingOut && p.timingOut:
		p.topic.timingOut--
	}
	p.timingOut = timingOut
}
