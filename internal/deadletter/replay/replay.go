package replay

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/access"
	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/ingest"
	"schemagate/internal/kafka"
	"schemagate/internal/problem"
	"schemagate/registry"
	"schemagate/reject"
	"schemagate/validate"
)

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
	r := &replayer{job: j, charge: ingest.SharedCharge{Payer: request.By}, value: fix.Value, requestSize: min(batchLetters, s.options.Config.Now().Limits.Records)}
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
	charge      ingest.SharedCharge
}

// checkHalts keeps a halted producer from writing by way of a replay, whether
// it asks for one itself or a teammate replays in its name.
func (r *replayer) checkHalts(ctx context.Context, producers ...string) error {
	if r.DryRun {
		return nil
	}
	return r.options.Pipeline.CheckReplay(ctx, r.options.Config.Now(), r.Topic, r.Scope, producers...)
}

// unfit is why one letter cannot be replayed as asked. It is no failure of the request.
type unfit struct{ error }

// Replayable is false for a letter that another program wrote, which can only be discarded.
func (l *Letter) Replayable() bool { return l.Writer == reject.WriterGateway }

// prepare turns a letter back into the record that its producer sent.
func (r *replayer) prepare(ctx context.Context, it *item) error {
	letter := it.letter
	if !letter.Replayable() {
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
	keyHeader, valueHeader := letter.schemaHeader(contract.Key, letter.Key), letter.schemaHeader(contract.Value, letter.Value)
	if keyHeader != nil {
		it.record.Key.Encoding = contract.Binary
	}
	if valueHeader != nil {
		it.record.Value.Encoding = contract.Binary
	}
	err := r.fixValue(ctx, it)
	if reason, ok := errors.AsType[unfit](err); ok {
		it.Status, it.Error = StatusStillInvalid, reason.Error()
		return nil
	}
	if it.record.Value.Encoding != contract.Binary {
		valueHeader = nil // The value is encoded anew, with a prefix that the old header would override.
	}
	it.copyHeaders(map[string][]byte{contract.KeyHeader: keyHeader, contract.ValueHeader: valueHeader})
	return err
}

// schemaHeader returns the value of the header that names the schema of data, or nil if none does.
func (l *Letter) schemaHeader(part contract.Part, data []byte) []byte {
	if frame, names := contract.Split(part, data, l.Headers); names {
		return frame.Header
	}
	return nil
}

// copyHeaders gives the record those of the letter's headers that the pipeline
// takes. Each schema header is copied once, with the given value, unless that is nil.
func (it *item) copyHeaders(schemaHeaders map[string][]byte) {
	for _, header := range it.letter.Headers {
		switch value, isSchemaHeader := schemaHeaders[header.Key]; {
		case header.Key == ingest.IDHeader && len(header.Value) > 0:
			it.record.ID = string(header.Value)
		case value != nil:
			it.record.Headers = append(it.record.Headers, kafka.Header{Key: header.Key, Value: value})
			schemaHeaders[header.Key] = nil
		case !isSchemaHeader && !ingest.IsReservedHeader(header.Key):
			it.record.Headers = append(it.record.Headers, header)
		}
	}
}

func (r *replayer) fixValue(ctx context.Context, it *item) (err error) {
	value := &it.record.Value
	if value.Encoding == contract.Binary {
		if r.patch == nil && r.value == nil {
			return r.freeJSON(ctx, it)
		}
		if err := r.unframe(ctx, it); err != nil {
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
func (r *replayer) freeJSON(ctx context.Context, it *item) error {
	// The letter has no schema id if the value names none of the subject's versions.
	if it.letter.SchemaID == 0 || it.letter.Consumed != nil {
		return nil
	}
	payload, err := r.payloadOf(ctx, it.letter.Value, it.letter.Headers)
	if _, nameless := errors.AsType[unfit](err); nameless {
		return nil // the pipeline says what is wrong with it
	} else if err == nil && payload.Schema.Compiled.Format() == validate.JSONSchema && payload.Schema.EncryptionRules() == nil {
		it.record.Value = contract.Datum{Encoding: contract.JSON, Bytes: payload.Bytes}
	}
	return err
}

// unframe decodes a value in Confluent's wire format with the schema that it names.
func (r *replayer) unframe(ctx context.Context, it *item) error {
	headers := it.letter.Headers
	if it.letter.schemaHeader(contract.Value, it.letter.Value) == nil {
		headers = nil // A replay leaves out a schema header that names no schema, so the prefix counts.
	}
	payload, err := r.payloadOf(ctx, it.letter.Value, headers)
	if err != nil {
		return err
	}
	limits := r.options.Config.Now().Limits.PerRecord()
	if it.route.recordName == "" && payload.Schema.Compiled.Format() == validate.Protobuf {
		it.route.recordName = payload.RecordName(limits)
	}
	text, err := payload.JSON(limits, config.RejectUnknownFields)
	if err != nil {
		return unfit{fmt.Errorf("the value cannot be decoded, so it cannot be patched: %w", err)}
	}
	it.record.Value, it.route.decimalsAreBytes = contract.Datum{Encoding: contract.JSON, Bytes: text}, false
	return nil
}

// payloadOf finds the schema that a value names, in its header or its prefix.
func (s *Service) payloadOf(ctx context.Context, value []byte, headers []kafka.Header) (contract.Payload, error) {
	frame, ok := contract.Split(contract.Value, value, headers)
	if !ok {
		return contract.Payload{}, unfit{errors.New("the value is not in Confluent's wire format, so it cannot be patched")}
	}
	payload, err := frame.Open(ctx, s.options.Registry)
	if errors.Is(err, registry.ErrUnavailable) {
		err = problem.RegistryUnavailable.New("schema id %v: %v", frame.SchemaName, err)
	} else if err != nil {
		err = unfit{fmt.Errorf("the value names schema id %v, which cannot decode it: %w", frame.SchemaName, err)}
	}
	return payload, err
}
