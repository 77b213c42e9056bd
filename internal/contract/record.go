// Package contract is the one judge of records.
package contract

import (
	"time"

	"schemagate/reject"
	"schemagate/validate"
)

// Encoding says how a key's or value's bytes are to be read.
type Encoding string

// The encodings, as the media types that dead letters store.
const (
	// Absent is no key, or a value that is Kafka's null.
	Absent Encoding = ""
	// JSON is JSON text, or text that claims to be.
	JSON Encoding = "application/json"
	// Text is a key given as plain text. Against a key schema it is a string,
	// or failing that the JSON that it spells.
	Text Encoding = "text/plain"
	// Binary is a value in Confluent's wire format, whose schema is named in a
	// prefix or a header. A binary key is written as it is, unless the topic has a key schema.
	Binary Encoding = "application/octet-stream"
	// JSONText is a key whose JSON text is written even if it is a string,
	// quotes and all, as REST Proxy's json format does.
	JSONText Encoding = "application/vnd.kafka.json.v2+json"
)

// Datum is a key or a value as the producer sent it.
type Datum struct {
	Encoding Encoding
	Bytes    []byte
}

// Record is one record as the producer sent it.
type Record struct {
	Key, Value Datum
	Headers    []reject.Header
	// Partition is nil to leave the choice to the topic's partitioner.
	Partition *int
	// Time is the record's timestamp; zero means now.
	Time time.Time
	// ID, if set, is written as the gateway.id header, by which consumers can
	// drop a repeat. An idempotency key sets it.
	ID string
}

// SchemaChoice picks among the versions of the topic's subject. It can never
// name a schema outside that subject. The zero value is the active version.
type SchemaChoice struct {
	Version int
	ID      int
	// Text is an inline schema, which is looked up and never registered. Its
	// Format may be empty.
	Text   string
	Format validate.Format
}

// Part describes a record's key or value.
type Part struct {
	// Schema is nil if the part was not checked against one.
	Schema *SchemaVersion
	// Size is the part's length as written, or -1 for Kafka's null.
	Size int
}

// SchemaVersion names one version of a subject.
type SchemaVersion struct {
	Subject string
	Version int
	ID      int
	Format  validate.Format

	Compiled *validate.Schema
}
