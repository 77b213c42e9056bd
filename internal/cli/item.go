package cli

import (
	"encoding/json"
	"slices"
	"unicode/utf8"

	"schemagate/client"
	"schemagate/internal/files/recordfile"
)

// statusTooLarge is the status of a record that no request could carry.
const statusTooLarge client.Status = "too_large"

// item is a record on its way to the gateway, or else the fault of a whole file.
type item struct {
	recordfile.Record
	file string
	// number counts records from 1 across all the files, as --skip does.
	number int
	// readTo is how many bytes of all the files had been read by then.
	readTo int64
	// line is the record for an NDJSON request. It is nil for broken text that
	// has to travel alone to reach the gateway, and a dead letter, as it is.
	line []byte

	fileFault *fault
	result    client.Result
	// heldUp says that its request was refused whole, so a later run must not skip it.
	heldUp bool
}

func newItem(file string, record recordfile.Record) *item {
	it := &item{Record: record, file: file}
	lone := string(record.Text) == "{" || string(record.Text) == "["
	if !lone && (!record.Multiline() || json.Valid(record.Text) && utf8.Valid(record.Text)) {
		it.line = record.OneLine()
	}
	return it
}

func (it *item) sharesRequest() bool { return it.line != nil }

func (it *item) body() []byte {
	if it.line != nil {
		return it.line
	}
	return it.Text
}

func (it *item) refuseAsTooLarge(hint string) {
	it.result = client.Result{Status: statusTooLarge, Violations: tooLarge(hint)}
}

// settled reports whether the record has a verdict that sending it again would not improve.
func (it *item) settled() bool {
	switch it.result.Status {
	case "", client.Failed, client.Skipped, client.Unknown:
		return false
	}
	return true
}

// needsFixing leaves out dead letters: they are kept already, and would be
// written twice if they were both sent again and replayed.
func (it *item) needsFixing() bool {
	status := it.result.Status
	return status == client.Rejected || status == client.Dropped || status == statusTooLarge
}

func unsettled(items []*item) []*item {
	return slices.DeleteFunc(slices.Clone(items), (*item).settled)
}

func anyTooLarge(items []*item) bool {
	return slices.ContainsFunc(items, func(it *item) bool { return it.result.Status == statusTooLarge })
}
