package restproxy

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/contract"
	"schemagate/internal/problem"
	"schemagate/validate"
)

// format is how a caller says that a key or value is embedded, as v3 spells it.
// The zero value is JSON for whichever schema the subject has.
type format string

const (
	formatBinary     format = "BINARY"
	formatString     format = "STRING"
	formatJSON       format = "JSON"
	formatAvro       format = "AVRO"
	formatJSONSchema format = "JSONSCHEMA"
	formatProtobuf   format = "PROTOBUF"
)

var (
	schemaLanguages = map[format]validate.Format{formatAvro: validate.Avro, formatJSONSchema: validate.JSONSchema, formatProtobuf: validate.Protobuf}
	schemaFormats   = map[validate.Format]format{validate.Avro: formatAvro, validate.JSONSchema: formatJSONSchema, validate.Protobuf: formatProtobuf}
)

// key reads a key so that it gets the bytes that REST Proxy would write, and
// so the same partition.
func (f format) key(data jsontext.Value) (contract.Datum, error) {
	switch {
	case isNull(data):
		return contract.Datum{}, nil
	case f == formatJSON:
		return contract.Datum{Encoding: contract.JSONText, Bytes: respell(data)}, nil
	case f == formatString:
		text, err := unquote(data)
		return contract.Datum{Encoding: contract.Text, Bytes: text}, err
	case f == formatBinary:
		decoded, err := decodeBase64(data)
		if isText(decoded) {
			return contract.Datum{Encoding: contract.Text, Bytes: decoded}, err
		}
		return contract.Datum{Encoding: contract.Binary, Bytes: decoded}, err
	}
	return contract.Datum{Encoding: contract.JSON, Bytes: data}, nil
}

// value unwraps a value to what the topic's schema can check.
func (f format) value(data jsontext.Value) (contract.Datum, error) {
	switch {
	case isNull(data):
		return contract.Datum{}, nil
	case f == formatString:
		text, err := unquote(data)
		if kind := jsontext.Value(text).Kind(); err != nil || kind == '{' || kind == '[' {
			return contract.Datum{Encoding: contract.JSON, Bytes: text}, err
		}
	case f == formatBinary:
		decoded, err := decodeBase64(data)
		switch {
		case !isText(decoded):
			return contract.Datum{Encoding: contract.Binary, Bytes: decoded}, err
		case string(bytes.Trim(decoded, "\uFEFF \t\r\n")) == "null":
			// The caller sent the bytes "null" as a value. As contract.JSON they could be taken for a tombstone.
			return contract.Datum{Encoding: contract.JSONText, Bytes: decoded}, err
		}
		return contract.Datum{Encoding: contract.JSON, Bytes: decoded}, err
	}
	return contract.Datum{Encoding: contract.JSON, Bytes: data}, nil
}

func isNull(data jsontext.Value) bool { return len(data) == 0 || data.Kind() == 'n' }

// isText is false for Confluent's wire format, which starts with a zero or a one.
func isText(data []byte) bool { return (len(data) == 0 || data[0] > 1) && utf8.Valid(data) }

var (
	errNotString = problem.BadRequest.New("must be a string of UTF-8 text")
	errNotBase64 = problem.BadRequest.New("must be a string in base64")
)

func unquote(data jsontext.Value) ([]byte, error) {
	text, err := jsontext.AppendUnquote([]byte{}, data)
	if err != nil {
		return nil, errNotString
	}
	return text, nil
}

func decodeBase64(data jsontext.Value) ([]byte, error) {
	text, err := unquote(data)
	if err == nil {
		text, err = base64.RawStdEncoding.AppendDecode([]byte{}, bytes.TrimRight(text, "=\r\n"))
	}
	if err != nil {
		return nil, errNotBase64
	}
	return text, nil
}

// respell writes JSON as REST Proxy's serializer does, whatever escapes the caller chose:
// compact, in UTF-8, with upper-case escapes for control characters and for those beyond
// U+FFFF. Text that is not JSON is returned as it is, and the pipeline refuses it.
func respell(data jsontext.Value) []byte {
	compact, err := jsontext.AppendFormat(nil, data)
	if err != nil {
		return data
	}
	out := make([]byte, 0, len(compact))
	for len(compact) > 0 {
		r, size := utf8.DecodeRune(compact)
		switch {
		case r == '\\' && compact[1] == 'u':
			size = len(`\u0000`)
			out = append(append(out, `\u`...), bytes.ToUpper(compact[2:size])...)
		case r == '\\':
			size = len(`\n`)
			out = append(out, compact[:size]...)
		case r > 0xFFFF:
			high, low := utf16.EncodeRune(r)
			out = fmt.Appendf(out, `\u%04X\u%04X`, high, low)
		default:
			out = append(out, compact[:size]...)
		}
		compact = compact[size:]
	}
	return out
}
