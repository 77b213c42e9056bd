package avro

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"schemagate/validate/internal/fault"
)

// qualify returns the full name that name stands for inside a namespace.
func qualify(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return strings.TrimPrefix(name, ".")
	}
	return namespace + "." + name
}

func splitName(fullName string) (namespace, short string) {
	dot := strings.LastIndexByte(fullName, '.')
	return fullName[:max(dot, 0)], fullName[dot+1:]
}

// legalName spells any name in the characters that hamba allows, keeping
// different names different. Registries hold names that the specification
// forbids, and hamba's own switch for those is process-wide.
func legalName(name string) string {
	var legal strings.Builder
	legal.WriteByte('_')
	for _, r := range name {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			legal.WriteRune(r)
		} else {
			fmt.Fprintf(&legal, "_%x_", r)
		}
	}
	return legal.String()
}

// nameUse is a use of a name that had no definition at that point.
type nameUse struct {
	fullName string
	at       place
}

func (u nameUse) explain(known map[string]bool) error {
	if known[u.fullName] {
		return u.at.errorf("the type %q is used before it is defined: move its definition to its first use", u.fullName)
	}
	_, short := splitName(u.fullName)
	candidates := slices.Sorted(maps.Keys(known))
	nearest, ok := fault.Nearest(short, slices.Sorted(maps.Keys(primitiveKinds)))
	if i := slices.IndexFunc(candidates, func(name string) bool { return strings.HasSuffix("."+name, "."+short) }); i >= 0 {
		nearest, ok = candidates[i], true
	}
	advice := "define it, or add a reference to the schema that does"
	if ok {
		advice += fmt.Sprintf("; or did you mean %q?", nearest)
	}
	return u.at.errorf("the type %q is not defined: %s", u.fullName, advice)
}

// place is where in a schema a type stands.
type place struct {
	namespace, record, field string
}

func (p place) errorf(format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	switch {
	case p.field != "":
		return fmt.Errorf("field %q of %s: %w", p.field, p.record, err)
	case p.record != "":
		return fmt.Errorf("record %s: %w", p.record, err)
	}
	return err
}
