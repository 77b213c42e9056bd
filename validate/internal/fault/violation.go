// Package fault words what is wrong with a record, so that every schema format
// says the same thing in the same way.
package fault

import (
	"strings"
	"unicode/utf8"
)

// Stage is the step at which a fault was found.
type Stage string

// The stages, in the order in which a record meets them.
const (
	StageParse    Stage = "parse"
	StageSchema   Stage = "schema"
	StageRule     Stage = "rule"
	StageConsumer Stage = "consumer"
)

// Code is the kind of a fault. Programs switch on it, so the values never change.
type Code string

// The codes.
const (
	CodeSyntax         Code = "syntax"
	CodeDuplicateField Code = "duplicate_field"
	CodeType           Code = "type"
	CodeRequired       Code = "required"
	CodeUnknownField   Code = "unknown_field"
	CodeEnum           Code = "enum"
	CodeRange          Code = "range"
	CodeLength         Code = "length"
	CodePattern        Code = "pattern"
	CodeFormat         Code = "format"
	CodeUnion          Code = "union"
	CodeRule           Code = "rule"
	CodeLimit          Code = "limit"
	CodeSchemaID       Code = "schema_id"
	CodeConstraint     Code = "constraint"
)

// Violation is one fault of one record. Only Got and Hint may quote the
// producer's values; see WithoutValues.
type Violation struct {
	Stage Stage `json:"stage"`
	// Part is "key" for a fault in the record's key, and empty for its value.
	Part string `json:"part,omitempty"`
	// Path is a JSON Pointer into what the producer sent.
	Path string `json:"path"`
	Code Code   `json:"code"`
	// Rule names the business rule that failed or, in a report, the consumer group that gave up.
	Rule     string `json:"rule,omitempty"`
	Expected string `json:"expected,omitempty"`
	// Got is the start of the offending value, as JSON text.
	Got     string `json:"got,omitempty"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
	// Line and Column place a syntax error in the record's text, counting from 1.
	Line   int `json:"line,omitzero"`
	Column int `json:"column,omitzero"`

	// generalHint is Hint without the producer's values. It is not serialized,
	// so a Violation read back from JSON has no hint that is safe to log.
	generalHint string
}

// WithoutValues returns the wording for logs, metrics, reports and alerts.
// Field names and map keys remain. A consumer's own words may quote anything,
// so none of them do.
func (v Violation) WithoutValues() Violation {
	v.Got, v.Hint = "", v.generalHint
	if v.Stage == StageConsumer {
		v.Message = "a consumer gave up on the record"
		if v.Rule != "" {
			v.Message = "consumer group " + v.Rule + " gave up on the record"
		}
	}
	return v
}

// New returns a schema-stage violation. The message is the field's name
// followed by the complaint, such as "must be even", which must not quote the
// producer's value. got is that value's JSON text, or nil.
func New(code Code, path, complaint, expected string, got []byte) Violation {
	return Violation{
		Stage:    StageSchema,
		Path:     clipPath(path),
		Code:     code,
		Expected: Clip(expected, maxExpectedBytes),
		Got:      Clip(got, maxGotBytes),
		Message:  Clip(Name(path)+" "+complaint, maxMessageBytes),
	}
}

// Hinted returns v with advice that quotes none of the producer's values.
func Hinted(v Violation, hint string) Violation {
	return HintedWithValue(v, hint, hint)
}

// HintedWithValue returns v with advice that quotes the producer's value, and
// a general form of it for the places where values must not appear.
func HintedWithValue(v Violation, hint, general string) Violation {
	v.Hint, v.generalHint = Clip(hint, maxMessageBytes), Clip(general, maxMessageBytes)
	return v
}

// Callers choose field names and values, so each is cut to keep replies and
// dead-letter headers small whatever was sent.
const (
	maxGotBytes      = 120
	maxNameBytes     = 80
	maxPathBytes     = 1024
	maxExpectedBytes = 300
	maxMessageBytes  = 500
)

// Clip returns text as valid UTF-8, cut with an ellipsis if it is over limit bytes.
func Clip[Text string | []byte](text Text, limit int) string {
	if len(text) <= limit {
		return strings.ToValidUTF8(string(text), "\uFFFD")
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return strings.ToValidUTF8(string(text[:limit]), "\uFFFD") + "…"
}
