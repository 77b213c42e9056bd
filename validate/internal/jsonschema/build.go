package jsonschema

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	v5 "github.com/santhosh-tekuri/jsonschema/v5"

	"schemagate/validate/internal/codec"
	"schemagate/validate/internal/pattern"
)

// builder turns v5's compiled schemas into nodes.
type builder struct {
	lib      *library
	compiler *v5.Compiler
	nodes    map[*v5.Schema]*node
	built    []*node
	scopes   map[*resource]*dynamicScope
	patterns map[string]*pattern.Pattern
	err      error // the first error; building continues, so that callers need not check
}

func buildNodes(lib *library, compiler *v5.Compiler) (*node, error) {
	b := &builder{
		lib: lib, compiler: compiler,
		nodes: map[*v5.Schema]*node{}, scopes: map[*resource]*dynamicScope{}, patterns: map[string]*pattern.Pattern{},
	}
	root := b.nodeAt(lib.root.address)
	if b.err != nil {
		return nil, b.err
	}
	if looping := findLoop(b.built); looping != nil {
		return nil, endlessLoop(lib.describe(looping.location))
	}
	flattener := flattener{chains: map[*node]int{}}
	for _, n := range b.built {
		shapeOf(n)
		flattener.flatten(n)
	}
	return root, nil
}

func (b *builder) nodeAt(location string) *node {
	if b.err != nil {
		return nil
	}
	compiled, err := b.compiler.Compile(location)
	if err != nil {
		b.err = err
		return nil
	}
	return b.node(compiled)
}

func (b *builder) node(s *v5.Schema) *node {
	if s == nil || b.nodes[s] != nil {
		return b.nodes[s]
	}
	n := &node{never: s.Always != nil && !*s.Always, types: typesNamed(s.Types), location: s.Location}
	b.nodes[s], b.built = n, append(b.built, n)
	at := b.lib.siteAt(s.Location)
	if at != nil {
		keywords, _ := at.value.(map[string]any)
		n.title, _ = keywords["title"].(string)
		_, n.hasDefault = keywords["default"]
		n.ruleTags = codec.TagsIn(keywords[codec.TagsKey])
	}
	if s.Ref != nil {
		n.refName = b.lib.shortName(s.Ref.Location)
	}
	for _, allowed := range [][]any{s.Constant, s.Enum} {
		if allowed != nil {
			n.enums = append(n.enums, newValueSet(allowed))
		}
	}
	n.text, n.number = b.stringRules(s), newNumberRules(s)
	n.object, n.array, n.inPlace = b.objectRules(s), b.arrayRules(s), b.inPlaceRules(s, at)
	n.unevaluatedProperties, n.unevaluatedItems = b.node(s.UnevaluatedProperties), b.node(s.UnevaluatedItems)
	n.scope = b.scope(s, at)
	return n
}

func (b *builder) list(schemas []*v5.Schema) []*node {
	var nodes []*node
	for _, s := range schemas {
		nodes = append(nodes, b.node(s))
	}
	return nodes
}

// nodeOrBool reads one of v5's fields that hold nil, a bool or a schema.
func (b *builder) nodeOrBool(held any) *node {
	switch held := held.(type) {
	case bool:
		return b.node(&v5.Schema{
			Always: &held, MinLength: -1, MaxLength: -1, MinItems: -1, MaxItems: -1, MinProperties: -1, MaxProperties: -1,
		})
	case *v5.Schema:
		return b.node(held)
	}
	return nil
}

func typesNamed(names []string) typeSet {
	if len(names) == 0 {
		return anyType
	}
	var types typeSet
	for _, name := range names {
		types |= 1 << slices.Index(typeNames, name)
	}
	return types.widened()
}

// lengths makes a span of v5's bounds, which overflow if the schema's are huge.
func lengths(least, most int) span { return span{max(least, -1), max(most, -1)} }

func (b *builder) stringRules(s *v5.Schema) *stringRules {
	rules := &stringRules{length: lengths(s.MinLength, s.MaxLength), formats: formatsOf(s)}
	if s.Pattern != nil {
		rules.pattern = b.pattern(s, s.Pattern)
	}
	if rules.length == unbounded && rules.pattern == nil && rules.formats == nil {
		return nil
	}
	return rules
}

func (b *builder) pattern(s *v5.Schema, held *regexp.Regexp) *pattern.Pattern {
	source := held.String()
	if address, _, _ := strings.Cut(s.Location, "#"); b.lib.byAddress[address] != nil {
		source = unquotePattern(source)
	}
	if b.patterns[source] == nil {
		compiled, err := pattern.Compile(source)
		if err != nil {
			b.err = cmp.Or(b.err, fmt.Errorf("%s has a pattern that is not a regular expression: %w", b.lib.describe(s.Location), err))
		}
		b.patterns[source] = compiled
	}
	return b.patterns[source]
}

