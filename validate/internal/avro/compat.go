package avro

import (
	"fmt"
	"slices"
	"strings"

	hamba "github.com/hamba/avro/v2"

	"schemagate/validate/internal/codec"
	"schemagate/validate/internal/compat"
	"schemagate/validate/internal/fault"
)

// comparison applies the specification's rules of schema resolution. hamba
// decides which primitives can be promoted. Its check of whole schemas stops at
// the first problem and does not say where that is, so only the tests use it.
type comparison struct {
	compat.Names
	walk       compat.Walk[[2]*node]
	allowances map[string]allowances
	promotions *hamba.SchemaCompatibility
	// byMeaning makes logical types count.
	byMeaning bool
}

// Compare implements codec.Codec.
func (s *schema) Compare(names compat.Names, writer codec.Codec) (compat.Findings, error) {
	return (&comparison{Names: names}).run(s, writer.(*schema))
}

func (c *comparison) run(reader, writer *schema) (compat.Findings, error) {
	c.allowances, c.promotions = map[string]allowances{}, hamba.NewSchemaCompatibility()
	names := newNormalizer()
	for _, text := range reader.texts {
		if _, err := names.document(text); err != nil {
			return nil, err
		}
		for fullName, definition := range names.local {
			c.allowances[fullName] = allowancesOf(fullName, definition)
		}
	}
	return c.walk.Result(c.compare(reader.root, writer.root))
}

func (c *comparison) compare(r, w *node) compat.Findings {
	return c.walk.Compare([2]*node{r, w}, func() (found compat.Findings) {
		switch {
		case w.kind == kindUnion:
			for _, branch := range w.union.branches {
				found.Add(c.compare(r, branch))
			}
		case r.kind == kindUnion:
			return c.intoUnion(r, w)
		case !c.matches(r, w):
			return c.mismatch(r, w)
		case r.kind == kindRecord:
			return c.records(r, w)
		case r.kind == kindEnum:
			return c.enums(r, w)
		case r.kind == kindFixed && r.size != w.size:
			return compat.Found("the fixed %s has %d bytes in %s, but %d in %s", r.name, r.size, c.Reader, w.size, c.Writer)
		case c.byMeaning && meansOtherwise(r, w):
			return compat.Found("%s reads the %s of %s as %s, which changes the values", c.Reader, meaningInWords(w), c.Writer, meaningInWords(r))
		case r.kind == kindArray, r.kind == kindMap:
			found.AddUnder("*", c.compare(r.element, w.element))
		}
		return found
	})
}

// matches reports whether r's type and name fit w's. It does not look inside them.
// Namespaces do not count, except in an alias.
func (c *comparison) matches(r, w *node) bool {
	if isPrimitive(r) && isPrimitive(w) {
		primitive := func(n *node) hamba.Schema { return hamba.NewPrimitiveSchema(hamba.Type(n.label), nil) }
		return r.kind == w.kind || c.promotions.Compatible(primitive(r), primitive(w)) == nil
	}
	_, readerName := splitName(r.name)
	_, writerName := splitName(w.name)
	return r.kind == w.kind && (readerName == writerName || slices.Contains(c.allowances[r.name].aliases, w.name))
}

func isPrimitive(n *node) bool { return n.kind <= kindString }

func (c *comparison) mismatch(r, w *node) compat.Findings {
	if r.kind == w.kind {
		return compat.Found("%s has the name %s where %s has %s, and no alias for it", c.Reader, r.name, c.Writer, w.name)
	}
	return compat.Found("%s has %s, which cannot read the %s of %s", c.Reader, typeInWords(r), typeInWords(w), c.Writer)
}

func (c *comparison) intoUnion(r, w *node) compat.Findings {
	var nearest compat.Findings
	for _, branch := range r.union.branches {
		if !c.walk.Spend(1) || !c.matches(branch, w) {
			continue
		}
		found := c.compare(branch, w)
		if len(found) == 0 {
			return nil
		}
		if nearest == nil || branch.name == w.name {
			nearest = found
		}
	}
	if nearest != nil {
		return nearest
	}
	return compat.Found("the union in %s has no branch for the %s of %s", c.Reader, typeInWords(w), c.Writer)
}

func (c *comparison) records(r, w *node) (found compat.Findings) {
	for _, f := range r.fields {
		names := append([]string{f.name}, c.allowances[r.name].fieldAliases[f.name]...)
		at := slices.IndexFunc(names, func(name string) bool { _, ok := w.numberOf([]byte(name)); return ok })
		switch {
		case at >= 0:
			found.AddUnder(f.name, c.compare(f.node, w.fields[w.numbers.Named([]byte(names[at]))].node))
		case f.defaultText == "":
			found.AddUnder(f.name, compat.Found("%s has this field without a default, and %s does not have it", c.Reader, c.Writer))
		}
	}
	return found
}

func (c *comparison) enums(r, w *node) compat.Findings {
	if _, hasDefault := r.numberOf([]byte(c.allowances[r.name].defaultSymbol)); hasDefault {
		return nil
	}
	missing := slices.DeleteFunc(slices.Clone(w.symbols), func(symbol string) bool { _, ok := r.numberOf([]byte(symbol)); return ok })
	if len(missing) == 0 {
		return nil
	}
	return compat.Found("the enum %s has no default in %s, and lacks %s of %s: %s",
		r.name, c.Reader, fault.Count(len(missing), "symbol"), c.Writer, fault.Clip(strings.Join(missing, ", "), 200))
}

func typeInWords(n *node) string {
	if word, named := map[kind]string{kindRecord: "record", kindEnum: "enum", kindFixed: "fixed"}[n.kind]; named {
		return fmt.Sprint(word, " ", n.name)
	}
	return n.label
}
