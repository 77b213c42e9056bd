package contract

import (
	"bytes"
	"context"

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
		return invalidPart(keyHasNoSubject), nil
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

// keyFromValue reads the field that the topic takes its keys from. In Avro and
// Protobuf, one record can be spelled in several ways: with wrapped unions, omitted
// defaults, camelCase names, or a time in any zone. All of them must get the same
// key, so the field is read back from the encoded value.
func (c *Check) keyFromValue(sent Datum, value *checkedPart, verdict *Verdict) Datum {
	var text []byte
	if sent.Encoding == JSON {
		text = bytes.TrimPrefix(sent.Bytes, byteOrderMark)
	}
	start, pointer := len(c.encoded.chunk), c.request.Topic.Key
	c.encoded.chunk = value.contract.compiled.AppendField(c.encoded.chunk, value.payload, text, pointer, c.optionsFor(value.contract))
	found := jsontext.Value(c.encoded.chunk[start:])
	if len(found) == 0 {
		// The key may be in a field that the schema does not have, and that was dropped.
		found = jsonpointer.Find(text, jsontext.Pointer(pointer))
	}
	if found == nil || found.Kind() == 'n' {
		verdict.Warnings = append(verdict.Warnings, missingKey(pointer))
		return Datum{}
	}
	return Datum{Encoding: JSON, Bytes: found}
}
