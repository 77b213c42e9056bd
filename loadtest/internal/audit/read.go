package audit

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/loadtest/internal/drive"
)

// stallLimit is how long the broker may leave a question unanswered.
const stallLimit = 30 * time.Second

// ByReading reads the topics with franz-go, which no server under test writes
// with. Every offset given must hold a record, none may be given twice, and all
// copies of one record must be the same bytes. Others may write to the topic too,
// unless the server gives no offsets: then the topic's records are only counted.
func ByReading(ctx context.Context, brokers []string, claims []Claim) (Finding, error) {
	var finding Finding
	for _, claim := range claims {
		found, err := read(ctx, brokers, claim)
		if err != nil {
			return finding, fmt.Errorf("reading %s back: %w", claim.Topic, err)
		}
		finding.Add(found)
	}
	return finding, nil
}

// reading is the way through one topic.
type reading struct {
	claim Claim
	// ends holds, for each partition still being read, the offset to stop before.
	ends map[int32]int64
	// ahead holds the places not yet passed.
	ahead            map[int32][]drive.Place
	seed             maphash.Seed
	hashes           map[int32]uint64 // by record
	records, matched int64
	changed          Finding
}

func read(ctx context.Context, brokers []string, claim Claim) (Finding, error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers...), kgo.KeepControlRecords(), kgo.FetchMaxPartitionBytes(8<<20))
	if err != nil {
		return Finding{}, err
	}
	defer client.Close()
	starts, ends, err := bounds(ctx, kadm.NewClient(client), claim.Topic)
	if err != nil {
		return Finding{}, err
	}
	r := reading{claim: claim, ends: map[int32]int64{}, ahead: map[int32][]drive.Place{}, seed: maphash.MakeSeed(), hashes: map[int32]uint64{}}
	client.AddConsumePartitions(map[string]map[int32]kgo.Offset{claim.Topic: r.plan(starts, ends)})
	for len(r.ends) > 0 {
		waiting, cancel := context.WithTimeout(ctx, stallLimit)
		fetches := client.PollFetches(waiting)
		cancel()
		if err := fetches.Err(); err != nil {
			return Finding{}, err
		}
		fetches.EachRecord(r.see)
	}
	finding := claim.againstEnds(ends, r.records)
	if len(claim.places) > 0 {
		missing := claim.Records - r.matched - finding.Lost
		finding.lose(missing, "%s: %d acknowledged offsets hold no record", claim.Topic, missing)
	}
	finding.Add(r.changed)
	return finding, nil
}

func bounds(ctx context.Context, admin *kadm.Client, topic string) (starts, ends map[int32]int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, stallLimit)
	defer cancel()
	first, firstErr := admin.ListStartOffsets(ctx, topic)
	last, lastErr := admin.ListEndOffsets(ctx, topic)
	if err := cmp.Or(firstErr, lastErr, first.Error(), last.Error()); err != nil {
		return nil, nil, err
	}
	starts, ends = map[int32]int64{}, map[int32]int64{}
	first.Each(func(listed kadm.ListedOffset) { starts[listed.Partition] = listed.Offset })
	last.Each(func(listed kadm.ListedOffset) { ends[listed.Partition] = listed.Offset })
	return starts, ends, nil
}

// plan returns where to start reading each partition.
func (r *reading) plan(starts, ends map[int32]int64) map[int32]kgo.Offset {
	from := map[int32]kgo.Offset{}
	for partition, end := range ends {
		start, places := starts[partition], r.claim.places[partition]
		if len(places) > 0 {
			start = max(start, places[0].Offset)
		} else if len(r.claim.places) > 0 {
			continue
		}
		if start < end {
			from[partition], r.ends[partition], r.ahead[partition] = kgo.NewOffset().At(start), end, places
		}
	}
	return from
}

func (r *reading) see(record *kgo.Record) {
	end, wanted := r.ends[record.Partition]
	if !wanted {
		return
	}
	if record.Offset >= end-1 {
		delete(r.ends, record.Partition)
	}
	if record.Attrs.IsControl() {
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
