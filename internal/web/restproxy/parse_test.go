package restproxy

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/ingest"
	"schemagate/internal/ingest/inflight"
	"schemagate/internal/problem"
)

func FuzzBodies(f *testing.F) {
	const record = `"partition_id":1,"timestamp":"2026-01-31T12:00:00Z","headers":[{"name":"a","value":"YQ=="}],` +
		`"key":{"type":"JSON","data":"\u00e9😀\u001f"},"value":{"type":"BINARY","schema_id":1,"data":"AAAAAAE="}}`
	for _, seed := range []string{
		`{"key_schema":"\"string\"","value_schema_id":1,"records":[{"key":"YQ==","value":"e30=","partition":0,"headers":[{"name":"a"}]},{"key":{"a":["\\"]}}]}`,
		"\uFEFF{" + record + "\r\n" + `{"value":{"type":"STRING","data":"{}"}}[]`,
		`{"entries":[{"id":"a",` + record + `]}`,
		`syntax = "proto3"; package a.b; message C {}`,
		`{"type":"record","name":"C","namespace":"a"}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		const most = 4
		limits := config.Limits{Records: most, BodyBytes: 1 << 20}
		isJSON := json.Valid(bytes.TrimPrefix(body, []byte("\uFEFF")))
		for _, f := range []format{formatBinary, formatJSON, formatAvro} {
			parsed, err := parseV2(body, f, new(ingest.NewList(limits, newReservation())))
			if err == nil {
				err = parsed.Confirm()
			}
			if mustBlameCaller(t, err); err == nil && (!isJSON || len(parsed.Records) == 0 || len(parsed.Records) > most) {
				t.Errorf("v2 gave %+v", parsed)
			}
		}
		batch, err := parseBatch(body, newEntryCount(limits, newReservation()))
		if mustBlameCaller(t, err); err == nil && (!isJSON || len(batch) == 0 || len(batch) > most) {
			t.Errorf("the batch is %+v", batch)
		}
		entries, err := parseEntries(body, newEntryCount(limits, newReservation()))
		mustBlameCaller(t, err)
		for _, e := range append(entries, batch...) {
			mustBlameCaller(t, e.err)
		}
		if whole, dripped := allFrames(bytes.NewReader(body)), allFrames(iotest.OneByteReader(bytes.NewReader(body))); !reflect.DeepEqual(whole, dripped) {
			t.Errorf("read at once, the frames are %q; byte by byte, %q", whole, dripped)
		}
		if spelled := respell(body); jsontext.Value(body).IsValid() && !reflect.DeepEqual(decoded(body), decoded(spelled)) {
			t.Errorf("respelled as %q", spelled)
		}
		contract.RecordNameInSchema(string(body))
	})
}

func newReservation() *inflight.Reservation {
	reservation := new(inflight.Reservation)
	_ = reservation.Open(inflight.New(config.NewLive(config.Default())), "p") // a new budget has room
	return reservation
}

func mustBlameCaller(t *testing.T, err error) {
	t.Helper()
	if err != nil && problem.Of(err).Kind.Status >= http.StatusInternalServerError {
		t.Errorf("a bad body gave %v", err)
	}
}

func allFrames(body io.Reader) (all []string) {
	for values := newFrames(body, 300, newReservation().Take); ; {
		value, err := values.next()
		if err != nil {
			return append(all, map[bool]string{true: "end", false: "fault"}[errors.Is(err, io.EOF)])
		}
		all = append(all, string(value))
	}
}

func decoded(text []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return err
	}
	return value
}

func TestUnknownOutcomeIsSaid(t *testing.T) {
	result := ingest.Result{Status: ingest.Unknown, Err: problem.KafkaUnavailable.New("no answer")}
	if offset := newV2Offset(0, &result); *offset.Code != codeRetriable || offset.Status != ingest.Unknown || offset.Offset != nil ||
		!strings.HasPrefix(*offset.Error, "outcome unknown") {
		t.Errorf("v2 says %+v", offset)
	}
	v3 := new(sequence).newReply(&entry{}, &result)
	if v3.Code != codeRetriable || v3.Status != ingest.Unknown || !strings.HasPrefix(v3.Message, "outcome unknown") || !stopsSequence(&result) {
		t.Errorf("v3 says %+v", v3)
	}
}
