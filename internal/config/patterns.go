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
	first := strings.IndexAny(pattern, `*?[\`)
	if first < 0 {
		p.addName(pattern, position)
		return
	}
	plain := ends{pattern[:first], pattern[strings.LastIndexAny(pattern, `*?[]\`)+1:]}
	if slices.ContainsFunc(p.globs[plain], func(g glob) bool { return g.pattern == pattern }) {
		return
	}
	if p.globs == nil {
		p.globs = map[ends][]glob{}
	}
	p.globs[plain] = append(p.globs[plain], glob{pattern, position})
	if lengths := [2]int{len(plain.prefix), len(plain.suffix)}; !slices.Contains(p.lengths, lengths) {
		p.lengths = append(p.lengths, lengths)
	}
}

func (p *Patterns) addName(name string, position int) {
	if p.names == nil {
		p.names = map[string]int{}
	}
	if _, repeated := p.names[name]; !repeated {
		p.names[name] = position
	}
}

// addProducer is add for teams and quotas. There a glob also matches its own text, because a
// producer's name may have a bracket in it.
func (p *Patterns) addProducer(pattern string, position int) {
	p.addName(hideSlashes(pattern), position)
	p.add(hideSlashes(pattern), position)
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
