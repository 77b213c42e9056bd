package ingest

import (
	"strconv"
	"testing"

	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/ingest/inflight"
)

func TestAListKeepsItsRecordsAndReusesNoMuchLongerOne(t *testing.T) {
	settings := config.Default()
	budget := inflight.New(config.NewLive(settings))
	// Each short list comes after a long one, whose memory is then in a pool.
	for _, count := range []int{settings.Limits.Records, 1, 4097, manyRecords, 4096, manyRecords + 1, 300, 129, 128} {
		memory := new(inflight.Reservation)
		if err := memory.Open(budget, "p"); err != nil {
			t.Fatal(err)
		}
		list := NewList(settings.Limits, memory)
		for i := range count {
			if err := list.Add(&contract.Record{Name: strconv.Itoa(i)}); err != nil {
				t.Fatal(err)
			}
			list.Lines = append(list.Lines, i)
		}
		var request Request
		list.Fill(&request)
		if len(request.Records) != count || len(list.Lines) != count || len(request.roomForResults) != count {
			t.Fatalf("%d records became %d, with %d lines and %d results", count, len(request.Records), len(list.Lines), len(request.roomForResults))
		}
		for i := range count {
			if request.Records[i].Name != strconv.Itoa(i) || list.Lines[i] != i || request.roomForResults[i].Status != "" {
				t.Fatalf("place %d of %d has record %s, line %d and %+v", i, count, request.Records[i].Name, list.Lines[i], request.roomForResults[i])
			}
			request.roomForResults[i].Status = Accepted
		}
		// Twice the count is allowed for, and Go rounds an allocation up.
		if held := max(cap(request.Records), cap(list.Lines), cap(request.roomForResults)); held > 3*max(count, manyRecords) {
			t.Errorf("%d records hold room for %d", count, held)
		}
		list.Release()
		memory.Release()
	}
}
