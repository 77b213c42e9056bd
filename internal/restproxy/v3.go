package restproxy

import (
	"bytes"
	"errors"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"

	"schemagate/internal/ingest"
	"schemagate/internal/problem"
)

// produceV3 takes a body of unknown length as a stream. One with a length is
// read whole first, since its sender may not read replies until it has sent it.
func (p *proxy) produceV3(c echo.Context) error {
	if c.Request().ContentLength < 0 {
		return p.serveStream(c)
	}
	s, err := p.newSequence(c)
	if err != nil {
		return err
	}
	body, err := p.Bodies.Read(c.Response().Writer, c.Request(), p.Config.Now().Limits.BodyBytes)
	var entries []entry
	if err == nil {
		entries, err = parseEntries(body.Bytes(), p.Config.Now().Limits.Records)
		body.Release()
	}
	if err != nil {
		if kind := problem.Of(err).Kind; kind == problem.TooLarge {
			return kind.New("%v, or stream them with Transfer-Encoding: chunked", err)
		}
		return err
	}
	setReplyType(c)
	s.emit = func(answer v3Reply) {
		if answer.Code == http.StatusConflict && !c.Response().Committed {
			c.Response().WriteHeader(http.StatusConflict)
		}
		_, _ = c.Response().Write(appendReply(nil, answer)) // it fails only if the caller has gone
	}
	s.produce(c.Request().Context(), entries)
	return nil
}

var errNoRecords = unprocessable.New(`the body is empty: send a record such as {"value":{"type":"JSON","data":…}}`)

// parseEntries makes text that is not JSON the last entry, as it is in a stream.
func parseEntries(body []byte, mostRecords int) ([]entry, error) {
	var entries []entry
	for values := newFrames(bytes.NewReader(body), len(body)); ; {
		value, err := values.next()
		switch {
		case errors.Is(err, io.EOF) && entries == nil:
			return nil, errNoRecords
		case errors.Is(err, io.EOF):
			return entries, nil
		case len(entries) == mostRecords:
			return nil, ingest.TooManyRecords(mostRecords)
		case err != nil:
			return append(entries, entry{err: err}), nil //nolint:nilerr // the entries before it are still produced
		}
		entries = append(entries, parseEntry(value, entryFields))
	}
}

func appendReply(dst []byte, answer v3Reply) []byte {
	text, err := json.Marshal(answer, replyOptions)
	if err != nil {
		panic(err) // it holds only strings and numbers
	}
	return append(append(dst, text...), "\r\n"...)
}
