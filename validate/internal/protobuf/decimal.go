package protobuf

import (
	"fmt"
	"slices"
	"strconv"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"schemagate/validate/internal/exact"
	"schemagate/validate/internal/fault"
	"schemagate/validate/internal/jsontape"
)

// The places of confluent.type.Decimal's fields in message.fields.
const decimalValue, decimalPrecision, decimalScale = 0, 1, 2

// decimalType says which numbers a confluent.type.Decimal takes.
type decimalType struct {
	precision int64 // the most digits
	scale     int64 // the digits after the point, if hasScale
	hasScale  bool
}

// hasDecimalFields reports whether m has the fields of confluent.type.Decimal. A
// schema may declare its own copy of that type, or another type of the same name.
func hasDecimalFields(m *message) bool {
	kinds := []protoreflect.Kind{decimalValue: protoreflect.BytesKind, decimalPrecision: protoreflect.Uint32Kind, decimalScale: protoreflect.Int32Kind}
	return slices.EqualFunc(m.fields, kinds, func(f *field, kind protoreflect.Kind) bool { return f.kind == kind && !f.list })
}

// planDecimals marks the Decimal message, and gives each field that holds one a
// copy with the precision and scale of its (confluent.field_meta).params.
func planDecimals(messages map[string]*message, types *dynamicpb.Types) {
	decimal := messages["confluent.type.Decimal"]
	if decimal == nil || !hasDecimalFields(decimal) {
		return
	}
	decimal.decimal = &decimalType{precision: exact.MaxDecimalDigits}
	for _, m := range messages {
		for _, f := range m.fields {
			if f.message != decimal {
				continue
			}
			params, own, ownType := metaParams(f.descriptor, types), *decimal, *decimal.decimal
			// Confluent ignores a param that is not a number.
			if precision, err := strconv.ParseInt(params["precision"], 10, 32); err == nil && precision > 0 {
				ownType.precision = min(precision, exact.MaxDecimalDigits)
			}
			if scale, err := strconv.ParseInt(params["scale"], 10, 32); err == nil {
				ownType.scale, ownType.hasScale = scale, true
			}
			own.decimal, f.message = &ownType, &own
		}
	}
}

// decimal writes a number as Confluent's DecimalUtils writes a BigDecimal. The
// precision is the number's own count of digits, whatever the field allows.
func (e *encoder) decimal(m *message, v jsontape.Value) {
	text := numberText(v)
	if text == nil {
		e.fail(fault.WrongType(v.Pointer(), v.Raw(), "number", "object"))
		return
	}
	buffer := make(exact.Buffer, 0, len(text))
	number, _ := buffer.Parse(text)
	scale := -number.Exponent // 1.50 keeps its two places
	if m.decimal.hasScale {
		scale = m.decimal.scale
	}
	number.Exponent += scale
	unscaled := number.Trimmed()

	switch precision := max(unscaled.Length(), 1); { // Zero has one digit.
	case unscaled.Exponent < 0:
		e.fail(decimalOutOfRange(v, fmt.Sprintf("a scale of at most %d", scale), "round it before sending: the gateway never rounds"))
	case scale != int64(int32(scale)):
		e.fail(decimalOutOfRange(v, "a scale that fits in 32 bits", "check its exponent"))
	case precision > m.decimal.precision:
		e.fail(decimalOutOfRange(v, "at most "+fault.Count(int(m.decimal.precision), "digit"), "the digits after the point count too, up to the field's scale"))
	case e.run.Spend(int(precision * precision / 64)):
		e.appendText(m.fields[decimalValue], unscaled.AppendTwosComplement(nil))
		e.appendScalar(m.fields[decimalPrecision], uint64(precision))
		e.appendScalar(m.fields[decimalScale], uint64(scale))
	}
}

func decimalOutOfRange(v jsontape.Value, bound, hint string) fault.Violation {
	return fault.Hinted(fault.New(fault.CodeRange, v.Pointer(), "must have "+bound, bound, v.Raw()), hint)
}
