package restproxy

import (
	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/contract"
	"schemagate/internal/files/split"
	"schemagate/internal/ingest"
	"schemagate/internal/kafka"
	"schemagate/internal/problem"
)

var headerFields = []string{"name", "value"}

// readHeaders reads a list of names with values in base64. It is v3's form, which Karapace takes in v2 too.
func readHeaders(walker *split.Walker, record *contract.Record) error {
	return walker.Array("headers", func() error {
		if len(record.Headers) == ingest.MaxHeaders {
			return problem.TooLarge.New("the record has more than %d headers", ingest.MaxHeaders)
		}
		var header kafka.Header
		err := readFields(walker, "a header", headerFields, func(name string, value jsontext.Value) (err error) {
			if name == "name" {
				header.Key, err = text(value)
			} else {
				header.Value, err = decodeBase64(value)
			}
			return err
		})
		record.Headers = append(record.Headers, header)
		return err
	})
}

// markSerialized corrects what was guessed of binary data from its first bytes.
// Data whose schema is named in a header has no prefix, and may look like text.
func markSerialized(record *contract.Record, key, value format) {
	if key == formatBinary && record.Key.Encoding != contract.Absent && contract.Key.SchemaHeader(record.Headers) != nil {
		record.Key.Encoding = contract.Binary
	}
	if value == formatBinary && record.Value.Encoding != contract.Absent && contract.Value.SchemaHeader(record.Headers) != nil {
		record.Value.Encoding = contract.Binary
	}
}
