package avro

import (
	"fmt"
	"slices"

	"schemagate/validate/internal/codec"
	"schemagate/validate/internal/compat"
)

// Misreadings finds the values that the reader can read, but with another
// meaning, because schema resolution ignores logical types.
func Misreadings(names compat.Names, reader, writer codec.Codec) (compat.Findings, error) {
	breaches, err := reader.Compare(names, writer)
	if err != nil {
		return nil, err
	}
	found, err := (&comparison{Names: names, byMeaning: true}).run(reader.(*schema), writer.(*schema))
	return slices.DeleteFunc(found, func(f compat.Finding) bool { return slices.Contains(breaches, f) }), err
}

// meansOtherwise reports whether both have a logical type, and these differ.
// Adding or dropping a logical type does not contradict what a value meant.
func meansOtherwise(r, w *node) bool {
	return r.logical != plain && w.logical != plain && (r.logical != w.logical || r.scale != w.scale)
}

func meaningInWords(n *node) string {
	if n.logical == logicalDecimal {
		return fmt.Sprint("decimal with scale ", n.scale)
	}
	return n.logicalName
}
