package jsonschema

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"regexp/syntax"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"

	"schemagate/validate/internal/codec"
)

// pattern is an ECMA-262 regular expression. Go's engine, which takes linear
// time, runs those that it can express; a backtracking one runs the rest.
type pattern struct {
	source       string
	run          *classRun // a shortcut past linear, or nil
	linear       *regexp.Regexp
	size         int // instructions in linear, which bounds its work for each byte
	backtracking *regexp2.Regexp
}

// What matching really costs cannot be told beforehand, and a budget that
// assumed the worst would refuse good records. So it is timed instead.
const (
	recordPatternTime = 500 * time.Millisecond // for all of one record's patterns
	backtrackingTime  = 250 * time.Millisecond // for one match
	backtrackingSlots = 4 << 20
	// untimedWork is how many bytes × instructions may pass between looks at the clock.
	untimedWork = 1 << 20
)

func compilePattern(source string) (*pattern, error) {
	ecma, err := respellJava(source)
	if err != nil {
		return nil, err
	}
	if translated, ok := translatePattern(ecma); ok {
		if linear, err := regexp.Compile(translated); err == nil {
			parsed, _ := syntax.Parse(translated, syntax.Perl) // regexp has just done both of these
			program, _ := syntax.Compile(parsed.Simplify())
			return &pattern{source: source, run: asClassRun(parsed), linear: linear, size: len(program.Inst)}, nil
		}
	}
	backtracking, err := compileBacktracking(ecma)
	if err != nil {
		return nil, err
	}
	backtracking.MatchTimeout = backtrackingTime
	return &pattern{source: source, backtracking: backtracking}, nil
}

// compileBacktracking prefers Unicode mode, as the specification does. The
// older mode forgives more, but would read \p{L} as the letter p.
func compileBacktracking(source string) (*regexp2.Regexp, error) {
	stack := regexp2.OptionMaxBacktrackingStackSize(backtrackingSlots)
	source = respellForUnicodeMode(source)
	compiled, err := regexp2.Compile(source, regexp2.ECMAScript|regexp2.Unicode, stack)
	if err == nil || strings.Contains(strings.ToLower(source), `\p{`) || strings.Contains(source, `\u{`) {
		return compiled, err
	}
	return regexp2.Compile(source, regexp2.ECMAScript, stack)
}

func (w *walker) matches(p *pattern, text []byte) bool {
	if w.err != nil || !w.run.Spend(1+len(text)/bytesPerStep) {
		return false
	}
	if p.run != nil {
		return p.run.matches(text)
	}
	if p.linear == nil {
		return w.patternTimeLeft() && w.backtrack(p, text)
	}
	work := (len(text) + 1) * p.size
	if w.patternWork += work; w.patternWork > untimedWork && !w.patternTimeLeft() {
		return false
	}
	if work > untimedWork {
		return p.linear.MatchReader(&timedReader{walker: w, text: bytes.NewReader(text), size: p.size})
	}
	return p.linear.Match(text)
}

func (w *walker) backtrack(p *pattern, text []byte) bool {
	matched, err := p.backtracking.MatchString(string(text))
	if errors.Is(err, regexp2.ErrBacktrackingStackLimit) {
		return w.exhaust()
	}
	if err != nil {
		w.err = codec.ErrTimeout // not err itself, which quotes the text
	}
	return matched
}

func (w *walker) patternTimeLeft() bool {
	w.patternWork = 0
	if now := time.Now(); w.patternDeadline.IsZero() {
		w.patternDeadline = now.Add(recordPatternTime)
	} else if now.After(w.patternDeadline) {
		w.err = codec.ErrTimeout
	}
	return w.err == nil
}

// timedReader ends its text early once time is up: Go's engine has no other way to stop.
type timedReader struct {
	walker *walker
	text   *bytes.Reader
	size   int
}

func (r *timedReader) ReadRune() (rune, int, error) {
	w := r.walker
	if w.patternWork += r.size; w.patternWork > untimedWork && !w.patternTimeLeft() {
		return 0, 0, io.EOF
	}
	return r.text.ReadRune()
}
