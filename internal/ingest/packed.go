package ingest

import (
	"encoding/binary"
	"slices"
	"time"

	"schemagate/internal/contract"
	"schemagate/validate"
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

// packedViolations holds the violations of an answer's results, in order, with no pointer in it. The garbage
// collector would otherwise walk millions of them, and every producer's requests would wait while it does.
type packedViolations []byte

func textsOf(v *validate.Violation) [9]*string {
	return [...]*string{(*string)(&v.Stage), (*string)(&v.Code), &v.Part, &v.Path, &v.Rule, &v.Expected, &v.Got, &v.Message, &v.Hint}
}

// takeViolations moves the violations out of results. It returns nil if there are none.
func takeViolations(results []Result) (packed packedViolations) {
	if !slices.ContainsFunc(results, func(r Result) bool { return r.Invalid() }) {
		return nil
	}
	const usualNumberBytes = 14
	size := 2 * len(results)
	for i := range results {
		for j := range results[i].Violations {
			size += usualNumberBytes
			for _, text := range textsOf(&results[i].Violations[j]) {
				size += len(*text)
			}
		}
	}
	packed = make(packedViolations, 0, size)
	number := func(n int) { packed = binary.AppendUvarint(packed, uint64(n)) }
	for i := range results {
		number(len(results[i].Violations))
		for j := range results[i].Violations {
			v := &results[i].Violations[j]
			number(v.Line)
			number(v.Column)
			for _, text := range textsOf(v) {
				number(len(*text))
				packed = append(packed, *text...)
			}
		}
		results[i].Violations = nil
	}
	return packed
}

// restoredTo returns a copy of the results that they were taken from, with their violations.
func (p packedViolations) restoredTo(results []Result) []Result {
	if p == nil {
		return results
	}
	results = slices.Clone(results)
	all, at := string(p), 0
	number := func() int {
		n, length := binary.Uvarint(p[at:])
		at += length
		return int(n)
	}
	for i := range results {
		if count := number(); count > 0 {
			results[i].Violations = make([]validate.Violation, count)
		}
		for j := range results[i].Violations {
			v := &results[i].Violations[j]
			v.Line, v.Column = number(), number()
			for _, text := range textsOf(v) {
				length := number()
				*text, at = all[at:at+length], at+length
			}
		}
	}
	return results
}
