package api

import (
	"bytes"
	"strings"

	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/files/split"
	"schemagate/internal/ingest"
	"schemagate/internal/problem"
	"schemagate/internal/web"
)

// recordList gathers a body's records.
type recordList struct {
	ingest.List
	// shared holds the key and headers that the request gives every record.
	shared contract.Record
	// identities is as in ingest.Request.
	identities []string
}

// newRecordList returns a list that counts in the body's memory. The caller must release it.
func newRecordList(limits config.Limits, body *web.Body) *recordList {
	return &recordList{List: ingest.NewList(limits, body.Memory())}
}

func (l *recordList) fill(read bodyReader, text []byte) error {
	defer l.Headers.Memory.EndTurn()
	return badBody(read(l, text))
}

func badBody(err error) error { return web.BadBody(err, "; nothing was written") }

// walk returns a walker whose Record may be used for this list.
func (l *recordList) walk(body []byte) *split.Walker {
	walker := split.NewWalker(body)
	l.Confirm = func() error { return badBody(walker.Confirm()) }
	return walker
}

// bodyReader splits a body into records. An error that is not a *problem.Error becomes a 400.
type bodyReader func(*recordList, []byte) error

func unlessEmpty(read bodyReader) bodyReader {
	return func(l *recordList, body []byte) error {
		if len(body) == 0 {
			return problem.BadRequest.New("the body is empty")
		}
		return read(l, body)
	}
}

// readerFor picks a reader. splitArray demands a JSON array, and maySplit only splits the body if it is one.
func readerFor(mediaType string, splitArray, maySplit bool) (bodyReader, error) {
	var read bodyReader
	switch {
	case isJSON(mediaType) && splitArray:
		return (*recordList).readArray, nil
	case isJSON(mediaType) && maySplit:
		read = (*recordList).readArrayOrOne
	case isJSON(mediaType):
		read = (*recordList).readOne
	case mediaType == "application/x-ndjson", mediaType == "application/ndjson",
		mediaType == "application/jsonl", mediaType == "application/x-jsonlines":
		read = (*recordList).readLines
	case mediaType == string(contract.Binary):
		read = (*recordList).readFramed
	default:
		return nil, problem.UnsupportedMedia.New(
			"Content-Type %.80q is not supported here: use application/json, application/x-ndjson or application/octet-stream", mediaType)
	}
	if splitArray {
		return nil, problem.BadRequest.New("split=true takes a JSON array as application/json, not %s", mediaType)
	}
	return read, nil
}

// isJSON also accepts the types that curl and browsers send by default. It does not accept
// REST Proxy's types, whose bodies wrap the records and belong on its own routes.
func isJSON(mediaType string) bool {
	switch mediaType {
	case "", "application/json", "text/plain", "application/x-www-form-urlencoded":
		return true
	}
	return strings.HasSuffix(mediaType, "+json") && !strings.HasPrefix(mediaType, "application/vnd.kafka.")
}

func (l *recordList) add(record *contract.Record) error {
	// Each record gets its own copy of the shared key and headers, so a small request could
	// otherwise cost hundreds of megabytes.
	if len(l.Records)*l.sharedBytes() > l.Headers.BodyBytes {
		return problem.TooLarge.New("repeated for each record, ?key= and the Kafka-Header-* headers are over %d bytes, "+
			"which is limits.body_bytes; send fewer records at a time", l.Headers.BodyBytes)
	}
	return l.Add(record)
}

func (l *recordList) sharedBytes() int {
	const headerOverhead = 40 // the size of a kafka.Header
	size := len(l.shared.Key.Bytes)
	for _, header := range l.shared.Headers {
		size += len(header.Key) + len(header.Value) + headerOverhead
	}
	return size
}

func (l *recordList) addValue(encoding contract.Encoding, value []byte) error {
	err := l.add(&l.shared)
	if err == nil {
		l.Records[len(l.Records)-1].Value = contract.Datum{Encoding: encoding, Bytes: value}
	}
	return err
}

func (l *recordList) readOne(body []byte) error    { return l.addValue(contract.JSON, body) }
func (l *recordList) readFramed(body []byte) error { return l.addValue(contract.Binary, body) }

func (l *recordList) readLines(body []byte) error {
	for piece := range split.Lines(body) {
		if err := l.addValue(contract.JSON, piece.Text); err != nil {
			return err
		}
		l.Lines = append(l.Lines, piece.Line)
	}
	return nil
}

// readArrayOrOne is for a topic with split: true. Some shippers leave out the brackets around a single record.
func (l *recordList) readArrayOrOne(body []byte) error {
	if bytes.HasPrefix(bytes.TrimLeft(body, "\uFEFF \t\r\n"), []byte("[")) {
		return l.readArray(body)
	}
	return l.readOne(body)
}

// readArray refuses the whole request if the array is not JSON, since its
// records cannot then be told apart.
func (l *recordList) readArray(body []byte) error {
	walker := l.walk(body)
	err := walker.Array("with split=true, the body", func() error {
		value, err := walker.Record()
		if err != nil {
			return err
		}
		return l.addValue(contract.JSON, value)
	})
	if err != nil {
		return err
	}
	return walker.End()
}
