package validate_test

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	pb "buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"

	"schemagate/validate"
)

const (
	constraintsImport = `import "buf/validate/validate.proto";`
	constrainedItem   = `syntax = "proto3"; package shop; ` + constraintsImport + `
message Item { int32 unit_count = 1 [(buf.validate.field).int32.gt = 0]; }`
	constrainedOrder = `syntax = "proto3"; package shop; ` + constraintsImport + `
import "item.proto"; import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
message Order {
  option (buf.validate.message).cel = {id: "order.note", message: "a gift needs a note", expression: "!this.gift || this.items.exists(i, i.unit_count > 0) && this.note != ''"};
  string buyer_email = 1 [(buf.validate.field) = {
    required: true,
    string: { email: true }
  }, (other.option) = 1];
  repeated Item items = 2;
  map<string, Item> extras = 3 [(buf.validate.field).map.keys.string.max_len = 3];
  bool gift = 4;
  string note = 5 [(buf.validate.field).cel = {id: "note.polite", expression: "this.contains('!') ? 'too loud: ' + this : ''"}];
  google.protobuf.Timestamp at = 6 [(buf.validate.field).timestamp.gt = {seconds: 100}];
  google.protobuf.Int32Value share = 7 [(buf.validate.field).cel = {id: "share", expression: "100 / this > 0"}];
  repeated string tags = 8 [(buf.validate.field).repeated = {unique: true, items: {string: {in: ["a", "b"]}}}];
}`
)

var (
	enforceConstraints = validate.Options{Protovalidate: validate.ProtovalidateEnforce}
	warnOfConstraints  = validate.Options{Protovalidate: validate.ProtovalidateWarn}
)

func brokenRules(violations []validate.Violation) string {
	var broken []string
	for _, v := range violations {
		broken = append(broken, strings.TrimSpace(v.Rule+" "+v.Path))
	}
	return strings.Join(broken, ", ")
}

// constrainedForms compiles constrainedOrder in each way in which it can be registered.
func constrainedForms(t *testing.T) map[string]*validate.Schema {
	item := validate.Reference{Name: "item.proto", Text: constrainedItem}
	binary, _ := proto.Marshal(protodesc.ToFileDescriptorProto(pb.File_buf_validate_validate_proto))
	own := validate.Reference{Name: "buf/validate/validate.proto", Text: base64.StdEncoding.EncodeToString(binary)}
	ownText, _ := protoCompile(t, own.Text).DescriptorText()
	plain := protoCompile(t, constrainedOrder, item)
	descriptor := protoCompile(t, protoAsPythonRegisters(t, plain), validate.Reference{Name: item.Name, Text: protoAsPythonRegisters(t, protoCompile(t, item.Text))})
	served, _ := descriptor.DescriptorText()
	return map[string]*validate.Schema{
		"text": plain, "descriptor": descriptor,
		"served descriptor":   protoCompile(t, served, item),
		"no import":           protoCompile(t, strings.Replace(constrainedOrder, constraintsImport, "", 1), item),
		"referenced":          protoCompile(t, constrainedOrder, own, item),
		"referenced, as text": protoCompile(t, constrainedOrder, validate.Reference{Name: own.Name, Text: ownText}, item),
	}
}

func TestConstraintsAreRun(t *testing.T) {
	const email = `"buyerEmail":"a@example.com"`
	for form, schema := range constrainedForms(t) {
		for record, want := range map[string]string{
			`{` + email + `,"gift":true,"note":"hi","items":[{"unitCount":1}],"at":"2026-01-01T00:00:00Z","share":5,"tags":["a"]}`: "",
			`{}`: "required /buyer_email",
			`{"buyerEmail":"secret","items":[{"unitCount":1},{"unitCount":-1}]}`: "string.email /buyerEmail, int32.gt /items/1/unitCount",
			`{` + email + `,"extras":{"long/1":{"unit_count":1},"a":{}}}`:        "int32.gt /extras/a/unit_count, string.max_len /extras/long~11",
			`{` + email + `,"gift":true}`:                                        "order.note",
			`{` + email + `,"note":"secret!"}`:                                   "note.polite /note",
			`{` + email + `,"at":"1970-01-01T00:00:01Z"}`:                        "timestamp.gt /at",
			`{` + email + `,"share":0}`:                                          "share",
			`{` + email + `,"tags":["secret","a","a"]}`:                          "repeated.unique /tags, string.in /tags/0",
		} {
			payload, off := protoEncode(t, schema, record, validate.Options{})
			_, warned := protoEncode(t, schema, record, warnOfConstraints)
			_, enforced := protoEncode(t, schema, record, enforceConstraints)
			if !off.Valid() || off.Warnings != nil || !warned.Valid() || !slices.Equal(warned.Warnings, enforced.Violations) || brokenRules(enforced.Violations) != want {
				t.Errorf("%s, %s: got %+v and %+v, want %s", form, record, warned, enforced, want)
			}
			inBinary := strings.NewReplacer("buyerEmail", "buyer_email", "unitCount", "unit_count").Replace(want)
			if got := brokenRules(protoCheck(t, schema, payload, enforceConstraints).Violations); got != inBinary {
				t.Errorf("%s, %s in binary: got %s, want %s", form, record, got, inBinary)
			}
			for _, v := range enforced.Violations {
				if v.Stage != validate.StageRule || v.Code != validate.CodeRule || strings.Contains(fmt.Sprint(v.WithoutValues()), "secret") {
					t.Errorf("%s, %s: got %+v", form, record, v)
				}
			}
		}
	}
}

