package devregistry_test

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"

	"schemagate/internal/dev/devregistry"
	"schemagate/validate"
)

const (
	protobufType = `"schemaType":"PROTOBUF"`
	cartText     = `syntax = "proto3"; message Cart { map<string, int32> counts = 1; message Item {} }`
	// cartByProtoc has the map's entry before Item, where cartText's indexes leave it out.
	cartByProtoc = `syntax: "proto3" message_type { name: "Cart"
		field { name: "counts" number: 1 label: LABEL_REPEATED type: TYPE_MESSAGE type_name: ".Cart.CountsEntry" }
		nested_type { name: "CountsEntry" options { map_entry: true }
			field { name: "key" number: 1 label: LABEL_OPTIONAL type: TYPE_STRING }
			field { name: "value" number: 2 label: LABEL_OPTIONAL type: TYPE_INT32 } }
		nested_type { name: "Item" } }`
)

func serialize(t *testing.T, descriptor string) string {
	t.Helper()
	var file descriptorpb.FileDescriptorProto
	if err := prototext.Unmarshal([]byte(descriptor), &file); err != nil {
		t.Fatal(err)
	}
	binary, _ := proto.Marshal(&file)
	return base64.StdEncoding.EncodeToString(binary)
}

func compileProtobuf(t *testing.T, text string) *validate.Schema {
	t.Helper()
	schema, err := validate.Compile(validate.Source{Format: validate.Protobuf, Text: text})
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func fetchText(t *testing.T, server *devregistry.Server, path string) string {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL()+path, nil)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var reply struct{ Schema string }
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil {
		t.Fatal(err)
	}
	return reply.Schema
}

func TestADescriptorIsServedAsTextWithTheSameIndexes(t *testing.T) {
	server, descriptor := start(t, devregistry.Config{}), serialize(t, cartByProtoc)
	run(t, server, []step{
		{"POST /subjects/s/versions", body(descriptor, protobufType), 200, `"id":1`},
		{"GET /subjects/s/versions/1/schema", "", 200, "option map_entry = true;"},
		{"POST /subjects/s", body(descriptor, protobufType), 200, `"id":1`},
	})
	run(t, server, []step{
		{"POST /subjects/s", body(fetchText(t, server, "/schemas/ids/1"), protobufType), 200, `"id":1`},
		// Item has another index in the text, so one id cannot serve both.
		{"POST /subjects/s/versions", body(cartText, protobufType), 200, `"id":2`},
	})
	for path, want := range map[string]string{
		"/schemas/ids/1": "\x04\x00\x02", "/schemas/ids/1?format=serialized": "\x04\x00\x02",
		"/schemas/ids/2": "\x04\x00\x00", "/schemas/ids/2?format=serialized": "\x04\x00\x00",
	} {
		text := fetchText(t, server, path)
		got, _, err := compileProtobuf(t, text).Encode(nil, []byte(`{}`), validate.Options{Record: "Cart.Item"})
		if string(got) != want || strings.Contains(text, ";") == strings.HasSuffix(path, "serialized") {
			t.Errorf("%s: got the indexes %x, %v, from %s", path, got, err, text)
		}
	}
}

func TestADescriptorKeepsItsOptionsAsText(t *testing.T) {
	descriptor, _ := compileProtobuf(t, `syntax = "proto2"; package shop; import "confluent/meta.proto"; option java_package = "a\"b";
		message M {
			required bytes b = 1 [default = "\000x", json_name = "B", (confluent.field_meta) = { tags: ["PII", "A"], params: [{key: "k", value: "v"}] }];
			oneof pick { E e = 2; M m = 3; }
			repeated sint32 n = 4 [packed = true];
			enum E { A = 1; reserved 5 to 9; }
			extensions 10 to max;
		}
		extend M { optional int32 x = 10; }
		service S { rpc Get(M) returns (stream M); }`).SerializedDescriptor()
	run(t, start(t, devregistry.Config{}), []step{
		{"POST /subjects/s/versions", body(descriptor, protobufType), 200, `"id":1`},
		{"GET /schemas/ids/1/schema", "", 200, `"PII"`},
	})
}

func TestADescriptorThatTextCannotSpellIsServedAsItIs(t *testing.T) {
	descriptor := serialize(t, `message_type { name: "M" nested_type { name: "G" } nested_type { name: "After" }
		field { name: "g" number: 1 label: LABEL_OPTIONAL type: TYPE_GROUP type_name: ".M.G" } }`)
	run(t, start(t, devregistry.Config{}), []step{
		{"POST /subjects/s/versions", body(descriptor, protobufType), 200, `"id":1`},
		{"GET /schemas/ids/1/schema", "", 200, descriptor},
	})
}

func TestAFileIsUnchangedThoughItsDigestWasWorkedOutDifferently(t *testing.T) {
	dir, text := t.TempDir(), cartText
	stored := `{"format":1,"last_id":2,"files":{"s":"earlier"},"subjects":{"s":[{"version":1,"id":1},{"version":2,"id":2}]},
		"schemas":{"1":` + body(text, protobufType, `"guid":"earlier"`) + `,"2":` + body(text+" message More {}", protobufType, `"guid":"other"`) + `}}`
	if err := os.WriteFile(filepath.Join(dir, "registry.json"), []byte(stored), 0o600); err != nil {
		t.Fatal(err)
	}
	outcome, err := start(t, devregistry.Config{Dir: dir}).RegisterFile("s", devregistry.Registration{Format: validate.Protobuf, Text: text})
	if err != nil || outcome.Added != 0 || outcome.First != 1 {
		t.Errorf("got %+v, %v", outcome, err)
	}
}
