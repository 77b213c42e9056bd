// Package readback reads topics after a load, to see what Kafka really stored.
// It uses franz-go, which no server under test writes with.
package readback

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Reading says what to read.
type Reading struct {
	Brokers, Topics []string
	// StallLimit is how long the brokers may leave a request unanswered.
	StallLimit time.Duration
	// SkipTo, if set, is given each partition's end offset, and returns the first offset to read there.
	SkipTo func(partition int32, end int64) int64
}

// Each calls visit for every record that the topics hold now. It may also call
// it for records that are written while it reads.
func (r Reading) Each(ctx context.Context, visit func(*kgo.Record)) error {
	// A transaction's marker can be the last thing in a partition, so it is needed to see the end.
	client, err := kgo.NewClient(kgo.SeedBrokers(r.Brokers...), kgo.KeepControlRecords(), kgo.FetchMaxPartitionBytes(8<<20))
	if err != nil {
		return err
	}
	defer client.Close()
	unfinished, err := r.assign(ctx, client)
	if err != nil {
		return err
	}
	for len(unfinished) > 0 {
		waiting, cancel := context.WithTimeout(ctx, r.StallLimit)
		fetches := client.PollFetches(waiting)
		cancel()
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("reading the topics, with %d partitions to go: %w", len(unfinished), err)
		}
		fetches.EachRecord(func(record *kgo.Record) {
			if !record.Attrs.IsControl() {
				visit(record)
			}
			if at := (Partition{record.Topic, record.Partition}); record.Offset >= unfinished[at]-1 {
				delete(unfinished, at)
			}
		})
	}
	return nil
}

// Partition names one partition of one topic.
type Partition struct {
	Topic  string
	Number int32
}

// assign gives the client every partition, and returns the end offsets of those that have something to read.
func (r Reading) assign(ctx context.Context, client *kgo.Client) (map[Partition]int64, error) {
	ctx, cancel := context.WithTimeout(ctx, r.StallLimit)
	defer cancel()
	admin := kadm.NewClient(client)
	starts, startErr := admin.ListStartOffsets(ctx, r.Topics...)
	ends, endErr := admin.ListEndOffsets(ctx, r.Topics...)
	if err := cmp.Or(startErr, endErr, starts.Error(), ends.Error()); err != nil {
		return nil, fmt.Errorf("listing offsets: %w", err)
	}
	var from kadm.Offsets
	unfinished := map[Partition]int64{}
	ends.Each(func(end kadm.ListedOffset) {
		start, _ := starts.Lookup(end.Topic, end.Partition)
		if r.SkipTo != nil {
			start.Offset = max(start.Offset, r.SkipTo(end.Partition, end.Offset))
		}
		from.AddOffset(end.Topic, end.Partition, min(start.Offset, end.Offset), -1)
		if start.Offset < end.Offset {
			unfinished[Partition{end.Topic, end.Partition}] = end.Offset
		}
	})
	client.AddConsumePartitions(from.KOffsets())
	return unfinished, nil
}
