package validate_test

import (
	"fmt"
	"strings"
	"testing"

	"schemagate/validate"
)

// evolution is a change, and a part of the first reason against it each way
// round. An empty one means that it is compatible that way.
type evolution struct{ name, before, after, backward, forward string }

func breaches(t *testing.T, level validate.Level, format validate.Format, before, after string) []string {
	t.Helper()
	reasons, err := level.Breaches(validate.Source{Format: format, Text: after}, validate.Source{Format: format, Text: before}, 1)
	if err != nil {
		t.Fatalf("%s after %s: %v", after, before, err)
	}
	return reasons
}

func checkEvolutions(t *testing.T, format validate.Format, evolutions []evolution) {
	for _, e := range evolutions {
		t.Run(e.name, func(t *testing.T) {
			total := 0
			for level, want := range map[validate.Level]string{validate.LevelBackward: e.backward, validate.LevelForward: e.forward} {
				got := breaches(t, level, format, e.before, e.after)
				if total += len(got); (len(got) == 0) != (want == "") || want != "" && !strings.Contains(got[0], want) {
					t.Errorf("%s: got %q, want %q", level, got, want)
				}
			}
			if got := breaches(t, validate.LevelFull, format, e.before, e.after); len(got) != total {
				t.Errorf("FULL is not the sum of both ways: %q", got)
			}
			for _, same := range []string{e.before, e.after} {
				if got := breaches(t, validate.LevelBackward, format, same, same); got != nil {
					t.Errorf("%s is not compatible with itself: %q", same, got)
				}
			}
		})
	}
}

func TestCompatibilityOfAvro(t *testing.T) {
	record := func(fields string) string {
		return `{"type":"record","name":"R","namespace":"a","fields":[` + fields + `]}`
	}
	field := func(fieldType string) string { return record(`{"name":"f","type":` + fieldType + `}`) }
	enum := func(more string) string { return field(`{"type":"enum","name":"E",` + more + `}`) }
	list := func(item string) string {
		return record(`{"name":"next","type":["null","R"]},{"name":"item","type":"` + item + `"}`)
	}
	checkEvolutions(t, validate.Avro, []evolution{
		{"field added", record(""), field(`"int"`), "/f: the new schema has this field without a default, and version 1 does not have it", ""},
		{"field with a null default added", record(""), field(`["null","int"],"default":null`), "", ""},
		{"field renamed with an alias", field(`"int"`), record(`{"name":"g","aliases":["f"],"type":"int"}`), "", "/f: version 1 has this field"},
		{"promotion", field(`"int"`), field(`"double"`), "", "/f: version 1 has int, which cannot read the double of the new schema"},
		{"string and bytes", field(`"string"`), field(`"bytes"`), "", ""},
		{"made nullable", field(`"int"`), field(`["null","long"]`), "", "/f: version 1 has int, which cannot read the null"},
		{"branch added", field(`["null","int"]`), field(`["null","int","string"]`), "", "/f: the union in version 1 has no branch for the string"},
		{"symbol added", enum(`"symbols":["A"]`), enum(`"symbols":["A","B"]`), "", "/f: the enum a.E has no default in version 1, and lacks 1 symbol of the new schema: B"},
		{"symbol added after a default", enum(`"symbols":["A"],"default":"A"`), enum(`"symbols":["A","B"]`), "", ""},
		{"map of arrays", field(`{"type":"map","values":{"type":"array","items":"long"}}`), field(`{"type":"map","values":{"type":"array","items":"int"}}`), "/f/*/*: ", ""},
		{"fixed resized", field(`{"type":"fixed","name":"F","size":4}`), field(`{"type":"fixed","name":"F","size":8}`), "8 bytes in the new schema, but 4", "4 bytes"},
		{"record renamed with an alias", record(""), `{"type":"record","name":"b.S","aliases":["a.R"],"fields":[]}`, "", "top level: version 1 has the name a.R"},
		{"namespace changed", record(""), `{"type":"record","name":"b.R","fields":[]}`, "", ""},
		{"recursive", list("long"), list("int"), "/item: the new schema has int", ""},
		{"logical types do not count", field(`{"type":"long","logicalType":"timestamp-millis"}`), field(`{"type":"long","logicalType":"timestamp-micros"}`), "", ""},
		{"as an editor saves it", field(`"int"`), "\uFEFF// note\r\n" + field(`"int"`), "", ""},
	})
}

