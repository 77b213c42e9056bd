package restproxy

import (
	"bytes"
	"errors"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"

	"schemagate/internal/config"
	"schemagate/internal/ingest"
	"schemagate/internal/ingest/inflight"
	"schemagate/internal/problem"
	"schemagate/internal/web"
)

// produceV3 serves a body of unknown length as a stream. A body with a length is read whole
// first, because its sender may read no replies until it has sent it all.
func (h *Handlers) produceV3(c *web.Context) error {
	if c.Request().ContentLength < 0 {
		return h.serveStream(c)
	}
	s, err := h.newSequence(c)
	if err != nil {
		return err
	}
	body, err := s.readBody()
	var entries []entry
	if err == nil {
		defer body.Release()
		s.memory = body.Memory()
		entries, err = parseEntries(body.Bytes(), newEntryCount(c.Settings.Limits, s.memory))
	}
	if err != nil {
		if kind := problem.Of(err).Kind; kind == problem.TooLarge {
			return kind.New("%v, or stream them with Transfer-Encoding: chunked", err)
		}
		return err
	}
	c.SetContentType(echo.MIMEApplicationJSON)
	s.emit = func(answer v3Reply) {
		if answer.Code == http.StatusConflict && !c.Response().Committed {
			c.Response().WriteHeader(http.StatusConflict)
		}
		c.Send(appendReply(nil, answer))
	}
	s.produce(c.Request().Context(), entries)
	return s.refusal
}

var errNoRecords = unprocessable.New(`the body is empty: send a record such as {"value":{"type":"JSON","data":…}}`)

// entryCount checks the entries of one body against the limits, and reserves their memory as they
// are read. A long body is read in turns, so call the reservation's EndTurn afterwards.
type entryCount struct {
	most, read int
	headers    ingest.HeaderCount
}

func newEntryCount(limits config.Limits, memory *inflight.Reservation) *entryCount {
	return &entryCount{most: limits.Records, headers: ingest.HeaderCount{Memory: memory, BodyBytes: limits.BodyBytes}}
}

func (c *entryCount) add(e *entry, text []byte) error {
	c.read++
	c.headers.Memory.Pace(c.read)
	if err := c.headers.Add(len(e.record.Headers)); err != nil {
		return err
	}
	return c.headers.Memory.Take(entryCost(text))
}

// entryCost is the memory for an entry in a growing list, a copy of its text, and its data decoded from base64.
func entryCost(text []byte) int { return 1<<10 + 2*len(text) }

// parseEntries reads a whole body. If part of it is not JSON, that part becomes the last
// entry, with an error, just as in a stream.
func parseEntries(body []byte, count *entryCount) ([]entry, error) {
	defer count.headers.Memory.EndTurn()
	var entries []entry
	for values := newFrames(bytes.NewReader(body), len(body), count.headers.Memory.Take); ; {
		value, err := values.next()
		switch {
		case errors.Is(err, io.EOF) && entries == nil:
			return nil, errNoRecords
		case errors.Is(err, io.EOF):
			return entries, nil
		case ingest.TurnedAway(err):
			return nil, err
		case len(entries) == count.most:
			return nil, ingest.TooManyRecords(count.most)
		case err != nil:
			return append(entries, entry{err: err}), nil // The entries before it are still produced.
		}
		entries = append(entries, parseEntry(value, entryFields))
		if err := count.add(&entries[len(entries)-1], value); err != nil {
			return nil, err
		}
	}
}

func appendReply(dst []byte, answer v3Reply) []byte {
	text, err := json.Marshal(answer, web.JSONOptions)
	if err != nil {
		panic(err) // it holds only strings and numbers
	}
	return append(append(dst, text...), "\r\n"...)
}
