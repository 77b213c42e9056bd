package ingest

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"schemagate/internal/contract"
	"schemagate/internal/contract/wire"
	"schemagate/internal/kafka"
	"schemagate/validate"
)

const idHeader = "gateway.id"

var byteOrderMark = []byte("\uFEFF")

// checkRecord checks a record's value and key, notes the verdict in result,
// and returns the record as it would be written.
func (b *batch) checkRecord(ctx context.Context, record *contract.Record, result *Result) (kafka.Record, error) {
	out := kafka.Record{Headers: withID(record), Time: record.Time, Partition: kafka.AnyPartition}
	if record.Partition != nil {
		out.Partition = *record.Partition
	}
	key, tombstone := record.Key, b.topic.Tombstones && isNull(record.Value)

	if !tombstone {
		value, err := b.checkValue(ctx, record)
		if err != nil {
			return out, err
		}
		b.note(result, value, valueRole)
		// A record on its way to a retry topic keeps the key that it had, or its lack of one.
		if out.Value = value.encoded; value.verdict.Valid() && isNull(key) && b.topic.Key != "" && b.request.RetryGroup == "" {
			key = b.keyFromValue(record.Value, value, result)
		}
	}
	if tombstone && isNull(key) {
		b.note(result, refused(tombstoneNeedsKey), keyRole)
	} else {
		checked, err := b.checkKey(ctx, key, wire.Header(record.Headers, wire.KeyHeader))
		if err != nil {
			return out, err
		}
		b.note(result, checked, keyRole)
		out.Key = checked.encoded
	}
	result.Key.Size, result.Value.Size = sizeOrNull(out.Key), sizeOrNull(out.Value)
	return out, nil
}

// checked is the verdict on a key or a value.
type checked struct {
	contract *terms // nil if no schema was applied
	verdict  validate.Result
	encoded  []byte // as it would be written
	payload  []byte // encoded, less Confluent's prefix
}

func refused(violation validate.Violation) checked {
	return checked{verdict: validate.Result{Violations: []validate.Violation{violation}}}
}

func (b *batch) checkValue(ctx context.Context, record *contract.Record) (checked, error) {
	switch value := record.Value; value.Encoding {
	case contract.Absent:
		return b.encode(b.value, []byte("null"), b.request.RecordName)
	case contract.Binary:
		return b.checkFramed(ctx, b.value, valueRole, value.Bytes, wire.Header(record.Headers, wire.ValueHeader))
	default:
		return b.encode(b.value, value.Bytes, b.request.RecordName)
	}
}

// encode checks JSON text and encodes it into the arena. Slices of the arena
// stay good when it grows, since what they point to is never written again.
func (b *batch) encode(c *terms, text []byte, recordName string) (checked, error) {
	if c.refusesPlaintext != nil {
		return checked{}, c.refusesPlaintext
	}
	start, buffer := len(b.arena), b.arena
	if c.framed {
		buffer = validate.AppendFrame(buffer, c.name.ID)
	}
	payloadStart := len(buffer)
	buffer, verdict, err := c.version.Compiled.Encode(buffer, text, b.optionsFor(c, recordName))
	if err != nil || !verdict.Valid() {
		return checked{contract: c, verdict: verdict}, err
	}
	b.arena = buffer
	return checked{contract: c, verdict: verdict, encoded: buffer[start:], payload: buffer[payloadStart:]}, nil
}

func (b *batch) optionsFor(c *terms, recordName string) validate.Options {
	options := c.options
	options.Record, options.DecimalStringsAreBytes = recordName, b.request.DecimalStringsAreBytes
	if b.listedBytes > maxListedBytes {
		options.Limits.Violations = 1
	}
	return options
}

// note adds the verdict on one part to the record's result.
func (b *batch) note(result *Result, part checked, role role) {
	described := &result.Value
	if role == keyRole {
		described = &result.Key
	}
	if part.contract != nil {
		described.Schema = &part.contract.name
	}
	result.Truncated = result.Truncated || part.verdict.Truncated
	for _, violation := range part.verdict.Violations {
		if len(result.Violations) == b.limits().Violations {
			result.Truncated = true
			break
		}
		result.Violations = append(result.Violations, b.listed(violation, role))
	}
	for _, warning := range part.verdict.Warnings {
		result.Warnings = append(result.Warnings, b.listed(warning, role))
	}
}

func (b *batch) listed(violation validate.Violation, role role) validate.Violation {
	if role == keyRole {
		violation.Part = string(keyRole)
		if rest, aboutWhole := strings.CutPrefix(violation.Message, "the record "); aboutWhole {
			violation.Message = "the key " + rest
		}
	}
	b.listedBytes += violationBytes(&violation)
	return violation
}

// violationBytes estimates the memory that a violation holds.
func violationBytes(v *validate.Violation) int {
	const fixed = 200
	return fixed + len(v.Path) + len(v.Expected) + len(v.Got) + len(v.Message) + len(v.Hint)
}

func withID(record *contract.Record) []kafka.Header {
	if record.ID == "" {
		return record.Headers
	}
	// Records may share one slice of headers, so never append in place.
	return append(slices.Clip(record.Headers), kafka.Header{Key: idHeader, Value: []byte(record.ID)})
}

func isNull(datum contract.Datum) bool {
	return datum.Encoding == contract.Absent || datum.Encoding == contract.JSON && string(trimJSON(datum.Bytes)) == "null"
}

func trimJSON(text []byte) []byte {
	return bytes.Trim(bytes.TrimPrefix(text, byteOrderMark), " \t\r\n")
}

func sizeOrNull(encoded []byte) int {
	if encoded == nil {
		return -1
	}
	return len(encoded)
}
