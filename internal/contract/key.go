package contract

import (
	"bytes"
	"context"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/jsonpointer"
	"schemagate/reject"
	"schemagate/validate"
)

func (c *Check) checkKey(ctx context.Context, key Datum, headers []reject.Header) (checkedPart, error) {
	switch {
	case key.isNull():
		return checkedPart{}, nil
	case c.key == nil && Key.SchemaHeader(headers) != nil:
		checked := invalidPart(keyHasNoSubject)
		checked.encoded = key.Stored()
		return checked, nil
	case c.key == nil:
		return c.plainKey(key), nil
	case key.Encoding == Binary:
		return c.checkSerialized(ctx, c.key, key.Bytes, headers)
	case key.Encoding == Text:
		return c.encodeTextKey(key.Bytes)
	default:
		return c.encode(c.key, key.Bytes)
	}
}

// encodeTextKey tries the text as a string and then as JSON, so that ?key=42
// fits a key schema of either string or long.
func (c *Check) encodeTextKey(text []byte) (checkedPart, error) {
	quoted, err := jsontext.AppendQuote(nil, text)
	if err != nil {
		return invalidPart(keyNotJSON), nil //nolint:nilerr // bad data is a verdict, not an error
	}
	asString, err := c.encode(c.key, quoted)
	if err != nil || asString.result.Valid() || !jsontext.Value(text).IsValid() {
		return asString, err
	}
	asJSON, err := c.encode(c.key, text)
	if err == nil && !asJSON.result.Valid() && asString.result.Violations[0].Code != validate.CodeType {
		return asString, nil // The schema wants a string, so the string's violations are the ones to fix.
	}
	return asJSON, err
}

// plainKey encodes a key that has no schema: a string as its UTF-8 bytes, and any other JSON without spaces.
func (c *Check) plainKey(key Datum) checkedPart {
	if key.Encoding == Text || key.Encoding == Binary {
		return checkedPart{encoded: key.Stored()}
	}
	start, text := len(c.encoded.chunk), jsontext.Value(trimJSON(key.Bytes))
	var err error
	if text.Kind() == '"' && key.Encoding == JSON {
		c.encoded.chunk, err = jsontext.AppendUnquote(c.encoded.chunk, text)
	} else {
		c.encoded.chunk, err = jsontext.AppendFormat(c.encoded.chunk, text, jsontext.PreserveRawStrings(true))
	}
	if err != nil {
		return invalidPart(keyNotJSON)
	}
	return checkedPart{encoded: notNil(c.encoded.chunk[start:])}
}

// keyFromValue reads the field that the topic takes its keys from. A value that will not be written gets no key.
func (c *Check) keyFromValue(ctx context.Context, record *Record, value *checkedPart) (key Datum, err error) {
	switch {
	case value.result.Valid():
		key = c.keyInPayload(value.contract.compiled, value.payload, record.Value, c.optionsFor(value.contract))
	case c.observes() && value.writable():
		key, err = c.keyFromInvalidValue(ctx, record, value)
	default:
		return Datum{}, nil
	}
	if key.Encoding == Absent {
		value.result.Warnings = append(slices.Clip(value.result.Warnings), missingKey(c.request.Topic.Key))
	}
	return key, err
}

// keyInPayload reads the key back from the encoded value. In Avro and Protobuf, one record
// can be spelled in several ways: with wrapped unions, omitted defaults, camelCase names,
// or a time in any zone. All of them must get the same key.
func (c *Check) keyInPayload(schema *validate.Schema, payload []byte, sent Datum, options validate.Options) Datum {
	var text []byte
	if sent.Encoding == JSON {
		text = bytes.TrimPrefix(sent.Bytes, byteOrderMark)
	}
	start := len(c.encoded.chunk)
	c.encoded.chunk = schema.AppendField(c.encoded.chunk, payload, text, c.request.Topic.Key, options)
	if found := c.encoded.chunk[start:]; len(found) > 0 {
		return foundKey(found)
	}
	// The key may be in a field that the schema does not have, and that was dropped.
	return c.keyInText(text)
}

func (c *Check) keyInText(text []byte) Datum {
	return foundKey(jsonpointer.Find(bytes.TrimPrefix(text, byteOrderMark), jsontext.Pointer(c.request.Topic.Key)))
}

func foundKey(found jsontext.Value) Datum {
	if found == nil || found.Kind() == 'n' {
		return Datum{}
	}
	return Datum{Encoding: JSON, Bytes: found}
}
