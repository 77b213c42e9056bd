package validate_test

import (
	"bytes"
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"schemagate/validate"
)

const (
	protoMoney = `syntax = "proto3"; package common; import "currency.proto"; message Money { int64 minor_units = 1; Currency currency = 2; }`
	protoOrder = `syntax = "proto3"; import "common/money.proto"; message Order { common.Money grand_total = 1; }`
)

var protoCurrency = validate.Reference{Name: "currency.proto", Text: `syntax = "proto3"; package common; enum Currency { USD = 0; EUR = 1; }`}

// protoAsPythonRegisters gives a schema as base64, under its own file's name
// and without the JSON names that protoc leaves out of generated code.
func protoAsPythonRegisters(t *testing.T, schema *validate.Schema) string {
	file := protoDescriptor(t, schema)
	file.Name = proto.String("some/where.proto")
	for _, field := range file.GetMessageType()[0].GetField() {
		field.JsonName = nil
	}
	binary, err := proto.Marshal(file)
	if err != nil {
		t.Fatal(err)
	}
	return base64.StdEncoding.EncodeToString(binary)
}

func TestProtobufCompilesTextAndDescriptorsAlike(t *testing.T) {
	money := validate.Reference{Name: "common/money.proto", Text: protoMoney}
	serializedMoney := validate.Reference{Name: money.Name, Text: protoAsPythonRegisters(t, protoCompile(t, protoMoney, protoCurrency))}
	serializedOrder := protoAsPythonRegisters(t, protoCompile(t, protoOrder, protoCurrency, money))
	asSaved := "\uFEFF// Orders.\r\n" + strings.ReplaceAll(protoOrder, "; ", ";\r\n\r\n")

	for _, text := range []string{protoOrder, asSaved, serializedOrder, serializedOrder + "\r\n"} {
		for _, reference := range []validate.Reference{money, serializedMoney} {
			schema := protoCompile(t, text, protoCurrency, reference)
			payload, result := protoEncode(t, schema, `{"grandTotal":{"minorUnits":5,"currency":"EUR"}}`, validate.Options{})
			if !bytes.Equal(payload, protoHex(t, "00 0a04 0805 1001")) {
				t.Errorf("%s: got %x, %+v", text, payload, result)
			}
		}
	}
}

func TestProtobufListsImportsAndSerializes(t *testing.T) {
	text := protoOrder + `import "google/protobuf/any.proto"; import "google/type/date.proto";`
	serialized, _ := protoCompile(t, text, protoCurrency, validate.Reference{Name: "common/money.proto", Text: protoMoney}).SerializedDescriptor()
	for _, form := range []string{text, "\uFEFF" + text, serialized} {
		if imports, err := validate.ReferenceNames(validate.Protobuf, form); strings.Join(imports, " ") != "common/money.proto" {
			t.Errorf("%s: got %q, %v", form, imports, err)
		}
	}
	if _, ok := rulesSchema(t, validate.Avro, `"int"`).SerializedDescriptor(); ok {
		t.Error("an Avro schema has a descriptor")
	}
}

func TestProtobufHasTheImportsThatRegistriesSupply(t *testing.T) {
	schema := protoCompile(t, `syntax = "proto3";
		import "confluent/meta.proto"; import "confluent/type/decimal.proto"; import "google/type/money.proto"; import "google/type/datetime.proto";
		message M {
			option (confluent.message_meta) = { doc: "a message" };
			confluent.type.Decimal d = 1 [(confluent.field_meta) = { params: [{key: "scale", value: "2"}], tags: ["PII"] }];
			google.type.Money m = 2;
			google.type.DateTime t = 3;
		}`)
	serialized, _ := schema.SerializedDescriptor()
	for _, schema := range []*validate.Schema{schema, protoCompile(t, serialized)} {
		if _, result := protoEncode(t, schema, `{"d":{"value":"AQ==","scale":2},"m":{"units":"3"},"t":{"utcOffset":"3600s"}}`, validate.Options{}); !result.Valid() {
			t.Errorf("%+v", result)
		}
	}
}

func TestProtobufDoesNotTakeALookalikeForAWellKnownType(t *testing.T) {
	schema := protoCompile(t, `syntax = "proto3"; package google.protobuf; message Timestamp { string text = 1; }`)
	if _, result := protoEncode(t, schema, `{"text":"noon"}`, validate.Options{}); !result.Valid() {
		t.Errorf("%+v", result)
	}
}

func TestProtobufSaysWhyASchemaDoesNotCompile(t *testing.T) {
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "beside.proto"), []byte(`syntax = "proto3";`), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Chdir(folder)
	references := []validate.Reference{
		{Name: "broken.proto", Text: "\nmessage {"},
		{Name: "loop.proto", Text: `import "loop.proto";`},
	}
	for text, want := range map[string]string{
		"syntax = \"proto3\";\nmessage M { int32 n = 1 }":            "line 2, column 25: syntax error",
		"syntax = \"proto3\";\nmessage M { Nope n = 1; }":            "line 2, column 13: field M.n: unknown type Nope",
		`syntax = "proto3"; message M { int32 a = 1; int32 b = 1; }`: "same tag 1",
		`import "beside.proto";`:                                     `line 1, column 8: the import "beside.proto" is not among the schema's references`,
		`import "broken.proto";`:                                     "broken.proto, line 2, column 9: syntax error",
		`import "loop.proto";`:                                       "cycle",
		"abcd":                                                       "neither .proto text nor",
	} {
		_, err := validate.Compile(validate.Source{Format: validate.Protobuf, Text: text, References: references})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestProtobufIgnoresCustomOptionsThatHaveNoImport(t *testing.T) {
	schema := protoCompile(t, `syntax = "proto3"; option (acme.owner) = "shop"; option java_package = "shop";
		message M {
			option (confluent.message_meta) = { rules: [{ name: "not_empty" }] };
			repeated int32 n = 1 [(validate.rules).repeated.min_items = 1, packed = false, json_name = "count"];
			enum E { A = 0 [(acme.label) = "a"]; }
		}`)
	if payload, result := protoEncode(t, schema, `{"count":[1,2]}`, validate.Options{}); !bytes.Equal(payload, protoHex(t, "00 0801 0802")) {
		t.Errorf("got %x, %+v", payload, result)
	}
	if options := protoDescriptor(t, schema).GetMessageType()[0].GetOptions(); !bytes.Contains(options.ProtoReflect().GetUnknown(), []byte("not_empty")) {
		t.Errorf("the message's rule is gone: %v", options)
	}
}
