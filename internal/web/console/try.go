package console

import (
	"strings"

	"schemagate/internal/contract"
	"schemagate/internal/ingest"
	"schemagate/internal/problem"
)

type tryPage struct {
	Value, Key, Record string
	// Result is nil until a payload has been checked.
	Result  *ingest.Result
	Listing recordListing
}

var tryFrame = frame{Title: "Try a payload", Tab: "try"}

func showTry(v *visit) error { return render(v, "try.html", tryFrame, tryPage{}) }

func (h *Handlers) try(v *visit) error {
	page := tryPage{Value: v.textarea("value"), Key: v.form.Get("key"), Record: strings.TrimSpace(v.form.Get("record"))}
	record := contract.Record{Value: contract.Datum{Encoding: contract.JSON, Bytes: asRecord(page.Value)}}
	if page.Key != "" {
		record.Key = contract.Datum{Encoding: contract.Text, Bytes: []byte(page.Key)}
	}
	results, err := h.Pipeline.Ingest(v.Request().Context(), v.Settings, &ingest.Request{
		Topic: v.topic, Producer: v.Caller.Name, RecordName: page.Record, Records: []contract.Record{record}, DryRun: true,
		Memory: v.body.Memory(),
	})
	around := tryFrame
	if err != nil && !problem.Is(err, problem.InvalidRecords) {
		around.Failure = err
	} else {
		page.Result = &results[0]
		page.Listing = listRecord(shownDatum{bytes: record.Key.Bytes}, shownDatum{bytes: record.Value.Bytes}, page.Result.Violations)
	}
	return render(v, "try.html", around, page)
}
