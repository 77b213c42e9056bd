package contract

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"slices"
	"strconv"

	"schemagate/registry"
	"schemagate/reject"
	"schemagate/validate"
)

// The headers that name the schemas of a record's key and value.
const (
	KeyHeader   = "__key_schema_id"
	ValueHeader = "__value_schema_id"
)

// SchemaHeader returns the value of the header that names this part's schema, or
// nil. If there are several, it takes the last, as consumers do.
func (p Part) SchemaHeader(headers []reject.Header) []byte {
	name := ValueHeader
	if p == Key {
		name = KeyHeader
	}
	for _, header := range slices.Backward(headers) {
		if header.Key == name {
			return header.Value
		}
	}
	return nil
}

// SchemaName is a schema's GUID or, if that is empty, its id.
type SchemaName struct {
	ID   int
	GUID string
}

func (n SchemaName) String() string {
	if n.GUID != "" {
		return n.GUID
	}
	return strconv.Itoa(n.ID)
}

// schema returns the named schema, whatever its subject. It is for reading records.
func (n SchemaName) schema(ctx context.Context, cache *registry.Cache) (*registry.Schema, error) {
	if n.GUID != "" {
		return cache.ByGUID(ctx, n.GUID)
	}
	return cache.ByID(ctx, n.ID)
}

// version returns the live version of a subject that has the named schema. It is for accepting records.
func (n SchemaName) version(ctx context.Context, cache *registry.Cache, subject string) (*registry.Version, error) {
	if n.GUID != "" {
		return cache.WithGUID(ctx, subject, n.GUID)
	}
	return cache.WithID(ctx, subject, n.ID)
}

// Frame is a key or value in Confluent's wire format. The name of its schema is in
// a prefix or in a record header. If there is a header, consumers trust that.
type Frame struct {
	SchemaName
	// Header is the value of the schema header, or nil if the record has none.
	Header []byte
	// afterName is the rest of the header, and body is the data without any prefix.
	afterName, body []byte
}

// Split reads the key or the value of a record with the given headers. ok is false
// if the data is Kafka's null, or if no schema is named where consumers look.
func Split(part Part, data []byte, headers []reject.Header) (frame Frame, ok bool) {
	if frame.Header = part.SchemaHeader(headers); frame.Header == nil {
		frame.SchemaName, frame.body, ok = cutName(data)
		return frame, ok
	}
	frame.body = data
	frame.SchemaName, frame.afterName, ok = cutName(frame.Header)
	return frame, ok && data != nil
}

// Start returns a copy that has at most so many bytes of the data, and shares no memory with the record.
func (f Frame) Start(bytes int) Frame {
	f.Header, f.afterName, f.body = slices.Clone(f.Header), slices.Clone(f.afterName), slices.Clone(f.body[:min(len(f.body), bytes)])
	return f
}

func cutName(data []byte) (name SchemaName, rest []byte, ok bool) {
	const guidMark, guidBytes = 1, 16
	if len(data) > guidBytes && data[0] == guidMark {
		guid := hex.EncodeToString(data[1 : 1+guidBytes])
		name.GUID = guid[:8] + "-" + guid[8:12] + "-" + guid[12:16] + "-" + guid[16:20] + "-" + guid[20:]
		return name, data[1+guidBytes:], true
	}
	name.ID, rest, ok = validate.SplitFrame(data)
	return name, rest, ok
}

// ErrHeaderEnd means that a header does not end where its schema's format says.
var ErrHeaderEnd = errors.New("the schema header must end after the id or GUID or, for Protobuf, after the message indexes")

// payload returns what a validate.Schema of this format reads. A header holds
// Protobuf's message indexes too, which are put back before the data.
func (f Frame) payload(format validate.Format) ([]byte, error) {
	switch {
	case f.Header == nil:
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
