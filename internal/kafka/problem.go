package kafka

import (
	"errors"

	"schemagate/internal/problem"
)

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
