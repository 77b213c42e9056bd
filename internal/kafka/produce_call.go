package kafka

import (
	"errors"
	"slices"
	"time"
)

// call is one call of Produce. Its records stay in the caller's memory, so they may be read
// only with producer.mu held, and only until the call is withdrawn.
type call struct {
	records  []Record
	receipts []Receipt
	started  time.Time
	// lastRetry is a little before the call's deadline. See partition.prune.
	lastRetry time.Time
	weight    int64 // what it counts for in the queue
	// stalledWeight is what it counts for among the calls that wait for stalled partitions.
	stalledWeight int64
	// hasEarlyTime is set if some record is dated before 1970, and hasTooLarge once Kafka has
	// refused one for its size.
	hasEarlyTime, hasTooLarge bool

	runs []run
	// next links each record to the following one of its run.
	next []int32
	// unsettled counts the records that have no outcome yet. done is closed when it reaches
	// zero.
	unsettled int
	done      chan struct{}
}

// run is an ordered list of the records of one call that go to one partition and have no
// outcome yet. A partition's queue is made of runs.
type run struct {
	call       *call
	partition  *partition
	head, tail int32 // indexes into the call's records
	length     int
	// sealed is how many records, counted from the head, have been copied into the
	// partition's batch.
	sealed int
}

// newCall picks the partition of each record that has a key. It runs before the lock is
// taken.
func newCall(records []Record, room []Receipt, partitioner Partitioner, layout *layout, now time.Time) *call {
	c := &call{
		records: records, receipts: append(room[:0], make([]Receipt, len(records))...), started: now,
		next: make([]int32, len(records)), unsettled: len(records), done: make(chan struct{}),
	}
	changes := 0
	for i := range records {
		record, receipt := &records[i], &c.receipts[i]
		c.weight += int64(payloadSize(record)) + recordOverhead
		c.hasEarlyTime = c.hasEarlyTime || c.timestamp(int32(i)) < 0
		if receipt.Partition = record.Partition; record.Partition == AnyPartition {
			receipt.Partition = partitioner.Pick(record.Key, layout.ids)
		}
		if i > 0 && receipt.Partition != c.receipts[i-1].Partition {
			changes++
		}
	}
	// Queues hold pointers into runs, so it must never be reallocated.
	c.runs = make([]run, 0, min(changes+1, len(layout.ids)))
	return c
}

// timestamp returns a record's time in milliseconds.
func (c *call) timestamp(index int32) int64 {
	if at := &c.records[index].Time; !at.IsZero() {
		return at.UnixMilli()
	}
	return c.started.UnixMilli()
}

// add queues a record. A call adds all of its records while it holds the lock, so if it
// already has a run in this partition, that run is the last in the queue.
func (c *call) add(index int, p *partition) {
	if last := len(p.queue) - 1; last >= 0 && p.queue[last].call == c {
		r := p.queue[last]
		c.next[r.tail], r.tail = int32(index), int32(index)
		r.length++
		return
	}
	c.runs = append(c.runs, run{call: c, partition: p, head: int32(index), tail: int32(index), length: 1})
	p.queue = append(p.queue, &c.runs[len(c.runs)-1])
}

// takeBack undoes every add. The lock must not have been released since the first.
func (c *call) takeBack() {
	for i := range c.runs {
		p := c.runs[i].partition
		p.queue = slices.Delete(p.queue, len(p.queue)-1, len(p.queue))
	}
}

func (c *call) topic() *topicQueues { return c.runs[0].partition.topic }

// refuseEarlyTimes fails the records with negative timestamps. Brokers would store them, and
// Java stream processors then fail when they read them.
func (c *call) refuseEarlyTimes() {
	for i := range c.runs {
		r := &c.runs[i]
		for position, index := 0, r.head; position < r.length; position, index = position+1, c.next[index] {
			if c.timestamp(index) < 0 {
				r.failAt(position, &RefusedError{Reason: "the record's timestamp is before 1970, which Kafka cannot represent"})
			}
		}
	}
}

func (c *call) settled(records int) {
	if c.unsettled -= records; records > 0 && c.unsettled == 0 {
		close(c.done)
	}
}

// acknowledge marks the sealed records as written, from the given offset on.
// appendTime is positive if the broker put its own time on them.
func (r *run) acknowledge(offset, appendTime int64) {
	c := r.call
	for i := range r.sealed {
		receipt, stamp := &c.receipts[r.head], appendTime
		if stamp <= 0 {
			stamp = c.timestamp(r.head)
		}
		receipt.Outcome, receipt.Offset, receipt.Time = Written, offset+int64(i), time.UnixMilli(stamp)
		r.head = c.next[r.head]
	}
	r.length -= r.sealed
	c.settled(r.sealed)
	r.sealed = 0
}

// failAt fails the record at a position with err, and those after it with ErrEarlierFailed.
// Those before it stay queued. No record of the run may be sealed.
func (r *run) failAt(position int, err error) {
	if refusal, ok := errors.AsType[*RefusedError](err); ok && refusal.TooLarge {
		r.call.hasTooLarge = true
	}
	r.end(position, func(at int, receipt *Receipt) {
		if receipt.Err = ErrEarlierFailed; at == position {
			receipt.Err = err
		}
	})
}

// abandon fails the whole run with err. Sealed records have been sent, so their outcome is
// Unknown. The others were never sent.
func (r *run) abandon(err error) {
	r.end(0, func(at int, receipt *Receipt) {
		if receipt.Err = err; at < r.sealed {
			receipt.Outcome = Unknown
		}
	})
	r.sealed = 0
}

// end fills in the receipts from a position on, and removes those records from the run.
func (r *run) end(from int, fill func(position int, receipt *Receipt)) {
	if from >= r.length {
		return
	}
	c := r.call
	for position, index := 0, r.head; position < r.length; position, index = position+1, c.next[index] {
		if position >= from {
			fill(position, &c.receipts[index])
		}
	}
	c.settled(r.length - from)
	r.length = from
}
