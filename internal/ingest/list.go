package ingest

import (
	"slices"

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
	*entries
	results *[]Result // nil until Fill
}

// entries have one for each record.
type entries struct {
	Records []contract.Record
	// Lines has each record's line, if the body has lines.
	Lines []int
}

// Results have pools of their own, because their memory is not yet reserved while a body is split.
var (
	lists       pools[entries]
	resultLists pools[[]Result]
)

// NewList returns a list that counts in a reservation. The caller must release it.
func NewList(limits config.Limits, memory *inflight.Reservation) List {
	return List{Headers: HeaderCount{Memory: memory, BodyBytes: limits.BodyBytes}, most: limits.Records, entries: lists.get(0)}
}

// Add copies a record to the end of the list. A long split is done in turns, so call the reservation's EndTurn after it.
func (l *List) Add(record *contract.Record) error {
	count := len(l.Records)
	if count == l.most {
		return TooManyRecords(l.most)
	}
	if sizeClass(count+1) > sizeClass(count) {
		longer := lists.get(count + 1)
		longer.Records = append(slices.Grow(longer.Records, min(2*count, l.most)), l.Records...)
		longer.Lines = append(longer.Lines, l.Lines...)
		l.Release()
		l.entries = longer
	}
	l.Records = append(l.Records, *record)
	return ReserveSplit(l.Headers.Memory, len(l.Records))
}

// Fill gives a request the list's records, and room for their results. Neither may be used after Release.
func (l *List) Fill(request *Request) {
	count := len(l.Records)
	if l.results = resultLists.get(count); cap(*l.results) < count {
		*l.results = make([]Result, count)
	}
	*l.results = (*l.results)[:count]
	request.Records, request.roomForResults = l.Records, *l.results
	request.Memory, request.confirmSplit = l.Headers.Memory, l.Confirm
}

// Release keeps the list's memory for another request.
func (l *List) Release() {
	count := len(l.Records)
	clear(l.Records)
	*l.entries = entries{l.Records[:0], l.Lines[:0]}
	lists.put(count, l.entries)
	if l.results != nil {
		clear(*l.results)
		resultLists.put(count, l.results)
	}
	l.entries, l.results = nil, nil
}
