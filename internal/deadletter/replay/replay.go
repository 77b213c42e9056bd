package replay

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/access"
	"schemagate/internal/contract"
	"schemagate/internal/contract/wire"
	"schemagate/internal/ingest"
	"schemagate/internal/kafka"
	"schemagate/internal/problem"
	"schemagate/registry"
	"schemagate/reject"
	"schemagate/validate"
)

const idHeader = "gateway.id"

// Fix changes letters' values on their way back. The zero value leaves them as they are.
type Fix struct {
	// Patch is an RFC 6902 JSON Patch.
	Patch jsontext.Value
	// Value takes the place of the value of a single letter.
	Value jsontext.Value
}

// Replay sends open dead letters through the pipeline again. Those that are
// still invalid stay open. With an error comes what was done before it, and
// making the same request again is safe.
func (s *Service) Replay(ctx context.Context, request Request, fix Fix) (outcome Outcome, err error) {
	defer func() {
		changed := fix.Patch != nil || fix.Value != nil
		s.audit(ctx, access.ActionReplay, request, outcome, err, slog.Int("unconfirmed", outcome.Counts[StatusUnknown]), slog.Bool("changed", changed))
	}()
	j, err := s.newJob(request, Replayed)
	if err != nil {
		return Outcome{}, err
	}
	r := &replayer{job: j, tab: ingest.Tab{Payer: request.By}, value: fix.Value, requestSize: min(batchLetters, s.options.Config.Now().Limits.Records)}
	switch {
	case fix.Value != nil && fix.Patch != nil:
		return Outcome{}, problem.BadRequest.New("give a patch or a value, not both")
	case fix.Value != nil && len(request.IDs) != 1:
		return Outcome{}, problem.BadRequest.New("a value corrects one dead letter, so give exactly one id")
	case fix.Patch != nil:
		if r.patch, err = parsePatch(fix.Patch, s.options.Config.Now().Limits); err != nil {
			return Outcome{}, err
		}
		j.note.Patch = r.patch.text
	}
	if err := r.checkHalts(ctx, request.By); err != nil {
		return Outcome{}, err
	}
	j.action, j.note.Corrected = r, fix.Value != nil
	return j.run(ctx)
}

type replayer struct {
	*job
	patch *patch
	value jsontext.Value
	// requestSize is the most records to hand to the pipeline at once.
	requestSize int
	tab         ingest.Tab
}

// checkHalts keeps a halted producer from writing by way of a replay, whether
// it asks for one itself or a teammate replays in its name.
func (r *replayer) checkHalts(ctx context.Context, producers ...string) error {
	if r.DryRun {
		return nil
	}
	return r.options.Pipeline.CheckReplay(ctx, r.Topic, r.Scope, producers...)
}

// unfit is why one letter cannot be replayed as asked. It is no failure of the request.
type unfit struct{ error }

// prepare turns a letter back into the record that its producer sent.
func (r *replayer) prepare(ctx context.Context, it *item) error {
	letter := it.letter
	if letter.Writer != reject.WriterGateway {
		it.Status, it.Error = StatusNotReplayable, "the gateway did not write this dead letter, so it can only be discarded"
		return nil
	}
	it.route = route{producer: letter.Producer, recordName: letter.RecordName, decimalsAreBytes: letter.DecimalStringsAreBytes}
	it.record = contract.Record{
		Key:       contract.Datum{Encoding: contract.Encoding(letter.KeyContentType), Bytes: letter.Key},
		Value:     contract.Datum{Encoding: contract.Encoding(letter.ContentType), Bytes: letter.Value},
		Partition: letter.Partition,
		Time:      letter.Timestamp,
		ID:        letter.ID,
	}
	if letter.Consumed != nil {
		it.route.group = letter.Consumed.Group
	}
	// Bytes whose schema is named in a header have no prefix, so the letter may have taken them for JSON.
	keyHeader, valueHeader := letter.schemaHeader(wire.KeyHeader, letter.Key), letter.schemaHeader(wire.ValueHeader, letter.Value)
	if keyHeader != nil {
		it.record.Key.Encoding = contract.Binary
	}
	if valueHeader != nil {
		it.record.Value.Encoding = contract.Binary
	}
	err := r.fixValue(ctx, it, valueHeader)
	if reason, ok := errors.AsType[unfit](err); ok {
		it.Status, it.Error = StatusStillInvalid, reason.Error()
		return nil
	}
	if it.record.Value.Encoding != contract.Binary {
		valueHeader = nil // The value is encoded anew, with a prefix that the old header would override.
	}
	it.copyHeaders(map[string][]byte{wire.KeyHeader: keyHeader, wire.ValueHeader: valueHeader})
	return err
}

