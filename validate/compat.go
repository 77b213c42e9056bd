package validate

import (
	"cmp"
	"fmt"
	"strings"

	"schemagate/validate/internal/avro"
	"schemagate/validate/internal/compat"
)

// Level is a subject's compatibility level, spelled as Schema Registry spells it.
type Level string

// The levels. Backward means that the new schema can read what an earlier one
// allowed, forward the reverse, and full both.
const (
	LevelNone               Level = "NONE"
	LevelBackward           Level = "BACKWARD"
	LevelBackwardTransitive Level = "BACKWARD_TRANSITIVE"
	LevelForward            Level = "FORWARD"
	LevelForwardTransitive  Level = "FORWARD_TRANSITIVE"
	LevelFull               Level = "FULL"
	LevelFullTransitive     Level = "FULL_TRANSITIVE"
)

// Transitive reports whether a new schema must fit every earlier version, and not only the latest.
func (l Level) Transitive() bool { return strings.HasSuffix(string(l), "_TRANSITIVE") }

// Breaches lists the reasons why a proposed schema cannot follow the version
// with the given number, each as "place: cause", and up to 20 each way round.
//
// An error means that the level is unknown, that a schema does not compile, or
// that the two are too intricate to compare within a fixed number of steps.
func (l Level) Breaches(proposed, earlier Source, version int) ([]string, error) {
	next, last := namedSource{"the new schema", proposed}, namedSource{fmt.Sprint("version ", version), earlier}
	switch l {
	case LevelNone:
		return nil, nil
	case LevelBackward, LevelBackwardTransitive:
		return unreadable(next, last)
	case LevelForward, LevelForwardTransitive:
		return unreadable(last, next)
	case LevelFull, LevelFullTransitive:
		backward, err := unreadable(next, last)
		if err != nil {
			return nil, err
		}
		forward, err := unreadable(last, next)
		return append(backward, forward...), err
	}
	return nil, fmt.Errorf("unknown compatibility level %q", l)
}

// Misreadings lists, each as "place: cause", the values of the version with the
// given number that a proposed schema reads as other values: an Avro timestamp
// in another unit, say, or a decimal with another scale. No level forbids that.
// It lists nothing for other formats, or where Breaches gives an error.
func Misreadings(proposed, earlier Source, version int) []string {
	if proposed.Format != Avro || earlier.Format != Avro {
		return nil
	}
	reader, readerErr := Compile(proposed)
	writer, writerErr := Compile(earlier)
	if readerErr != nil || writerErr != nil {
		return nil
	}
	names := compat.Names{Reader: "the new schema", Writer: fmt.Sprint("version ", version)}
	found, _ := avro.Misreadings(names, reader.codec, writer.codec) // An error comes with no findings.
	return inWords(found)
}

// namedSource is a schema and its name in messages, such as "version 3".
type namedSource struct {
	name string
	Source
}

// unreadable lists why the reader could not read all that the writer allows.
func unreadable(reader, writer namedSource) ([]string, error) {
	r, err := Compile(reader.Source)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", reader.name, err)
	}
	w, err := Compile(writer.Source)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", writer.name, err)
	}
	if r.format != w.format {
		return inWords(compat.Found("%s is %s, but %s is %s", reader.name, r.format, writer.name, w.format)), nil
	}
	found, err := r.codec.Compare(compat.Names{Reader: reader.name, Writer: writer.name}, w.codec)
	return inWords(found), err
}

func inWords(found compat.Findings) (reasons []string) {
	for _, finding := range found {
		reasons = append(reasons, cmp.Or(finding.Place, "top level")+": "+finding.Text)
	}
	return reasons
}
