package main

import (
	"cmp"
	"slices"
)

// topicKey is a key on one topic. Nothing orders the records of different topics.
type topicKey struct {
	topic topicID
	key   string
}

func (k topicKey) compare(other topicKey) int {
	return cmp.Or(cmp.Compare(k.topic, other.topic), cmp.Compare(k.key, other.key))
}

// placed is a copy on a topic, with the request that wrote it.
type placed struct {
	request   *request
	index     int
	partition int32
	offset    int64
}

func (p placed) event() eventID { return p.request.events[p.index] }

func (p placed) sentBefore(other placed) bool {
	return cmp.Or(cmp.Compare(p.request.number, other.request.number), cmp.Compare(p.index, other.index)) < 0
}

// rivals is the set of a key's copies that one may not come after, if it was
// sent before them. anyOf stands for every process or request.
type rivals struct{ process, request int }

const anyOf = -1

// rivals follows the order that docs/reference/delivery.md promises.
func (p placed) rivals() rivals {
	switch p.request.verdict(p.index).Outcome {
	case unknown: // another process may overtake it
		return rivals{p.request.process, anyOf}
	case noAnswer: // the request may still have been running when the next was sent
		return rivals{p.request.process, p.request.number}
	default:
		return rivals{anyOf, anyOf}
	}
}

// checkOrder walks one key's copies as a consumer would meet them.
func (c *checker) checkOrder(copies []placed) {
	slices.SortFunc(copies, func(a, b placed) int { return cmp.Compare(a.offset, b.offset) })
	lastSent := map[rivals]placed{}
	for _, p := range copies {
		if first := copies[0]; p.partition != first.partition {
			c.report(reordered, p.event(), "it is in partition %d, and record %d of its key in %d", p.partition, first.event(), first.partition)
			continue
		}
		if rival, ok := lastSent[p.rivals()]; ok && p.sentBefore(rival) {
			c.report(reordered, p.event(), "request %d put it at offset %d of partition %d, after record %d of request %d",
				p.request.number, p.offset, p.partition, rival.event(), rival.request.number)
		}
		for _, among := range [...]rivals{{anyOf, anyOf}, {p.request.process, anyOf}, {p.request.process, p.request.number}} {
			if last, ok := lastSent[among]; !ok || last.sentBefore(p) {
				lastSent[among] = p
			}
		}
	}
}
