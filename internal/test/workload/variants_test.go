package workload_test

import (
	"bytes"
	"testing"

	"schemagate/internal/test/workload"
	"schemagate/validate"
)

func TestVariantsAreAsInvalidAsTheySay(t *testing.T) {
	for format, text := range map[validate.Format]string{
		validate.Avro: workload.Avro, validate.JSONSchema: workload.JSONSchema, validate.Protobuf: workload.Protobuf,
	} {
		schema, err := validate.Compile(validate.Source{Format: format, Text: text})
		if err != nil {
			t.Fatal(err)
		}
		for want, records := range map[int][][]byte{0: workload.LargeOrders(), 5: workload.InvalidOrders(100), 500: workload.InvalidOrders(1)} {
			invalid := 0
			for _, record := range records {
				_, result, err := schema.Encode(nil, record, validate.Options{})
				if err != nil {
					t.Fatal(err)
				}
				if !result.Valid() {
					invalid++
				}
			}
			if invalid != want {
				t.Errorf("%s: %d of %d records are invalid, want %d", format, invalid, len(records), want)
			}
		}
	}
}

func TestLargeOrdersAreTenTimesTheSize(t *testing.T) {
	times := float64(len(bytes.Join(workload.LargeOrders(), nil))) / float64(len(bytes.Join(workload.Orders(), nil)))
	if times < 9.9 || times > 10.1 {
		t.Errorf("they are %.2f times the size", times)
	}
}
