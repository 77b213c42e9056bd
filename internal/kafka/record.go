package kafka

import (
	"time"

	"schemagate/reject"
)

// AnyPartition leaves the choice of a record's partition to its key.
const AnyPartition = -1

// Header is a record header. A nil value and an empty one stay distinct.
type Header = reject.Header

// Record is a Kafka record. A nil key or value and an empty one stay distinct.
type Record struct {
	Key, Value []byte
	Headers    []Header
	// Time is kept to the millisecond. Zero means now.
	Time time.Time
	// Partition is a partition's number, or AnyPartition. Mind that the zero
	// value is partition 0.
	Partition int
}

// Outcome is what became of a record.
type Outcome int

const (
	// NotWritten means that the record is not on the topic and never will be.
	NotWritten Outcome = iota
	// Written means that every in-sync replica has the record.
	Written
	// Unknown means that the record was sent, and no response said whether it was written.
	// It is on the topic once or not at all.
	Unknown
)

func (o Outcome) String() string {
	return [...]string{NotWritten: "not written", Written: "written", Unknown: "unknown"}[o]
}

// Receipt is the outcome of one record.
type Receipt struct {
	Outcome   Outcome
	Partition int
	// Offset and Time are set for a written record. Time is the broker's where
	// the topic stamps records on arrival.
	Offset int64
	Time   time.Time
	// Err says why a record is not known to be written. Only a *RefusedError
	// is final; after any other, sending again may succeed.
	Err error
}
