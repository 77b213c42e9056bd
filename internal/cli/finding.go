package cli

import (
	"errors"
	"fmt"
	"strings"

	"schemagate/client"
	"schemagate/internal/files/recordfile"
)

// place is a place in an input. Line is 0 for the file as a whole, and Column
// is 0 unless it is known.
type place struct {
	File   string `json:"file"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

// String is in the form that editors and CI logs link to.
func (p place) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// finding is a violation or a warning, with its line and column in the file instead of in the record.
type finding struct {
	File string `json:"file"`
	client.Violation
	Warning bool `json:"warning,omitempty"`
}

func (f finding) place() place { return place{f.File, f.Line, f.Column} }

func locate(file string, record recordfile.Record, v client.Violation) finding {
	switch {
	case v.Part != "":
		v.Line, v.Column = record.Line, 0
	case v.Line == 0:
		v.Line = record.LineOf(v.Path)
	default:
		v.Message = strings.TrimSuffix(v.Message, fmt.Sprintf(" (line %d, column %d)", v.Line, v.Column))
		at := record.InFile(recordfile.Position{Line: v.Line, Column: v.Column})
		v.Line, v.Column = at.Line, at.Column
	}
	return finding{File: file, Violation: v}
}

// locateAll returns a record's violations and then its warnings.
func locateAll(file string, record recordfile.Record, result client.Result) []finding {
	var findings []finding
	for _, violation := range result.Violations {
		findings = append(findings, locate(file, record, violation))
	}
	for _, violation := range result.Warnings {
		warning := locate(file, record, violation)
		warning.Warning = true
		findings = append(findings, warning)
	}
	return findings
}

// fileViolation reports whether err says that the file as a whole is invalid, and returns that as a finding.
func fileViolation(file string, err error) (finding, bool) {
	if broken, ok := errors.AsType[*recordfile.ArrayError](err); ok {
		return finding{File: file, Violation: client.Violation{
			Stage: "parse", Code: "syntax", Message: broken.Error(), Line: broken.Line, Column: broken.Column,
		}}, true
	}
	return finding{File: file, Violation: client.Violation{Stage: "parse", Code: "empty", Message: errNoRecords.Error()}}, errors.Is(err, errNoRecords)
}

func tooLarge(hint string) []client.Violation {
	return []client.Violation{{Stage: "parse", Code: "limit", Message: "the record is too large", Hint: hint}}
}

func (f finding) describe() string {
	if f.Warning {
		return "warning: " + describe(f.Violation)
	}
	return describe(f.Violation)
}
