// Package e2e holds the tests of the gateway as a whole. They send HTTP requests,
// and read the topics back with a Kafka client. They run on the embedded broker,
// or on Apache Kafka if SCHEMAGATE_TEST_KAFKA names one.
package e2e
