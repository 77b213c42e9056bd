// Package e2e holds the tests of the gateway as a whole, through HTTP and a
// Kafka client of another make. They run on the embedded broker, and on Apache
// Kafka where SCHEMAGATE_TEST_KAFKA names one.
package e2e
