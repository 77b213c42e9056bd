package celrule

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"

	"schemagate/validate/internal/pattern"
)

// patterns compiles one rule's regular expressions.
type patterns struct {
	javaSyntax bool
	// anyLength lets a pattern that is not a constant be as long as the budget pays for.
	anyLength bool
	// constants holds those that are written in the rule. Only planning writes to it.
	constants map[string]compiledPattern
}

// compiledPattern is in Go's syntax or in Java's: one of the two is nil.
type compiledPattern struct {
	re2  *regexp.Regexp
	java *pattern.Pattern
	// instructions is what a match is priced by, for each byte of text.
	instructions uint64
}

func (p patterns) keepIfConstant(arg interpreter.InterpretableV2) (err error) {
	if constant, ok := arg.(interpreter.InterpretableConst); ok {
		source := textOf(constant.Value())
		p.constants[source], err = p.compile(source)
	}
	return err
}

// get also serves patterns that come from the record, and so from anyone.
func (p patterns) get(source string) (compiledPattern, error) {
	if constant, ok := p.constants[source]; ok {
		return constant, nil
	}
	const maxBytes = 256
	if len(source) > maxBytes && !p.anyLength {
		return compiledPattern{}, fmt.Errorf("a pattern that is not a constant may have at most %d bytes", maxBytes)
	}
	return p.compile(source)
}

// compile takes RE2's syntax where Java's refuses a pattern: Confluent's
// clients in other languages run RE2, and a rule may be written for them.
func (p patterns) compile(source string) (compiledPattern, error) {
	if !p.javaSyntax {
		return compileRE2(source)
	}
	java, javaErr := pattern.CompileJava(source)
	if javaErr == nil {
		// A pattern that backtracks has no size, and the clock bounds what its length does not.
		return compiledPattern{java: java, instructions: uint64(cmp.Or(java.Size(), len(source)))}, nil
	}
	if compiled, err := compileRE2(source); err == nil {
		return compiled, nil
	}
	return compiledPattern{}, fmt.Errorf("the pattern is not a regular expression: %w", javaErr)
}

func compileRE2(source string) (compiledPattern, error) {
	compiled, err := regexp.Compile(source)
	return compiledPattern{re2: compiled, instructions: uint64(pattern.RE2Size(source))}, err
}

// matches takes a text, a pattern and the record's sharedMatcher. As in Java,
// the pattern may match anywhere in the text.
func (p patterns) matches(args ...ref.Val) ref.Val {
	if args[0].Type() != types.StringType || args[1].Type() != types.StringType {
		return types.NoSuchOverloadErr()
	}
	compiled, err := p.get(textOf(args[1]))
	if err != nil {
		return types.WrapErr(err)
	}
	if compiled.java == nil {
		return types.Bool(compiled.re2.MatchString(textOf(args[0])))
	}
	// The budget bounds the sum of linear matches, so only the others share a time limit.
	matcher := new(pattern.Matcher)
	if compiled.java.Size() == 0 {
		matcher = &args[2].(*sharedMatcher).Matcher
	}
	matched, err := matcher.Match(compiled.java, []byte(textOf(args[0])))
	if errors.Is(err, pattern.ErrTooComplex) {
		abort(interpreter.CostLimitExceeded)
	} else if err != nil {
		abort(interpreter.ContextCancelled)
	}
	return types.Bool(matched)
}

// matcherVariable holds a record's sharedMatcher. No rule can spell its name.
const matcherVariable = "@matcher"

// sharedMatcher times all of one record's matches. It poses as a CEL value,
// because a function is given nothing but its arguments.
type sharedMatcher struct {
	types.Null
	pattern.Matcher
}

// matcherArgument is the expression that gives matches its sharedMatcher.
type matcherArgument struct{}

func (matcherArgument) ID() int64 { return 0 }

func (a matcherArgument) Exec(frame *interpreter.ExecutionFrame) ref.Val { return a.Eval(frame) }

func (matcherArgument) Eval(variables interpreter.Activation) ref.Val {
	matcher, _ := variables.ResolveName(matcherVariable)
	return matcher.(*sharedMatcher)
}
