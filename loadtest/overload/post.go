package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"io"
	"net/http"
)

// mostClients is twice the default limits.connections.
const mostClients = 4096

var httpClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: mostClients}}

const (
	ndjson = "application/x-ndjson"
	framed = "application/octet-stream"
)

// post is a request that can be sent any number of times.
type post struct {
	path, contentType, encoding string
	body                        []byte
}

func recordsOf(topic string) string { return "/v1/topics/" + topic + "/records" }

// answer has a status of 0 if no whole reply came.
type answer struct {
	status     int
	retryAfter bool
	start      string // of the body, or the error
}

// send gives each request a new Idempotency-Key, so that the gateway's window of answers fills up too.
func (p post) send(ctx context.Context, url string) answer {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url+p.path, bytes.NewReader(p.body))
	if err != nil {
		return answer{start: err.Error()}
	}
	request.Header = http.Header{"Content-Type": {p.contentType}, "Content-Encoding": {p.encoding}, "Idempotency-Key": {rand.Text()}}
	response, err := httpClient.Do(request)
	if err != nil {
		return answer{start: err.Error()}
	}
	defer response.Body.Close()
	start, _ := io.ReadAll(io.LimitReader(response.Body, 500)) // a failure recurs below
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		return answer{start: err.Error()}
	}
	return answer{response.StatusCode, response.Header.Get("Retry-After") != "", string(start)}
}

func (a answer) turnedAway() bool { return a.status == http.StatusServiceUnavailable && a.retryAfter }

func gzipped(plain []byte) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write(plain) // a bytes.Buffer takes everything
	_ = writer.Close()
	return packed.Bytes()
}
