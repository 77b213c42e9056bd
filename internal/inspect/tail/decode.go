package tail

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/contract/wire"
	"schemagate/internal/kafka"
	"schemagate/validate"
)

// Record is a stored record, decoded as far as it can be.
type Record struct {
	Partition  int
	Offset     int64
	Time       time.Time
	Key, Value Decoded
	Headers    []kafka.Header
}

// Decoded is a key or value. Exactly one of JSON and Raw is set.
type Decoded struct {
	JSON jsontext.Value
	// Raw holds bytes that are neither text nor readable with a schema.
	Raw      []byte
	SchemaID int
	// Problem says why bytes that name a schema could not be read with it.
	Problem string
}

// latestShown is the last instant that RFC 3339 can spell. Kafka stores later ones.
var latestShown = time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)

func (b *Browser) decodeAll(ctx context.Context, topic string, stored []kafka.Stored) []Record {
	deadLetters := b.isDeadLetterTopic(topic)
	records := make([]Record, len(stored))
	for i, s := range stored {
		records[i] = Record{Partition: s.Partition, Offset: s.Offset, Time: s.Time.UTC(), Headers: s.Headers}
		if s.Time.After(latestShown) {
			records[i].Time = latestShown
		}
		// A key is text unless it proves to be framed: a big-endian long starts with a zero too.
		if key := b.withSchema(ctx, s.Key, wire.Header(s.Headers, wire.KeyHeader)); key.JSON != nil {
			records[i].Key = key
		} else {
			records[i].Key = asText(s.Key)
		}
		records[i].Value = b.decodeValue(ctx, s, deadLetters)
	}
	return records
}

func (b *Browser) decodeValue(ctx context.Context, stored kafka.Stored, deadLetter bool) Decoded {
	if decoded := b.withSchema(ctx, stored.Value, wire.Header(stored.Headers, wire.ValueHeader)); decoded.JSON != nil || decoded.Raw != nil {
		return decoded
	}
	// A dead letter is shown as the text that was sent, faults and all.
	if !deadLetter && jsontext.Value(stored.Value).IsValid() {
		return Decoded{JSON: stored.Value}
	}
	return asText(stored.Value)
}

// withSchema returns the zero value for bytes that name no schema.
func (b *Browser) withSchema(ctx context.Context, stored, header []byte) Decoded {
	frame, ok := wire.Split(stored, header)
	if !ok || frame.Name == (wire.Name{}) {
		return Decoded{}
	}
	schema, payload, err := frame.Open(ctx, b.Registry)
	if err != nil {
		return Decoded{Raw: stored, SchemaID: frame.ID, Problem: fmt.Sprintf("schema id %v: %v", frame.Name, err)}
	}
	options := validate.Options{Limits: b.Config.Now().Limits.PerRecord(), DropUnknownFields: true, IgnoreFormats: true}
	text, err := schema.Compiled.AppendJSON(nil, payload, options)
	if err != nil {
		return Decoded{Raw: stored, SchemaID: schema.ID, Problem: err.Error()}
	}
	return Decoded{JSON: text, SchemaID: schema.ID}
}

func asText(stored []byte) Decoded {
	if stored == nil {
		return Decoded{JSON: jsontext.Value("null")}
	}
	quoted, err := jsontext.AppendQuote(nil, stored)
	if err != nil {
		return Decoded{Raw: stored}
	}
	return Decoded{JSON: quoted}
}
