package main

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

// outcome is what a producer was told of one record in one attempt.
type outcome uint8

const (
	accepted outcome = iota
	deadLettered
	rejected
	skipped
	failed
	unknown
	noAnswer
	outcomeCount
)

// outcomeNames has the statuses as replies spell them, and a name for silence.
var outcomeNames = [outcomeCount]string{"accepted", "dead_lettered", "rejected", "skipped", "failed", "unknown", "no answer"}

func (o outcome) String() string     { return outcomeNames[o] }
func (o outcome) acknowledged() bool { return o == accepted || o == deadLettered }
func (o outcome) doubtful() bool     { return o == unknown || o == noAnswer }

func (o *outcome) UnmarshalText(status []byte) error {
	i := slices.Index(outcomeNames[:noAnswer], string(status))
	if i < 0 {
		return fmt.Errorf("a record has the status %q", status)
	}
	*o = outcome(i)
	return nil
}

// answer is a record's result. Only an accepted record has a place.
type answer struct {
	Outcome   outcome `json:"status"`
	Partition int32   `json:"partition"`
	Offset    int64   `json:"offset"`
}

// reply is what came of one attempt.
type reply struct {
	// status is the HTTP status, or 0 if no whole reply came.
	status int
	// problem is the last part of an error's type.
	problem string
	// answers is nil if the reply has no results.
	answers []answer
	// malformed says what is wrong with the reply itself.
	malformed error
}

func (r reply) answer(index int) answer {
	switch {
	case r.status == 0 || r.malformed != nil:
		return answer{Outcome: noAnswer}
	case r.answers == nil:
		return answer{Outcome: failed} // an error without results: writing had not begun
	}
	return r.answers[index]
}

// has reports whether any record got one of the outcomes.
func (r reply) has(outcomes ...outcome) bool {
	for i := range max(len(r.answers), 1) {
		if slices.Contains(outcomes, r.answer(i).Outcome) {
			return true
		}
	}
	return false
}

// request is some records that were sent to one gateway process. It has several
// replies only if it was repeated there under its idempotency key. Either way,
// it may store each record once. A native producer's request is a burst, through any process.
type request struct {
	// number is its place in the ledger. For a key, this is the order of sending.
	number int
	// tag goes with each record as a header, and so tells a producer's resend
	// from a gateway's. It is the request's own number, or that of the request
	// which it repeats, under the same idempotency key, at another process.
	tag     int
	habits  *habits
	topic   topicID
	process int
	events  []eventID
	replies []reply
	// resends says how often a native producer's client sent each record again.
	resends []int
}

// verdict sums up a record's answers by the one that allows the most.
func (r *request) verdict(index int) answer {
	verdict := answer{Outcome: failed}
	for _, reply := range r.replies {
		switch a := reply.answer(index); {
		case a.Outcome.acknowledged():
			return a
		case a.Outcome == noAnswer || !verdict.Outcome.doubtful():
			verdict = a
		}
	}
	return verdict
}

// tally is what producers saw over some time.
type tally struct {
	// records counts answers, so a record that is sent again counts again.
	records [outcomeCount]int64
	// errors counts the replies of 500 and up, by status and problem.
	errors  map[string]int
	slowest time.Duration
}

func (t *tally) add(r reply, records int, took time.Duration) {
	for i := range records {
		t.records[r.answer(i).Outcome]++
	}
	if r.status >= 500 {
		if t.errors == nil {
			t.errors = map[string]int{}
		}
		t.errors[fmt.Sprint(r.status, " ", r.problem)]++
	}
	t.slowest = max(t.slowest, took)
}

// ledger has every answer to every attempt. Read its fields only once the load has stopped.
type ledger struct {
	mu       sync.Mutex
	requests []*request
	// total and recent are for HTTP alone.
	total, recent, native tally
}

// open enters a new request before it is sent.
func (l *ledger) open(h *habits, topic topicID, process int, events []eventID) *request {
	l.mu.Lock()
	defer l.mu.Unlock()
	number := len(l.requests)
	r := &request{number: number, tag: number, habits: h, topic: topic, process: process, events: events}
	l.requests = append(l.requests, r)
	return r
}

// move enters the repeat of a request at another process.
func (l *ledger) move(earlier *request, process int) *request {
	r := l.open(earlier.habits, earlier.topic, process, earlier.events)
	r.tag = earlier.tag
	return r
}

func (l *ledger) note(r *request, got reply, took time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r.replies = append(r.replies, got)
	if r.habits.shape == native {
		l.native.add(got, len(r.events), took)
		return
	}
	l.total.add(got, len(r.events), took)
	l.recent.add(got, len(r.events), took)
}

// nextNumber is the number that the next request will get.
func (l *ledger) nextNumber() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.requests)
}

func (l *ledger) count(o outcome) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.total.records[o]
}

// takeRecent returns what producers have seen since it was last called.
func (l *ledger) takeRecent() tally {
	l.mu.Lock()
	defer l.mu.Unlock()
	recent := l.recent
	l.recent = tally{}
	return recent
}
