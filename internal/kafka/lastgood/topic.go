// Package lastgood keeps the schemas that replicas have used in a compacted Kafka topic, so
// that a replica can start while the registry is down.
package lastgood

import (
	"strconv"

	"schemagate/internal/kafka"
)

// TopicSpec describes the topic. Its one partition gives every replica the same order.
func TopicSpec(name string, replication int) kafka.TopicSpec {
	return kafka.TopicSpec{
		Name:              name,
		Partitions:        1,
		ReplicationFactor: replication,
		Configs: map[string]string{
			"cleanup.policy": "compact",
			"retention.ms":   "-1",
			// The segment being written is never compacted, and every start reads it whole.
			"segment.bytes":     strconv.Itoa(32 << 20),
			"max.message.bytes": strconv.Itoa(maxRecordBytes + 64<<10),
		},
	}
}
