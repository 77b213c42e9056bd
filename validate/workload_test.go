package validate_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/test/workload"
	"schemagate/validate"
)

// BenchmarkWorkload checks and encodes valid orders. It tokenizes the same
// orders in turns with that, so the ratio holds even while the machine's speed drifts.
func BenchmarkWorkload(b *testing.B) {
	for _, c := range []struct {
		name   string
		format validate.Format
		text   string
	}{
		{"JSON", validate.JSONSchema, workload.JSONSchema},
		{"JSON-oneOf", validate.JSONSchema, ordersOrOthers},
		{"AVRO", validate.Avro, workload.Avro},
		{"PROTOBUF", validate.Protobuf, workload.Protobuf},
	} {
		b.Run(c.name, func(b *testing.B) {
			schema, err := validate.Compile(validate.Source{Format: c.format, Text: c.text})
			if err != nil {
				b.Fatal(err)
			}
			orders, payload := workload.Orders(), make([]byte, 0, 4096)
			encode := func() {
				for _, order := range orders {
					if _, result, err := schema.Encode(payload, order, validate.Options{}); err != nil || !result.Valid() {
						b.Fatal(result, err)
					}
				}
			}
			tokenize := tokenizer(b, orders)
			var encoding, tokenizing time.Duration
			for b.Loop() {
				tokenizing += timed(tokenize)
				encoding += timed(encode)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(encoding.Nanoseconds())/float64(b.N*len(orders)), "ns/record")
			b.ReportMetric(float64(encoding)/float64(tokenizing), "x-tokenizing")
			b.ReportMetric(testing.AllocsPerRun(10, encode)/float64(len(orders)), "allocs/record")
		})
	}
}

// tokenizer reads every token at jsontext's fastest: in place, and without looking for repeated names.
func tokenizer(b *testing.B, records [][]byte) func() {
	var (
		input   bytes.Buffer
		decoder jsontext.Decoder
	)
	options := []jsontext.Options{jsontext.AllowDuplicateNames(true)}
	return func() {
		for _, record := range records {
			input = *bytes.NewBuffer(record)
			decoder.Reset(&input, options...)
			for first := true; first || decoder.StackDepth() > 0; first = false {
				if _, err := decoder.ReadToken(); err != nil {
					b.Fatal(err)
				}
			}
		}
	}
}

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}
