package infer

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"schemagate/validate"
)

func TestSchemas(t *testing.T) {
	const (
		id      = `"123e4567-e89b-42d3-a456-426614174000"`
		decimal = `{"type":"bytes","logicalType":"decimal","precision":38,"scale":0}`
	)
	logical := func(stored, name string) string { return fmt.Sprintf(`{"type":%q,"logicalType":%q}`, stored, name) }
	formatted := func(name string) string { return fmt.Sprintf(`"type":"string","format":%q`, name) }
	for _, test := range []struct{ samples, json, avro string }{
		{`1 -2`, `"type":"integer"`, `"long"`},
		{`1 2.0`, `"type":"number"`, `"double"`},
		{`9223372036854775807 -9223372036854775808`, `"type":"integer"`, `"long"`},
		{`9223372036854775808`, `"type":"integer"`, decimal},
		{`9007199254740993 0.5`, `"type":"number"`, `["double","long"]`},
		{`-9223372036854775809 0.5`, `"type":"number"`, `["double",` + decimal + `]`},
		{`"a" null true`, `"type":["string","boolean","null"]`, `["null","boolean","string"]`},
		{`[]`, `"type":"array"`, `{"type":"array","items":"null"}`},
		{`[] [1,null]`, `"type":"array","items":{"type":["integer","null"]}`, `{"type":"array","items":["null","long"]}`},
		{`{}`, `"type":"object"`, `{"type":"record","name":"Event","fields":[]}`},
		{id, formatted("uuid"), logical("string", "uuid")},
		{id + ` ""`, `"type":"string"`, `"string"`},
		{`"2026-01-31"`, formatted("date"), logical("int", "date")},
		{`"2026-02-31"`, `"type":"string"`, `"string"`},
		{`"2026-01-31T09:30:00Z" "2026-01-31T09:30:00.123+00:00"`, formatted("date-time"), logical("long", "timestamp-millis")},
		{`"2026-01-31T09:30:00Z" "2026-01-31T09:30:00.1234Z"`, formatted("date-time"), logical("long", "timestamp-micros")},
		{`"2026-01-31T09:30:00.123456789Z"`, formatted("date-time"), logical("long", "timestamp-nanos")},
		{`"2026-01-31T09:30:00.1234567891Z"`, formatted("date-time"), `"string"`},
		{`"2026-01-31T09:30:00+02:00"`, formatted("date-time"), `"string"`},
		{`"2026-01-31T09:30:00"`, `"type":"string"`, logical("long", "local-timestamp-millis")},
		{`"2026-01-31T09:30:00Z" 5`, `"type":["string","integer"],"format":"date-time"`, `["long","string"]`},
		{`"09:30:00Z"`, formatted("time"), `"string"`},
		{`"PT5M"`, formatted("duration"), `"string"`},
		{`"ann@example.com"`, formatted("email"), `"string"`},
		{`"192.0.2.1"`, formatted("ipv4"), `"string"`},
		{`"2001:db8::1"`, formatted("ipv6"), `"string"`},
		{`"https://example.com/a"`, formatted("uri"), `"string"`},
		{`"https://example.com/a" "https://example.com{/id}"`, formatted("uri-template"), `"string"`},
		{`"error:timeout"`, `"type":"string"`, `"string"`},
		{
			`{"z":1,"null":null,"absent":1} {"z":1,"null":1,"late":true}`,
			`"type":"object","properties":{"z":{"type":"integer"},"null":{"type":["integer","null"]},"absent":{"type":"integer"},"late":{"type":"boolean"}},"required":["z","null"],"additionalProperties":false`,
			`{"type":"record","name":"Event","fields":[{"name":"z","type":"long"},{"name":"null","type":["null","long"]},{"name":"absent","type":["null","long"],"default":null},{"name":"late","type":["null","boolean"],"default":null}]}`,
		},
		{
			`{"1":{"z":1},"2":{"z":1,"b":1}} {"1":{"a":1,"z":1}}`,
			`"type":"object","additionalProperties":{"type":"object","properties":{"z":{"type":"integer"},"b":{"type":"integer"},"a":{"type":"integer"}},"required":["z"],"additionalProperties":false}`,
			`{"type":"map","values":{"type":"record","name":"EventValue","fields":[{"name":"z","type":"long"},{"name":"b","type":["null","long"],"default":null},{"name":"a","type":["null","long"],"default":null}]}}`,
		},
		{
			`{"user-id":1,"ok":true}`,
			`"type":"object","properties":{"user-id":{"type":"integer"},"ok":{"type":"boolean"}},"required":["user-id","ok"],"additionalProperties":false`,
			`{"type":"map","values":["boolean","long"]}`,
		},
	} {
		for format, want := range map[validate.Format]string{
			validate.JSONSchema: `{"$schema":"http://json-schema.org/draft-07/schema#","title":"Event",` + test.json + `}`,
			validate.Avro:       test.avro,
		} {
			if got, _ := inferChecked(t, format, strings.Fields(test.samples)...); got != want {
				t.Errorf("%s:\n got %s\nwant %s", test.samples, got, want)
			}
		}
	}
}

