package web

import (
	"bytes"
	"net/http"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/report"
)

// JSONOptions are for every JSON reply. A producer's text may be bad UTF-8, which must not fail the reply.
var JSONOptions = json.JoinOptions(jsontext.AllowInvalidUTF8(true), json.Deterministic(true))

// WriteJSON sends a whole reply. It fails only if the reply cannot be encoded.
func WriteJSON[Reply any](c *Context, status int, contentType string, reply Reply) error {
	body, err := json.Marshal(reply, JSONOptions)
	if err == nil {
		c.Write(status, contentType, append(body, '\n'))
	}
	return err
}

// Write sends a whole reply.
func (c *Context) Write(status int, contentType string, body []byte) {
	c.SetContentType(contentType)
	if len(body) > bufferedBytes { // net/http would send it in chunks, the last with a system call of its own.
		c.Response().Header()["Content-Length"] = []string{strconv.Itoa(len(body))}
	}
	c.Response().WriteHeader(status)
	c.Send(body)
}

var replyBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// WriteEncoded sends a whole reply that encode writes into pooled memory.
func (c *Context) WriteEncoded(contentType string, encode func(*bytes.Buffer) (status int, err error)) error {
	const keptBytes = 256 << 10
	out := replyBuffers.Get().(*bytes.Buffer)
	status, err := encode(out)
	if err == nil {
		c.Write(status, contentType, out.Bytes())
	}
	if out.Reset(); out.Cap() <= keptBytes {
		replyBuffers.Put(out)
	}
	return err
}

// WriteReport sends a report as "markdown" or as "csv". For any other format it
// sends nothing, and returns false.
func (c *Context) WriteReport(made *report.Report, format string) bool {
	switch format {
	case "markdown":
		c.Write(http.StatusOK, "text/markdown; charset=utf-8", made.Markdown())
	case "csv":
		c.Write(http.StatusOK, "text/csv; charset=utf-8", made.CSV())
	default:
		return false
	}
	return true
}

var noSniffing = []string{"nosniff"}

// SetContentType also forbids browsers to guess another type, since replies quote producers' text.
func (c *Context) SetContentType(contentType string) {
	header := c.Response().Header()
	header["X-Content-Type-Options"] = noSniffing
	header["Content-Type"] = []string{contentType}
}
