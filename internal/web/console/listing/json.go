package listing

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/validate"
)

// placed is a fault on its way down to the value that its path names.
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
	faults := make([]*placed, len(violations))
	for i, violation := range violations {
		faults[i] = &placed{Violation: violation, path: slices.Collect(jsontext.Pointer(violation.Path).Tokens())}
	}
	l := jsonLister{decoder: jsontext.NewDecoder(bytes.NewReader(text), asSent)}
	l.value("", 0, faults)
	return l.lines
}

// value lists the next value, given the faults that are in it.
func (l *jsonLister) value(label string, depth int, faults []*placed) {
	first, kind := len(l.lines), l.decoder.PeekKind()
	if kind == '{' || kind == '[' {
		l.lines = append(l.lines, Line{Indent: indent(depth), Before: label + string(rune(kind))})
		l.members(depth, faults)
	} else {
		scalar, _ := l.decoder.ReadValue()
		l.lines = append(l.lines, Line{Indent: indent(depth), Before: label + clip(string(scalar))})
	}
	// A fault whose path leads nowhere stays with the nearest value that exists.
	line := &l.lines[first]
	for _, fault := range faults {
		if !fault.found {
			fault.found, line.Faults = true, append(line.Faults, fault.Violation)
		}
	}
	if len(line.Faults) > 0 {
		line.Before, line.Marked = "", line.Before
	}
}

func (l *jsonLister) members(depth int, faults []*placed) {
	opening, _ := l.decoder.ReadToken()
	isObject, first := opening.Kind() == '{', len(l.lines)
	for index := 0; !l.atEnd(); index++ {
		name, label := strconv.Itoa(index), ""
		if isObject {
			quoted, _ := l.decoder.ReadValue()
			unquoted, _ := jsontext.AppendUnquote(nil, quoted)
			name, label = string(unquoted), clip(string(quoted))+": "
		}
		l.member(label, depth+1, within(faults, depth, name))
	}
	if isObject {
		l.missing(depth+1, faults)
	}
	closing, _ := l.decoder.ReadToken()
	if len(l.lines) == first {
		l.lines[first-1].Before += closing.String()
	} else {
		l.lines = append(l.lines, Line{Indent: indent(depth), Before: closing.String()})
	}
}

func (l *jsonLister) member(label string, depth int, faults []*placed) {
	if len(faults) == 0 && len(l.lines) >= maxLines {
		_ = l.decoder.SkipValue()
		if !l.lines[len(l.lines)-1].Elided {
			l.lines = append(l.lines, Line{Indent: indent(depth), Before: elided.Before, Elided: true})
		}
		return
	}
	l.value(label, depth, faults)
	if !l.atEnd() {
		l.lines[len(l.lines)-1].After = ","
	}
}

func (l *jsonLister) missing(depth int, faults []*placed) {
	for _, fault := range faults {
		if !fault.found && len(fault.path) == depth && fault.Code == validate.CodeRequired {
			fault.found = true
			l.lines = append(l.lines, Line{
				Indent: indent(depth), Marked: clip(strconv.Quote(fault.path[depth-1])), Missing: true, Faults: []validate.Violation{fault.Violation},
			})
		}
	}
}

func (l *jsonLister) atEnd() bool {
	kind := l.decoder.PeekKind()
	return kind == '}' || kind == ']'
}

// within picks the faults that lie in a member. Of a repeated name, the first member gets them.
func within(faults []*placed, depth int, name string) (inside []*placed) {
	for _, fault := range faults {
		if len(fault.path) > depth && fault.path[depth] == name && !fault.found {
			inside = append(inside, fault)
		}
	}
	return inside
}

func indent(depth int) string { return strings.Repeat("  ", min(depth, maxIndent)) }
