package kafka

import (
	"errors"
	"fmt"
	"net"
	"strings"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/internal/problem"
)

// These errors are wrapped with details, so match them with errors.Is.
var (
	ErrUnknownTopic     = errors.New("the topic does not exist in Kafka")
	ErrUnknownPartition = errors.New("the topic has no such partition")
	ErrOffsetOutOfRange = errors.New("the partition does not hold that offset")
	ErrQueueFull        = errors.New("too many records are already waiting for Kafka")
	ErrUnavailable      = errors.New("no usable answer came from Kafka")
	ErrClosed           = errors.New("the Kafka client is closed")
	// ErrEarlierFailed marks a record that was not sent, so that it does not overtake an
	// earlier record of the same call and partition. That record's receipt has the cause.
	ErrEarlierFailed = errors.New("not sent, because an earlier record for the same partition failed")

	errNoLeader = errors.New("the partition has no leader")
)

// RefusedError is a refusal that asking again will not change.
type RefusedError struct {
	// Reason is a sentence in plain words, fit to show to a producer.
	Reason string
	// TooLarge is set if the record is over the topic's size limit.
	TooLarge bool
	// Denied is set if Kafka's ACLs forbid the gateway what it asked.
	Denied bool
}

func (e *RefusedError) Error() string { return e.Reason }

func unavailable(cause error) error {
	if errors.Is(cause, ErrUnavailable) || errors.Is(cause, ErrClosed) {
		return cause
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, cause)
}

func unknownPartition(partition, count int) error {
	return fmt.Errorf("%w: %d is not between 0 and %d", ErrUnknownPartition, partition, count-1)
}

// isFinal reports whether an error is a definite answer, so that a retry is of no use.
func isFinal(err error) bool {
	_, refused := errors.AsType[*RefusedError](err)
	return refused || errors.Is(err, ErrUnknownTopic) || errors.Is(err, ErrUnknownPartition) ||
		errors.Is(err, ErrOffsetOutOfRange) || errors.Is(err, ErrClosed)
}

// codeError turns one of Kafka's error codes, and the message that came with it
// if any, into an error. Final refusals become a *RefusedError.
func codeError(code int16, message string) error {
	switch err := kafkago.Error(code); err {
	case 0:
		return nil
	case kafkago.MessageSizeTooLarge:
		return &RefusedError{TooLarge: true, Reason: "the record is larger than the topic allows (max.message.bytes)"}
	case kafkago.RecordListTooLarge:
		return &RefusedError{TooLarge: true, Reason: "the record is larger than the topic's log segments (segment.bytes)"}
	case kafkago.InvalidTimestamp:
		return &RefusedError{Reason: "the record's timestamp is further from the present than the topic allows " +
			"(message.timestamp.before.max.ms and message.timestamp.after.max.ms)"}
	case kafkago.TopicAuthorizationFailed:
		return &RefusedError{Denied: true, Reason: "Kafka's ACLs deny the gateway this use of the topic"}
	case kafkago.GroupAuthorizationFailed:
		return &RefusedError{Denied: true, Reason: "Kafka's ACLs deny the gateway this use of the consumer group"}
	case kafkago.ClusterAuthorizationFailed:
		return &RefusedError{Denied: true, Reason: "Kafka's ACLs deny the gateway this use of the cluster"}
	case kafkago.InvalidRecord:
		if lacksKey(message) {
			return &RefusedError{Reason: "the topic is compacted, so every record needs a key"}
		}
		return refusedAs(err, message)
	case kafkago.InvalidTopic, kafkago.InvalidRequiredAcks, kafkago.UnsupportedVersion, kafkago.UnsupportedForMessageFormat,
		kafkago.UnsupportedCompressionType, kafkago.PolicyViolation, kafkago.InvalidPartitionNumber,
		kafkago.InvalidReplicationFactor, kafkago.InvalidConfiguration, kafkago.InvalidRequest:
		return refusedAs(err, message)
	default:
		return brokerError(err)
	}
}

// kgoError turns an error of franz-go into one of this package.
func kgoError(err error, message string) error {
	if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Op == "dial" {
		err = dial.Err // This is the pool's own error, which dialForKgo wrapped.
	}
	switch answer, answered := errors.AsType[*kerr.Error](err); {
	case err == nil:
		return nil
	case answered:
		return codeError(answer.Code, message)
	case errors.Is(err, kgo.ErrClientClosed):
		return ErrClosed
	}
	return unavailable(err)
}

// lacksKey recognises a missing key by Kafka's message, because it has no error code of its
// own.
func lacksKey(message string) bool { return strings.Contains(message, "without key") }

func refusedAs(code kafkago.Error, message string) *RefusedError {
	reason := "Kafka refused: " + strings.ToLower(code.Title())
	if message != "" {
		reason += ": " + message
	}
	return &RefusedError{Reason: reason}
}

// brokerError is an error code that may go away on a retry. It prints without the long
// description that kafka-go adds.
type brokerError kafkago.Error

func (e brokerError) Error() string {
	return fmt.Sprintf("the broker answered %q (code %d)", kafkago.Error(e).Title(), int(e))
}

// Problem turns an error of this package into the problem that the gateway's
// caller is answered with. topic is empty if the request was about no one topic.
//
// Reads and writes follow one rule: only an error that may pass by itself is
// retriable. A refusal is not, because Kafka would refuse the next request too.
func Problem(topic string, err error) error {
	about := ""
	if topic != "" {
		about = "topic " + topic + ": "
	}
	refusal, refused := errors.AsType[*RefusedError](err)
	switch {
	case refused && refusal.TooLarge:
		return problem.TooLarge.New("%s%s", about, refusal.Reason)
	case refused && refusal.Denied:
		return problem.KafkaDenied.New("%s%s", about, refusal.Reason)
	case refused:
		return problem.KafkaRefused.New("%s%s", about, refusal.Reason)
	case errors.Is(err, ErrUnknownTopic):
		return problem.UnknownTopic.New("topic %s does not exist in Kafka", topic)
	case errors.Is(err, ErrUnknownPartition):
		return problem.UnknownPartition.New("%s%v", about, err)
	case errors.Is(err, ErrQueueFull):
		return problem.Overloaded.New("more is waiting to be written than kafka.queue_bytes allows")
	}
	return problem.KafkaUnavailable.New("%s%v", about, err)
}
