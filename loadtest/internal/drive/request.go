package drive

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Load says what to send, and where.
type Load struct {
	// URL is the server's root, http or https.
	URL   string
	Token string
	// Topics take requests in turn.
	Topics []string
	// Records are sent round and round. None may hold a line break.
	Records     [][]byte
	PerRequest  int
	Connections int
	Envelope    Envelope
	// KeepPlaces notes where each record was said to be written, in up to 32 bytes a record.
	KeepPlaces bool
}

// Envelope is how a request carries its records. The zero value is NDJSON, or plain JSON for one record.
type Envelope int

// The envelopes.
const (
	Lines Envelope = iota
	Array
	Batch
	RESTProxy
)

// spelling is an envelope's route, with %s for the topic, and the text around its records.
type spelling struct{ route, contentType, before, between, after string }

var spellings = [...]spelling{
	Lines:     {"v1/topics/%s/records", "application/x-ndjson", "", "\n", ""},
	Array:     {"v1/topics/%s/records?split=true", "application/json", "[", ",", "]"},
	Batch:     {"v1/topics/%s/batch", "application/json", `{"records":[{"value":`, `},{"value":`, "}]}"},
	RESTProxy: {"topics/%s", "application/vnd.kafka.json.v2+json", `{"records":[{"value":`, `},{"value":`, "}]}"},
}

// request is ready for the socket.
type request struct {
	wire        []byte
	topic       int // in Load.Topics
	firstRecord int // in Load.Records
	recordBytes int
}

// requestBytes is four times what a gateway takes by default.
const requestBytes = 64 << 20

// buildRequests covers every record at least once on every topic.
func buildRequests(load Load, root *url.URL) ([]request, error) {
	var requests []request
	envelope := spellings[load.Envelope]
	if load.Envelope == Lines && load.PerRequest == 1 {
		envelope.contentType = "application/json"
	}
	for first := 0; first < len(load.Records); first += load.PerRequest {
		records := make([][]byte, load.PerRequest)
		size := 0
		for i := range records {
			records[i] = load.Records[(first+i)%len(load.Records)]
			size += len(records[i])
		}
		if size > requestBytes {
			return nil, fmt.Errorf("%d records make a request of over %d MiB", load.PerRequest, requestBytes>>20)
		}
		body := slices.Concat([]byte(envelope.before), bytes.Join(records, []byte(envelope.between)), []byte(envelope.after))
		for topic, name := range load.Topics {
			path, query, _ := strings.Cut(fmt.Sprintf(envelope.route, url.PathEscape(name)), "?")
			target := root.JoinPath(path)
			target.RawQuery = query
			wire, err := spell(target, envelope.contentType, load.Token, body)
			if err != nil {
				return nil, fmt.Errorf("preparing a request: %w", err)
			}
			requests = append(requests, request{wire: wire, topic: topic, firstRecord: first, recordBytes: size})
		}
	}
	return requests, nil
}

func spell(target *url.URL, contentType, token string, body []byte) ([]byte, error) {
	post, err := http.NewRequest(http.MethodPost, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	post.Header.Set("User-Agent", "loadtest")
	post.Header.Set("Content-Type", contentType)
	if token != "" {
		post.Header.Set("Authorization", "Bearer "+token)
	}
	var wire bytes.Buffer
	err = post.Write(&wire)
	return wire.Bytes(), err
}
