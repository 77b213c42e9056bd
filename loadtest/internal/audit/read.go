package audit

import (
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/loadtest/internal/drive"
	"schemagate/loadtest/internal/readback"
)

// ByReading reads the topics back. Every offset given must hold a record, none
// may be given twice, and all copies of one record must be the same bytes.
// Others may write to the topic too, unless the server gives no offsets: then
// the topic's records are only counted.
func ByReading(ctx context.Context, brokers []string, receipts []Receipt) (Finding, error) {
	var finding Finding
	for _, receipt := range receipts {
		found, err := read(ctx, brokers, receipt)
		if err != nil {
			return finding, fmt.Errorf("reading %s back: %w", receipt.Topic, err)
		}
		finding.Add(found)
	}
	return finding, nil
}

// reading is the state of the check of one topic.
type reading struct {
	receipt Receipt
	// ends holds, each partition's end offset when the check began.
	ends map[int32]int64
	// ahead holds each partition's places that the reader has not passed yet.
	ahead            map[int32][]drive.Place
	seed             maphash.Seed
	hashes           map[int32]uint64 // by record
	records, matched int64
	changed          Finding
}

func read(ctx context.Context, brokers []string, receipt Receipt) (Finding, error) {
	r := reading{receipt: receipt, ends: map[int32]int64{}, ahead: maps.Clone(receipt.places), seed: maphash.MakeSeed(), hashes: map[int32]uint64{}}
	topic := readback.Reading{Brokers: brokers, Topics: []string{receipt.Topic}, StallLimit: 30 * time.Second, SkipTo: r.begin}
	if err := topic.Each(ctx, r.see); err != nil {
		return Finding{}, err
	}
	finding := receipt.againstEnds(r.ends, r.records)
	if len(receipt.places) > 0 {
		missing := receipt.Records - r.matched - finding.Lost
		finding.lose(missing, "%s: %d acknowledged offsets hold no record", receipt.Topic, missing)
	}
	finding.Add(r.changed)
	return finding, nil
}

// begin notes a partition's end, and returns the first offset that matters there.
func (r *reading) begin(partition int32, end int64) int64 {
	r.ends[partition] = end
	switch places := r.receipt.places[partition]; {
	case len(places) > 0:
		return places[0].Offset
	case len(r.receipt.places) > 0:
		return end // the server gave offsets, but none in this partition
	}
	return 0
}

func (r *reading) see(record *kgo.Record) {
	if record.Offset >= r.ends[record.Partition] {
		return
	}
	r.records++
	places := r.ahead[record.Partition]
	for len(places) > 0 && places[0].Offset+int64(places[0].Count) <= record.Offset {
		places = places[1:]
		r.ahead[record.Partition] = places
	}
	if len(places) == 0 || record.Offset < places[0].Offset {
		return // another producer's, or one whose reply never came
	}
	r.matched++
	sent, hash := places[0].Record+int32(record.Offset-places[0].Offset), maphash.Bytes(r.seed, record.Value)
	if earlier, seen := r.hashes[sent]; !seen {
		r.hashes[sent] = hash
	} else if earlier != hash {
		r.changed.lose(1, "%s, partition %d: offset %d does not hold what the other copies of record %d do",
			record.Topic, record.Partition, record.Offset, sent+1)
	}
}
