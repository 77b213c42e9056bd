package fault

import (
	"strconv"
	"strings"
	"unicode"

	"schemagate/internal/jsonpointer"
)

var (
	escapeSegment   = strings.NewReplacer("~", "~0", "/", "~1")
	unescapeSegment = strings.NewReplacer("~1", "/", "~0", "~")
)

// Field returns the JSON Pointer to a member of the object at parent.
func Field(parent, name string) string {
	return parent + "/" + escapeSegment.Replace(name)
}

// Index returns the JSON Pointer to an element of the array at parent.
func Index(parent string, index int) string {
	return parent + "/" + strconv.Itoa(index)
}

// Name is what a person would call the value at path: "quantity", "tags[2]"
// or "the record".
func Name(path string) string { return nameOf(path, false) }

// nameOf is Name. For a path without keys, it writes anyKey as it does an index: "prices[*]".
func nameOf(path string, withoutKeys bool) string {
	indexes := ""
	for path != "" && len(indexes) < maxNameBytes {
		cut := strings.LastIndexByte(path, '/')
		segment := path[cut+1:]
		if !isIndex(segment) && (!withoutKeys || segment != anyKey) {
			if segment = Clip(segment, maxNameBytes); strings.Contains(segment, "~") {
				segment = unescapeSegment.Replace(segment)
			}
			return readable(segment) + indexes
		}
		path, indexes = path[:max(cut, 0)], "["+segment+"]"+indexes
	}
	if indexes != "" {
		return "item " + indexes
	}
	return "the record"
}

func isIndex(segment string) bool {
	return len(segment) < 8 && jsonpointer.IsIndex(segment)
}

// readable quotes a name that would otherwise vanish in, or break, a sentence.
func readable(name string) string {
	if name == "" {
		return `""`
	}
	for _, r := range name {
		if r <= ' ' || r > '~' && !unicode.IsPrint(r) {
			return strconv.Quote(name)
		}
	}
	return name
}

func clipPath(path string) string { return Clip(path, maxPathBytes) }
