package protobuf

import (
	"bytes"
	"errors"
	"strconv"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"

	"schemagate/validate/internal/exact"
	"schemagate/validate/internal/fault"
	"schemagate/validate/internal/jsontape"
)

func valueFieldFor(kind jsontape.Kind) int {
	switch kind {
	case jsontape.Null:
		return valueNull
	case jsontape.Number:
		return valueNumber
	case jsontape.String:
		return valueString
	case jsontape.Object:
		return valueStruct
	case jsontape.Array:
		return valueList
	}
	return valueBool
}

func (e *encoder) any(m *message, object jsontape.Value) {
	if !e.is(object, jsontape.Object, "object") || object.Len() == 0 {
		return
	}
	typeURL, ok := object.Member("@type")
	if !ok {
		e.fail(missingAnyType(fault.Field(object.Pointer(), "@type")))
		return
	}
	if !e.is(typeURL, jsontape.String, "string") {
		return
	}
	held := e.schema.messageAt(typeURL.Text())
	if held == nil {
		e.fail(unknownAnyType(typeURL.Pointer(), typeURL.Raw()))
		return
	}
	e.appendText(m.fields[anyTypeURL], typeURL.Text())
	start := e.openLength(m.fields[anyValue])
	outerDepth := e.messageDepth
	e.messageDepth = 0
	// Some libraries write an Empty with "value": {}, and some without.
	if _, hasValue := object.Member("value"); held.form != formObject || hasValue && held.descriptor.FullName() == "google.protobuf.Empty" {
		e.heldInValue(held, object, typeURL)
	} else {
		e.object(held, object, typeURL)
	}
	e.messageDepth = outerDepth
	e.closeOrOmit(m.fields[anyValue], start)
}

var heldNames = fault.NewNames([]string{"value"})

// heldInValue writes a well-known type, which an Any gives under "value".
func (e *encoder) heldInValue(held *message, object, typeURL jsontape.Value) {
	absent := heldNames.Candidates()
	if value, ok := object.Member("value"); ok {
		absent.Remove("value")
		e.message(held, value)
	} else {
		e.fail(fault.Required(fault.Field(object.Pointer(), "value"), held.jsonType()))
	}
	list := unknownFields(e.run)
	for name, member := range object.Members() {
		if member != typeURL && string(name) != "value" && !list.Truncated {
			list.Add(list.UnknownField(member.Pointer(), string(name), absent))
		}
	}
}

const nanoDigits = 9

func (e *encoder) timestamp(m *message, v jsontape.Value) {
	var instant time.Time
	switch {
	case v.Kind() != jsontape.String:
		e.fail(timestampText.notText(v))
	case instant.UnmarshalText(v.Text()) != nil:
		e.fail(timestampText.malformed(v))
	case instant.Unix() < minTimestampSeconds || instant.Unix() > maxTimestampSeconds:
		e.fail(timestampOutOfRange(v.Pointer(), v.Raw()))
	default:
		e.warnOfLostDigits(v)
		e.appendScalar(m.fields[timeSeconds], uint64(instant.Unix()))
		e.appendScalar(m.fields[timeNanos], uint64(instant.Nanosecond()))
	}
}

// warnOfLostDigits is for a time that is finer than nanoseconds. It is cut
// there, as Java's JsonFormat cuts it.
func (e *encoder) warnOfLostDigits(v jsontape.Value) {
	if point := bytes.IndexAny(v.Text(), ".,"); point >= 0 {
		if digits, _ := exact.CutDigits(v.Text()[point+1:]); len(bytes.TrimRight(digits, "0")) > nanoDigits {
			e.run.Warnings.Add(finerThanNanos(v.Pointer(), v.Raw()))
		}
	}
}

func (e *encoder) duration(m *message, v jsontape.Value) {
	if v.Kind() != jsontape.String {
		e.fail(durationText.notText(v))
		return
	}
	switch seconds, nanos, err := parseDuration(v.Text()); {
	case errors.Is(err, errOutOfRange):
		e.fail(durationOutOfRange(v.Pointer(), v.Raw()))
	case err != nil:
		e.fail(durationText.malformed(v))
	default:
		e.warnOfLostDigits(v)
		e.appendScalar(m.fields[timeSeconds], uint64(seconds))
		e.appendScalar(m.fields[timeNanos], uint64(nanos))
	}
}

var errNotDuration = errors.New("not a duration")

func parseDuration(text []byte) (seconds, nanos int64, err error) {
	text, negative := bytes.CutPrefix(text, []byte("-"))
	if !negative {
		text = bytes.TrimPrefix(text, []byte("+"))
	}
	whole, rest := exact.CutDigits(text)
	fraction, rest := exact.CutDigits(bytes.TrimPrefix(rest, []byte(".")))
	if string(rest) != "s" || len(whole)+len(fraction) == 0 {
		return 0, 0, errNotDuration
	}
	if len(whole) > 0 {
		if seconds, err = strconv.ParseInt(string(whole), 10, 64); err != nil || seconds > maxDurationSeconds {
			return 0, 0, errOutOfRange
		}
	}
	nanos = exact.Fraction(fraction, nanoDigits)
	if negative {
		return -seconds, -nanos, nil
	}
	return seconds, nanos, nil
}

// fieldMask turns each of the paths in "a.fooBar,b" back into the .proto's spelling.
func (e *encoder) fieldMask(m *message, v jsontape.Value) {
	if v.Kind() != jsontape.String {
		e.fail(fieldMaskText.notText(v))
		return
	}
	paths := bytes.TrimSpace(v.Text())
	if len(paths) == 0 {
		return
	}
	for path := range bytes.SplitSeq(paths, []byte(",")) {
		start := e.openLength(m.fields[0])
		for _, c := range path {
			if 'A' <= c && c <= 'Z' {
				e.out, c = append(e.out, '_'), c-'A'+'a'
			}
			e.out = append(e.out, c)
		}
		if bytes.IndexByte(path, '_') >= 0 || !protoreflect.FullName(e.out[start:]).IsValid() {
			e.fail(fieldMaskText.malformed(v))
			return
		}
		e.closeLength(start)
	}
}
