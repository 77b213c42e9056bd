package avro

import (
	"errors"
	"strconv"

	"schemagate/validate/internal/codec"
	"schemagate/validate/internal/exact"
	"schemagate/validate/internal/fault"
	"schemagate/validate/internal/jsontape"
)

// A record's default takes in the defaults of its fields, so a short schema
// can describe enormous ones. These bounds are for all of a schema's together.
const (
	maxDefaultBytes = 8 << 20
	maxDefaultSteps = 5_000_000
)

var defaultTextLimits = jsontape.Limits{Nesting: 128, NumberLength: exact.MaxDecimalDigits, Exponent: exact.MaxDecimalDigits}

// defaulter encodes defaults once, so that filling one in is a copy.
type defaulter struct {
	run  codec.Run
	room int // bytes left of maxDefaultBytes
}

func encodeDefaults(fields []*field) error {
	// In a default, a string is always bytes, and Java ignores unknown fields.
	d := defaulter{run: codec.Run{DecimalStringsAreBytes: true, DropUnknownFields: true}, room: maxDefaultBytes}
	d.run.Reset(codec.Limits{Steps: maxDefaultSteps})
	for _, f := range fields {
		d.encode(f)
	}
	if d.room < 0 || d.run.Exhausted() {
		return errors.New("the schema's defaults are too large once the defaults inside them are filled in")
	}
	return nil
}

func (d *defaulter) encode(f *field) {
	if f.defaultState != defaultPending || d.room < 0 {
		return
	}
	f.defaultState = defaultUnfit // and so it stays for a default that needs itself
	var tape jsontape.Tape
	value, ok := tape.Parse([]byte(defaultText(f)), defaultTextLimits, &fault.List{})
	if !ok {
		return
	}
	e := encoder{run: &d.run, limit: d.room, defaulter: d}
	e.value(f.node, value)
	if d.room -= len(e.out); e.tooLarge {
		d.room = -1
	}
	if !e.failed {
		f.defaultState, f.defaultEncoded = defaultUsable, e.out
	}
}

// defaultText follows Java, which takes a float's default in quotes too.
func defaultText(f *field) string {
	if f.node.kind == kindFloat || f.node.kind == kindDouble {
		if text, err := strconv.Unquote(f.defaultText); err == nil {
			if _, special := codec.NonFinite([]byte(text)); !special {
				return text
			}
		}
	}
	return f.defaultText
}
