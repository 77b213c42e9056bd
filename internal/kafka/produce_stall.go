package kafka

import (
	"fmt"
	"time"
)

// This file keeps a partition that takes no writes from holding up the others. They share
// two things with it: requests to its broker, and the memory and connections of the callers
// that wait. The caller of every function here holds producer.mu, unless it takes it.

const (
	// slowAfter is how long a partition may go without an acknowledgement before it is kept
	// apart from the healthy ones.
	slowAfter = 250 * time.Millisecond
	// defaultStallAfter is how long it may do so before only a few calls may wait for it. A
	// planned change of leader takes less.
	defaultStallAfter = 2 * time.Second

	// A call that waits for a stalled partition counts for these in addition to its weight.
	// They stand for what its caller holds meanwhile: a connection, and a result for each record.
	stalledCallOverhead, stalledRecordOverhead = 32 << 10, 512
)

// lane is a group of partitions that may share requests to a broker. Each lane has its own
// senders. A broker answers a request only when it is done with every partition in it, so
// one partition with a stuck follower delays all the others.
type lane int

const (
	// In quickLane the broker waits only slowAfter for its followers. It then acknowledges the
	// partitions that are ready, and the others send their batches again in slowLane.
	quickLane lane = iota
	// In slowLane the broker waits as long as it may. A partition stays there until a batch is
	// quick again, so a cluster that is always slow does not get every batch twice.
	slowLane
	// In stalledLane a request carries only one topic. If a broker did not answer at all, that
	// separates the topic that was the cause from those that only shared its request.
	stalledLane
)

func (p *producer) laneOf(part *partition, now time.Time) lane {
	switch {
	case !part.slow:
		return quickLane
	case part.waited(now) < p.stallAfter:
		return slowLane
	}
	return stalledLane
}

// followerWait is how long a broker may wait for its followers. It is shorter than the wait
// for the broker, so that the broker's timeout error arrives in time.
func (p *producer) followerWait(l lane) time.Duration {
	longest := p.requestTimeout * 4 / 5
	if l == quickLane {
		return min(p.quickWait, longest)
	}
	return longest
}

// waited returns how long the partition has been tried without an outcome.
func (p *partition) waited(now time.Time) time.Duration {
	if p.waitingSince.IsZero() {
		return 0
	}
	return now.Sub(p.waitingSince)
}

// longestWaiting returns the partition that has waited longest among those that the call still
// waits for, or nil if there is none.
func (c *call) longestWaiting(now time.Time) (longest *partition) {
	for i := range c.runs {
		if r := &c.runs[i]; r.length > 0 && (longest == nil || r.partition.waited(now) > longest.waited(now)) {
			longest = r.partition
		}
	}
	return longest
}

// admit decides whether a new call, whose runs are not scheduled yet, may wait for its partitions.
// An idle partition may have recovered, so it takes one call even past the bound of reserveStalled.
func (p *producer) admit(call *call, now time.Time) error {
	meetsStall := false
	for i := range call.runs {
		if part := call.runs[i].partition; part.busy {
			meetsStall = meetsStall || part.waited(now) >= p.stallAfter
		} else if now.Sub(part.idleSince) > 2*p.requestTimeout {
			// A stall that no call has met for a whole delivery timeout may be long over.
			part.waitingSince = time.Time{}
		}
	}
	part := call.longestWaiting(now)
	switch waited := part.waited(now); {
	case waited >= slowAfter && p.queued > 0 && p.queued+call.weight > p.capacity/4*3:
		return ErrQueueFull // The last quarter is kept for the healthy partitions.
	case waited >= p.stallAfter && !p.reserveStalled(call) && meetsStall:
		return part.stalledError(now)
	}
	return nil
}

// reserveStalled reports whether there is room for a call to wait for a stalled partition.
// All such calls share a quarter of the queue. A topic may hold at most half of what the other
// topics have left of that, so one that stays stalled does not keep the next from waiting for a
// new leader. One call of each topic may always wait, because only a write shows that the stall
// is over.
// None of this applies while the callers have room to spare.
func (p *producer) reserveStalled(call *call) bool {
	topic := call.topic()
	weight := call.weight + stalledCallOverhead + stalledRecordOverhead*int64(len(call.receipts))
	free := p.capacity/4 - p.stalledWeight
	if topic.stalledWeight > 0 && topic.stalledWeight+weight > free-weight && (p.callersHaveRoom == nil || !p.callersHaveRoom()) {
		return false
	}
	call.stalledWeight = weight
	topic.stalledWeight += weight
	p.stalledWeight += weight
	return true
}

// shed applies the bound of reserveStalled to a call that was queued before its partition was
// known to be stalled. If there is no room, it fails the call's records for the stalled
// partitions. It spares a call that has sent some of those, whose outcome would be Unknown.
func (p *producer) shed(call *call) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if call.stalledWeight > 0 {
		return
	}
	now := time.Now()
	var stalled []*run
	for i := range call.runs {
		if r := &call.runs[i]; r.length > 0 && r.partition.waited(now) >= p.stallAfter {
			if r.sealed > 0 {
				return
			}
			stalled = append(stalled, r)
		}
	}
	if len(stalled) > 0 && !p.reserveStalled(call) {
		for _, r := range stalled {
			r.abandon(r.partition.stalledError(now))
		}
	}
}

func (p *partition) stalledError(now time.Time) error {
	return fmt.Errorf("%w for partition %d in %v, and too much already waits for it: %w",
		ErrUnavailable, p.id, p.waited(now).Round(time.Second), p.cause())
}
