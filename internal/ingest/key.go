package ingest

import (
	"bytes"
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/contract"
	"schemagate/internal/jsonpointer"
	"schemagate/validate"
)

// checkKey returns the key as it would be written. header is the value of its schema header, or nil.
func (b *batch) checkKey(ctx context.Context, key contract.Datum, header []byte) (checked, error) {
	switch {
	case isNull(key):
		return checked{}, nil
	case b.key == nil && header != nil:
		return refused(keyHasNoSubject), nil
	case b.key == nil:
		return b.plainKey(key), nil
	case key.Encoding == contract.Binary:
		return b.checkFramed(ctx, b.key, keyRole, key.Bytes, header)
	case key.Encoding == contract.Text:
		return b.encodeTextKey(key.Bytes)
	default:
		return b.encode(b.key, key.Bytes, "")
	}
}

// encodeTextKey lets ?key=42 serve a key schema of either string or long.
func (b *batch) encodeTextKey(text []byte) (checked, error) {
	quoted, err := jsontext.AppendQuote(nil, text)
	if err != nil {
		return refused(keyNotJSON), nil //nolint:nilerr // bad data is a verdict, not an error
	}
	asString, err := b.encode(b.key, quoted, "")
	if err != nil || asString.verdict.Valid() || !jsontext.Value(text).IsValid() {
		return asString, err
	}
	asJSON, err := b.encode(b.key, text, "")
	if err == nil && !asJSON.verdict.Valid() && asString.verdict.Violations[0].Code != validate.CodeType {
		return asString, nil // a string is what the schema wants, so its faults are the ones to fix
	}
	return asJSON, err
}

// plainKey is a key with no schema: a string's UTF-8 bytes, or compact JSON.
func (b *batch) plainKey(key contract.Datum) checked {
	if key.Encoding == contract.Text || key.Encoding == contract.Binary {
		return checked{encoded: notNil(key.Bytes)}
	}
	start, text := len(b.arena), jsontext.Value(trimJSON(key.Bytes))
	var err error
	if text.Kind() == '"' && key.Encoding == contract.JSON {
		b.arena, err = jsontext.AppendUnquote(b.arena, text)
	} else {
		b.arena, err = jsontext.AppendFormat(b.arena, text, jsontext.PreserveRawStrings(true))
	}
	if err != nil {
		return refused(keyNotJSON)
	}
	return checked{encoded: notNil(b.arena[start:])}
}

// notNil keeps an empty key, which is hashed, apart from no key.
func notNil(key []byte) []byte {
	if key == nil {
		return []byte{}
	}
	return key
}

// keyFromValue follows the topic's key pointer into a valid value. Avro and
// Protobuf have several spellings of one record: wrapped unions, omitted defaults,
// camelCase names, an instant in any offset. They must all get the same key, so
// it is spelled by the schema.
func (b *batch) keyFromValue(sent contract.Datum, value checked, result *Result) contract.Datum {
	var record []byte
	if sent.Encoding == contract.JSON {
		record = bytes.TrimPrefix(sent.Bytes, byteOrderMark)
	}
	start, options := len(b.arena), b.optionsFor(value.contract, b.request.RecordName)
	b.arena = value.contract.version.Compiled.AppendField(b.arena, value.payload, record, b.topic.Key, options)
	found := jsontext.Value(b.arena[start:])
	if len(found) == 0 {
		// The key may be in a field that the schema does not have, and that was dropped.
		found = jsonpointer.Find(record, jsontext.Pointer(b.topic.Key))
	}
	if found == nil || found.Kind() == 'n' {
		result.Warnings = append(result.Warnings, missingKey(b.topic.Key))
		return contract.Datum{}
	}
	return contract.Datum{Encoding: contract.JSON, Bytes: found}
}