func TestMapsAndRecords(t *testing.T) {
	for _, test := range []struct {
		samples []string
		isMap   bool
	}{
		{[]string{`{"7":1}`}, true},
		{[]string{`{"2026-01-31":1,"total":1}`}, true},
		{[]string{`{"ann@example.com":1}`}, true},
		{[]string{`{"SKU1234":1}`}, true},
		{[]string{`{"` + strings.Repeat("k", 256) + `":1}`}, true},
		{[]string{`{"line1":1,"sha256":1,"p99":1}`}, false},
		{[]string{`{"id":1,"name":1,"iso8601":1}`}, false},
		{numbered(20, `{"k#":1}`), true},
		{numbered(19, `{"k#":1}`), false},
		{numbered(20, `{"k#":1,"name":"a"}`), false},
		{numbered(8, `{"a#":1,"b#":1,"c#":1}`), true},
		{numbered(4, `{"a#":1,"b#":1,"c#":1,"d#":1,"e#":1}`), false},
		{numbered(999, `{"k#":1,"name":"a"}`), false},
		{numbered(1000, `{"k#":1,"name":"a"}`), true},
	} {
		if schema, _ := inferChecked(t, validate.JSONSchema, test.samples...); strings.Contains(schema, `"properties"`) == test.isMap {
			t.Errorf("%d samples like %s: want a map: %t, got %.300s", len(test.samples), test.samples[0], test.isMap, schema)
		}
	}
}

func TestNotes(t *testing.T) {
	const at = `{"at":"2026-01-31T09:30:00Z"}`
	for _, test := range []struct {
		format  validate.Format
		samples []string
		want    string
	}{
		{validate.JSONSchema, []string{`{"a":1,"b":null}`, `{"a":1.5,"b":"x","c":1}`}, ""},
		{validate.JSONSchema, withOdd(`{"a/b":[1,2]}`, `{"a/b":["1"]}`), "/a~1b/*: the types differ: 1,996 integer, 2 string (first at s:17)"},
		{validate.JSONSchema, withOdd(`1`, `null`), "top level: the types differ: 998 integer, 2 null (first at s:17)"},
		{validate.JSONSchema, withOdd(`1`, `1.5`), "top level: the types differ: 998 integer, 2 number (first at s:17)"},
		{validate.JSONSchema, withOdd(at, `{"at":"soon"}`), "/at: 998 of 1,000 strings fit the format date-time; the first that does not is at s:17"},
		{validate.Avro, withOdd(at, `{"at":"soon"}`), "/at: 998 of 1,000 strings fit the format timestamp-millis; the first that does not is at s:17"},
		{validate.Avro, withOdd(`"ann@example.com"`, `""`), "top level: 998 of 1,000 strings fit the format email; the first that does not is at s:17"},
		{validate.JSONSchema, []string{`"2026-01-31 09:30:00"`}, "top level: the strings are times, but not of the format date-time, which needs a T, seconds, and Z or an offset like +01:00"},
		{validate.JSONSchema, withOdd(at, `{}`), "/at: is optional, but absent from only 2 of 1,000 objects (first at s:17)"},
		{validate.JSONSchema, withOdd(`{"1":{"a":1}}`, `{"2":{}}`), "top level: is a map, since its keys look like ids or other data\n/*/a: is optional, but absent from only 2 of 1,000 objects (first at s:17)"},
		{validate.JSONSchema, []string{`{"a":null,"b":[],"c":{}}`}, "/a: is always null, so its type is not known\n/b: the arrays are always empty, so the type of their items is not known\n/c: the objects are always empty, so their fields are not known"},
		{validate.Avro, []string{at, `{"at":"2026-01-31T09:30:00+02:00"}`}, "/at: stays a string, since an Avro timestamp would lose the offset or another part of the date-time at s:2"},
		{validate.Avro, []string{`{"a":{"b-c":1}}`}, `/a: is a map, since Avro does not allow "b-c" as the name of a field; rename it to get a record`},
		{validate.Avro, []string{`"a"`, `{"string":"a"}`}, "top level: the types differ: 1 string, 1 object (first at s:2)\n" + `top level: an object whose only key is "string" can be read as that branch of the union, and not as an object (first at s:2)`},
	} {
		if _, got := inferChecked(t, test.format, test.samples...); strings.TrimSpace(got) != test.want {
			t.Errorf("%s:\n got %s\nwant %s", test.samples[0], got, test.want)
		}
	}
}

