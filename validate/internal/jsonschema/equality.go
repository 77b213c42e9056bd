package jsonschema

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"schemagate/validate/internal/fault"
	"schemagate/validate/internal/jsontape"
)

// canonicalizer writes values so that two have the same bytes exactly when
// JSON Schema calls them equal: 1.0 is 1, and the order of members is nothing.
type canonicalizer struct {
	text    []byte
	digits  []byte
	members []jsontape.Value // a stack of the open objects' members
}

func (c *canonicalizer) add(v jsontape.Value) {
	c.text = append(c.text, byte(v.Kind()))
	switch v.Kind() {
	case jsontape.String:
		c.addBytes(v.Text())
	case jsontape.Number:
		d := parseDecimal(v.Raw(), c.digits)
		c.text, c.digits = binary.AppendVarint(append(c.text, byte(d.sign)), int64(d.point)), d.digits
		c.addBytes(d.digits)
	case jsontape.Array:
		for _, element := range v.Elements() {
			c.add(element)
		}
		c.text = append(c.text, ']')
	case jsontape.Object:
		c.addMembers(v)
		c.text = append(c.text, '}')
	}
}

func (c *canonicalizer) addBytes(text []byte) {
	c.text = append(binary.AppendUvarint(c.text, uint64(len(text))), text...)
}

func (c *canonicalizer) addMembers(object jsontape.Value) {
	first := len(c.members)
	for _, member := range object.Members() {
		c.members = append(c.members, member)
	}
	slices.SortFunc(c.members[first:], func(a, b jsontape.Value) int { return bytes.Compare(a.Key().Text(), b.Key().Text()) })
	for _, member := range c.members[first:] {
		c.add(member.Key())
		c.add(member)
	}
	c.members = c.members[:first]
}

// valueSet is an enum, or a const.
type valueSet struct {
	texts   []string // as JSON, in the schema's order
	types   typeSet
	strings map[string]bool
	others  map[string]bool // in canonical form
	// symbols returns the strings, for a Stream.
	symbols func() *jsontape.Fields

	hintNames atomic.Pointer[setNames] // see allowedNames
}

func newValueSet(values []any) *valueSet {
	set := &valueSet{strings: map[string]bool{}, others: map[string]bool{}}
	set.symbols = sync.OnceValue(func() *jsontape.Fields { return jsontape.NewFields(slices.Collect(maps.Keys(set.strings))) })
	var tape jsontape.Tape
	for _, value := range values {
		text := jsonText(value)
		v, _ := tape.Parse([]byte(text), schemaLimits, &fault.List{}) // it was read under these limits before
		set.texts, set.types = append(set.texts, text), set.types|typesFor(v.Kind())
		if v.Kind() == jsontape.String {
			set.strings[string(v.Text())] = true
			continue
		}
		var canon canonicalizer
		canon.add(v)
		set.others[string(canon.text)] = true
	}
	return set
}

func (w *walker) isAmong(set *valueSet, v jsontape.Value) bool {
	switch kind := v.Kind(); {
	case set.types&typeOfKind[kind] == 0:
		return false
	case kind == jsontape.String:
		return w.isStringAmong(set, v.Text())
	case !w.run.Spend(len(v.Raw()) / 4):
		return false
	}
	w.canon.text = w.canon.text[:0]
	w.canon.add(v)
	return set.others[string(w.canon.text)]
}

func (w *walker) isStringAmong(set *valueSet, text []byte) bool {
	return w.run.Spend(len(text)/bytesPerStep) && set.strings[string(text)]
}
