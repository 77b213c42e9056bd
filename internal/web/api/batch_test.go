package api

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/ingest"
	"schemagate/internal/ingest/inflight"
	"schemagate/internal/kafka"
	"schemagate/internal/problem"
)

func newList(limits config.Limits) ingest.List {
	memory := new(inflight.Reservation)
	_ = memory.Open(inflight.New(config.NewLive(config.Default())), "p") // a new budget has room
	return ingest.NewList(limits, memory)
}

// FuzzBatch holds what readBatch takes to what encoding/json reads in it.
func FuzzBatch(f *testing.F) {
	for _, seed := range []string{
		`{"records":[{"value":{"a":1,"a":2},"key":"k","headers":{"n":"v","m":null},"partition":0,"timestamp":"2026-01-31T12:00:00Z"}]}`,
		"\uFEFF" + `{"records":[{"value":null,"key":null,"headers":null,"partition":null,"timestamp":null},{"\u0076alue":[1],"key":{}}]}`,
		`{"records":[]} x`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		const most = 4
		list := recordList{List: newList(config.Limits{Records: most, BodyBytes: 1 << 20})}
		if list.readBatch(body) != nil || list.Confirm() != nil {
			return
		}
		var want struct {
			Records []struct {
				Value, Key json.RawMessage
				Headers    map[string]*string
				Partition  *int
			}
		}
		err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\uFEFF")), &want)
		if err != nil || len(list.Records) != len(want.Records) || len(list.Records) > most {
			t.Fatalf("got %d records; encoding/json has %d, %v", len(list.Records), len(want.Records), err)
		}
		for i, got := range list.Records {
			sent := want.Records[i]
			if string(sent.Key) == "null" {
				sent.Key = nil
			}
			samePartition := got.Partition == sent.Partition || got.Partition != nil && sent.Partition != nil && *got.Partition == *sent.Partition
			if !bytes.Equal(got.Value.Bytes, sent.Value) || !bytes.Equal(got.Key.Bytes, sent.Key) || !samePartition {
				t.Fatalf("record %d is %+v, want %+v", i, got, sent)
			}
			for name, value := range sent.Headers {
				if !slices.ContainsFunc(got.Headers, func(h kafka.Header) bool {
					return h.Key == name && (value == nil) == (h.Value == nil) && (value == nil || *value == string(h.Value))
				}) {
					t.Fatalf("record %d lost header %q: %q", i, name, got.Headers)
				}
			}
		}
	})
}

func TestWhatEveryRecordSharesCountsForEach(t *testing.T) {
	limits := config.Default().Limits
	body := []byte(`{"records":[` + strings.Repeat(`{"value":1,"headers":{"a":""}},`, limits.Records-1) + `{"value":1}]}`)
	headers := func(count, size int) contract.Record {
		return contract.Record{Headers: slices.Clip(slices.Repeat([]kafka.Header{{Key: "h", Value: make([]byte, size)}}, count))}
	}
	for name, test := range map[string]struct {
		shared  contract.Record
		refused bool
	}{
		"a few headers": {headers(10, 100), false},
		"many headers":  {headers(900, 0), true},
		"a long header": {headers(1, 50_000), true},
		"a long key":    {contract.Record{Key: contract.Datum{Encoding: contract.Text, Bytes: make([]byte, 50_000)}}, true},
	} {
		list := recordList{List: newList(limits), shared: test.shared}
		if err := list.readBatch(body); (err != nil) != test.refused || err != nil && problem.Of(err).Kind != problem.TooLarge {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