func (b *builder) objectRules(s *v5.Schema) *objectRules {
	rules := &objectRules{
		size:          lengths(s.MinProperties, s.MaxProperties),
		names:         slices.Sorted(maps.Keys(s.Properties)),
		required:      s.Required,
		additional:    b.nodeOrBool(s.AdditionalProperties),
		propertyNames: b.node(s.PropertyNames),
		dependencies:  b.dependencies(s),
	}
	fields := map[string]field{}
	for _, name := range rules.names {
		fields[name] = field{schema: b.node(s.Properties[name])}
	}
	for _, name := range s.Required {
		fields[name] = field{schema: fields[name].schema, required: true}
	}
	rules.fields = newFieldTable(fields)
	bySource := func(x, y *regexp.Regexp) int { return cmp.Compare(x.String(), y.String()) }
	for _, held := range slices.SortedFunc(maps.Keys(s.PatternProperties), bySource) {
		rules.patterns = append(rules.patterns, patternField{b.pattern(s, held), b.node(s.PatternProperties[held])})
	}
	if rules.size == unbounded && len(fields)+len(rules.patterns)+len(rules.dependencies) == 0 &&
		rules.additional == nil && rules.propertyNames == nil {
		return nil
	}
	return rules
}

func (b *builder) dependencies(s *v5.Schema) []dependency {
	var all []dependency
	for trigger, held := range s.Dependencies {
		required, _ := held.([]string)
		all = append(all, dependency{trigger, required, b.nodeOrBool(held)})
	}
	for trigger, required := range s.DependentRequired {
		all = append(all, dependency{trigger: trigger, required: required})
	}
	for trigger, held := range s.DependentSchemas {
		all = append(all, dependency{trigger: trigger, schema: b.node(held)})
	}
	slices.SortStableFunc(all, func(x, y dependency) int { return cmp.Compare(x.trigger, y.trigger) })
	return all
}

func (b *builder) arrayRules(s *v5.Schema) *arrayRules {
	rules := &arrayRules{
		size: lengths(s.MinItems, s.MaxItems), unique: s.UniqueItems,
		prefix: b.list(s.PrefixItems), rest: b.node(s.Items2020),
		contains: b.node(s.Contains), matches: lengths(s.MinContains, s.MaxContains), containsEvaluates: s.ContainsEval,
	}
	switch items := s.Items.(type) {
	case *v5.Schema:
		rules.rest = b.node(items)
	case []*v5.Schema:
		rules.prefix, rules.rest = b.list(items), b.nodeOrBool(s.AdditionalItems)
	}
	if rules.size == unbounded && !rules.unique && rules.prefix == nil && rules.rest == nil && rules.contains == nil {
		return nil
	}
	return rules
}

func (b *builder) inPlaceRules(s *v5.Schema, at *site) *inPlaceRules {
	rules := &inPlaceRules{
		anyOf: b.list(s.AnyOf), oneOf: b.list(s.OneOf), not: b.node(s.Not),
		condition: b.node(s.If), then: b.node(s.Then), otherwise: b.node(s.Else),
	}
	if s.Ref != nil {
		rules.all = append(rules.all, b.node(s.Ref))
	}
	if target := cmp.Or(s.DynamicRef, s.RecursiveRef); target != nil {
		if (at == nil || !at.staticRef) && (target.RecursiveAnchor || target.DynamicAnchor != "") {
			rules.dynamic = &dynamicRef{anchor: target.DynamicAnchor, fallback: b.node(target)}
		} else {
			rules.all = append(rules.all, b.node(target))
		}
	}
	rules.all = append(rules.all, b.list(s.AllOf)...)
	if len(rules.all)+len(rules.anyOf)+len(rules.oneOf) == 0 && rules.dynamic == nil && rules.not == nil && rules.condition == nil {
		return nil
	}
	return rules
}

func (b *builder) scope(s *v5.Schema, at *site) *dynamicScope {
	if at == nil {
		// The built-in metaschemas have their anchors at their roots.
		if s.RecursiveAnchor || s.DynamicAnchor != "" {
			return &dynamicScope{map[string]*node{s.DynamicAnchor: b.nodes[s]}}
		}
		return nil
	}
	if anchors := at.resource.dynamicAnchors; len(anchors) > 0 && b.scopes[at.resource] == nil {
		scope := &dynamicScope{map[string]*node{}}
		b.scopes[at.resource] = scope
		for name, anchor := range anchors {
			scope.anchors[name] = b.nodeAt(anchor.location())
		}
	}
	return b.scopes[at.resource]
}
