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

// item is a record on its way to the gateway. If fileViolation is set, it stands for an invalid file instead.
type item struct {
	recordfile.Record
	file string
	// number counts records from 1 across all the files, as --skip does.
	number int
	// readTo is how many bytes of all the files had been read when this record was complete.
	readTo int64
	// line is the record as a line of NDJSON. It is nil for broken text that would change if it
	// were put on one line. Such text is sent alone, so that the gateway and the dead letter get
	// it as it is.
	line []byte

	fileViolation *finding
	result        client.Result
	// requestRefused says that the item's whole request was refused, so a later run must not skip it.
	requestRefused bool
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

// final reports whether the record has a result that sending it again would not change.
func (it *item) final() bool {
	switch it.result.Status {
	case "", client.Failed, client.Skipped, client.Unknown:
		return false
	}
	return true
}

// needsFixing reports whether the record belongs in the rejects file. A dead letter or an observed
// record does not: it is stored already, and could be written twice if it were sent again.
func (it *item) needsFixing() bool {
	status := it.result.Status
	return status == client.Rejected || status == client.Dropped || status == statusTooLarge
}

func notFinal(items []*item) []*item {
	return slices.DeleteFunc(slices.Clone(items), (*item).final)
}

func anyTooLarge(items []*item) bool {
	return slices.ContainsFunc(items, func(it *item) bool { return it.result.Status == statusTooLarge })
}
