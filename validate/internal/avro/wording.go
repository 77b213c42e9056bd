package avro

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/validate/internal/exact"
	"schemagate/validate/internal/fault"
	"schemagate/validate/internal/jsontape"
)

// wording says why got, JSON text or nil, is not an n. Checks return one rather
// than a violation, so that a union's failed attempts cost no formatting.
type wording func(n *node, path string, got []byte) fault.Violation

// jsonTypes names what n takes, in JSON's terms.
func jsonTypes(n *node) []string {
	switch {
	case n.kind == kindUnion:
		var types []string
		for _, branch := range n.union.branches {
			for _, name := range jsonTypes(branch) {
				if !slices.Contains(types, name) {
					types = append(types, name)
				}
			}
		}
		if len(types) > 1 && types[0] == "null" { // "a string or null" reads better
			types = append(types[1:], "null")
		}
		return types
	case n.isDecimal(), n.kind == kindFloat, n.kind == kindDouble:
		return []string{"number"}
	case n.kind == kindInt, n.kind == kindLong:
		if n.logical != plain {
			return []string{"integer", formats[n.logical].name + " string"}
		}
		return []string{"integer"}
	case n.variableScale:
		return []string{"number", "object"}
	case n.kind == kindRecord, n.kind == kindMap:
		return []string{"object"}
	case n.kind == kindBytes, n.kind == kindFixed, n.kind == kindEnum:
		return []string{"string"}
	}
	return []string{n.label}
}

var formats = map[logical]struct{ name, example string }{
	logicalDate:           {"date", `"2026-01-31"`},
	logicalTime:           {"time", `"14:30:00"`},
	logicalTimestamp:      {"date-time", `"2026-01-31T14:30:00Z"`},
	logicalLocalTimestamp: {"local date-time", `"2026-01-31T14:30:00"`},
	logicalDecimal:        {"decimal", `12.50 or "12.50"`},
	logicalBigDecimal:     {"decimal", `12.50 or "12.50"`},
	logicalUUID:           {"uuid", `"123e4567-e89b-12d3-a456-426614174000"`},
}

var secondParts = map[int]string{0: "seconds", 3: "milliseconds", 6: "microseconds", 9: "nanoseconds"}

// counted says what the number of a time type counts.
func counted(n *node) string {
	switch n.logical {
	case logicalDate:
		return "days since 1970"
	case logicalTime:
		return secondParts[n.scale] + " since midnight"
	}
	return secondParts[n.scale] + " since 1970"
}

func wrongType(n *node, path string, got []byte) fault.Violation {
	if n.kind == kindUnion && len(n.union.branches) == 0 {
		return fault.New(fault.CodeUnion, path, "has no allowed value in this schema", "", got)
	}
	v := fault.WrongType(path, got, jsonTypes(n)...)
	if n.kind == kindUnion {
		if optional := n.union.onlyValue(); optional != nil {
			n = optional
		}
	}
	// The usual advice, to put the value in quotes, would not be enough for these.
	switch {
	case n.kind == kindEnum && len(n.symbols) > 0:
		return fault.Hinted(v, "send "+n.names.Summary())
	case n.logical == logicalUUID:
		return fault.Hinted(v, "write it like "+formats[n.logical].example)
	case n.kind == kindBytes && n.logical == plain, n.kind == kindFixed && n.logical == plain:
		return fault.Hinted(v, bytesAdvice)
	}
	return v
}

const bytesAdvice = `Avro bytes are a string with one character for each byte, from "\u0000" to "\u00ff"`

// unknownField reports a member of the object v, at path, that the record n does not have.
func unknownField(list *fault.List, n *node, path string, v, member jsontape.Value, absent fault.Candidates) fault.Violation {
	name := string(member.Key().Text())
	violation := list.UnknownField(fault.Field(path, name), name, absent)
	_, sent := splitName(name)
	if _, short := splitName(n.name); sent == short && v.Len() == 1 && member.Kind() == jsontape.Object {
		return fault.Hinted(violation, "send the fields of "+n.name+" directly, without this wrapper")
	}
	return violation
}

func required(f *field, path string) fault.Violation {
	v := fault.Required(path, strings.Join(jsonTypes(f.node), " or "))
	switch {
	case f.defaultState == defaultUnfit:
		return fault.Hinted(v, v.Hint+": the schema's default for it does not fit its type")
	case f.node.kind == kindUnion && len(f.node.union.bare[shapeNull]) > 0:
		return fault.Hinted(v, v.Hint+": it may be null, but the schema gives it no default")
	}
	return v
}

func notWhole(n *node, path string, got []byte) fault.Violation {
	v := fault.WrongType(path, got, "integer")
	if n.logical != plain {
		return fault.Hinted(v, "send a whole number of "+counted(n)+", or text like "+formats[n.logical].example)
	}
	return v
}

func outOfRange(n *node, path string, got []byte) fault.Violation {
	bounds := n.bounds()
	bound := fmt.Sprintf("between %d and %d (an Avro %s)", bounds.least, bounds.most, n.label)
	switch {
	case n.kind == kindFloat:
		bound = "within ±3.4e38 (an Avro float)"
	case n.kind == kindDouble:
		bound = "within ±1.79e308 (an Avro double)"
	case n.logical != plain:
		bound = fmt.Sprintf("between %d and %d (%s)", bounds.least, bounds.most, counted(n))
	}
	return fault.OutOfRange(path, got, bound)
}

