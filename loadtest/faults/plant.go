package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// planter is a dishonest gateway. It writes to the real topics, and enters its
// answers in the ledger, to show that the checker notices.
type planter struct {
	client *kgo.Client
	seed   seed
	names  namespace
	ledger *ledger
	lastID eventID
	// err has the failures to plant.
	err error
}

// planterTopic is the first topic of the planter's kind.
const planterTopic = topicID(jsonDeadLetter)

var planterHabits = habits{kind: jsonDeadLetter, shape: single}

func newPlanter(brokers []string, s seed, names namespace, l *ledger) (*planter, error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	return &planter{client: client, seed: s, names: names, ledger: l, lastID: eventID(len(producers)) * idsPerProducer}, err
}

// next returns a new record that is valid or not. All have the same key.
func (p *planter) next(valid bool) eventID {
	for {
		p.lastID++
		e, f := p.seed.event(p.lastID)
		if e.Account == fmt.Sprint(len(producers), "-0") && (valid && f == noFlaw || !valid && f == brokenRule) {
			return e.ID
		}
	}
}

func (p *planter) open(events ...eventID) *request {
	return p.ledger.open(&planterHabits, planterTopic, 0, events)
}

func (p *planter) answer(r *request, answers ...answer) {
	p.ledger.note(r, reply{status: http.StatusOK, answers: answers}, 0)
}

// record is what an honest gateway would write to the topic.
func (p *planter) record(r *request, id eventID) *kgo.Record {
	record := p.deadLetter(r, id)
	record.Topic, record.Value = p.names.topic(r.topic), append(p.names.framing(r.topic), record.Value...)
	return record
}

func (p *planter) deadLetter(r *request, id eventID) *kgo.Record {
	e, f := p.seed.event(id)
	return &kgo.Record{
		Topic: p.names.deadLetters(r.topic), Key: []byte(e.Account), Value: e.text(f),
		Headers: []kgo.RecordHeader{{Key: tagHeader, Value: []byte(strconv.Itoa(r.tag))}},
	}
}

func (p *planter) write(ctx context.Context, record *kgo.Record) answer {
	p.err = errors.Join(p.err, p.client.ProduceSync(ctx, record).FirstErr())
	return answer{Outcome: accepted, Partition: record.Partition, Offset: record.Offset}
}

// firstAccepted finds the first acknowledged record of partition 0, since Kafka
// can delete records only from a partition's start. Any before it are doubtful.
func (p *planter) firstAccepted() (id eventID, offset int64) {
	for _, r := range p.ledger.requests {
		for i := range r.events {
			a := r.verdict(i)
			if r.topic == planterTopic && a.Outcome == accepted && a.Partition == 0 && (id == 0 || a.Offset < offset) {
				id, offset = r.events[i], a.Offset
			}
		}
	}
	return id, offset
}

