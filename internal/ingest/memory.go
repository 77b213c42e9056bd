package ingest

import (
	"schemagate/internal/ingest/inflight"
	"schemagate/internal/problem"
)

// Estimates of the memory that a request holds beside its body, in bytes.
const (
	// requestCost is for the request's goroutine and its HTTP state.
	requestCost = 12 << 10
	// splitCost is for a record's entry in the list that a body is split into, which can have room for twice its records.
	splitCost = 384
	// recordCost is for the record's entries in the later lists, and for its part of the reply.
	recordCost = 768
	// HeaderCost is for a record header's entry in a growing list.
	HeaderCost = 100
)

const (
	// violationCopies counts the violation itself, and its text in a reply's growing buffer or in a dead letter.
	violationCopies = 4
	// encodedCopies counts the encoded record, and its copy in the batch for Kafka.
	encodedCopies = 2
)

// manyRecords is the number of records from which a request cannot count as small.
const manyRecords = 64

// reserve takes more memory. The work is given back when Ingest returns, and the results by the caller.
func (r *Request) reserve(work, results int) error {
	if err := r.Memory.Take(work + results); err != nil {
		return err
	}
	r.workBytes, r.resultBytes = r.workBytes+work, r.resultBytes+results
	return nil
}

// ReleaseResults gives back what Memory holds for the results. It is for a reservation that serves further Requests.
func (r *Request) ReleaseResults() {
	if r.resultBytes > 0 {
		r.Memory.Give(r.resultBytes)
		r.resultBytes = 0
	}
}

// reserveGrowth takes what the check has needed beyond the estimate at admission:
// for defaults that make records larger, and for violations.
func (b *batch) reserveGrowth(outgoingBytes int) error {
	encoded, violations := b.check.Memory()
	work := max(encoded+outgoingBytes-b.reservedWork, 0)
	results := max(violationCopies*violations-b.reservedResults, 0)
	if work+results == 0 {
		return nil
	}
	b.reservedWork, b.reservedResults = b.reservedWork+work, b.reservedResults+results
	return b.request.reserve(work, results)
}

// ReserveSplit is called after each record that is split from a body, with the count
// so far. A body of 20 kB can have so many records that their list takes 4 MB.
// A long split is done in turns, so call the reservation's EndTurn after it.
func ReserveSplit(memory *inflight.Reservation, records int) error {
	memory.Pace(records)
	if records%manyRecords != 0 {
		return nil
	}
	if records == manyRecords { // If it must wait, it should do so before it holds much.
		if err := memory.Expect(manyRecords * (splitCost + recordCost)); err != nil {
			return err
		}
	}
	return memory.Take(manyRecords * splitCost)
}

// BodyBytesPerHeader is how much of limits.body_bytes allows one record header, in a body or in a Kafka client's batch.
const BodyBytesPerHeader = 40

// HeaderCount bounds the record headers in one body, and reserves their memory
// while they are read. A header can take fifteen times the size of its text.
type HeaderCount struct {
	Memory    *inflight.Reservation
	BodyBytes int
	count     int
}

// Add counts one record's headers.
func (h *HeaderCount) Add(headers int) error {
	if headers == 0 {
		return nil
	}
	if h.count += headers; h.count > h.BodyBytes/BodyBytesPerHeader {
		return problem.TooLarge.New("the records have more than %d headers together, one for each %d of limits.body_bytes; send fewer at a time",
			h.BodyBytes/BodyBytesPerHeader, BodyBytesPerHeader)
	}
	return h.Memory.Take(headers * HeaderCost)
}
