package reference

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"

	"schemagate/internal/test/workload"
	"schemagate/validate"
)

// A stock server that skipped its work, or did other work, would be no measure.
func TestStockServersWriteWhatTheGatewayWould(t *testing.T) {
	for kind, source := range map[Kind]validate.Source{
		StockAvro:     {Format: validate.Avro, Text: workload.Avro},
		StockJSON:     {Format: validate.JSONSchema, Text: workload.JSONSchema},
		StockProtobuf: {Format: validate.Protobuf, Text: workload.Protobuf},
	} {
		t.Run(string(kind), func(t *testing.T) {
			schema, err := validate.Compile(source)
			if err != nil {
				t.Fatal(err)
			}
			server, err := New(Config{Kind: kind, Keyed: true})
			if err != nil {
				t.Fatal(err)
			}
			orders := workload.Orders()
			var work scratch
			work.body.Write(bytes.Join(orders, []byte("\n")))
			if err := server.prepare(&work, "orders"); err != nil || len(work.messages) != len(orders) {
				t.Fatalf("%d messages: %v", len(work.messages), err)
			}
			for i, message := range work.messages {
				_, payload, _ := validate.SplitFrame(message.Value)
				gateways, _, _ := schema.Encode(nil, orders[i], validate.Options{})
				got, want := decode(t, schema, payload), decode(t, schema, gateways)
				if !reflect.DeepEqual(got, want) || len(message.Key) != 36 || !bytes.Contains(orders[i], message.Key) {
					t.Fatalf("order %d has key %s and value %v, want %v", i, message.Key, got, want)
				}
			}
			if _, err := server.encode(nil, workload.InvalidOrders(1)[1]); err == nil {
				t.Error("an unknown status was taken")
			}
		})
	}
}

func decode(t *testing.T, schema *validate.Schema, payload []byte) (value any) {
	t.Helper()
	text, err := schema.AppendJSON(nil, payload, validate.Options{})
	if err == nil {
		err = json.Unmarshal(text, &value)
	}
	if err != nil {
		t.Fatal(err)
	}
	return value
}
