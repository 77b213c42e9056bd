package ingest

import (
	"slices"
	"sync"

	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/ingest/inflight"
)

// List gathers the records of one body in pooled memory. It holds them to the limits, and reserves
// their memory as they come.
type List struct {
	Headers HeaderCount
	// Confirm is set if the records were cut from the body without a check of their syntax. Its error
	// refuses the whole request. The pipeline calls it unless each record proves valid, and so is JSON.
	Confirm func() error
	most    int
	pool    *sync.Pool // the one that entries goes back to
	*entries
}

// entries have one for each record.
type entries struct {
	Records []contract.Record
	// Lines has each record's line, if the body has lines.
	Lines   []int
	results []Result
}

// Long lists have a pool of their own. A request gets one only once it has been admitted as a
// large one, or thousands of requests that wait would each hold a list that nothing counts.
var (
	shortLists = sync.Pool{New: func() any { return new(entries) }}
	longLists  = sync.Pool{New: func() any { return new(entries) }}
)

// NewList returns a list that counts in a reservation. The caller must release it.
func NewList(limits config.Limits, memory *inflight.Reservation) List {
	return List{
		Headers: HeaderCount{Memory: memory, BodyBytes: limits.BodyBytes}, most: limits.Records,
		pool: &shortLists, entries: shortLists.Get().(*entries),
	}
}

// Add copies a record to the end of the list. A long split is done in turns, so call the reservation's EndTurn after it.
func (l *List) Add(record *contract.Record) error {
	switch len(l.Records) {
	case l.most:
		return TooManyRecords(l.most)
	case manyRecords:
		long := longLists.Get().(*entries)
		long.Records, long.Lines = append(long.Records, l.Records...), append(long.Lines, l.Lines...)
		l.Release()
		l.pool, l.entries = &longLists, long
	}
	l.Records = append(l.Records, *record)
	return ReserveSplit(l.Headers.Memory, len(l.Records))
}

// Fill gives a request the list's records, and room for their results. Neither may be used after Release.
func (l *List) Fill(request *Request) {
	l.results = slices.Grow(l.results, len(l.Records))[:len(l.Records)]
	request.Records, request.roomForResults = l.Records, l.results
	request.Memory, request.confirmSplit = l.Headers.Memory, l.Confirm
}

// Release keeps the list's memory for another request, unless it is unusually long.
func (l *List) Release() {
	const keptRecords = 2000
	if cap(l.Records) <= keptRecords {
		clear(l.Records)
		clear(l.results)
		*l.entries = entries{l.Records[:0], l.Lines[:0], l.results[:0]}
		l.pool.Put(l.entries)
	}
	l.entries = nil
}
