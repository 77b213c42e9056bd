package reject

import (
	"slices"
	"strconv"
	"time"

	"schemagate/internal/jsonappend"
	"schemagate/validate"
)

// Header is a Kafka record header.
type Header struct {
	Key   string
	Value []byte
}

// DeadLetter is what is stored about an invalid record, in headers after the
// producer's own. The key and value are stored as they were sent.
type DeadLetter struct {
	Topic    string
	Producer string
	// RequestID is the X-Request-Id of the request that brought the record, if it came over HTTP.
	RequestID string
	// Time is when the gateway refused the record.
	Time time.Time
	// ContentType says how to read the value, and KeyContentType the key:
	// application/json, text/plain (keys only) or application/octet-stream.
	// Each is empty where that part is null.
	ContentType    string
	KeyContentType string
	Subject        string
	// SchemaID is the schema that the value was checked against, or 0.
	SchemaID   int
	Violations []validate.Violation

	// What else the producer asked for, so that a replay can ask the same.
	RecordName string
	Partition  *int
	Timestamp  time.Time
	// DecimalStringsAreBytes marks a record that came in one of REST Proxy's Avro formats.
	DecimalStringsAreBytes bool

	// Consumed is set if the record was on a topic, and a consumer gave up on it.
	Consumed *Consumed
}

// Consumed says who gave up on a record, and where it was read.
type Consumed struct {
	Group string
	// Topic is the dead letter's own, or the group's retry topic.
	Topic     string
	Partition int
	Offset    int64
	// ExceptionClass is the consumer's name for the kind of failure, if it gave one.
	ExceptionClass string
}

// formatVersion changes only if a reader of this version would misread a newer
// dead letter. Adding a header does not change it.
const formatVersion = "1"

const (
	headerFormat         = "gateway.format"
	headerTopic          = "gateway.topic"
	headerProducer       = "gateway.producer"
	headerRequestID      = "gateway.request_id"
	headerTime           = "gateway.time"
	headerSeverity       = "gateway.severity"
	headerStage          = "gateway.stage"
	headerContentType    = "gateway.content_type"
	headerKeyContentType = "gateway.key_content_type"
	headerSubject        = "gateway.subject"
	headerSchemaID       = "gateway.schema_id"
	headerViolations     = "gateway.violations"
	headerRecord         = "gateway.record"
	headerPartition      = "gateway.partition"
	headerTimestamp      = "gateway.timestamp"
	headerDecimals       = "gateway.decimals"
	headerGroup          = "gateway.group"

	connectTopic     = "__connect.errors.topic"
	connectPartition = "__connect.errors.partition"
	connectOffset    = "__connect.errors.offset"
	connectName      = "__connect.errors.connector.name"
	connectStage     = "__connect.errors.stage"
	connectClass     = "__connect.errors.exception.class.name"
	connectMessage   = "__connect.errors.exception.message"
)

// AppendHeaders appends the dead letter's headers. It needs at least one violation.
func (d DeadLetter) AppendHeaders(headers []Header) []Header {
	// The values lie one after another in text, so that they need one allocation between them.
	text := make([]byte, 0, d.usualBytes())
	addAppended := func(key string, grown []byte) {
		headers, text = append(headers, Header{Key: key, Value: slices.Clip(grown[len(text):])}), grown
	}
	add := func(key, value string) {
		if value != "" {
			addAppended(key, append(text, value...))
		}
	}
	first := &d.Violations[0]
	add(headerFormat, formatVersion)
	add(headerTopic, d.Topic)
	add(headerProducer, d.Producer)
	addAppended(headerTime, appendTime(text, d.Time))
	add(headerSeverity, d.severity())
	add(headerStage, string(first.Stage))
	add(headerContentType, d.ContentType)
	add(headerKeyContentType, d.KeyContentType)
	add(headerSubject, d.Subject)
	if d.SchemaID != 0 {
		addAppended(headerSchemaID, strconv.AppendInt(text, int64(d.SchemaID), 10))
	}
	addAppended(headerViolations, jsonappend.Violations(text, d.Violations))

	add(headerRequestID, d.RequestID)
	add(headerRecord, d.RecordName)
	if d.Partition != nil {
		add(headerPartition, strconv.Itoa(*d.Partition))
	}
	if !d.Timestamp.IsZero() {
		addAppended(headerTimestamp, appendTime(text, d.Timestamp))
	}
	if d.DecimalStringsAreBytes {
		add(headerDecimals, "bytes")
	}

	if c := d.Consumed; c != nil {
		add(headerGroup, c.Group)
		add(connectTopic, c.Topic)
		add(connectPartition, strconv.Itoa(c.Partition))
		add(connectOffset, strconv.FormatInt(c.Offset, 10))
		add(connectName, c.Group)
		add(connectStage, "TASK_PUT")
		add(connectClass, c.ExceptionClass)
	} else {
		add(connectTopic, d.Topic)
		add(connectName, "schemagate")
		add(connectStage, converterOf(first))
		add(connectClass, "org.apache.kafka.connect.errors.DataException")
	}
	add(connectMessage, d.summary())
	return headers
}

// usualBytes is nearly always enough for the values of all headers.
func (d DeadLetter) usualBytes() int {
	const fixed, forEachViolation = 150, 100
	size := fixed + 2*len(d.Topic) + len(d.Producer) + len(d.RequestID) + len(d.Subject) + len(d.Violations[0].Message)
	for i := range d.Violations {
		v := &d.Violations[i]
		size += forEachViolation + len(v.Path) + len(v.Expected) + len(v.Got) + len(v.Message) + len(v.Hint)
	}
	return size
}

// appendTime writes RFC 3339 with milliseconds. Package time is several times slower with a layout that has them.
func appendTime(dst []byte, at time.Time) []byte {
	dst, millis := at.UTC().AppendFormat(dst, time.RFC3339), at.Nanosecond()/1e6
	return append(dst[:len(dst)-len("Z")], '.', byte('0'+millis/100), byte('0'+millis/10%10), byte('0'+millis%10), 'Z')
}

// severity is fatal for a record that could not even be read.
func (d DeadLetter) severity() string {
	for _, violation := range d.Violations {
		if violation.Stage == validate.StageParse {
			return "fatal"
		}
	}
	return "error"
}

func (d DeadLetter) summary() string {
	if others := len(d.Violations) - 1; others > 0 {
		return d.Violations[0].Message + " (and " + strconv.Itoa(others) + " more)"
	}
	return d.Violations[0].Message
}

func converterOf(violation *validate.Violation) string {
	if violation.Part == "key" {
		return "KEY_CONVERTER"
	}
	return "VALUE_CONVERTER"
}

// ID names the dead letter once it is stored. Its time is part of the name, so
// that a topic that is deleted and created again does not repeat an id.
func (d DeadLetter) ID(partition int, offset int64) string {
	id := append(strconv.AppendInt(make([]byte, 0, 64), d.Time.UnixMilli(), 36), '-')
	id = append(strconv.AppendInt(id, int64(partition), 10), '-')
	return string(strconv.AppendInt(id, offset, 10))
}
