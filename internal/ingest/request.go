package ingest

import (
	"time"

	"schemagate/internal/contract"
	"schemagate/internal/ingest/inflight"
)

// Request is records for one topic. The pipeline holds none of its bytes once
// it has answered.
type Request struct {
	// ID is the X-Request-Id, which dead letters and rejections keep. It is no part of what makes a request a
	// repeat. So they have the id of the attempt that stored them, and a repeat with another id adds none.
	ID       string
	Topic    string
	Producer string
	Records  []contract.Record

	ValueSchema, KeySchema contract.SchemaChoice
	// RecordName is as in contract.Target.
	RecordName string
	// DecimalStringsAreBytes reads Avro decimals as REST Proxy does.
	DecimalStringsAreBytes bool

	// Partial writes the valid records even if others are rejected. It has no
	// effect under on_invalid: halt, and an ordered topic refuses it.
	Partial bool
	// AnsweredSingly is for REST Proxy's protocol, in which a record that Kafka refuses gets an
	// error of its own. The others are written even if one is over the topic's size limit.
	AnsweredSingly bool
	// DryRun checks the records and writes nothing.
	DryRun bool
	// Trial makes a dry run count in reports.
	Trial bool
	// IdempotencyKey makes a repeat of the request write nothing twice.
	IdempotencyKey string
	// Identities, if it is set, takes the place of IdempotencyKey. It has an entry for each record, such
	// as a delivery's id. A record is not stored again if one of the same identity was, in any request.
	Identities []string
	// Public says that anyone may hold the producer's key.
	Public bool
	// DataOnly is for a dry run of what a CloudEvent would carry. Its records need no attributes.
	DataOnly bool

	// Replay marks dead letters on their way back. Whatever the topic's policy,
	// one that is still invalid is only rejected. See Pipeline.CheckReplay.
	Replay bool
	// RetryGroup sends a replay to that consumer group's retry topic, so that
	// other groups do not see the records twice.
	RetryGroup string

	// Memory is the reservation that the request's memory is counted in. The caller releases
	// it once it has sent the results on. If it is nil, the memory counts until Ingest returns.
	Memory *inflight.Reservation
	// Charge, if it is set, says whose quota pays in place of the Producer's.
	Charge *SharedCharge
	// Unmetered charges no quota. It is for the gateway's own dry runs of records that it then sends.
	Unmetered bool

	// What the pipeline has taken from Memory, and whether it made that itself.
	workBytes, resultBytes int
	ownMemory              bool
	native                 bool // from Screen
	upload                 *Upload
	identified             []identified
	// A List sets these two. roomForResults has an entry for each record.
	roomForResults []Result
	confirmSplit   func() error
}

// malformed returns the error of a body whose records could not be told apart after all, or nil.
func (r *Request) malformed() error {
	if r.confirmSplit == nil {
		return nil
	}
	return r.confirmSplit()
}

// Status is what became of a record.
type Status string

// The statuses.
const (
	Accepted     Status = "accepted"
	Observed     Status = "observed" // invalid, and written all the same
	Rejected     Status = "rejected"
	Skipped      Status = "skipped" // not written, only because another record is rejected
	DeadLettered Status = "dead_lettered"
	Dropped      Status = "dropped"
	Failed       Status = "failed" // surely not written
	Unknown      Status = "unknown"
	Valid        Status = "valid" // in a dry run
)

// OnTopic reports whether Kafka has acknowledged the record on its topic.
func (s Status) OnTopic() bool { return s == Accepted || s == Observed }

// Result is the verdict on one record, and what became of it.
type Result struct {
	contract.Verdict
	Status Status
	// Partition, Offset and Time place an accepted or observed record. An unknown one
	// that was sent to the topic has its Partition.
	Partition int
	Offset    int64
	Time      time.Time
	// DeadLetter is a dead-lettered record's id.
	DeadLetter string
	// Err is why a record is failed or unknown, as a *problem.Error.
	Err error
}

// mayBeStored reports whether writing the record again could store it twice.
func (r *Result) mayBeStored() bool {
	return r.Status.OnTopic() || r.Status == DeadLettered || r.Status == Unknown
}

// Counts returns how many records have each status.
func Counts(results []Result) map[Status]int {
	counts := map[Status]int{}
	for i := range results {
		counts[results[i].Status]++
	}
	return counts
}
