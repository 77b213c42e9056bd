package main

import (
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/loadtest/internal/readback"
)

// checker compares the topics with the ledger. It looks at each record alone as it
// reads (inspect.go), then counts each request's copies (here), and last walks
// each key (order.go).
type checker struct {
	audit
	seed     seed
	names    namespace
	requests []*request
	// copies has what was read, by tag.
	copies [][]stored
	// keys has the copies whose request is known, by key.
	keys map[topicKey][]placed
	seen map[eventID]bool
}

// check reads from the brokers directly, not through a proxy.
// It returns an error only if it could not read the topics.
func check(ctx context.Context, brokers []string, s seed, names namespace, l *ledger) (audit, error) {
	c := &checker{
		seed: s, names: names, requests: l.requests,
		copies: make([][]stored, len(l.requests)), keys: map[topicKey][]placed{}, seen: map[eventID]bool{},
	}
	sources := names.sources()
	reading := readback.Reading{Brokers: brokers, Topics: slices.Collect(maps.Keys(sources)), StallLimit: patience}
	if err := reading.Each(ctx, func(record *kgo.Record) { c.inspect(sources[record.Topic], record) }); err != nil {
		return audit{}, err
	}
	byTag := make([][]*request, len(c.requests))
	for _, r := range c.requests {
		byTag[r.tag] = append(byTag[r.tag], r)
		c.checkReplies(r)
	}
	for tag, requests := range byTag {
		if len(requests) > 0 {
			c.account(requests, c.copies[tag])
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(c.keys), topicKey.compare) {
		c.checkOrder(c.keys[key])
	}
	return c.audit, nil
}

// checkReplies finds what is wrong with the answers, whatever the topics hold.
func (c *checker) checkReplies(r *request) {
	acknowledged := map[int]answer{}
	for _, reply := range r.replies {
		if reply.malformed != nil {
			c.report(wrongReply, r.events[0], "request %d got %v", r.number, reply.malformed)
			continue
		}
		failedKeys := map[string]bool{}
		for i, a := range reply.answers {
			e, f := c.seed.event(r.events[i])
			switch earlier, isRepeat := acknowledged[i]; {
			case isRepeat && a != earlier:
				c.report(wrongReply, e.ID, "request %d was answered %v, and its repeat %v", r.number, earlier, a)
			case f == noFlaw && (a.Outcome == rejected || a.Outcome == deadLettered):
				c.report(validRefused, e.ID, "request %d was answered %s", r.number, a.Outcome)
			case f == noFlaw && a.Outcome == failed && !r.habits.keyless:
				failedKeys[e.Account] = true
			case a.Outcome == accepted && failedKeys[e.Account]:
				c.report(reordered, e.ID, "it was accepted, though an earlier record of its key failed in request %d", r.number)
			}
			if a.Outcome.acknowledged() && len(r.replies) > 1 {
				acknowledged[i] = a
			}
		}
	}
}

// account matches the copies that bear a tag to the requests that bore it.
func (c *checker) account(requests []*request, copies []stored) {
	byEvent := map[eventID][]stored{}
	for _, s := range copies {
		byEvent[s.event] = append(byEvent[s.event], s)
	}
	for index, id := range requests[0].events {
		if requests[0].habits.shape != native { // Its resends are new requests to the gateway.
			c.checkSameID(byEvent[id])
		}
		c.accountFor(requests, index, byEvent[id])
		delete(byEvent, id)
	}
	for _, id := range slices.Sorted(maps.Keys(byEvent)) {
		c.report(stray, id, "it is at %s, and was not in request %d", byEvent[id][0], requests[0].tag)
	}
}

// checkSameID checks that consumers can tell the copies of a repeated request by gateway.id.
func (c *checker) checkSameID(copies []stored) {
	for _, s := range copies {
		if s.gatewayID != copies[0].gatewayID {
			c.report(altered, s.event, "its copies at %s and %s differ in gateway.id", copies[0], s)
		}
	}
}

// accountFor gives one record's copies to its requests. An acknowledged request
// must have one, a doubtful request may have one, and none may be left over.
func (c *checker) accountFor(requests []*request, index int, copies []stored) {
	id := requests[0].events[index]
	var doubters []*request
	mayExist := false
	for _, r := range requests {
		switch verdict := r.verdict(index); {
		case verdict.Outcome.acknowledged():
			copies, mayExist = c.takePromised(r, index, copies), true
		case verdict.Outcome.doubtful():
			doubters, mayExist = append(doubters, r), true
		}
	}
	for _, r := range doubters {
		doubt := r.verdict(index).Outcome
		if r.habits.shape == native {
			c.nativeFailedStored += min(len(copies), 1)
		} else {
			c.doubtful[doubt]++
			c.doubtfulStored[doubt] += min(len(copies), 1)
		}
		if len(copies) == 0 {
			continue
		}
		// With several doubters, nothing says which wrote it, so it has no order to keep.
		c.accept(r, index, copies[0], len(doubters) == 1)
		copies = copies[1:]
	}
	if r := requests[0]; mayExist && r.habits.atLeastOnce() {
		resent := min(len(copies), r.resends[index])
		c.nativeResent, copies = c.nativeResent+resent, copies[resent:]
	}
	for _, s := range copies {
		if mayExist {
			c.report(duplicated, id, "request %d has a copy too many, at %s", requests[0].tag, s)
		} else {
			c.report(failedButStored, id, "request %d was answered %s, and it is at %s", requests[0].tag, requests[0].verdict(index).Outcome, s)
		}
	}
}

// takePromised takes the copy that a request was promised, and returns the others.
func (c *checker) takePromised(r *request, index int, copies []stored) []stored {
	promise := r.verdict(index)
	i := slices.IndexFunc(copies, func(s stored) bool {
		if promise.Outcome == deadLettered {
			return s.deadLetter // its id is opaque
		}
		// A client cannot know that records were taken out of its batch, so it counts too far.
		isThere := s.offset == promise.Offset || r.habits.atLeastOnce() && s.offset < promise.Offset
		return !s.deadLetter && s.partition == promise.Partition && isThere
	})
	switch {
	case i >= 0:
		c.accept(r, index, copies[i], true)
		return slices.Delete(copies, i, i+1)
	case promise.Outcome == deadLettered:
		c.report(deadLetterLost, r.events[index], "request %d", r.number)
	default:
		c.report(lost, r.events[index], "request %d was told partition %d offset %d", r.number, promise.Partition, promise.Offset)
	}
	return copies
}

// accept notes a copy that its request was allowed to write.
func (c *checker) accept(r *request, index int, s stored, hasOrder bool) {
	if c.seen[s.event] {
		c.resent++
	}
	c.seen[s.event] = true
	if hasOrder && !s.deadLetter && !r.habits.keyless && !r.habits.atLeastOnce() {
		e, _ := c.seed.event(s.event)
		key := topicKey{r.topic, e.Account}
		c.keys[key] = append(c.keys[key], placed{r, index, s.partition, s.offset})
	}
}
