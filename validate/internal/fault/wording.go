package fault

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// WrongType reports that got, a JSON value, is of none of the expected types.
// They are named as JSON Schema names them: "integer", "string", "null" and so on.
func WrongType(path string, got []byte, expected ...string) Violation {
	spoken := make([]string, len(expected))
	for i, name := range expected {
		spoken[i] = withArticle(name)
	}
	v := New(CodeType, path, "must be "+Either(spoken), strings.Join(expected, " or "), got)
	return hintAtType(v, jsontext.Value(got), expected)
}

// Required reports a missing field; path points at that field. expected names
// its type, if that is known.
func Required(path, expected string) Violation {
	v := New(CodeRequired, path, "is required", expected, nil)
	if expected == "" {
		return Hinted(v, "add "+Name(path))
	}
	return Hinted(v, "add "+Name(path)+" as "+withArticle(expected))
}

// UnknownField words, for adding to l, the field at path, called name, which the
// schema does not have. absent is the schema's fields that the record left out:
// a misspelling can only be of one of those.
func (l *List) UnknownField(path, name string, absent Candidates) Violation {
	v := New(CodeUnknownField, path, "is not a field of this schema", "", nil)
	if nearest, ok := absent.nearest(name, &l.hints); ok {
		return Hinted(v, "did you mean "+readable(nearest)+"?")
	}
	return Hinted(v, "remove it, or register a schema version that has it")
}

// DuplicateField reports a name that an object gives more than once.
func DuplicateField(path string) Violation {
	v := New(CodeDuplicateField, path, "is given more than once", "", nil)
	v.Stage = StageParse
	return Hinted(v, "send it once: consumers would not agree on which value counts")
}

// NotInEnum words, for adding to l, a value that is none of the allowed ones.
// got and allowed are JSON text, so strings come with their quotes.
func (l *List) NotInEnum(path string, got []byte, allowed *Names) Violation {
	if len(allowed.list) == 0 {
		return New(CodeEnum, path, "has no allowed value in this schema", "", got)
	}
	expected := allowed.Summary()
	v := New(CodeEnum, path, "must be "+expected, expected, got)
	if nearest, ok := allowed.Candidates().nearest(string(got), &l.hints); ok {
		// The nearest symbol all but gives away the value that was sent.
		return HintedWithValue(v, "did you mean "+nearest+"?", "use an allowed value, spelled exactly")
	}
	return Hinted(v, "use an allowed value, or register a schema version that adds this one")
}

// summarize lists allowed values, or the first of many.
func summarize(allowed []string) string {
	const listed = 12
	if len(allowed) > listed {
		return fmt.Sprintf("%s or %d others", strings.Join(allowed[:listed-2], ", "), len(allowed)-listed+2)
	}
	return Either(allowed)
}

// OutOfRange reports a number outside a bound such as "at least 1".
func OutOfRange(path string, got []byte, bound string) Violation {
	return Hinted(New(CodeRange, path, "must be "+bound, bound, got), "send a number that is "+bound)
}

// TooShort reports a value with fewer units than minimum. unit is a singular
// noun: "character", "item", "field" or "byte".
func TooShort(path string, got []byte, unit string, length, minimum int) Violation {
	bound := "at least " + Count(minimum, unit)
	v := New(CodeLength, path, "must have "+bound, bound, got)
	if length == 0 {
		return Hinted(v, "it is empty: fill it in")
	}
	return HintedWithValue(v, "it has only "+Count(length, unit), "send "+bound)
}

// TooLong reports a value with more units than maximum; see TooShort.
func TooLong(path string, got []byte, unit string, length, maximum int) Violation {
	bound := "at most " + Count(maximum, unit)
	v := New(CodeLength, path, "must have "+bound, bound, got)
	return HintedWithValue(v, "it has "+Count(length, unit)+": shorten it", "shorten it")
}

// BadFormat reports text that is not of a format such as "date-time". example
// is a valid value as JSON text, or empty.
func BadFormat(path string, got []byte, format, example string) Violation {
	v := New(CodeFormat, path, "must be a valid "+format, format, got)
	if example == "" {
		return v
	}
	return Hinted(v, "write it like "+example)
}

// OverLimit reports a record that passes one of the gateway's own limits.
// setting is the limit's key under limits in the config.
func OverLimit(stage Stage, path, complaint, setting string) Violation {
	v := New(CodeLimit, path, complaint, "", nil)
	v.Stage = stage
	return Hinted(v, "send less, or ask the gateway's operator to raise limits."+setting)
}

// TooDeep reports a value that is nested past the gateway's limit.
func TooDeep(path string, limit int) Violation {
	return OverLimit(StageParse, path, fmt.Sprintf("is nested more than %d deep", limit), "nesting")
}

// Malformed reports binary input that cannot be read at path. The complaint
// says why, such as "is cut short".
func Malformed(path, complaint string) Violation {
	v := New(CodeSyntax, path, complaint, "", nil)
	v.Stage = StageParse
	return Hinted(v, "check that the bytes are whole, and were written with the schema whose id they carry")
}

// Either joins alternatives as "a, b or c".
func Either(alternatives []string) string {
	last := len(alternatives) - 1
	if last < 1 {
		return strings.Join(alternatives, "")
	}
	return strings.Join(alternatives[:last], ", ") + " or " + alternatives[last]
}

// Count spells "1 item" or "2 items".
func Count(n int, unit string) string {
	if n == 1 {
		return "1 " + unit
	}
	return fmt.Sprintf("%d %ss", n, unit)
}

func withArticle(typeName string) string {
	switch {
	case typeName == "null", typeName == "":
		return typeName
	case strings.ContainsAny(typeName[:1], "aeioAEIO"):
		return "an " + typeName
	}
	return "a " + typeName
}