func TestCompatibilityOfJSONSchema(t *testing.T) {
	const closed, a, ab = `,"additionalProperties":false}`, `{"properties":{"a":{"type":"string"}}`, `{"properties":{"a":{"type":"string"},"b":{"type":"integer"}}`
	const draft2020 = `{"$schema":"https://json-schema.org/draft/2020-12/schema",`
	tree := func(leaf string) string {
		return `{"properties":{"kids":{"items":{"$ref":"#"}},"leaf":{"type":"` + leaf + `"}}}`
	}
	event := func(kind, n string) string {
		return `{"type":"object","required":["kind"],"properties":{"kind":{"const":"` + kind + `"},"n":{"type":"` + n + `"}}}`
	}
	checkEvolutions(t, validate.JSONSchema, []evolution{
		{"added to an open object", a + "}", ab + "}", "/b: the new schema restricts this property, but version 1 does not list it and allows any value", ""},
		{"added to a closed object", a + closed, ab + closed, "", "/b: the new schema has this property, but version 1 does not and allows no others"},
		{"empty schema added to an open object", a + "}", `{"properties":{"a":{"type":"string"},"b":{}}}`, "", ""},
		{"added under a pattern", a + `,"patternProperties":{"^b":{"type":"integer"}}` + closed, ab + `,"patternProperties":{"^b":{"type":"integer"}}` + closed, "", ""},
		{"added outside a partly open object", a + `,"additionalProperties":{"type":"string"}}`, ab + closed, "/b: the new schema allows only integer, but version 1 allows string", "/b: "},
		{"closed", a + "}", a + closed, "top level: the new schema allows no properties besides", ""},
		{"made required", a + "}", a + `,"required":["a"]}`, "/a: the new schema requires this property", ""},
		{"made required with a default", a + "}", "\uFEFF" + `{"properties":{"a":{"$ref":"#/definitions/a"}},"required":["a"],"definitions":{"a":{"type":"string","default":""}}}`, "", ""},
		{"made nullable", `{"type":"string"}`, `{"oneOf":[{"type":"null"},{"type":"string"}]}`, "", "version 1 does not allow null"},
		{"types as branches", `{"type":["string","null"],"maxLength":3}`, `{"anyOf":[{"type":"null"},{"type":"string","maxLength":3}]}`, "", ""},
		{"enum extended", `{"items":{"enum":["a"]}}`, `{"items":{"enum":["a",1.0]}}`, "", "/*: version 1 does not allow 1.0, and the new schema does"},
		{"bound", `{"maximum":9007199254740993}`, `{"maximum":9007199254740992}`, "wants at most 9007199254740992, but version 1 wants at most 9007199254740993", ""},
		{"multiple", `{"multipleOf":0.3}`, `{"multipleOf":0.1}`, "", "a multiple of 0.3"},
		{"format added", `{"type":"string"}`, `{"type":"string","format":"uuid"}`, "the format uuid", ""},
		{"annotations", `{"title":"a"}`, `{"title":"b","description":"c","default":1}`, "", ""},
		{"recursive", tree("number"), tree("integer"), "/leaf: the new schema allows only integer, but version 1 allows number", ""},
		{"tagged branch changed", `{"oneOf":[` + event("x", "string") + "," + event("y", "number") + `]}`, `{"oneOf":[` + event("x", "string") + "," + event("y", "integer") + `]}`, "/n: the new schema allows only integer", ""},
		{"tagged branch added", `{"oneOf":[` + event("x", "string") + `]}`, `{"oneOf":[` + event("y", "string") + "," + event("x", "string") + `]}`, "", `no alternative for the object with kind "y"`},
		{"split into allOf", ab + "}", `{"allOf":[` + a + `},{"properties":{"b":{"type":"integer"}}}]}`, "", ""},
		{"tuple in two drafts", `{"items":[{"type":"string"}],"additionalItems":false}`, draft2020 + `"prefixItems":[{"type":"string"}],"items":false}`, "", ""},
		{"closed by unevaluatedProperties", draft2020 + `"allOf":[` + a + `}],"unevaluatedProperties":false}`, draft2020 + `"allOf":[` + ab + `}],"unevaluatedProperties":false}`, "", "/b: "},
	})
}

