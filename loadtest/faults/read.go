package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// readAll visits every record that the topics hold now, with a client that
// shares no code with the gateway's and goes through no proxy.
func readAll(ctx context.Context, brokers, names []string, visit func(*kgo.Record)) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers...), kgo.ConsumeTopics(names...))
	if err != nil {
		return err
	}
	defer client.Close()
	unread, err := lastOffsets(ctx, kadm.NewClient(client), names)
	if err != nil {
		return err
	}
	for len(unread) > 0 {
		pollCtx, cancel := context.WithTimeout(ctx, patience)
		fetches := client.PollFetches(pollCtx)
		cancel()
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("reading the topics, with %d partitions to go: %w", len(unread), err)
		}
		fetches.EachRecord(func(record *kgo.Record) {
			visit(record)
			if at := (topicPartition{record.Topic, record.Partition}); record.Offset >= unread[at] {
				delete(unread, at)
			}
		})
	}
	return nil
}

type topicPartition struct {
	topic     string
	partition int32
}

// lastOffsets leaves out the partitions that are empty.
func lastOffsets(ctx context.Context, admin *kadm.Client, names []string) (map[topicPartition]int64, error) {
	starts, startErr := admin.ListStartOffsets(ctx, names...)
	ends, endErr := admin.ListEndOffsets(ctx, names...)
	if err := errors.Join(startErr, endErr, starts.Error(), ends.Error()); err != nil {
		return nil, fmt.Errorf("listing offsets: %w", err)
	}
	last := map[topicPartition]int64{}
	ends.Each(func(end kadm.ListedOffset) {
		if start, _ := starts.Lookup(end.Topic, end.Partition); start.Offset < end.Offset {
			last[topicPartition{end.Topic, end.Partition}] = end.Offset - 1
		}
	})
	return last, nil
}
