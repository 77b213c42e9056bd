package ingest

import (
	"encoding/binary"
	"slices"
	"time"

	"schemagate/internal/contract"
)

// packedResults holds the usual answer, in which every record is accepted under
// the same schemas, in about a twentieth of the memory. The idempotency window
// is bounded in bytes, so under load this decides how long a retry stays safe.
type packedResults struct {
	count      int
	key, value *contract.SchemaVersion
	// numbers has each result's numbers as differences from those before.
	numbers []byte
}

type resultNumbers [5]int64

// pack returns nil for results that it cannot hold.
func pack(results []Result) *packedResults {
	if len(results) == 0 {
		return nil
	}
	packed := &packedResults{count: len(results), key: results[0].Key.Schema, value: results[0].Value.Schema}
	var previous resultNumbers
	for i := range results {
		r := &results[i]
		if r.Status != Accepted || len(r.Warnings) > 0 || r.Key.Schema != packed.key || r.Value.Schema != packed.value {
			return nil
		}
		numbers := resultNumbers{int64(r.Partition), r.Offset, r.Time.UnixMilli(), int64(r.Key.Size), int64(r.Value.Size)}
		for j, number := range numbers {
			packed.numbers = binary.AppendVarint(packed.numbers, number-previous[j])
		}
		previous = numbers
	}
	packed.numbers = slices.Clone(packed.numbers) // without the room that growing left
	return packed
}

func (p *packedResults) unpack() []Result {
	results, rest := make([]Result, p.count), p.numbers
	var n resultNumbers
	for i := range results {
		for j := range n {
			difference, length := binary.Varint(rest)
			n[j], rest = n[j]+difference, rest[length:]
		}
		results[i] = Result{
			Status: Accepted, Partition: int(n[0]), Offset: n[1], Time: time.UnixMilli(n[2]),
			Verdict: contract.Verdict{Key: contract.PartInfo{Schema: p.key, Size: int(n[3])}, Value: contract.PartInfo{Schema: p.value, Size: int(n[4])}},
		}
	}
	return results
}