func badFormat(n *node, path string, got []byte) fault.Violation {
	format := formats[n.logical]
	if n.kind == kindInt || n.kind == kindLong {
		format.example += ", or send " + counted(n) + " as a number, without quotes"
	}
	return fault.BadFormat(path, got, format.name, format.example)
}

func wrongOffset(n *node, path string, got []byte) fault.Violation {
	format := formats[n.logical]
	if n.logical == logicalTimestamp {
		return fault.Hinted(fault.New(fault.CodeFormat, path, "must give its offset from UTC", format.name, got),
			"end it with Z for UTC, or with an offset such as +01:00")
	}
	return fault.Hinted(fault.New(fault.CodeFormat, path, "must not give an offset from UTC", format.name, got),
		"an Avro "+n.logicalName+" has no time zone: write it like "+format.example)
}

func truncatedTime(n *node, path string, got []byte) fault.Violation {
	bound := "whole " + secondParts[n.scale]
	return fault.Hinted(fault.New(fault.CodeFormat, path, "was truncated to "+bound, bound, got),
		fmt.Sprintf("send at most %d digits after the seconds, or give the schema a finer type", n.scale))
}

func outOfEra(n *node, path string, got []byte) fault.Violation {
	const bound = "between 1677-09-21 and 2262-04-11"
	return fault.Hinted(fault.New(fault.CodeRange, path, "must be "+bound, bound, got),
		"an Avro "+n.logicalName+" cannot hold other dates")
}

func tooManyPlaces(n *node, path string, got []byte) fault.Violation {
	bound := "at most " + fault.Count(n.scale, "decimal place")
	if n.scale < 0 {
		bound = "at least " + fault.Count(-n.scale, "zero") + " before the decimal point, and no places"
	}
	return fault.Hinted(fault.New(fault.CodeRange, path, "must have "+bound, bound, got),
		"round it before sending: the gateway never rounds")
}

func tooManyDigits(n *node, path string, got []byte) fault.Violation {
	if n.precision >= exact.MaxDecimalDigits {
		bound := "at most " + fault.Count(exact.MaxDecimalDigits, "digit")
		return fault.Hinted(fault.New(fault.CodeLimit, path, "must have "+bound, bound, got), "the gateway handles no longer decimals")
	}
	bound := "at most " + fault.Count(n.precision-n.scale, "digit") + " before the decimal point"
	return fault.Hinted(fault.New(fault.CodeRange, path, "must have "+bound, bound, got),
		fmt.Sprintf("the schema gives this decimal precision %d and scale %d", n.precision, n.scale))
}

func tooManyBytes(n *node, path string, got []byte) fault.Violation {
	bound := fault.Count(n.size, "byte")
	return fault.Hinted(fault.New(fault.CodeRange, path, "must fit in "+bound, bound, got),
		fmt.Sprintf("the schema keeps this decimal in a fixed, with scale %d", n.scale))
}

func notDecimalBytes(n *node, path string, got []byte) fault.Violation {
	return fault.Hinted(fault.New(fault.CodeFormat, path, "must hold the bytes of an Avro "+n.logicalName, n.logicalName, got),
		"the unscaled number takes at least one byte, even if it is zero")
}

func notBytes(n *node, path string, got []byte) fault.Violation {
	if n.logical == logicalUUID {
		return badFormat(n, path, got)
	}
	return fault.Hinted(fault.New(fault.CodeFormat, path, "must have only characters up to U+00FF", "bytes", got), bytesAdvice)
}

func wrongSize(n *node, path string, got []byte) fault.Violation {
	if n.logical == logicalUUID {
		return badFormat(n, path, got)
	}
	const advice = "write one character for each byte, not hex or base64"
	text, _ := jsontext.AppendUnquote(nil, got)
	bound := "exactly " + fault.Count(n.size, "byte")
	return fault.HintedWithValue(fault.New(fault.CodeLength, path, "must have "+bound, bound, got),
		fmt.Sprintf("it has %d: %s", utf8.RuneCount(text), advice), advice)
}

func ambiguous(first, second *node, path string, got []byte) fault.Violation {
	v := fault.New(fault.CodeUnion, path, "fits both "+first.name+" and "+second.name, first.name+" or "+second.name, got)
	return fault.Hinted(v, fmt.Sprintf("say which by wrapping it: {%s: …} or {%s: …}", quote(first.name), quote(second.name)))
}

func branchLabels(n *node) string {
	labels := make([]string, len(n.union.branches))
	for i, branch := range n.union.branches {
		labels[i] = branch.label
	}
	return fault.Either(labels)
}

func noBranch(n *node, path string, got []byte) fault.Violation {
	v := fault.New(fault.CodeUnion, path, "must fit one of "+branchLabels(n), branchLabels(n), got)
	return fault.Hinted(v, `wrap it as {"type name": value} to be told what that type needs`)
}

func wrongWrapper(n *node, path string, got []byte) fault.Violation {
	v := wrongType(n, path, got)
	if len(n.union.branches) == 0 {
		return v
	}
	return fault.Hinted(v, "send the value bare, or wrapped in the name of one of its types: "+branchLabels(n))
}
