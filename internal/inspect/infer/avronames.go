package infer

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var avroName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func splitAvroName(fullName string) (namespace, name string) {
	dot := strings.LastIndexByte(fullName, '.')
	return fullName[:max(dot, 0)], fullName[dot+1:]
}

func isAvroRecordName(fullName string) bool {
	_, name := splitAvroName(fullName)
	return !slices.Contains(avroWrappers, name) && name != "null" && name != "float" &&
		!slices.ContainsFunc(strings.Split(fullName, "."), func(part string) bool { return !avroName.MatchString(part) })
}

// pascalCase turns a valid field name into one for its record. It is empty if the name has no letter.
func pascalCase(fieldName string) string {
	var name strings.Builder
	for word := range strings.FieldsFuncSeq(strings.TrimLeft(fieldName, "_0123456789"), func(r rune) bool { return r == '_' }) {
		name.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return name.String()
}

// recordNames counts the uses of each name. It ignores case, since generated code has a file for
// each record, and some file systems ignore case.
type recordNames map[string]int

// take returns the name, with a number after it if it is in use.
func (uses recordNames) take(name string) string {
	key := strings.ToLower(name)
	if uses[key]++; uses[key] == 1 {
		return name
	}
	return uses.take(name + strconv.Itoa(uses[key]))
}
