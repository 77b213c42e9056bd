package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"schemagate/validate"
)

// BadFileError is a file that could be read, and has mistakes.
type BadFileError struct {
	Mistakes []Mistake
	text     string
}

// Mistake is one thing to mend. Line is 0 if no line is to blame, as for a section that is missing.
type Mistake struct {
	Line    int    `json:"line,omitzero"`
	Message string `json:"message"`
}

// Error gives each mistake on a line of its own, after the file's name.
func (e *BadFileError) Error() string { return e.text }

// verdict returns nil or a *BadFileError.
func (f *file) verdict() error {
	err := f.err() // which sorts them
	if err == nil {
		return nil
	}
	bad := &BadFileError{text: err.Error()}
	for _, m := range f.mistakes {
		if m.text != "" { // compacting leaves blanks at the end
			bad.Mistakes = append(bad.Mistakes, Mistake{m.line, m.text})
		}
	}
	return bad
}

var (
	yamlComplaint = regexp.MustCompile(`(?m)^(?:yaml: )?\s*(?:line (\d+): )?(.+)$`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '.*' referenced`)
)

// reportYAML takes the YAML library's error apart, since it gives lines only as text.
func (f *file) reportYAML(err error) {
	for _, match := range yamlComplaint.FindAllStringSubmatch(err.Error(), -1) {
		line, _ := strconv.Atoi(cmp.Or(match[1], "0"))
		if match[2] != "unmarshal errors:" {
			// What is taken for an anchor's name may be a password.
			f.reportLine(line, "%s", unknownAnchor.ReplaceAllString(match[2], "a value starts with * and names no anchor; put it in quotes"))
		}
	}
}

// checkDespite checks the values of a file that has unknown keys or wrong types. It drops a
// mistake that has no line, or whose line is already reported, since an earlier one may be its cause.
func (f *file) checkDespite(c *Config) {
	told := f.mistakes
	f.mistakes = nil
	f.checkValues(c)
	f.mistakes = append(told, slices.DeleteFunc(f.mistakes, func(m mistake) bool {
		return m.line == 0 || slices.ContainsFunc(told, func(earlier mistake) bool { return earlier.line == m.line })
	})...)
}

func (f *file) checkValues(c *Config) {
	f.check(c)
	seen := map[string]bool{} // topics inherit the rules of the defaults
	checkSyntax := func(section string, rules []Rule) {
		for i, rule := range rules {
			if rule.Expr == "" || seen[rule.Expr] {
				continue
			}
			seen[rule.Expr] = true
			if err := (validate.Rule{Expr: rule.Expr}).CheckSyntax(); err != nil {
				f.report(fmt.Sprintf("%s.rules[%d].expr", section, i), "is not valid CEL: %v", err)
			}
		}
	}
	checkSyntax("defaults", c.Defaults.Rules)
	for i := range c.Topics {
		checkSyntax(fmt.Sprintf("topics[%d]", i), c.Topics[i].Rules)
	}
}