func TestAvroNames(t *testing.T) {
	schema, _ := inferChecked(t, validate.Avro,
		`{"event":{},"ship_to":{"shipTo":{}},"ShipTo2":{},"_1":{},"string":{},"lines":[{}],"box":{"Box":{}}}`,
		`{"event":{},"ship_to":{"shipTo":{}},"ShipTo2":{},"_1":{},"string":{},"lines":[{}]}`)
	var names []string
	for _, after := range strings.Split(schema, `"record","name":"`)[1:] {
		names = append(names, after[:strings.IndexByte(after, '"')])
	}
	if want := strings.Fields("Event Event2 ShipTo ShipTo2 ShipTo22 Field String LinesItem Box2 Box3"); !slices.Equal(names, want) {
		t.Errorf("got %v, want %v", names, want)
	}
	for _, name := range []string{"", "my-order", "1st", "shop..Order", "shop.string", "null"} {
		if _, err := New(validate.Avro, name); err == nil {
			t.Errorf("%q was taken as a name", name)
		}
	}
}

func TestWhatAvroCannotHold(t *testing.T) {
	longer := `"` + strings.Repeat("a", 500_000) + `"`
	for sample, want := range map[string]string{
		`{"a":[1e309]}`: "/a/*: the number at s:1 is too large for Avro's double",
		"[" + strings.Repeat("1,", 130_000) + "0.5]": "would refuse the sample at s:1",
	} {
		if schema, _, err := addAll(t, validate.Avro, []string{sample, longer}).Schema(); schema != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: got %s and %v, want %q", sample, schema, err, want)
		}
		inferChecked(t, validate.JSONSchema, sample)
	}
}

func TestSamplesThatNoSchemaTakesLeaveNoTrace(t *testing.T) {
	inference := addAll(t, validate.Avro, []string{`1`})
	for sample, want := range map[string]validate.Code{
		`{"a":`:         validate.CodeSyntax,
		`{"a":1,"a":2}`: validate.CodeDuplicateField,
		strings.Repeat("[", 129) + strings.Repeat("]", 129): validate.CodeLimit,
		`"` + strings.Repeat("a", 1_000_000) + `"`:          validate.CodeLimit,
	} {
		if leftOut, err := inference.Add([]byte(sample), "bad"); err != nil || leftOut == nil || leftOut.Code != want {
			t.Errorf("%.20s: got %v and %v, want %s", sample, leftOut, err, want)
		}
	}
	if schema, _, err := inference.Schema(); string(schema) != `"long"` || inference.Samples() != 1 {
		t.Errorf("got %s and %v from %d samples", schema, err, inference.Samples())
	}
}

func TestDeepestSample(t *testing.T) {
	depth := validate.DefaultLimits().Nesting
	for _, format := range bothFormats {
		inferChecked(t, format, strings.Repeat(`{"a":`, depth)+"1"+strings.Repeat("}", depth), strings.Repeat("[", depth)+strings.Repeat("]", depth))
	}
}

func (s *shape) nodes() int {
	if s == nil {
		return 0
	}
	count := 1 + s.items.nodes() + s.values.nodes()
	for _, f := range s.fields {
		count += f.nodes()
	}
	return count
}

func TestEverNewKeysAreBounded(t *testing.T) {
	inference := addAll(t, validate.JSONSchema, nil)
	// No object gets 1,000 keys, but together they have 90,000.
	for i := range 90_000 {
		if leftOut, err := inference.Add(fmt.Appendf(nil, `{"a%d":{"b%d":1}}`, i/300, i%300), ""); leftOut != nil || err != nil {
			t.Fatal(leftOut, err)
		}
	}
	if nodes := inference.root.nodes(); nodes > 2*maxPaths {
		t.Errorf("the tree has %d nodes", nodes)
	}
	if schema, _, err := inference.Schema(); err != nil || strings.Contains(string(schema), `"properties"`) {
		t.Errorf("want a map of maps, got %.300s and %v", schema, err)
	}
}

func TestEverNewPathsAreRefused(t *testing.T) {
	inference := addAll(t, validate.JSONSchema, nil)
	for i := range 1000 {
		path := strings.NewReplacer("0", `{"l":`, "1", `{"r":`).Replace(fmt.Sprintf("%010b%090d", i, 0))
		if _, err := inference.Add([]byte(path+"1"+strings.Repeat("}", 100)), ""); errors.Is(err, errTooManyPaths) {
			return
		}
	}
	t.Errorf("the tree grew to %d nodes", inference.root.nodes())
}
