package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// tagHeader is the record header that holds a request's tag.
const tagHeader = "request"

// expectedStatuses are those that a well-formed request may get, whatever fails.
var expectedStatuses = []int{
	http.StatusOK, http.StatusAccepted, http.StatusMultiStatus, http.StatusUnprocessableEntity, http.StatusServiceUnavailable,
}

// post makes one attempt. It does not use the project's client, whose retries
// would hide attempts from the ledger.
func (l *load) post(ctx context.Context, to *gateway, r *request) reply {
	route, contentType, body := l.encode(r)
	address := "http://" + to.front.Address() + "/v1/topics/" + l.names.topic(r.topic) + route
	// A body that cannot be read twice keeps net/http from repeating the request by itself.
	call, err := http.NewRequestWithContext(ctx, http.MethodPost, address, io.NopCloser(bytes.NewReader(body)))
	if err != nil {
		return reply{malformed: err}
	}
	call.ContentLength = int64(len(body))
	call.Header.Set("Content-Type", contentType)
	call.Header.Set("Gateway-Producer", fmt.Sprint("producer-", r.events[0]/idsPerProducer))
	call.Header.Set("Kafka-Header-"+tagHeader, strconv.Itoa(r.tag))
	if r.habits.idempotent {
		call.Header.Set("Idempotency-Key", strconv.Itoa(r.tag))
	}
	response, err := l.client.Do(call)
	if err != nil {
		return reply{}
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return reply{}
	}
	return parseReply(response.StatusCode, body, len(r.events))
}

func (l *load) encode(r *request) (route, contentType string, body []byte) {
	route, contentType = "/records", "application/json"
	query := url.Values{}
	if r.habits.kind == avroPartial {
		query.Set("partial", "true")
	}
	texts := make([][]byte, len(r.events))
	for i, id := range r.events {
		e, f := l.seed.event(id)
		texts[i] = e.text(f)
		switch {
		case r.habits.shape == envelope && r.habits.keyless:
			texts[i] = fmt.Appendf(nil, `{"value":%s}`, texts[i])
		case r.habits.shape == envelope:
			texts[i] = fmt.Appendf(nil, `{"key":"%s","value":%s}`, e.Account, texts[i])
		case r.habits.shape == single && !r.habits.keyless:
			query.Set("key", e.Account)
		}
	}
	switch r.habits.shape {
	case single:
		body = texts[0]
	case lines:
		contentType, body = "application/x-ndjson", bytes.Join(texts, []byte("\n"))
	case envelope:
		route, body = "/batch", fmt.Appendf(nil, `{"records":[%s]}`, bytes.Join(texts, []byte(",")))
	}
	return route + "?" + query.Encode(), contentType, body
}

func parseReply(status int, body []byte, records int) reply {
	var document struct {
		Type    string   `json:"type"`
		Results []answer `json:"results"`
	}
	err := json.Unmarshal(body, &document)
	r := reply{status: status, problem: strings.TrimPrefix(document.Type, "urn:schemagate:problem:"), answers: document.Results}
	switch {
	case err != nil:
		r.malformed = fmt.Errorf("a %d that cannot be read: %w", status, err)
	case !slices.Contains(expectedStatuses, status):
		r.malformed = fmt.Errorf("a %d: %.300s", status, body)
	case len(r.answers) != records && (r.answers != nil || status != http.StatusServiceUnavailable):
		r.malformed = fmt.Errorf("a %d with %d results for %d records", status, len(r.answers), records)
	case status < 500 && r.has(failed, unknown):
		r.malformed = fmt.Errorf("a %d that hides a failed or unknown record", status)
	}
	return r
}
