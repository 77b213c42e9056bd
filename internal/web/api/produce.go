package api

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strings"

	"schemagate/internal/access"
	"schemagate/internal/contract"
	"schemagate/internal/ingest"
	"schemagate/internal/kafka"
	"schemagate/internal/problem"
	"schemagate/internal/web"
	"schemagate/validate"
)

var (
	batchParameters   = []string{"key", "partial", "dry_run", "report", "version", "record", "token"}
	recordsParameters = append([]string{"split"}, batchParameters...)
)

// produceRoutes declares the ways in.
func (h *Handlers) produceRoutes() []web.Route {
	const post, options, topic = http.MethodPost, http.MethodOptions, "/v1/topics/:topic"
	route := web.OpenToPages.Route
	return []web.Route{
		route(post, topic+"/records", access.Send, h.postRecords),
		route(post, topic+"/batch", access.Send, h.postBatch),
		route(options, topic+"/records", access.Public, web.Preflight),
		route(options, topic+"/batch", access.Public, web.Preflight),
		// A delivery's signature takes the place of credentials.
		web.Native.Route(post, "/v1/webhooks/:name", access.Public, h.postWebhook),
	}
}

func (h *Handlers) postRecords(c *web.Context) error {
	q := parseQuery(c.Request(), recordsParameters...)
	topic, open := c.Settings.Topics.Find(c.Param("topic"))
	if open && topic.CloudEvents {
		return h.postEvents(c, q, topic)
	}
	read, err := readerFor(c.MediaType(), q.flag("split"), open && topic.Split && !q.values.Has("split"))
	if err != nil {
		return err
	}
	return h.produce(c, q, unlessEmpty(read), unexpectedEvent(c))
}

func (h *Handlers) postBatch(c *web.Context) error {
	if mediaType := c.MediaType(); !isJSON(mediaType) {
		return problem.UnsupportedMedia.New("/batch takes application/json, not %.80q", mediaType)
	}
	return h.produce(c, parseQuery(c.Request(), batchParameters...), unlessEmpty((*recordList).readBatch), unexpectedEvent(c))
}

// produce serves a caller who has signed in. warnings are about the whole request.
func (h *Handlers) produce(c *web.Context, q query, read bodyReader, warnings []validate.Violation) error {
	request, err := newRequest(c, &q)
	if err != nil {
		return err
	}
	if _, err := c.Settings.Topic(request.Topic); err != nil {
		return err // before reading a body that has nowhere to go
	}
	body, err := c.ReadRecords(h.Pipeline.StartUpload(c.Settings, request))
	if err != nil {
		return err
	}
	defer body.Release()
	list := newRecordList(c.Settings.Limits, body)
	defer list.Release()
	list.shared.Headers = recordHeaders(c.Request().Header)
	if q.values.Has("key") {
		list.shared.Key = contract.Datum{Encoding: contract.Text, Bytes: []byte(q.values.Get("key"))}
	}
	if err := list.fill(read, body.Bytes()); err != nil {
		return err
	}
	return h.ingest(c, request, list, warnings)
}

// ingest takes the list's records through the pipeline, and writes the reply.
func (h *Handlers) ingest(c *web.Context, request *ingest.Request, list *recordList, warnings []validate.Violation) error {
	request.ID, request.Identities = c.RequestID(), list.identities
	list.Fill(request)
	results, err := h.Pipeline.Ingest(c.Request().Context(), c.Settings, request)
	warnings = append(warnings, h.Pipeline.HaltWarnings(c.Request().Context(), c.Settings, request)...)
	return produceReply{results: results, lines: list.Lines, warnings: warnings, turns: request.Memory}.write(c, err)
}

func newRequest(c *web.Context, q *query) (*ingest.Request, error) {
	idempotencyKey, keyErr := c.IdempotencyKey()
	request := &ingest.Request{
		Topic:          c.Param("topic"),
		Producer:       c.Caller.Name,
		ValueSchema:    contract.SchemaChoice{Version: q.number("version", 0, 1, math.MaxInt32)},
		RecordName:     q.values.Get("record"),
		Partial:        q.flag("partial"),
		DryRun:         q.flag("dry_run"),
		Trial:          q.flag("report"),
		IdempotencyKey: idempotencyKey,
		Public:         c.Caller.IsPublic(),
	}
	return request, cmp.Or(q.err, keyErr)
}

// recordHeaders makes a record header of each Kafka-Header-<name>. HTTP does not keep the
// order of different names, so they are sorted.
func recordHeaders(sent http.Header) []kafka.Header {
	var headers []kafka.Header
	for name, values := range sent {
		if name, ok := strings.CutPrefix(name, "Kafka-Header-"); ok {
			for _, value := range values {
				headers = append(headers, kafka.Header{Key: headerName(name), Value: []byte(value)})
			}
		}
	}
	slices.SortStableFunc(headers, func(a, b kafka.Header) int { return strings.Compare(a.Key, b.Key) })
	return slices.Clip(headers)
}

// springHeaders are read by Spring Kafka only in this spelling.
var springHeaders = []string{"__TypeId__", "__ContentTypeId__", "__KeyTypeId__", "__Key_TypeId__", "__Key_ContentTypeId__", "__Key_KeyTypeId__"}

// headerName chooses the case of a record header's name, which HTTP does not keep.
func headerName(sent string) string {
	if i := slices.IndexFunc(springHeaders, func(name string) bool { return strings.EqualFold(name, sent) }); i >= 0 {
		return springHeaders[i]
	}
	return strings.ToLower(sent)
}

// prefers reports whether RFC 7240's Prefer header has a preference. If so, it adds that to Preference-Applied.
func prefers(c *web.Context, wantedName, wantedValue string) bool {
	for _, header := range c.Request().Header.Values("Prefer") {
		for preference := range strings.SplitSeq(header, ",") {
			preference, _, _ = strings.Cut(preference, ";")
			name, value, _ := strings.Cut(preference, "=")
			if strings.EqualFold(strings.TrimSpace(name), wantedName) && strings.EqualFold(strings.Trim(value, `" `), wantedValue) {
				c.Response().Header().Add("Preference-Applied", wantedName+"="+wantedValue)
				return true
			}
		}
	}
	return false
}