func TestPredefinedConstraintsAreRun(t *testing.T) {
	predefined := validate.Reference{Name: "rules.proto", Text: `syntax = "proto2"; package acme; ` + constraintsImport + `
extend buf.validate.StringRules {
  optional bool slug = 50001 [(buf.validate.predefined).cel = {id: "string.slug", expression: "!rule || this.matches('^[a-z]+$') ? '' : this + ' is no slug'"}];
}`}
	schema := protoCompile(t, `syntax = "proto3"; import "rules.proto"; message Page { string name = 1 [(buf.validate.field).string.(acme.slug) = true]; }`, predefined)
	_, good := protoEncode(t, schema, `{"name":"home"}`, enforceConstraints)
	_, bad := protoEncode(t, schema, `{"name":"secret 1"}`, enforceConstraints)
	if !good.Valid() || brokenRules(bad.Violations) != "string.slug /name" || strings.Contains(bad.Violations[0].Message, "secret") {
		t.Errorf("got %+v and %+v", good, bad)
	}
}

func TestAConstraintThatDoesNotCompileOnlyWarns(t *testing.T) {
	for _, broken := range []string{
		`string b = 2 [(buf.validate.field).string.min_lenn = 1];`,
		`string b = 2 [(buf.validate.field).ignore_empty = true];`,
		`option (buf.validate.message) = {disabled: true};`,
		`string b = 2 [(buf.validate.field) = {ignore: 2, string: {min_len: 1}}];`,
		`string b = 2 [(buf.validate.field).int32.gt = 1];`,
		`string b = 2 [(buf.validate.field).string.pattern = "("];`,
		`string b = 2 [(buf.validate.field).cel = {id: "b", expression: "this >"}];`,
		`option (buf.validate.message).cel = {id: "b", expression: "this.gone > 1"};`,
		`Inner b = 2; message Inner { repeated string c = 1 [(buf.validate.field).repeated.items.bool.const = true]; }`,
	} {
		schema := protoCompile(t, `syntax = "proto3"; message M { int32 a = 1 [(buf.validate.field).int32.gt = 0]; `+broken+` }`)
		if _, result := protoEncode(t, schema, `{}`, warnOfConstraints); !result.Valid() || brokenRules(result.Warnings) != "int32.gt /a, buf.validate" {
			t.Errorf("%s: got %+v", broken, result)
		}
		if _, _, err := schema.Encode(nil, []byte(`{"a":1}`), enforceConstraints); err == nil || schema.CompileConstraints() == nil {
			t.Errorf("%s can be enforced", broken)
		}
	}
}

func TestAnIgnoreValueOfAnOlderProtovalidateDoesNotCompile(t *testing.T) {
	older := validate.Reference{Name: "buf/validate/validate.proto", Text: `syntax = "proto3"; package buf.validate;
import "google/protobuf/descriptor.proto";
extend google.protobuf.FieldOptions { FieldConstraints field = 1159; }
message FieldConstraints { Ignore ignore = 27; }
enum Ignore { IGNORE_UNSPECIFIED = 0; IGNORE_IF_UNPOPULATED = 1; IGNORE_IF_DEFAULT_VALUE = 2; }`}
	for value, compiles := range map[string]bool{"IGNORE_IF_UNPOPULATED": true, "IGNORE_IF_DEFAULT_VALUE": false} {
		schema := protoCompile(t, `syntax = "proto3"; `+constraintsImport+` message M { string a = 1 [(buf.validate.field).ignore = `+value+`]; }`, older)
		if err := schema.CompileConstraints(); (err == nil) != compiles {
			t.Errorf("%s: got %v", value, err)
		}
	}
}

