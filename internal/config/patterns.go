package config

import (
	"path"
	"slices"
	"strings"
)

// Patterns finds the first of a list of names and globs that matches a name, without going
// through the list. A glob is tried only if the name starts and ends with the glob's plain
// text. So only globs that differ in nothing but their middle are tried one by one.
//
// The zero value is an empty list. It is safe for concurrent use once nothing is added.
type Patterns struct {
	names map[string]int
	globs map[ends][]glob
	// lengths has the lengths of the ends in globs, each pair once.
	lengths [][2]int
}

// ends is the plain text before a glob's first special character, and after its last.
type ends struct{ prefix, suffix string }

type glob struct {
	pattern  string
	position int
}

// NewPatterns gives each pattern its position in the list.
func NewPatterns(list []string) *Patterns {
	p := new(Patterns)
	for position, pattern := range list {
		p.add(pattern, position)
	}
	return p
}

// add must be called in the order of the positions. Several patterns may share one.
func (p *Patterns) add(pattern string, position int) {
	if _, repeated := p.names[pattern]; repeated {
		return
	}
	if p.names == nil {
		p.names, p.globs = map[string]int{}, map[ends][]glob{}
	}
	p.names[pattern] = position // A glob matches its own text too, since a producer's name may have a bracket in it.
	first := strings.IndexAny(pattern, `*?[\`)
	if first < 0 {
		return
	}
	plain := ends{pattern[:first], pattern[strings.LastIndexAny(pattern, `*?[]\`)+1:]}
	p.globs[plain] = append(p.globs[plain], glob{pattern, position})
	if lengths := [2]int{len(plain.prefix), len(plain.suffix)}; !slices.Contains(p.lengths, lengths) {
		p.lengths = append(p.lengths, lengths)
	}
}

// First returns the position of the first pattern that matches a name.
func (p *Patterns) First(name string) (position int, found bool) {
	position, found = p.names[name]
	for _, lengths := range p.lengths {
		if lengths[0]+lengths[1] > len(name) {
			continue
		}
		for _, g := range p.globs[ends{name[:lengths[0]], name[len(name)-lengths[1]:]}] {
			if found && position <= g.position {
				break
			}
			if matched, _ := path.Match(g.pattern, name); matched { // A glob that is not valid matches nothing.
				position, found = g.position, true
			}
		}
	}
	return position, found
}

// listIndex is what the first entry of a list holds for the whole list. The list thus stays
// a plain slice, which can be decoded, compared and ranged over. A list that was made or
// extended in code has no index that fits it, and builds one at each look-up.
type listIndex[T any] struct {
	entries int
	index   *T
}

// buildIndexes must come after the last change of the lists, and before they are shared.
func (c *Config) buildIndexes() {
	c.Topics.buildIndex()
	if len(c.Teams) > 0 {
		c.Teams[0].list = listIndex[Patterns]{len(c.Teams), c.Teams.index()}
	}
	if len(c.Quotas) > 0 {
		c.Quotas[0].list = listIndex[Patterns]{len(c.Quotas), c.quotaIndex()}
	}
}
