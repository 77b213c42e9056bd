package validate_test

import (
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"schemagate/validate"
)

const proto3Schema = `syntax = "proto3";
package t;
import "google/protobuf/any.proto";
import "google/protobuf/duration.proto";
import "google/protobuf/empty.proto";
import "google/protobuf/field_mask.proto";
import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
message All {
  int32 i32 = 1; int64 i64 = 2; uint32 u32 = 3; uint64 u64 = 4; sint32 s32 = 5; sint64 s64 = 6;
  fixed32 f32 = 7; fixed64 f64 = 8; sfixed32 sf32 = 9; sfixed64 sf64 = 10;
  float real = 11; double wide = 12; bool flag = 13; string order_id = 14; bytes blob = 15;
  Color color = 16; optional int32 maybe = 17; All child = 18;
  repeated sint32 numbers = 19; repeated double loose = 20 [packed = false]; repeated string tags = 21;
  repeated All children = 22; repeated Color colors = 23; repeated bytes blobs = 24;
  map<string, string> labels = 25; map<int32, All> by_id = 26; map<bool, Color> by_flag = 27; map<fixed64, bytes> by_hash = 28;
  oneof payment { string card = 29; int32 voucher = 30; All split = 31; google.protobuf.NullValue unpaid = 32; }
  google.protobuf.Timestamp at = 33; google.protobuf.Duration took = 34; google.protobuf.FieldMask mask = 35;
  google.protobuf.Struct doc = 36; google.protobuf.Value value = 37; google.protobuf.ListValue values = 38;
  google.protobuf.Any any = 39; google.protobuf.Empty empty = 40;
  google.protobuf.Int64Value boxed = 41; google.protobuf.BytesValue boxed_blob = 42; repeated google.protobuf.FloatValue boxes = 43;
  string renamed = 536870911 [json_name = "alias"];
  message Inner { int32 n = 1; }
}
enum Color { RED = 0; GREEN = 1; BLUE = -2; }`

const proto2Schema = `syntax = "proto2";
package t;
message Old {
  required int32 id = 1;
  optional string name = 2 [default = "nobody"];
  optional Size size = 3;
  repeated int32 loose = 4;
  repeated Size sizes = 5 [packed = true];
  optional group Note = 6 { required string text = 7; optional int32 rank = 8; }
  repeated group Line = 9 { optional Old old = 10; }
  map<string, Old> olds = 11;
  optional Old next = 12;
  optional bytes blob = 13;
  extensions 100 to 199;
}
enum Size { SMALL = 1; LARGE = 2; }
extend Old { optional string extra = 100; repeated sfixed32 extras = 101; }`

const protoEditionSchema = `edition = "2023";
package t;
message New {
  int32 explicit = 1;
  int32 implicit = 2 [features.field_presence = IMPLICIT];
  int32 needed = 3 [features.field_presence = LEGACY_REQUIRED];
  repeated int32 packed = 4;
  repeated int32 loose = 5 [features.repeated_field_encoding = EXPANDED];
  New delimited = 6 [features.message_encoding = DELIMITED];
  Shut shut = 7;
}
enum Shut { option features.enum_type = CLOSED; ONE = 1; }`

func protoCompile(t testing.TB, text string, references ...validate.Reference) *validate.Schema {
	t.Helper()
	schema, err := validate.Compile(validate.Source{Format: validate.Protobuf, Text: text, References: references})
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func protoEncode(t testing.TB, schema *validate.Schema, record string, options validate.Options) ([]byte, validate.Result) {
	t.Helper()
	payload, result, err := encodeBothWays(t, schema, []byte(record), options)
	if err != nil {
		t.Fatal(err)
	}
	return payload, result
}

func protoCheck(t testing.TB, schema *validate.Schema, payload []byte, options validate.Options) validate.Result {
	t.Helper()
	result, err := schema.Check(payload, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// protoFaults spells violations as "code path, code path".
func protoFaults(violations []validate.Violation) string {
	var faults []string
	for _, v := range violations {
		faults = append(faults, strings.TrimSpace(string(v.Code)+" "+v.Path))
	}
	return strings.Join(faults, ", ")
}

func protoHex(t testing.TB, text string) []byte {
	t.Helper()
	decoded, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}

func protoDescriptor(t testing.TB, schema *validate.Schema) *descriptorpb.FileDescriptorProto {
	t.Helper()
	serialized, ok := schema.SerializedDescriptor()
	binary, err := base64.StdEncoding.DecodeString(serialized)
	if !ok || err != nil {
		t.Fatalf("no descriptor: %v", err)
	}
	file := new(descriptorpb.FileDescriptorProto)
	if err := proto.Unmarshal(binary, file); err != nil {
		t.Fatal(err)
	}
	return file
}

// protoOracle is a schema's first message as protobuf-go reads and writes it.
type protoOracle struct {
	schema  *validate.Schema
	message protoreflect.MessageDescriptor
	types   *dynamicpb.Types
}

func protoOracles(t testing.TB) []protoOracle {
	return []protoOracle{protoNewOracle(t, proto3Schema), protoNewOracle(t, proto2Schema), protoNewOracle(t, protoEditionSchema)}
}

func protoNewOracle(t testing.TB, text string) protoOracle {
	t.Helper()
	schema := protoCompile(t, text)
	file, err := protodesc.NewFile(protoDescriptor(t, schema), protoregistry.GlobalFiles)
	if err != nil {
		t.Fatal(err)
	}
	files := new(protoregistry.Files)
	all := []protoreflect.FileDescriptor{file}
	for i := range file.Imports().Len() {
		all = append(all, file.Imports().Get(i).FileDescriptor)
	}
	for _, each := range all {
		if err := files.RegisterFile(each); err != nil {
			t.Fatal(err)
		}
	}
	return protoOracle{schema, file.Messages().Get(0), dynamicpb.NewTypes(files)}
}

func (o protoOracle) fromJSON(text []byte) (proto.Message, error) {
	message := dynamicpb.NewMessage(o.message)
	return message, protojson.UnmarshalOptions{Resolver: o.types}.Unmarshal(text, message)
}

func (o protoOracle) fromBinary(binary []byte) (proto.Message, error) {
	message := dynamicpb.NewMessage(o.message)
	return message, proto.UnmarshalOptions{Resolver: o.types}.Unmarshal(binary, message)
}

// requireSame compares by JSON as well, since equal messages inside an Any can
// have different bytes.
func (o protoOracle) requireSame(t testing.TB, payload []byte, want proto.Message, input []byte) {
	t.Helper()
	got, err := o.fromBinary(payload[1:])
	if err != nil {
		t.Fatalf("protobuf-go cannot read what we wrote for %s: %v", input, err)
	}
	if proto.Equal(got, want) {
		return
	}
	gotJSON, err := protojson.MarshalOptions{Resolver: o.types}.Marshal(got)
	wantJSON, _ := protojson.MarshalOptions{Resolver: o.types}.Marshal(want)
	if err != nil || !slices.Equal(gotJSON, wantJSON) {
		t.Fatalf("for %s\n got %v\nwant %v", input, got, want)
	}
}