func TestCompatibilityOfProtobuf(t *testing.T) {
	message := func(body string) string { return `syntax = "proto3"; package p; message M { ` + body + ` }` }
	proto2 := func(body string) string { return strings.Replace(message(body), "proto3", "proto2", 1) }
	checkEvolutions(t, validate.Protobuf, []evolution{
		{"fields added, removed and renamed", message("int32 a = 1; string b = 2;"), message("optional int32 c = 1; map<string, M> d = 3;"), "", ""},
		{"same on the wire", message("int32 a = 1; string b = 2; fixed32 c = 3;"), message("enum E { X = 0; } E a = 1; bytes b = 2; sfixed32 c = 3;"), "", ""},
		{"other wire type", message("int32 a = 1;"), message("sint32 a = 1;"), "M.a (field 1): the new schema has sint32, which cannot read the int32 of version 1", "version 1 has int32"},
		{"strings and messages made repeated", message("string a = 1; M b = 2;"), message("repeated string a = 1; repeated M b = 2;"), "", ""},
		{"number made repeated", message("int32 a = 1;"), message("repeated int32 a = 1;"), "repeated int32", "repeated int32"},
		{"map value", message("map<string, int32> a = 1;"), message("map<string, float> a = 1;"), "map<string, float>", "map<string, int32>"},
		{"other message", message("message A {} message B {} A a = 1;"), message("message A {} message B {} B a = 1;"), "message M.B", "message M.A"},
		{"nested change", message("message A { int32 n = 1; }"), message("message A { string n = 1; }"), "M.A.n (field 1)", "M.A.n"},
		{"message added", message(""), message("") + " message N {}", "", "N: version 1 does not have this message"},
		{"package", message(""), strings.Replace(message(""), "package p", "package q", 1), `package: it is "q"`, `package: it is "p"`},
		{"oneof extended", message("oneof o { int32 a = 1; }"), message("oneof o { int32 a = 1; int32 b = 2; }"), "", "M.b (field 2): this field is in the oneof o"},
		{"one field into a new oneof", message("int32 a = 1;"), message("oneof o { int32 a = 1; int32 b = 2; }"), "", ""},
		{"two fields into a oneof", message("int32 a = 1; int32 b = 2;"), message("oneof o { int32 a = 1; int32 b = 2; }"), "M.o: the new schema has a and b in this oneof", ""},
		{"required added", proto2(""), proto2("required int32 a = 1;"), "the new schema requires this field", "the new schema requires this field"},
	})
}

func TestCompatibilityLooksInsideReferences(t *testing.T) {
	for format, c := range map[validate.Format]struct{ root, name, part, place string }{
		validate.Avro:       {`{"type":"array","items":"P"}`, "P", `{"type":"record","name":"P","fields":[{"name":"n","type":"%s"}]}`, "/*/n: "},
		validate.JSONSchema: {`{"items":{"$ref":"p.json"}}`, "p.json", `{"properties":{"n":{"type":"%s"}}}`, "/*/n: "},
		validate.Protobuf:   {`syntax = "proto3"; import "p.proto"; message M { P p = 1; }`, "p.proto", `syntax = "proto3"; message P { %s n = 1; }`, "P.n (field 1): "},
	} {
		with := func(fieldType string) validate.Source {
			return validate.Source{Format: format, Text: c.root, References: []validate.Reference{{Name: c.name, Text: "\uFEFF" + fmt.Sprintf(c.part, fieldType)}}}
		}
		other := map[validate.Format]string{validate.Avro: "int", validate.JSONSchema: "integer", validate.Protobuf: "int32"}[format]
		if got, err := validate.LevelBackward.Breaches(with(other), with("string"), 1); err != nil || len(got) != 1 || !strings.HasPrefix(got[0], c.place) {
			t.Errorf("%s: got %q, %v", format, got, err)
		}
	}
}