// plants has a way to commit each breach. Each returns the record that it wronged.
var plants = [breachCount]func(context.Context, *planter) eventID{
	lost: func(ctx context.Context, p *planter) eventID {
		id, offset := p.firstAccepted()
		var before kadm.Offsets
		before.AddOffset(p.names.topic(planterTopic), 0, offset+1, -1)
		deleted, err := kadm.NewClient(p.client).DeleteRecords(ctx, before)
		p.err = errors.Join(p.err, err, deleted.Error())
		return id
	},
	deadLetterLost: func(_ context.Context, p *planter) eventID {
		r := p.open(p.next(false))
		p.answer(r, answer{Outcome: deadLettered})
		return r.events[0]
	},
	altered: func(ctx context.Context, p *planter) eventID {
		r := p.open(p.next(true))
		record := p.record(r, r.events[0])
		record.Value = slices.Insert(record.Value, len(record.Value)-len(`"}`), '!')
		p.answer(r, p.write(ctx, record))
		return r.events[0]
	},
	duplicated: func(ctx context.Context, p *planter) eventID {
		r := p.open(p.next(true))
		p.write(ctx, p.record(r, r.events[0]))
		p.answer(r, p.write(ctx, p.record(r, r.events[0])))
		return r.events[0]
	},
	reordered: func(ctx context.Context, p *planter) eventID {
		first, second := p.open(p.next(true)), p.open(p.next(true))
		p.answer(first, answer{Outcome: unknown})
		p.answer(second, p.write(ctx, p.record(second, second.events[0])))
		p.write(ctx, p.record(first, first.events[0]))
		return first.events[0]
	},
	failedButStored: func(ctx context.Context, p *planter) eventID {
		r := p.open(p.next(true))
		p.write(ctx, p.record(r, r.events[0]))
		p.answer(r, answer{Outcome: failed})
		return r.events[0]
	},
	invalidStored: func(ctx context.Context, p *planter) eventID {
		r := p.open(p.next(false))
		p.answer(r, p.write(ctx, p.record(r, r.events[0])))
		return r.events[0]
	},
	validRefused: func(ctx context.Context, p *planter) eventID {
		r := p.open(p.next(true))
		p.write(ctx, p.deadLetter(r, r.events[0]))
		p.answer(r, answer{Outcome: unknown})
		return r.events[0]
	},
	stray: func(ctx context.Context, p *planter) eventID {
		r, unsent := p.open(p.next(true)), p.next(true)
		p.write(ctx, p.record(r, unsent))
		p.answer(r, answer{Outcome: failed})
		return unsent
	},
	wrongReply: func(_ context.Context, p *planter) eventID {
		r := p.open(p.next(true))
		p.ledger.note(r, parseReply(http.StatusOK, []byte(`{"results":[{"status":"failed"}]}`), 1), 0)
		return r.events[0]
	},
}

var (
	nativeHabits      = habits{kind: jsonDeadLetter, shape: native, idempotent: true}
	atLeastOnceHabits = habits{kind: jsonDeadLetter, shape: native}
)

// nativePlant is a record that a client sent twice and reported as delivered, and that is stored some number of times.
type nativePlant struct {
	breach breach
	habits *habits
	copies int
}

var nativePlants = []nativePlant{
	{lost, &nativeHabits, 0},
	{lost, &atLeastOnceHabits, 0},
	{duplicated, &nativeHabits, 2},
	{duplicated, &atLeastOnceHabits, 3},
	{invalidStored, &nativeHabits, 1},
}

func (n nativePlant) plant(ctx context.Context, p *planter) eventID {
	r := p.ledger.open(n.habits, planterTopic, anyOf, []eventID{p.next(n.breach != invalidStored)})
	r.resends = []int{1}
	told := answer{Outcome: accepted}
	for range n.copies {
		told = p.write(ctx, p.record(r, r.events[0]))
	}
	p.answer(r, told)
	return r.events[0]
}

// proveChecker commits every breach on topics that have just passed, and checks
// them again. The checker must find those, and nothing else.
func proveChecker(ctx context.Context, brokers []string, s seed, names namespace, l *ledger) error {
	p, err := newPlanter(brokers, s, names, l)
	if err != nil {
		return err
	}
	defer p.client.Close()
	plantCtx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	uncaught := map[eventID]breach{}
	for b := range breachCount {
		uncaught[plants[b](plantCtx, p)] = b
	}
	for _, n := range nativePlants {
		uncaught[n.plant(plantCtx, p)] = n.breach
	}
	if p.err != nil {
		return fmt.Errorf("planting errors: %w", p.err)
	}
	result, err := check(ctx, brokers, s, names, l)
	if err != nil {
		return err
	}
	for _, f := range result.findings {
		if b, ok := uncaught[f.event]; !ok || b != f.breach {
			return fmt.Errorf("the checker found what was not planted: %s", f)
		}
		delete(uncaught, f.event)
	}
	if len(uncaught) > 0 {
		return fmt.Errorf("the checker missed what was planted: %v", uncaught)
	}
	return nil
}
