package config

import (
	"os"
	"regexp"

	"go.yaml.in/yaml/v3"
)

// Variables are filled in after parsing, so that a value is never read as
// YAML. Their braces would end a flow collection such as [${BROKER}], so they
// pass through the parser between two private-use characters instead.
var (
	variable       = regexp.MustCompile(`\$?\$\{([A-Za-z_][A-Za-z0-9_]*)\}`)
	markedVariable = regexp.MustCompile("\uE000(\\w+)\uE001")
)

func markVariables(text []byte) []byte {
	return variable.ReplaceAllFunc(text, func(match []byte) []byte {
		if match[1] == '$' {
			return match[1:] // $${NAME} is the text ${NAME}
		}
		return variable.ReplaceAll(match, []byte("\uE000${1}\uE001"))
	})
}

// expand fills in a scalar's variables. It reports whether all were set.
func (f *file) expand(scalar *yaml.Node, isText bool) bool {
	complete := true
	expanded := markedVariable.ReplaceAllStringFunc(scalar.Value, func(marked string) string {
		name := markedVariable.FindStringSubmatch(marked)[1]
		value, set := os.LookupEnv(name)
		if !set {
			f.reportLine(scalar.Line, "the environment variable %s is not set", name)
			complete = false
		}
		return value
	})
	if expanded != scalar.Value && !isText {
		scalar.Tag, scalar.Style = "", 0 // to be read as the number or boolean that it spells
	}
	scalar.Value = expanded
	return complete
}
