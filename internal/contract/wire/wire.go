// Package wire finds the schema that a key or value names in Confluent's wire
// format. The name is an id or a GUID. It stands in a prefix or, if the record
// has one, in a header: consumers trust the header first.
package wire

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"schemagate/registry"
	"schemagate/validate"
)

// The headers that name the schemas of a record's key and value.
const (
	KeyHeader   = "__key_schema_id"
	ValueHeader = "__value_schema_id"
)

// header is the shape of a Kafka record header.
type header = struct {
	Key   string
	Value []byte
}

// Header returns the value of the last header with this name, which is the one
// that consumers read. It returns nil if there is none.
func Header[H ~header](headers []H, name string) []byte {
	for _, h := range slices.Backward(headers) {
		if header(h).Key == name {
			return header(h).Value
		}
	}
	return nil
}

// Name is a schema's GUID or, if that is empty, its id.
type Name struct {
	ID   int
	GUID string
}

func (n Name) String() string {
	if n.GUID != "" {
		return n.GUID
	}
	return strconv.Itoa(n.ID)
}

// Schema returns the named schema, whatever its subject. It is for reading records.
func (n Name) Schema(ctx context.Context, cache *registry.Cache) (*registry.Schema, error) {
	if n.GUID != "" {
		return cache.ByGUID(ctx, n.GUID)
	}
	return cache.ByID(ctx, n.ID)
}

// Version returns the live version of a subject that has the named schema. It is for accepting records.
func (n Name) Version(ctx context.Context, cache *registry.Cache, subject string) (*registry.Version, error) {
	if n.GUID != "" {
		return cache.WithGUID(ctx, subject, n.GUID)
	}
	return cache.WithID(ctx, subject, n.ID)
}

// Frame is a key or value with the name of its schema.
type Frame struct {
	Name
	inHeader bool
	// afterName is the rest of the header, and body is the data less any prefix.
	afterName, body []byte
}

// Split reads a key or value. header is its schema header's value, or nil. ok is
// false if the data is Kafka's null, or if no schema is named where consumers look.
func Split(data, header []byte) (frame Frame, ok bool) {
	if header == nil {
		frame.Name, frame.body, ok = cutName(data)
		return frame, ok
	}
	frame.inHeader, frame.body = true, data
	frame.Name, frame.afterName, ok = cutName(header)
	return frame, ok && data != nil
}

func cutName(data []byte) (name Name, rest []byte, ok bool) {
	const guidMark, guidBytes = 1, 16
	if len(data) > guidBytes && data[0] == guidMark {
		guid := data[1 : 1+guidBytes]
		name.GUID = fmt.Sprintf("%x-%x-%x-%x-%x", guid[:4], guid[4:6], guid[6:8], guid[8:10], guid[10:])
		return name, data[1+guidBytes:], true
	}
	name.ID, rest, ok = validate.SplitFrame(data)
	return name, rest, ok
}

// ErrHeaderEnd means that a header does not end where its schema's format says.
var ErrHeaderEnd = errors.New("the schema header must end after the id or GUID or, for Protobuf, after the message indexes")

// Payload returns what a validate.Schema of this format reads. A header holds
// Protobuf's message indexes too, which are put back before the data.
func (f Frame) Payload(format validate.Format) ([]byte, error) {
	switch {
	case !f.inHeader:
		return f.body, nil
	case format == validate.Protobuf && isIndexList(f.afterName):
		return slices.Concat(f.afterName, f.body), nil
	case format != validate.Protobuf && len(f.afterName) == 0:
		return f.body, nil
	}
	return nil, ErrHeaderEnd
}

// isIndexList reports whether data is a count, that many numbers, and nothing
// else. Otherwise the check and a consumer would start the message at different bytes.
func isIndexList(data []byte) bool {
	count, length := binary.Varint(data)
	for ; length > 0 && count > 0; count-- {
		data = data[length:]
		_, length = binary.Varint(data)
	}
	return count == 0 && length > 0 && length == len(data)
}

// Open returns the schema that the frame names, whatever its subject, and the
// payload for it. The error is the registry's, or ErrHeaderEnd.
func (f Frame) Open(ctx context.Context, cache *registry.Cache) (*registry.Schema, []byte, error) {
	schema, err := f.Schema(ctx, cache)
	if err != nil {
		return nil, nil, err
	}
	payload, err := f.Payload(schema.Compiled.Format())
	return schema, payload, err
}
