package validate_test

import (
	"slices"
	"strings"
	"testing"

	"schemagate/validate"
	"schemagate/validate/internal/avro"
)

func TestAvroDefaults(t *testing.T) {
	const required = "required@/f"
	for field, want := range map[string]string{
		`"string","default":null`:                       required,
		`"int","default":1.5`:                           required,
		`"int","default":3e9`:                           required,
		`"bytes","default":{}`:                          required,
		`[],"default":null`:                             required,
		`"R","default":{}`:                              required,
		avroPair + `,"default":"abc"`:                   required,
		avroColour + `,"default":"BLUE"`:                required,
		avroLogical("string", "uuid") + `,"default":""`: required,
		`["float","null"],"default":null`:               "02",
		`["null","string"],"default":"null"`:            "02086e756c6c",
		`["float","int"],"default":1`:                   "000000803f",
		`"long","default":9223372036854775807`:          "feffffffffffffffff01",
		`"float","default":"NaN"`:                       "0000c07f",
		`"float","default":"1.5"`:                       "0000c03f",
		`"bytes","default":"\u00ff<"`:                   "04ff3c",
		avroDecimal + `,"default":"\u0000"`:             "0200",
		avroIntMap + `,"default":{"a":1}`:               "0202610200",
		avroRecord("In", `a:"int","default":1`, `b:"int"`) + `,"default":{"b":2,"old":0}`: "0204",
		avroUnion(avroRecord("A"), avroRecord("B")) + `,"default":{}`:                     "00",
	} {
		if got := avroVerdict(t, avroCompile(t, avroRecord("R", "f:"+field)), `{}`, validate.Options{}); got != want {
			t.Errorf("%s gives %q, want %q", field, got, want)
		}
	}
}

func TestAvroSchemasAsRegistriesHoldThem(t *testing.T) {
	avroRun(t, validate.Options{}, []avroCase{
		{"an illegal default", avroRecord("R", `city:"string","default":null`), map[string]string{`{"city":"a"}`: "0261", `{}`: "required@/city"}},
		{"comments", "\uFEFF/* \"a\" */\r\n{\"type\":\"int\", // b\r\n\"doc\":\"http://x/*\"}\r\n", map[string]string{`1`: "02"}},
		{
			"odd names",
			`{"type":"error","name":"Größe","namespace":"my-db.1","aliases":["a b"],"doc":7,"fields":[{"name":"a-b","order":"up","aliases":["?"],
			  "type":{"type":"enum","name":"E","symbols":["1st","né"],"default":"none"}}]}`,
			map[string]string{`{"a-b":"né"}`: "02"},
		},
		{
			"the null namespace",
			avroRecord("a.R", `x:["null",{"type":"fixed","name":"F","namespace":"","size":1},{"type":"fixed","name":"G","size":1}]`, `y:"F"`, `z:{"type":"a.G"}`),
			map[string]string{`{"x":{"F":"a"},"y":"b","z":"c"}`: "02616263", `{"x":{"a.F":"a"},"y":"b","z":"c"}`: "type@/x"},
		},
		{"a type inside a type", `{"type":{"type":["null","int"]}}`, map[string]string{`1`: "0202"}},
		{"an enum without symbols", `["null",{"type":"enum","name":"E","symbols":[]}]`, map[string]string{`null`: "00", `"unused"`: "enum@"}},
	})
}

func TestAvroReferences(t *testing.T) {
	references := []validate.Reference{
		{Name: "shop.Money", Text: avroRecord("shop.Money", `cents:"long","default":5`)},
		{Name: "shop.Paid", Text: avroRecord("shop.Paid", `amount:"Money","default":{}`)},
	}
	schema := avroCompile(t, `["null","shop.Money","shop.Paid"]`, references...)
	if got := avroVerdict(t, schema, `{"Paid":{}}`, validate.Options{}); got != "040a" {
		t.Errorf("got %q, want 040a", got)
	}
	if got := schema.RecordNames(); !slices.Equal(got, []string{"shop.Money", "shop.Paid"}) {
		t.Errorf("the record names are %q", got)
	}
	if _, err := validate.Compile(validate.Source{Format: validate.Avro, Text: `"shop.Money"`}); err == nil {
		t.Error("a name leaked from one schema into another")
	}
	_, err := validate.Compile(validate.Source{Format: validate.Avro, Text: `"shop.Paid"`, References: references[1:]})
	if err == nil || !strings.Contains(err.Error(), `referenced schema "shop.Paid"`) {
		t.Errorf("the error does not name the reference: %v", err)
	}
}

func TestAvroUndefinedNames(t *testing.T) {
	got, err := avro.UndefinedNames(avroRecord("a.R", `w:"B"`, `x:["null","R","c.D"]`, `y:{"type":"map","values":"B"}`, `z:`+avroColour))
	if err != nil || !slices.Equal(got, []string{"a.B", "c.D"}) {
		t.Errorf("got %q (%v)", got, err)
	}
}

func TestAvroCompileErrorsSayWhereAndWhy(t *testing.T) {
	for text, want := range map[string]string{
		"{\n /* é */ \"type\": int}":                     "line 2, column 18",
		`string`:                                         "line 1, column 1",
		`"int" "int"`:                                    "line 1, column 7",
		avroRecord("a.R", `f:"strng"`):                   `field "f" of a.R: the type "a.strng" is not defined`,
		avroRecord("R", `f:"String"`):                    `did you mean "string"?`,
		avroRecord("R", `f:null`):                        `field "f" of R: a type is missing`,
		avroRecord("R", `f:"int"`, `f:"int"`):            `two fields called "f"`,
		avroRecord("R", `f:"Pair"`, `g:`+avroPair):       "used before it is defined",
		avroRecord("R", `f:`+avroPair, `g:`+avroPair):    `"Pair" is defined twice`,
		avroUnion(`"int"`, avroLogical("int", "date")):   "branch 2 of the union repeats",
		avroRecord("a.R", `f:`+avroPair, `g:"b.Pair"`):   `did you mean "a.Pair"?`,
		avroRecord("R", `f:["null",5]`):                  "5 is not a type",
		`{"type":"record","name":"R","fields":[{}]}`:     `field 1 needs a "name"`,
		`{"type":"enum","name":"E"}`:                     `needs an array of "symbols"`,
		`["null",["int"]]`:                               "cannot hold another union",
		`{"type":"array"}`:                               `needs "items"`,
		`{"type":"record","name":"R"}`:                   `needs an array of "fields"`,
		`{"type":"record","fields":[]}`:                  `needs a "name"`,
		`{"type":"fixed","name":"F","size":-1}`:          `needs a "size"`,
		`{"type":"enum","name":"E","symbols":["A","A"]}`: `the symbol "A" twice`,
	} {
		if _, err := validate.Compile(validate.Source{Format: validate.Avro, Text: text}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", text, err, want)
		}
	}
}