func TestConstraintsDoBoundedWork(t *testing.T) {
	numbers := `{"n":[` + strings.Repeat("1,", 50_000) + `1]}`
	for declaration, record := range map[string]string{
		`repeated int32 n = 1 [(buf.validate.field).cel_expression = "this.all(a, this.all(b, a == b))"];`:          numbers,
		`repeated int32 n = 1; option (buf.validate.message).cel_expression = "this.n.all(a, !(a + 1 in this.n))";`: numbers,
		`string n = 1 [(buf.validate.field).string.pattern = "[a-z]{1,1000}[a-y]{1,1000}!"];`:                       `{"n":"` + strings.Repeat("a", 900_000) + `"}`,
	} {
		schema := protoCompile(t, `syntax = "proto3"; message M { `+declaration+` }`)
		_, enforced := protoEncode(t, schema, record, enforceConstraints)
		_, warned := protoEncode(t, schema, record, warnOfConstraints)
		if len(enforced.Violations) != 1 || enforced.Violations[0].Code != validate.CodeLimit || !warned.Valid() || len(warned.Warnings) != 1 {
			t.Errorf("%s: got %+v and %+v", declaration, enforced, warned)
		}
	}
	schema := protoCompile(t, `syntax = "proto3"; message M { repeated int32 n = 1 [(buf.validate.field).repeated.items.int32.gt = 1]; }`)
	if _, result := protoEncode(t, schema, numbers, enforceConstraints); !result.Truncated || result.Violations[0].Path != "/n/0" {
		t.Errorf("got %+v", result)
	}
}

func TestWhatAConstraintDoesWithAValueIsBounded(t *testing.T) {
	const (
		pairs     = `"this.split(',').all(a, this.split(',').all(b, a == b))"`
		extension = `extend buf.validate.StringRules { optional string same = 1001 [(buf.validate.predefined).cel = {id: "same",
			expression: "this.split(rule).all(a, this.split(rule).all(b, a == b))"}]; }`
	)
	for _, c := range []struct{ declaration, record string }{
		{`optional string n = 1 [(buf.validate.field).cel_expression = ` + pairs + `];`, `{"n":"%s"}`},
		{`optional string n = 1 [(buf.validate.field).cel = {id: "x", expression: ` + pairs + `}];`, `{"n":"%s"}`},
		{`optional google.protobuf.StringValue n = 1 [(buf.validate.field).cel_expression = ` + pairs + `];`, `{"n":"%s"}`},
		{`repeated string n = 1 [(buf.validate.field).repeated.items.cel_expression = ` + pairs + `];`, `{"n":["a","%s"]}`},
		{`map<string, int32> n = 1 [(buf.validate.field).map.keys.cel_expression = ` + pairs + `];`, `{"n":{"%s":1}}`},
		{`map<int32, string> n = 1 [(buf.validate.field).map.values.cel_expression = ` + pairs + `];`, `{"n":{"1":"%s"}}`},
		{`optional string n = 1 [(buf.validate.field).string.(M.same) = ","]; ` + extension, `{"n":"%s"}`},
		{`repeated N n = 1; message N { optional string s = 1;
			option (buf.validate.message).cel_expression = "[this.s.split(',')].all(l, l.all(a, l.all(b, a == b)))"; }`, `{"n":[{"s":"%s"}]}`},
		{`optional google.protobuf.Struct n = 1 [(buf.validate.field).cel_expression = "this.s.split(',').all(a, !this.s.contains(a + a))"];`, `{"n":{"s":"%s"}}`},
		{`optional string n = 1 [(buf.validate.field).cel_expression = "this.indexOf(this.substring(this.size() / 2) + '!') < 0"];`, `{"n":"%s"}`},
		{`optional string n = 1 [(buf.validate.field).cel_expression = "this.replace(',', this) != ''"];`, `{"n":"%s"}`},
		{`optional string n = 1 [(buf.validate.field).cel_expression = "this.matches(this)"];`, `{"n":"%s"}`},
		{`optional string n = 1 [(buf.validate.field).cel_expression = "!this.matches('[a,]{1,1000}[a-y,]{1,1000}!')"];`, `{"n":"%s"}`},
	} {
		schema := protoCompile(t, `syntax = "proto2"; `+constraintsImport+
			` import "google/protobuf/struct.proto"; import "google/protobuf/wrappers.proto"; message M { `+c.declaration+` }`)
		if _, result := protoEncode(t, schema, fmt.Sprintf(c.record, strings.Repeat("a,", 130)+"a"), enforceConstraints); !result.Valid() {
			t.Errorf("%s: a small record got %+v", c.declaration, result)
		}
		large := fmt.Sprintf(c.record, strings.Repeat("a,", 20_000)+"a")
		_, enforced := protoEncode(t, schema, large, enforceConstraints)
		_, warned := protoEncode(t, schema, large, warnOfConstraints)
		if len(enforced.Violations) != 1 || enforced.Violations[0].Code != validate.CodeLimit || !warned.Valid() || len(warned.Warnings) != 1 {
			t.Errorf("%s: got %+v and %+v", c.declaration, enforced, warned)
		}
	}
}

func TestASchemaWithoutConstraintsPaysNothing(t *testing.T) {
	schema, record, dst := protoCompile(t, `syntax = "proto3"; `+constraintsImport+` message M { int32 a = 1; }`), []byte(`{"a":1}`), make([]byte, 0, 64)
	if allocations := testing.AllocsPerRun(100, func() { _, _, _ = schema.Encode(dst, record, enforceConstraints) }); allocations >= 5 {
		t.Errorf("a record takes %v allocations", allocations)
	}
}
