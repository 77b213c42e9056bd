package validate_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	v5 "github.com/santhosh-tekuri/jsonschema/v5"

	"schemagate/internal/test/workload"
	"schemagate/validate"
)

// BenchmarkJSONSchema sets valid records beside tokenizing them, and invalid
// ones beside what encoding/json and v5 spend on valid ones.
func BenchmarkJSONSchema(b *testing.B) {
	orders, broken := workload.Orders(), workload.Orders()
	for i, order := range broken {
		broken[i] = bytes.Replace(order, []byte(`"currency"`), []byte(`"curency"`), 1)
	}
	each := func(name string, records [][]byte, succeeds func([]byte) bool) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if !succeeds(records[i%len(records)]) {
					b.Fatalf("wrong result for record %d", i)
				}
			}
		})
	}
	var (
		input   bytes.Buffer
		decoder jsontext.Decoder
	)
	each("tokenize", orders, func(record []byte) bool {
		input = *bytes.NewBuffer(record)
		decoder.Reset(&input, jsontext.AllowDuplicateNames(true))
		for {
			if _, err := decoder.ReadToken(); err != nil || decoder.StackDepth() == 0 {
				return err == nil
			}
		}
	})
	schema, payload := jsonSchemaCompile(b, workload.JSONSchema), make([]byte, 0, 4096)
	isValid := func(record []byte) bool {
		_, result, err := schema.Encode(payload, record, validate.Options{})
		return err == nil && result.Valid()
	}
	each("valid", orders, isValid)
	each("invalid", broken, func(record []byte) bool { return !isValid(record) })
	stock := v5.MustCompileString("mem://test/order.json", workload.JSONSchema)
	each("stock", orders, func(record []byte) bool {
		var decoded any
		return json.Unmarshal(record, &decoded) == nil && stock.Validate(decoded) == nil
	})
}
