package e2e

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"os"
	"os/exec"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/internal/test/workload"
	"schemagate/validate"
)

var orderSchemas = map[validate.Format]string{
	validate.Avro:       workload.Avro,
	validate.JSONSchema: workload.JSONSchema,
	validate.Protobuf:   workload.Protobuf,
}

func TestConfluentsDeserializersReadBackTheWholeWorkload(t *testing.T) {
	testenv.Python(t)
	for format, schema := range orderSchemas {
		t.Run(string(format), func(t *testing.T) {
			t.Parallel()
			g := gatewaytest.Start(t, format, schema, "key: /order_id")
			orders := workload.Orders()
			equal(t, "accepted", g.Post(records, string(bytes.Join(orders, []byte("\n"))), ndjson).Reply.Counts["accepted"], 500)
			wantReadBack(t, g, format, orders)
		})
	}
}

func TestConfluentsSerializersRegisterAndTheirBytesAreAccepted(t *testing.T) {
	testenv.Python(t)
	for format, schema := range orderSchemas {
		t.Run(string(format), func(t *testing.T) {
			b := newBackend(t)
			orders := workload.Orders()[:50]
			serialized := runPython(t, bytes.Join(orders, []byte("\n")), "serialize.py", b.Registry.URL(), b.Topic, string(format), schema)
			g := b.Start("topics: [{name: TOPIC}]")
			for _, line := range serialized {
				record, err := hex.DecodeString(line)
				if err != nil {
					t.Fatal(err)
				}
				g.Want(g.Post(records, string(record), binary), 200, "accepted")
				g.Want(g.Post(records, string(record[:len(record)-1]), binary), 422, "rejected")
			}
			wantReadBack(t, g, format, orders)
		})
	}
}

func wantReadBack(t *testing.T, g *gatewaytest.Gateway, format validate.Format, orders [][]byte) {
	t.Helper()
	unread := map[any]map[string]any{}
	for _, text := range orders {
		order := decodeOrder(t, text)
		unread[order["order_id"]] = order
	}
	for _, line := range runPython(t, nil, "read_back.py", strings.Join(g.Brokers, ","), g.Registry.URL(), g.Topic, string(format), strconv.Itoa(len(orders))) {
		order := decodeOrder(t, []byte(line))
		if sent := unread[order["order_id"]]; !reflect.DeepEqual(order, sent) {
			t.Fatalf("read back %v\nbut sent %v", order, sent)
		}
		delete(unread, order["order_id"])
	}
	equal(t, "orders not read back", len(unread), 0)
}

func decodeOrder(t *testing.T, text []byte) (order map[string]any) {
	t.Helper()
	if err := json.Unmarshal(text, &order); err != nil {
		t.Fatal(err)
	}
	return order
}

func runPython(t *testing.T, input []byte, arguments ...string) (outputLines []string) {
	t.Helper()
	schema, err := validate.Compile(validate.Source{Format: validate.Protobuf, Text: workload.Protobuf})
	if err != nil {
		t.Fatal(err)
	}
	descriptor, _ := schema.SerializedDescriptor()

	var complaints bytes.Buffer
	python := exec.CommandContext(t.Context(), testenv.Python(t), append([]string{"-B"}, arguments...)...)
	python.Dir, python.Stdin, python.Stderr = "testdata", bytes.NewReader(input), &complaints
	python.Env = append(os.Environ(), "ORDER_DESCRIPTOR="+descriptor)
	output, err := python.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", arguments[0], err, &complaints)
	}
	return strings.Split(strings.TrimSpace(string(output)), "\n")
}