func TestCompatibilityAcrossFormatsAndOfBadInput(t *testing.T) {
	avro, schema := validate.Source{Format: validate.Avro, Text: `"int"`}, validate.Source{Format: validate.JSONSchema, Text: `{}`}
	if got, err := validate.LevelBackward.Breaches(schema, avro, 4); err != nil || len(got) != 1 || !strings.Contains(got[0], "version 4 is AVRO") {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := validate.LevelNone.Breaches(schema, avro, 4); got != nil || err != nil {
		t.Errorf("under NONE, got %q, %v", got, err)
	}
	if _, err := validate.Level("SIDEWAYS").Breaches(avro, avro, 1); err == nil {
		t.Error("an unknown level gave a verdict")
	}
	if _, err := validate.LevelFull.Breaches(avro, validate.Source{Format: validate.Avro, Text: "{"}, 4); err == nil || !strings.HasPrefix(err.Error(), "version 4: ") {
		t.Errorf("got %v", err)
	}
}

func TestCompatibilityIsBounded(t *testing.T) {
	// definitions has n of them, each made from the next one's reference; the last refers to end.
	definitions := func(n int, body, end string) string {
		var all []string
		for i := range n {
			all = append(all, fmt.Sprintf(`"d%d":`, i)+strings.ReplaceAll(body, "NEXT", fmt.Sprintf(`{"$ref":"#/definitions/d%d"}`, i+1)))
		}
		return fmt.Sprintf(`{"$ref":"#/definitions/d0","definitions":{%s,"d%d":%s}}`, strings.Join(all, ","), n, end)
	}
	const doubling = `{"properties":{"a":NEXT,"b":NEXT}}`
	if got := breaches(t, validate.LevelBackward, validate.JSONSchema, definitions(60, doubling, `{}`), definitions(60, doubling, `{"type":"null"}`)); len(got) != 20 {
		t.Errorf("of 2^60 places, %d were listed", len(got))
	}
	const choice = `{"anyOf":[{"required":["a%d"]},{"required":["b%d"]}]}`
	var choices []string
	for i := range 40 {
		choices = append(choices, fmt.Sprintf(choice, i, i))
	}
	many := `{"allOf":[` + strings.Join(choices, ",") + `]}`
	if got := breaches(t, validate.LevelFull, validate.JSONSchema, many, many); got != nil {
		t.Errorf("with 2^40 combinations of branches, got %q", got)
	}
	// Circles of different lengths meet in every combination.
	circle := func(n int) validate.Source {
		return validate.Source{Format: validate.JSONSchema, Text: definitions(n, `{"properties":{"a":NEXT}}`, `{"$ref":"#/definitions/d0"}`)}
	}
	if _, err := validate.LevelBackward.Breaches(circle(97), circle(89), 1); err == nil || !strings.Contains(err.Error(), "too intricate") {
		t.Errorf("got %v", err)
	}
}

func TestMisreadingsOfAvroLogicalTypes(t *testing.T) {
	logical := func(base, name string) string { return fmt.Sprintf(`{"type":%q,"logicalType":%q}`, base, name) }
	decimal := func(precision, scale int) string {
		return fmt.Sprintf(`{"type":"bytes","logicalType":"decimal","precision":%d,"scale":%d}`, precision, scale)
	}
	source := func(fieldType string) validate.Source {
		return validate.Source{Format: validate.Avro, Text: `{"type":"record","name":"R","fields":[{"name":"f","type":` + fieldType + `}]}`}
	}
	millis, micros := logical("long", "timestamp-millis"), logical("long", "timestamp-micros")
	for _, c := range []struct{ before, after, want string }{
		{millis, micros, "/f: the new schema reads the timestamp-millis of version 1 as timestamp-micros"},
		{millis, `["null",` + micros + `]`, "/f: "},
		{`{"type":"array","items":` + millis + `}`, `{"type":"array","items":` + micros + `}`, "/f/*: "},
		{millis, logical("long", "local-timestamp-millis"), "as local-timestamp-millis"},
		{logical("int", "date"), millis, "the date of version 1"},
		{decimal(9, 2), decimal(9, 4), "the decimal with scale 2 of version 1 as decimal with scale 4"},
		{decimal(9, 2), decimal(12, 2), ""},
		{`"long"`, millis, ""},
		{millis, millis, ""},
		{millis, `"string"`, ""},
	} {
		got := strings.Join(validate.Misreadings(source(c.after), source(c.before), 1), "\n")
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%s after %s: got %q, want %q", c.after, c.before, got, c.want)
		}
	}
}
