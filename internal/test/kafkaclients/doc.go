// Package kafkaclients has tests only. They run the common Kafka clients through
// kafka_proxy to Apache Kafka, and keep docs/reference/kafka-clients.md true.
package kafkaclients