// schemaHeader returns the value of the header that names the schema of data, or nil if none does.
func (l *Letter) schemaHeader(name string, data []byte) []byte {
	header := wire.Header(l.Headers, name)
	if _, names := wire.Split(data, header); !names {
		return nil
	}
	return header
}

// copyHeaders gives the record those of the letter's headers that the pipeline
// takes. Each schema header is copied once, with the given value, unless that is nil.
func (it *item) copyHeaders(schemaHeaders map[string][]byte) {
	for _, header := range it.letter.Headers {
		switch value, isSchemaHeader := schemaHeaders[header.Key]; {
		case header.Key == idHeader && len(header.Value) > 0:
			it.record.ID = string(header.Value)
		case value != nil:
			it.record.Headers = append(it.record.Headers, kafka.Header{Key: header.Key, Value: value})
			schemaHeaders[header.Key] = nil
		case !isSchemaHeader && !ingest.IsReservedHeader(header.Key):
			it.record.Headers = append(it.record.Headers, header)
		}
	}
}

// fixValue takes the value's schema header, or nil.
func (r *replayer) fixValue(ctx context.Context, it *item, header []byte) (err error) {
	value := &it.record.Value
	if value.Encoding == contract.Binary {
		if r.patch == nil && r.value == nil {
			return r.freeJSON(ctx, it, header)
		}
		if err := r.unframe(ctx, it, header); err != nil {
			if _, undecodable := errors.AsType[unfit](err); !undecodable || r.value == nil {
				return err
			}
		}
	}
	switch {
	case r.value != nil:
		*value = contract.Datum{Encoding: contract.JSON, Bytes: r.value}
	case r.patch != nil:
		value.Bytes, err = r.patch.apply(value.Bytes)
	}
	return err
}

// freeJSON takes the schema's name off a producer's JSON Schema value, so that it
// meets the active version like any other JSON. Avro, Protobuf and encrypted fields
// mean something only under the version that they name, and an errant record keeps its bytes.
func (r *replayer) freeJSON(ctx context.Context, it *item, header []byte) error {
	// The letter has no schema id if the value names none of the subject's versions.
	if it.letter.SchemaID == 0 || it.letter.Consumed != nil {
		return nil
	}
	schema, payload, err := r.schemaOf(ctx, it.letter.Value, header)
	if _, nameless := errors.AsType[unfit](err); nameless {
		return nil // the pipeline says what is wrong with it
	} else if err == nil && schema.Compiled.Format() == validate.JSONSchema && schema.EncryptionRules() == nil {
		it.record.Value = contract.Datum{Encoding: contract.JSON, Bytes: payload}
	}
	return err
}

// unframe decodes a value in Confluent's wire format with the schema that it names.
func (r *replayer) unframe(ctx context.Context, it *item, header []byte) error {
	registered, payload, err := r.schemaOf(ctx, it.record.Value.Bytes, header)
	if err != nil {
		return err
	}
	schema, limits := registered.Compiled, r.options.Config.Now().Limits
	if it.route.recordName == "" && schema.Format() == validate.Protobuf {
		it.route.recordName = wire.RecordName(schema, payload, limits.PerRecord())
	}
	text, err := schema.AppendJSON(nil, payload, validate.Options{Limits: limits.PerRecord(), IgnoreFormats: true})
	if err != nil {
		return unfit{fmt.Errorf("the value cannot be decoded, so it cannot be patched: %w", err)}
	}
	it.record.Value, it.route.decimalsAreBytes = contract.Datum{Encoding: contract.JSON, Bytes: text}, false
	return nil
}

// schemaOf returns the schema that a value names, in its header or its prefix, and the payload for it.
func (s *Service) schemaOf(ctx context.Context, value, header []byte) (*registry.Schema, []byte, error) {
	frame, ok := wire.Split(value, header)
	if !ok {
		return nil, nil, unfit{errors.New("the value is not in Confluent's wire format, so it cannot be patched")}
	}
	schema, payload, err := frame.Open(ctx, s.options.Registry)
	if errors.Is(err, registry.ErrUnavailable) {
		return nil, nil, problem.RegistryUnavailable.New("schema id %v: %v", frame.Name, err)
	} else if err != nil {
		return nil, nil, unfit{fmt.Errorf("the value names schema id %v, which cannot decode it: %w", frame.Name, err)}
	}
	return schema, payload, nil
}
