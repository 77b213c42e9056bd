package replay

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"slices"
	"time"

	"schemagate/internal/kafka"
	"schemagate/internal/kafka/state"
	"schemagate/internal/problem"
)

// settle applies the job's action to a batch, under as many leases as that takes.
func (j *job) settle(ctx context.Context, batch []*item) error {
	const mostFruitless = 4
	pending := unsettled(batch)
	if j.DryRun {
		return cmp.Or(j.action.apply(ctx, pending), cutOff(ctx))
	}
	for fruitless := 0; len(pending) > 0; {
		if fruitless == mostFruitless {
			return problem.Overloaded.New("the dead letters could not be checked and written within a lease")
		}
		if err := j.underLease(ctx, pending); err != nil {
			return err
		}
		left := unsettled(pending)
		if fruitless++; len(left) < len(pending) {
			fruitless = 0
		}
		pending = left
	}
	return nil
}

func unsettled(items []*item) (left []*item) {
	for _, it := range items {
		if it.Status == "" {
			left = append(left, it)
		}
	}
	return left
}

func (j *job) underLease(ctx context.Context, items []*item) error {
	byPartition := map[int][]*item{}
	for _, it := range items {
		byPartition[it.letter.at.partition] = append(byPartition[it.letter.at.partition], it)
	}
	var holds []hold
	for partition, items := range byPartition {
		h := hold{Topic: j.from.queue, Partition: partition}
		for _, it := range items {
			h.Offsets.add(it.letter.at.offset)
		}
		holds = append(holds, h)
	}
	lease, err := j.acquire(ctx, holds)
	if err != nil {
		return err
	}

	generations := map[int]string{}
	for partition, items := range byPartition {
		if generations[partition], err = j.recheck(ctx, items); err != nil {
			break
		}
	}
	if err == nil {
		window, cancel := context.WithDeadline(ctx, lease.startBy)
		err = j.action.apply(window, unsettled(items))
		cancel()
	}

	var done []state.Entry
	for partition, items := range byPartition {
		done = append(done, j.resolutions(items, generations[partition])...)
	}
	if storeErr := lease.release(ctx, done...); storeErr != nil && len(done) > 0 {
		return problem.OutcomeUnknown.New("the last dead letters were %s but may still be open, and a second replay would repeat their gateway.id: %v",
			j.note.State, storeErr)
	}
	return cmp.Or(err, cutOff(ctx))
}

func cutOff(ctx context.Context) error {
	if ctx.Err() != nil {
		return problem.Overloaded.New("the request was cut off")
	}
	return nil
}

// recheck settles those of one partition's items that were resolved since they
// were read, and names the generation for the resolutions of the rest.
func (j *job) recheck(ctx context.Context, items []*item) (generation string, err error) {
	last := items[len(items)-1].letter
	standing, err := j.standing(ctx, j.from.queue, last.at.partition)
	if err != nil {
		return "", err
	}
	if len(standing.current) > 0 {
		generation = standing.current[0].name
	} else if generation, err = j.oldestID(ctx, last.at.partition); err != nil {
		return "", err
	}
	// Another program may begin a topic that was created again with the very same record.
	for slices.Contains(standing.past, generation) {
		generation += "+"
	}
	// If the letter is still there, the topic has been the same one since it was read.
	if still, err := j.find(ctx, j.from.queue, last.ID); err != nil {
		return "", err
	} else if still == nil {
		return "", problem.KafkaUnavailable.New("dead letters were removed from %s while they were being dealt with", j.from.queue)
	}
	for _, it := range items {
		if standing.state(it.letter.at.offset) != Open {
			it.Status = StatusAlreadyResolved
		}
	}
	return generation, nil
}

// oldestID names a new generation, in a way that replicas agree on.
func (j *job) oldestID(ctx context.Context, partition int) (string, error) {
	page, err := j.options.Kafka.FetchUncommitted(ctx, j.from.queue, partition, j.scan.lanes[partition].first, 1, 0)
	if err != nil {
		return "", kafka.Problem(j.from.queue, err)
	}
	if len(page.Records) == 0 {
		return rand.Text(), nil
	}
	return readLetter(page.Records[0]).ID, nil
}

// resolutions records what was done with one partition's items: an entry for
// each topic that they were written to.
func (j *job) resolutions(items []*item, generation string) (entries []state.Entry) {
	type draft struct {
		resolution
		previous map[int]int64
	}
	drafts := map[string]*draft{}
	for _, it := range items {
		if it.Status != Status(j.note.State) {
			continue
		}
		var to Place
		if it.Written != nil {
			to = *it.Written
		}
		d := drafts[to.Topic]
		if d == nil {
			d = &draft{j.note, map[int]int64{}}
			d.Partition, d.Generation, d.WrittenTo = it.letter.at.partition, generation, to.Topic
			d.Time = time.Now().UTC().Truncate(time.Millisecond)
			drafts[to.Topic] = d
		}
		d.Offsets.add(it.letter.at.offset)
		if d.Last = it.ID; it.Written != nil {
			d.Written = binary.AppendVarint(binary.AppendVarint(d.Written, int64(to.Partition)), to.Offset-d.previous[to.Partition])
			d.previous[to.Partition] = to.Offset
		}
	}
	for _, d := range drafts {
		entries = append(entries, newEntry(resolvedPrefix+"/"+rand.Text(), &d.resolution))
	}
	return entries
}
