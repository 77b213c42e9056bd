package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// followBytes is what is fetched from each broker at a time, and followRecords what is visited.
	followBytes, followRecords = 1 << 20, 500
	commitEvery                = 2 * time.Second
	// followPause is how long a partition rests when not all of its records were dealt with.
	followPause = time.Second
)

// Offsets holds an offset for each partition of some topics.
type Offsets map[string]map[int32]int64

// Subscription is one member's part in a consumer group.
type Subscription struct {
	Group  string
	Topics []string
	// Starts is where the group begins in a partition in which it has no offset. One that is not listed is read from its start.
	Starts Offsets
	// Visit gets committed records of one partition, in order, and returns how many it has dealt
	// with. The others come again after a pause. The group cannot rebalance while it runs.
	Visit func(topic string, records []Stored) (done int)
	// BeforeCommit is called before the group's offsets are moved, and never during Visit. If it fails, they stay.
	BeforeCommit func(context.Context) error
	// Failed is told of errors, after which reading goes on where it can.
	Failed func(error)
}

// StartsAtEnd returns the Starts for a group that is to read only what comes from now on. It leaves out the topics
// in which the group has begun, since a partition of theirs that has no offset was added later, and is all new.
func (c *Client) StartsAtEnd(ctx context.Context, group string, topics []string) (Offsets, error) {
	ends := Offsets{}
	if len(topics) == 0 {
		return ends, nil
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	fetched, err := c.admin.FetchOffsets(ctx, group)
	if err := groupError(group, err); err != nil {
		return nil, err
	}
	begun := committed(fetched)
	if topics = slices.DeleteFunc(slices.Clone(topics), func(topic string) bool { return begun[topic] != nil }); len(topics) == 0 {
		return ends, nil // Given no topics, franz-go would list all.
	}
	listed, err := c.admin.ListCommittedOffsets(ctx, topics...)
	listed.Each(func(end kadm.ListedOffset) {
		if end.Err == nil {
			ends[end.Topic] = withEntry(ends[end.Topic], end.Partition, end.Offset)
		} else if !errors.Is(end.Err, kerr.UnknownTopicOrPartition) {
			err = cmp.Or(err, end.Err)
		}
	})
	return ends, kgoError(err, "")
}

func withEntry[Value any](byPartition map[int32]Value, partition int32, value Value) map[int32]Value {
	if byPartition == nil {
		byPartition = map[int32]Value{}
	}
	byPartition[partition] = value
	return byPartition
}

// Follow reads this member's share of the topics until ctx ends, and then leaves the group. After a
// crash, another member visits again what was visited since the last commit.
//
// It uses franz-go's consumer, on connections of its own, since all its partitions are read in one fetch.
func (c *Client) Follow(ctx context.Context, s Subscription) error {
	for {
		recreated, err := c.followUntilRecreated(ctx, &s)
		if err != nil || !Pause(ctx, followPause) {
			return err
		}
		s.Starts = maps.Clone(s.Starts)
		delete(s.Starts, recreated)
	}
}

// followUntilRecreated ends early if a topic was deleted, because franz-go would never read a new one of that name.
func (c *Client) followUntilRecreated(ctx context.Context, s *Subscription) (recreated string, _ error) {
	var (
		consumer   *kgo.Client
		committing sync.Mutex
	)
	commit := func(ctx context.Context, consumer *kgo.Client, _ map[string][]int32) {
		committing.Lock()
		defer committing.Unlock()
		if s.BeforeCommit(ctx) == nil {
			_ = consumer.CommitMarkedOffsets(ctx) // What is not committed is at worst visited again.
		}
	}
	made := make(chan struct{})
	lifetime, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	consumer, err := newKgo(c.seeds, c.pool, kgo.WithContext(lifetime),
		kgo.ConsumerGroup(s.Group), kgo.ConsumeTopics(s.Topics...), kgo.HeartbeatInterval(time.Second), kgo.BlockRebalanceOnPoll(),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxBytes(followBytes), kgo.FetchMaxPartitionBytes(followBytes/4),
		kgo.MetadataMaxAge(30*time.Second),
		// Without the markers of transactions, the group would stay behind the end of an idle partition.
		kgo.KeepControlRecords(),
		// Marks need automatic commits to be on. Those are put off, since they would skip BeforeCommit.
		kgo.AutoCommitMarks(), kgo.AutoCommitInterval(10*365*24*time.Hour),
		kgo.OnPartitionsRevoked(commit), kgo.OnPartitionsLost(func(context.Context, *kgo.Client, map[string][]int32) {}),
		kgo.AdjustFetchOffsetsFn(func(ctx context.Context, found map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
			<-made
			return s.commitStarts(ctx, consumer, found), nil
		}),
	)
	if close(made); err != nil {
		return "", err
	}
	defer func() {
		// Closing commits and leaves the group. A Kafka that does not answer must not hold up a shutdown.
		defer time.AfterFunc(commitEvery, abort).Stop()
		consumer.Close()
	}()
	for committed := time.Now(); ctx.Err() == nil && recreated == ""; {
		if recreated = s.poll(ctx, consumer); time.Since(committed) >= commitEvery {
			commit(ctx, consumer, nil)
			committed = time.Now()
		}
	}
	return recreated, nil
}

// commitStarts stores where the group begins. Otherwise a quiet partition would have no offset,
// and its next reader would skip the records that came in between.
func (s *Subscription) commitStarts(ctx context.Context, consumer *kgo.Client, found map[string]map[int32]kgo.Offset) map[string]map[int32]kgo.Offset {
	starts := map[string]map[int32]kgo.EpochOffset{}
	for topic, partitions := range found {
		for partition, offset := range partitions {
			if start := s.Starts[topic][partition]; offset.EpochOffset().Offset < 0 {
				partitions[partition] = kgo.NewOffset().At(start)
				starts[topic] = withEntry(starts[topic], partition, kgo.EpochOffset{Epoch: noEpoch, Offset: start})
			}
		}
	}
	consumer.CommitOffsetsSync(ctx, starts, nil)
	return found
}

func (s *Subscription) poll(ctx context.Context, consumer *kgo.Client) (recreated string) {
	waiting, cancel := context.WithTimeout(ctx, commitEvery)
	defer cancel()
	fetches := consumer.PollRecords(waiting, followRecords)
	defer consumer.AllowRebalance()
	fetches.EachError(func(topic string, _ int32, err error) {
		if errors.Is(err, kerr.UnknownTopicID) {
			recreated = topic
		} else if topic != "" {
			s.Failed(fmt.Errorf("topic %s: %w", topic, kgoError(err, "")))
		} else if waiting.Err() == nil {
			s.Failed(fmt.Errorf("group %s: %w", s.Group, kgoError(err, "")))
		}
	})
	rewound := map[string][]int32{} // After a change of leader, a poll can have a partition twice.
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		if len(p.Records) == 0 || slices.Contains(rewound[p.Topic], p.Partition) {
			return
		}
		var records []Stored
		for _, r := range p.Records {
			if !r.Attrs.IsControl() {
				records = append(records, storedOfKgo(r))
			}
		}
		reached := len(p.Records)
		if done := s.Visit(p.Topic, records); done < len(records) {
			reached = slices.IndexFunc(p.Records, func(r *kgo.Record) bool { return r.Offset == records[done].Offset })
			partition := map[string][]int32{p.Topic: {p.Partition}}
			rewound[p.Topic] = append(rewound[p.Topic], p.Partition)
			consumer.PauseFetchPartitions(partition)
			consumer.SetOffsets(map[string]map[int32]kgo.EpochOffset{p.Topic: {p.Partition: {Epoch: noEpoch, Offset: records[done].Offset}}})
			time.AfterFunc(followPause, func() { consumer.ResumeFetchPartitions(partition) })
		}
		consumer.MarkCommitRecords(p.Records[max(reached-1, 0):reached]...)
	})
	return recreated
}

func storedOfKgo(r *kgo.Record) Stored {
	stored := Stored{Record{Key: r.Key, Value: r.Value, Time: r.Timestamp, Partition: int(r.Partition)}, r.Offset}
	for _, header := range r.Headers {
		stored.Headers = append(stored.Headers, Header(header))
	}
	return stored
}
