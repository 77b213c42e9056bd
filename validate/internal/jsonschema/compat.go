package jsonschema

import (
	"slices"

	"schemagate/validate/internal/codec"
	"schemagate/validate/internal/compat"
	"schemagate/validate/internal/fault"
	"schemagate/validate/internal/jsontape"
)

// comparison asks whether the reader accepts every value that the writer does.
// Whatever it cannot prove is a finding. As in Confluent's rules there are two
// exceptions: a property with a default may become required, and a oneOf may
// gain a branch that overlaps another.
type comparison struct {
	compat.Names
	walk  compat.Walk[obligation]
	views map[string]*view
	ids   map[*node]int
	run   codec.Run
	err   error
}

// obligation is that the reader's node accepts all of the writer's values.
type obligation struct {
	reader *node
	writer *view
}

// Compare implements codec.Codec.
func (s *schema) Compare(names compat.Names, writer codec.Codec) (compat.Findings, error) {
	c := &comparison{Names: names, views: map[string]*view{}, ids: map[*node]int{}}
	found := c.covers(s.root, c.viewOf(writer.(*schema).root))
	if c.err != nil {
		return nil, c.err
	}
	return c.walk.Result(found)
}

func (c *comparison) covers(r *node, w *view) compat.Findings {
	if r == nil || w.types == 0 {
		return nil
	}
	return c.walk.Compare(obligation{r, w}, func() compat.Findings {
		if values, listed := c.listedValues(w); listed {
			return c.coversValues(r, values)
		}
		found := c.coversWhole(r, w)
		for i := 0; len(found) > 0 && i < len(w.choices); i++ {
			// Findings about one branch are more precise than those about the whole union.
			if inBranches := c.coversEach(r, c.branchesOf(w, i)); len(inBranches) == 0 || i == 0 {
				found = inBranches
			}
		}
		return found
	})
}

func (c *comparison) coversEach(r *node, cases []*view) (found compat.Findings) {
	for _, w := range cases {
		found.Add(c.covers(r, w))
	}
	return found
}

// coversWhole compares without splitting the writer's unions. It uses only what is
// true of all of the writer's values.
func (c *comparison) coversWhole(r *node, w *view) (found compat.Findings) {
	switch extra := w.types &^ r.types; {
	case r.never:
		return compat.Found("%s allows nothing here, and %s allows %s", c.Reader, c.Writer, typesInWords(w.types))
	case extra != 0:
		return compat.Found("%s allows only %s, but %s allows %s", c.Reader, typesInWords(r.types), c.Writer, typesInWords(w.types))
	case len(r.enums) > 0:
		return compat.Found("%s allows only %s, but %s is not limited to a list", c.Reader, valuesInWords(r.enums[0].texts), c.Writer)
	}
	if r.text != nil && w.types&typeString != 0 {
		found.Add(c.strings(r.text, w))
	}
	if r.number != nil && w.types&(typeNumber|typeInteger) != 0 {
		found.Add(c.numbers(r.number, w))
	}
	if w.types&typeObject != 0 {
		found.Add(c.objects(r, w))
	}
	if w.types&typeArray != 0 {
		found.Add(c.arrays(r, w))
	}
	if r.inPlace != nil {
		found.Add(c.combinations(r.inPlace, w))
	}
	return found
}

// listedValues returns all of the writer's values, as JSON, if they are few enough to list.
func (c *comparison) listedValues(w *view) (values []string, listed bool) {
	switch at := slices.IndexFunc(w.parts, func(n *node) bool { return len(n.enums) > 0 }); {
	case at >= 0:
		values = slices.Clone(w.parts[at].enums[0].texts)
	case w.types == typeNull:
		values = []string{"null"}
	default:
		return nil, false
	}
	return slices.DeleteFunc(values, func(value string) bool {
		return !c.accepts(&node{types: w.types, inPlace: &inPlaceRules{all: w.parts}}, value)
	}), true
}

func (c *comparison) coversValues(r *node, values []string) compat.Findings {
	refused := slices.DeleteFunc(values, func(value string) bool { return c.accepts(r, value) })
	if len(refused) == 0 {
		return nil
	}
	return compat.Found("%s does not allow %s, and %s does", c.Reader, valuesInWords(refused), c.Writer)
}

// accepts checks one value, given as JSON, as a record would be checked.
func (c *comparison) accepts(n *node, text string) bool {
	const stepsPerValue = 100_000
	if c.err != nil || !c.walk.Spend(4+len(text)/bytesPerStep) {
		return false
	}
	shapeOf(n)
	c.run.Reset(codec.Limits{Nesting: schemaLimits.Nesting, Violations: 1, Steps: stepsPerValue})
	value, _ := new(jsontape.Tape).Parse([]byte(text), schemaLimits, &fault.List{}) // it came from a schema read under these limits
	valid, err := judge(n, value, &c.run)
	if c.err = err; c.run.Exhausted() {
		c.err = compat.ErrTooComplex
	}
	return valid
}

func typesInWords(types typeSet) string {
	if types == anyType {
		return "any value"
	}
	return fault.Either(types.names())
}

func valuesInWords(texts []string) string {
	if len(texts) == 0 {
		return "an empty list of values"
	}
	return fault.Clip(fault.Either(texts), 200)
}
