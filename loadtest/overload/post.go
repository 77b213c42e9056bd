package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"strings"
	"sync"
)

// mostClients is twice the default limits.connections.
const mostClients = 4096

// sender is who posts, and how. Senders share no connections.
type sender struct {
	producer  string
	overHTTP2 bool
}

var clients sync.Map // from a sender to its *http.Client

func (s sender) client() *http.Client {
	client, ok := clients.Load(s)
	if !ok {
		protocols := new(http.Protocols)
		protocols.SetHTTP1(!s.overHTTP2)
		protocols.SetUnencryptedHTTP2(s.overHTTP2)
		client, _ = clients.LoadOrStore(s, &http.Client{Transport: &http.Transport{Protocols: protocols, MaxIdleConnsPerHost: mostClients}})
	}
	return client.(*http.Client)
}

func closeIdleConnections() {
	for _, client := range clients.Range {
		client.(*http.Client).CloseIdleConnections()
	}
}

const (
	ndjson = "application/x-ndjson"
	framed = "application/octet-stream"
)

// post is a request that can be sent any number of times.
type post struct {
	path, contentType, encoding string
	body                        []byte
	sender
	// key is the Idempotency-Key. If it is empty, each request gets a new one, so that the gateway's
	// window of answers fills up too. With unkeyed, a request has none.
	key     string
	unkeyed bool
}

func items(record string, count int) post {
	return post{path: recordsOf("items"), contentType: ndjson, body: []byte(strings.Repeat(record+"\n", count))}
}

func (p post) inHTTP2() post {
	p.overHTTP2 = true
	return p
}

func (p post) compressed(encoding string, body []byte) post {
	p.encoding, p.body = encoding, body
	return p
}

func recordsOf(topic string) string { return "/v1/topics/" + topic + "/records" }

// answer has a status of 0 if no whole reply came.
type answer struct {
	status     int
	retryAfter bool
	start      string // of the body, or the error
}

func (p post) send(ctx context.Context, url string) answer {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url+p.path, bytes.NewReader(p.body))
	if err != nil {
		return answer{start: err.Error()}
	}
	request.Header = http.Header{"Content-Type": {p.contentType}, "Content-Encoding": {p.encoding}, "Gateway-Producer": {p.producer}}
	if !p.unkeyed {
		request.Header.Set("Idempotency-Key", cmp.Or(p.key, rand.Text()))
	}
	response, err := p.client().Do(request)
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
