package api

import (
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"schemagate/internal/cloudevent"
	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/files/split"
	"schemagate/internal/ingest"
	"schemagate/internal/problem"
	"schemagate/internal/web"
	"schemagate/validate"
)

// postEvents is postRecords for a topic with cloudevents: true. The pipeline checks the attributes.
func (h *Handlers) postEvents(c *web.Context, q query, topic *config.Topic) error {
	events := eventReader{topic: topic, isNamed: q.values.Has("record")}
	var read bodyReader
	switch mediaType := c.MediaType(); {
	case q.flag("split"):
		return problem.BadRequest.New("split=true does not apply to CloudEvents; send an array of them as %s", cloudevent.Batch)
	case mediaType == cloudevent.Structured:
		read = events.readStructured
	case mediaType == cloudevent.Batch:
		read = events.readBatch
	case strings.HasPrefix(mediaType, cloudevent.MediaTypePrefix):
		return problem.UnsupportedMedia.New("%.80q is not supported: use %s, %s or binary mode", mediaType, cloudevent.Structured, cloudevent.Batch)
	case !cloudevent.InHeaders(c.Request().Header):
		return problem.BadRequest.New("topic %s takes only CloudEvents: send the headers ce-specversion, ce-id, ce-source and ce-type, or the Content-Type %s",
			c.Param("topic"), cloudevent.Structured)
	default:
		read = func(l *recordList, body []byte) error {
			return events.add(l, cloudevent.FromBinary(c.Request().Header, mediaType, body))
		}
	}
	return h.produce(c, q, read, nil)
}

type eventReader struct {
	topic *config.Topic
	// isNamed says that the request names the record of all its events.
	isNamed bool
}

func (r eventReader) readStructured(l *recordList, body []byte) error {
	walker := split.NewWalker(body)
	if err := r.readEvent(l, walker, "the event"); err != nil {
		return err
	}
	return walker.End()
}

func (r eventReader) readBatch(l *recordList, body []byte) error {
	walker := split.NewWalker(body)
	err := walker.Array("a batch of events", func() error { return r.readEvent(l, walker, "event "+strconv.Itoa(len(l.Records))) })
	if err != nil {
		return err
	}
	return walker.End()
}

func (r eventReader) readEvent(l *recordList, walker *split.Walker, what string) error {
	event, err := cloudevent.FromJSON(walker, what, ingest.MaxHeaders)
	if err != nil {
		return err
	}
	// The attributes and decoded data are copies, and the identity is a second copy of two attributes.
	copied := 2 * contract.Size(nil, nil, event.Headers)
	if event.IsDecoded {
		copied += len(event.Data)
	}
	if err := l.Headers.Memory.Take(copied); err != nil {
		return err
	}
	return r.add(l, event)
}

func (r eventReader) add(l *recordList, event cloudevent.Event) error {
	record := l.shared
	record.Headers = slices.Concat(event.Headers, record.Headers)
	switch {
	case event.Data == nil:
	case isJSON(event.MediaType):
		record.Value = contract.Datum{Encoding: contract.JSON, Bytes: event.Data}
	default:
		record.Value = contract.Datum{Encoding: contract.Binary, Bytes: event.Data}
	}
	// Wire format names its own schema, and a tombstone needs none.
	if !r.isNamed && record.Value.Encoding != contract.Binary && (event.Data != nil || !r.topic.Tombstones) {
		eventType := string(cloudevent.Attribute(record.Headers, "type"))
		if record.Name = r.topic.EventTypes[eventType]; record.Name == "" && r.topic.SubjectStrategy != config.ByTopic {
			record.Name = eventType
		}
	}
	if key := cloudevent.Attribute(record.Headers, "partitionkey"); key != nil {
		record.Key = contract.Datum{Encoding: contract.Text, Bytes: key}
	}
	if err := l.Headers.Add(len(event.Headers)); err != nil {
		return err
	}
	l.identities = append(l.identities, cloudevent.Identity(record.Headers))
	return l.add(&record)
}

// unexpectedEvent warns of a CloudEvent that will not be read as one. It also logs that,
// because the SDKs and brokers that send events do not show a successful reply.
func unexpectedEvent(c *web.Context) []validate.Violation {
	var message string
	switch {
	case strings.HasPrefix(c.MediaType(), cloudevent.MediaTypePrefix):
		message = "the body is judged whole, and not as a CloudEvent's attributes and data"
	case cloudevent.InHeaders(c.Request().Header):
		message = "the request's ce-* headers are dropped"
	default:
		return nil
	}
	const hint = "CloudEvents are read only at /records, on a topic that has cloudevents: true"
	c.Warn(message+"; "+hint, slog.String("topic", c.Param("topic")), slog.String("producer", c.Caller.Name))
	return []validate.Violation{{Stage: validate.StageParse, Code: validate.CodeUnknownField, Message: message, Hint: hint}}
}
