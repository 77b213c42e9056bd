package listing

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/validate"
)

// placed is a violation whose path is being followed down to the value that it names.
type placed struct {
	validate.Violation
	path  []string
	found bool
}

// jsonLister reads only text that is known to be valid, so it ignores the decoder's errors.
type jsonLister struct {
	decoder *jsontext.Decoder
	lines   []Line
}

func listJSON(text []byte, violations []validate.Violation) []Line {
	marks := make([]*placed, len(violations))
	for i, violation := range violations {
		marks[i] = &placed{Violation: violation, path: slices.Collect(jsontext.Pointer(violation.Path).Tokens())}
	}
	l := jsonLister{decoder: jsontext.NewDecoder(bytes.NewReader(text), asSent)}
	l.value("", 0, marks)
	return l.lines
}

// value lists the next value, given the violations that are in it.
func (l *jsonLister) value(label string, depth int, violations []*placed) {
	first, kind := len(l.lines), l.decoder.PeekKind()
	if kind == '{' || kind == '[' {
		l.lines = append(l.lines, Line{Indent: indent(depth), Before: label + string(rune(kind))})
		l.members(depth, violations)
	} else {
		scalar, _ := l.decoder.ReadValue()
		l.lines = append(l.lines, Line{Indent: indent(depth), Before: label + clip(string(scalar))})
	}
	// If a violation's path names a value that does not exist, it is shown at the nearest value that does.
	line := &l.lines[first]
	for _, violation := range violations {
		if !violation.found {
			violation.found, line.Violations = true, append(line.Violations, violation.Violation)
		}
	}
	if len(line.Violations) > 0 {
		line.Before, line.Marked = "", line.Before
	}
}

func (l *jsonLister) members(depth int, violations []*placed) {
	opening, _ := l.decoder.ReadToken()
	isObject, first := opening.Kind() == '{', len(l.lines)
	for index := 0; !l.atEnd(); index++ {
		name, label := strconv.Itoa(index), ""
		if isObject {
			quoted, _ := l.decoder.ReadValue()
			unquoted, _ := jsontext.AppendUnquote(nil, quoted)
			name, label = string(unquoted), clip(string(quoted))+": "
		}
		l.member(label, depth+1, within(violations, depth, name))
	}
	if isObject {
		l.missing(depth+1, violations)
	}
	closing, _ := l.decoder.ReadToken()
	if len(l.lines) == first {
		l.lines[first-1].Before += closing.String()
	} else {
		l.lines = append(l.lines, Line{Indent: indent(depth), Before: closing.String()})
	}
}

func (l *jsonLister) member(label string, depth int, violations []*placed) {
	if len(violations) == 0 && len(l.lines) >= maxLines {
		_ = l.decoder.SkipValue()
		if !l.lines[len(l.lines)-1].Elided {
			l.lines = append(l.lines, Line{Indent: indent(depth), Before: elided.Before, Elided: true})
		}
		return
	}
	l.value(label, depth, violations)
	if !l.atEnd() {
		l.lines[len(l.lines)-1].After = ","
	}
}

func (l *jsonLister) missing(depth int, violations []*placed) {
	for _, violation := range violations {
		if !violation.found && len(violation.path) == depth && violation.Code == validate.CodeRequired {
			violation.found = true
			l.lines = append(l.lines, Line{
				Indent: indent(depth), Marked: clip(strconv.Quote(violation.path[depth-1])), Missing: true, Violations: []validate.Violation{violation.Violation},
			})
		}
	}
}

func (l *jsonLister) atEnd() bool {
	kind := l.decoder.PeekKind()
	return kind == '}' || kind == ']'
}

// within picks the violations that are in a member. If a name is repeated, its first member gets them.
func within(violations []*placed, depth int, name string) (inside []*placed) {
	for _, violation := range violations {
		if len(violation.path) > depth && violation.path[depth] == name && !violation.found {
			inside = append(inside, violation)
		}
	}
	return inside
}

func indent(depth int) string { return strings.Repeat("  ", min(depth, maxIndent)) }
