package protobuf

import (
	"bytes"
	"encoding/base64"
	"errors"
	"math"

	"google.golang.org/protobuf/reflect/protoreflect"

	"schemagate/validate/internal/codec"
	"schemagate/validate/internal/fault"
	"schemagate/validate/internal/jsontape"
)

// scalar returns the bits by which a number, boolean or enum is written.
func (e *encoder) scalar(f *field, v jsontape.Value) uint64 {
	switch f.kind {
	case protoreflect.BoolKind:
		if v.Kind() == jsontape.True {
			return 1
		}
		e.is(v, jsontape.False, "boolean")
		return 0
	case protoreflect.EnumKind:
		return uint64(e.enum(f.enum, v))
	case protoreflect.FloatKind:
		return uint64(math.Float32bits(float32(e.float(v, 32))))
	case protoreflect.DoubleKind:
		return math.Float64bits(e.float(v, 64))
	}
	bits, err := parseInteger(f.kind, numberText(v))
	switch {
	case errors.Is(err, errOutOfRange):
		e.fail(fault.OutOfRange(v.Pointer(), v.Raw(), rangeOf(f.kind).String()))
	case err != nil:
		e.wrongType(v, "integer")
	}
	return bits
}

// numberText returns the number that v is, or that it holds in quotes, or nil.
func numberText(v jsontape.Value) []byte {
	switch {
	case v.Kind() == jsontape.Number:
		return v.Raw()
	case v.Kind() == jsontape.String && isNumber(v.Text()):
		return v.Text()
	}
	return nil
}

func (e *encoder) float(v jsontape.Value, size int) float64 {
	if text := numberText(v); text != nil {
		number, err := e.run.ParseFloat(text, size)
		if err != nil {
			e.fail(floatOutOfRange(v.Pointer(), v.Raw(), size))
		}
		return number
	}
	if v.Kind() == jsontape.String {
		if number, ok := codec.NonFinite(v.Text()); ok {
			return number
		}
	}
	e.wrongType(v, "number")
	return 0
}

func (e *encoder) enum(values *enum, v jsontape.Value) int32 {
	switch kind := v.Kind(); {
	case kind == jsontape.String:
		if i := values.symbols.Named(v.Text()); i != jsontape.Undeclared {
			return values.values[i]
		}
	case kind == jsontape.Number:
		bits, err := parseInteger(protoreflect.EnumKind, v.Raw())
		if err == nil && values.allows(int32(bits)) {
			return int32(bits)
		}
	case kind == jsontape.Null && values.isNull:
		return 0
	}
	e.fail(e.run.Faults.NotInEnum(v.Pointer(), v.Raw(), values.names))
	return 0
}

func (e *encoder) bytes(f *field, v jsontape.Value) {
	if v.Kind() != jsontape.String {
		e.fail(notBase64(fault.CodeType, v.Pointer(), v.Raw()))
		return
	}
	start := e.openLength(f)
	out, err := base64Of(v.Text()).AppendDecode(e.out, v.Text())
	if err != nil {
		e.fail(notBase64(fault.CodeFormat, v.Pointer(), v.Raw()))
	}
	e.out = out
	e.closeOrOmit(f, start)
}

// base64Of picks among the four spellings that the JSON mapping allows.
func base64Of(text []byte) *base64.Encoding {
	padded := bytes.IndexByte(text, '=') >= 0
	switch urlSafe := bytes.IndexByte(text, '-') >= 0 || bytes.IndexByte(text, '_') >= 0; {
	case urlSafe && padded:
		return base64.URLEncoding
	case urlSafe:
		return base64.RawURLEncoding
	case padded:
		return base64.StdEncoding
	}
	return base64.RawStdEncoding
}
