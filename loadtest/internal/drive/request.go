package drive

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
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
	// KeepPlaces notes where each record was said to be written, in up to 32 bytes a record.
	KeepPlaces bool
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
		body := bytes.Join(records, []byte("\n"))
		for topic, name := range load.Topics {
			wire, err := spell(load, root.JoinPath("v1", "topics", url.PathEscape(name), "records"), body)
			if err != nil {
				return nil, fmt.Errorf("preparing a request: %w", err)
			}
			requests = append(requests, request{wire: wire, topic: topic, firstRecord: first, recordBytes: size})
		}
	}
	return requests, nil
}

func spell(load Load, target *url.URL, body []byte) ([]byte, error) {
	post, err := http.NewRequest(http.MethodPost, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	post.Header.Set("User-Agent", "loadtest")
	post.Header.Set("Content-Type", "application/x-ndjson")
	if load.PerRequest == 1 {
		post.Header.Set("Content-Type", "application/json")
	}
	if load.Token != "" {
		post.Header.Set("Authorization", "Bearer "+load.Token)
	}
	var wire bytes.Buffer
	err = post.Write(&wire)
	return wire.Bytes(), err
}
