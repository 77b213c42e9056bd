package infer

import (
	"cmp"
	"slices"
)

// kind is a type of JSON value. An integer is a number written without a point or an exponent.
type kind int

const (
	kindObject kind = iota
	kindArray
	kindString
	kindInteger
	kindNumber
	kindBoolean
	kindNull
	kindCount
)

// String is the kind's name in JSON Schema.
func (k kind) String() string {
	return [...]string{"object", "array", "string", "integer", "number", "boolean", "null"}[k]
}

// origin is the sample in which something was seen.
type origin struct {
	number int
	where  string
}

// earlier takes nil for "never".
func earlier(a, b *origin) *origin {
	if a == nil || b != nil && b.number < a.number {
		return b
	}
	return a
}

// tally says how often something was seen, and where first.
type tally struct {
	count int
	first *origin
}

func (t *tally) add(other tally) {
	t.count, t.first = t.count+other.count, earlier(t.first, other.first)
}

// shape is all that is known of the values at one path.
type shape struct {
	kinds [kindCount]tally

	// misfits counts, for each of stringFormats, the strings that do not have it. It is nil if there are no strings.
	misfits []tally

	// integerDigits is the length of the longest integer that is too large for 64 bits, or 0.
	integerDigits int
	// pastExactDouble says that there is an integer which a double could round.
	pastExactDouble bool
	// pastDouble is the first number that is too large for a double.
	pastDouble *origin

	// items is nil if every array was empty.
	items *shape

	// Objects are records and have fields, or they are maps and have values and a mapReason.
	fields    []*field
	byName    map[string]*field
	values    *shape
	mapReason string
	// loneKeys has the names of Avro types that were the only key of an object.
	loneKeys map[string]*origin
}

// field is a key of a record, and the shape of its values.
type field struct {
	shape
	name string
	// order grows with each new field, so that merged records keep the order of the samples.
	order int
	// firstAbsent is nil if every object has the field.
	firstAbsent *origin
}

func (s *shape) has(k kind) bool { return s.kinds[k].count > 0 }

func (s *shape) count() (values int) {
	for _, seen := range s.kinds {
		values += seen.count
	}
	return values
}

// types lists the kinds that a schema must allow. Numbers include the integers.
func (s *shape) types() (types []kind) {
	for k := range kindCount {
		if s.has(k) && (k != kindInteger || !s.has(kindNumber)) {
			types = append(types, k)
		}
	}
	return types
}

// mixed reports whether the values are of several types, apart from null.
func (s *shape) mixed() bool {
	return len(slices.DeleteFunc(s.types(), func(k kind) bool { return k == kindNull })) > 1
}

// addField adds a field that the objects counted so far did not have.
func (s *shape) addField(name string, order int) *field {
	f := &field{name: name, order: order, firstAbsent: s.kinds[kindObject].first}
	if s.byName == nil {
		s.byName = map[string]*field{}
	}
	s.fields, s.byName[name] = append(s.fields, f), f
	return f
}

func (s *shape) addLoneKey(name string, at *origin) {
	if s.loneKeys == nil {
		s.loneKeys = map[string]*origin{}
	}
	s.loneKeys[name] = earlier(s.loneKeys[name], at)
}

// merge counts the values of another shape into s. It does not change the other, or share its nodes.
func (s *shape) merge(other *shape) {
	s.mergeObjects(other)
	for k, seen := range other.kinds {
		s.kinds[k].add(seen)
	}
	if s.misfits == nil {
		s.misfits = slices.Clone(other.misfits)
	} else {
		for i, seen := range other.misfits {
			s.misfits[i].add(seen)
		}
	}
	s.integerDigits = max(s.integerDigits, other.integerDigits)
	s.pastExactDouble = s.pastExactDouble || other.pastExactDouble
	s.pastDouble = earlier(s.pastDouble, other.pastDouble)
	if other.items != nil {
		if s.items == nil {
			s.items = new(shape)
		}
		s.items.merge(other.items)
	}
}

// mergeObjects must run before the other shape's objects are counted into s.
func (s *shape) mergeObjects(other *shape) {
	for name, at := range other.loneKeys {
		s.addLoneKey(name, at)
	}
	if other.values != nil {
		s.becomeMap(other.mapReason)
		s.values.merge(other.values)
		return
	}
	for _, f := range s.fields {
		if other.byName[f.name] == nil {
			f.firstAbsent = earlier(f.firstAbsent, other.kinds[kindObject].first)
		}
	}
	for _, theirs := range other.fields {
		if s.becomeMapIfFull(theirs.name); s.values != nil {
			s.values.merge(&theirs.shape)
			continue
		}
		f := s.byName[theirs.name]
		if f == nil {
			f = s.addField(theirs.name, theirs.order)
		}
		f.order, f.firstAbsent = min(f.order, theirs.order), earlier(f.firstAbsent, theirs.firstAbsent)
		f.merge(&theirs.shape)
	}
}

// fieldsInOrder returns the fields in the order in which they were first seen.
func (s *shape) fieldsInOrder() []*field {
	return slices.SortedFunc(slices.Values(s.fields), func(a, b *field) int { return cmp.Compare(a.order, b.order) })
}
