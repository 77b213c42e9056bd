// Package workload holds the records that benchmarks and end-to-end tests use:
// 500 generated orders, each valid against all three schemas.
package workload

import (
	"bytes"
	_ "embed"
)

// The order schema in each format.
var (
	//go:embed order.avsc
	Avro string
	//go:embed order.schema.json
	JSONSchema string
	//go:embed order.proto
	Protobuf string
)

//go:embed orders.ndjson
var orders []byte

// Orders returns a fresh copy of the records, as JSON text.
func Orders() [][]byte {
	return bytes.Split(bytes.TrimSpace(bytes.Clone(orders)), []byte("\n"))
}
