package infer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"schemagate/validate"
)

// Note says where the samples disagree or say too little, or explains a choice. It quotes keys, but no values.
type Note struct {
	// Path is a JSON Pointer, with * for the items of an array and the values of a map.
	Path string
	Text string
}

func (n Note) String() string { return cmp.Or(n.Path, "top level") + ": " + n.Text }

var english = message.NewPrinter(language.English)

func newNote(path, format string, args ...any) Note {
	return Note{path, english.Sprintf(format, args...)}
}

func pathTo(parent, key string) string { return string(jsontext.Pointer(parent).AppendToken(key)) }

// isException reports whether something is so rare that it may be a producer's mistake.
func isException(count, of int) bool { return count > 0 && 20*count <= of }

// notesOn returns the notes on a shape and on all below it, in the order of the schema.
func notesOn(s *shape, path string, format validate.Format) (notes []Note) {
	add := func(text string, args ...any) { notes = append(notes, newNote(path, text, args...)) }
	switch count := s.count(); {
	case s.mixed() || isException(s.kinds[kindNull].count, count) || isException(s.kinds[kindNumber].count, count):
		add("the types differ: %s", describeKinds(s))
	case s.kinds[kindNull].count == count:
		add("is always null, so its type is not known")
	}
	if nearest, misfits, found := nearMiss(s, format); found {
		texts := s.kinds[kindString].count
		add("%d of %d strings fit the format %s; the first that does not is at %s", texts-misfits.count, texts, nearest.name, misfits.first.where)
	} else if format == validate.JSONSchema && hasOtherTimes(s) {
		add("the strings are times, but not of the format date-time, which needs a T, seconds, and Z or an offset like +01:00")
	}
	if s.has(kindArray) && s.items == nil {
		add("the arrays are always empty, so the type of their items is not known")
	}
	if s.values != nil {
		add("is a map, since %s", s.mapReason)
	} else if s.has(kindObject) && len(s.fields) == 0 {
		add("the objects are always empty, so their fields are not known")
	}
	for _, f := range s.fieldsInOrder() {
		fieldPath, objects := pathTo(path, f.name), s.kinds[kindObject].count
		if absent := objects - f.count(); isException(absent, objects) {
			notes = append(notes, newNote(fieldPath, "is optional, but absent from only %d of %d objects (first at %s)", absent, objects, f.firstAbsent.where))
		}
		notes = append(notes, notesOn(&f.shape, fieldPath, format)...)
	}
	for _, child := range []*shape{s.values, s.items} {
		if child != nil {
			notes = append(notes, notesOn(child, path+"/*", format)...)
		}
	}
	return notes
}

// describeKinds has the most common kind first, and says where each of the others was first seen.
func describeKinds(s *shape) string {
	var seen []kind
	for k := range kindCount {
		if s.has(k) {
			seen = append(seen, k)
		}
	}
	slices.SortStableFunc(seen, func(a, b kind) int {
		return cmp.Or(cmp.Compare(s.kinds[b].count, s.kinds[a].count), cmp.Compare(s.kinds[a].first.number, s.kinds[b].first.number))
	})
	parts := make([]string, len(seen))
	for i, k := range seen {
		if parts[i] = english.Sprintf("%d %s", s.kinds[k].count, k.String()); i > 0 {
			parts[i] += " (first at " + s.kinds[k].first.where + ")"
		}
	}
	return strings.Join(parts, ", ")
}

// hasOtherTimes reports whether the strings are times as Avro reads them, which is in more spellings than JSON Schema's.
func hasOtherTimes(s *shape) bool {
	if !s.has(kindString) {
		return false
	}
	logical, notLogical := s.nearestFormat(validate.Avro)
	_, notFormatted := s.nearestFormat(validate.JSONSchema)
	return strings.Contains(logical.name, "timestamp") && notLogical.count == 0 && notFormatted.count > 0
}

// nearMiss finds a format that most of the strings have, where none fits them all. JSON Schema's
// formats are tried for Avro too, since one bad email address is worth a note in either.
func nearMiss(s *shape, format validate.Format) (nearest stringFormat, misfits tally, found bool) {
	if !s.has(kindString) {
		return nearest, misfits, false
	}
	for _, tried := range []validate.Format{format, validate.JSONSchema} {
		if nearest, misfits = s.nearestFormat(tried); 2*misfits.count < s.kinds[kindString].count {
			return nearest, misfits, misfits.count > 0
		}
	}
	return nearest, misfits, false
}
