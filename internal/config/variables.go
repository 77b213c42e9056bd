package config

import (
	"encoding/hex"
	"fmt"
	"os"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Variables are filled in after parsing, so that a value is never read as YAML.
// But their braces, or a file's path, could break the parsing of [${BROKER}].
// So before parsing, each is replaced by its hex between two private-use characters.
var (
	environmentVariable = regexp.MustCompile(`\$\{[A-Za-z_]\w*\}`)
	variable            = regexp.MustCompile(`\$?\$\{([A-Za-z_]\w*|file:(?:\$\{[A-Za-z_]\w*\}|[^{}\r\n])*)\}`)
	markedVariable      = regexp.MustCompile("\uE000(?:[0-9a-f]{2})+\uE001")
)

func markVariables(text []byte) []byte {
	return variable.ReplaceAllFunc(text, func(match []byte) []byte {
		if match[1] == '$' {
			return match[1:] // $${NAME} is the text ${NAME}
		}
		return fmt.Appendf(nil, "\uE000%x\uE001", match)
	})
}

// expand fills in a scalar's variables. It reports whether all had a value.
func (f *file) expand(scalar *yaml.Node, isText bool) bool {
	before := len(f.mistakes)
	expanded := markedVariable.ReplaceAllStringFunc(scalar.Value, func(marked string) string {
		written, _ := hex.DecodeString(strings.Trim(marked, "\uE000\uE001")) // the pattern admits only hex
		return f.valueOf(string(written), scalar.Line)
	})
	if expanded != scalar.Value && !isText {
		scalar.Tag, scalar.Style = "", 0 // to be read as the number or boolean that it spells
	}
	scalar.Value = expanded
	return len(f.mistakes) == before
}

// valueOf looks up ${NAME} or ${file:PATH}, in whose path ${NAME} may stand.
func (f *file) valueOf(written string, line int) string {
	name := strings.TrimSuffix(strings.TrimPrefix(written, "${"), "}")
	path, isFile := strings.CutPrefix(name, "file:")
	if !isFile {
		value, set := os.LookupEnv(name)
		if !set {
			f.reportLine(line, "the environment variable %s is not set", name)
		}
		return value
	}
	before := len(f.mistakes)
	path = environmentVariable.ReplaceAllStringFunc(strings.TrimSpace(path), func(inner string) string { return f.valueOf(inner, line) })
	if len(f.mistakes) > before {
		return ""
	}
	secret, err := ReadSecret(f.besideConfig(path))
	if err != nil {
		f.reportLine(line, "%s cannot be filled in: %v", written, err)
	}
	return string(secret)
}
