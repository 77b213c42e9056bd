package validate

import (
	"fmt"

	"schemagate/validate/internal/avro"
	"schemagate/validate/internal/jsonschema"
	"schemagate/validate/internal/protobuf"
)

// ReferenceNames lists the other schemas that a schema's text needs, by the
// names that its Source.References must give them.
func ReferenceNames(format Format, text string) ([]string, error) {
	switch text = withoutBOM(text); format {
	case Avro:
		return avro.UndefinedNames(text)
	case JSONSchema:
		return jsonschema.ExternalRefs(text)
	case Protobuf:
		return protobuf.Imports(text)
	}
	return nil, unknownFormat(format)
}

func unknownFormat(format Format) error {
	return fmt.Errorf("unknown schema format %q: use AVRO, JSON or PROTOBUF", format)
}
