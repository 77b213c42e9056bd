package validate_test

import (
	"fmt"
	"strings"
	"testing"

	"schemagate/validate"
)

// numbered joins count copies of a format, each with its number.
func numbered(format string, count int) string {
	parts := make([]string, count)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, ",")
}

func TestOnePassAtItsEdges(t *testing.T) {
	const name15, name16 = "abcdefghijklmno", "abcdefghijklmnop"
	inner := `{"type":"record","name":"In","fields":[{"name":"In","type":"long","default":7},{"name":"b","type":"string","default":"x"}]}`
	many := numbered(`"k%d":1`, 256)
	for _, c := range []struct {
		schema         *validate.Schema
		valid, invalid []string
	}{
		{
			jsonSchemaCompile(t, `{"properties":{"":{"type":"null"},"a\"":{"type":"null"},"`+name15+`":{"type":"integer"},"`+name16+`":{"type":"string"}}}`),
			[]string{`{"` + name15 + `":1,"` + name16 + `":"","` + name16 + `q":[],"a\"":null,"a":1,"":null}`, `{` + many + `,"z":1}`},
			[]string{`{"` + name16 + `":1}`, `{"` + name15 + `":"s"}`, `{"":null,"":null}`, `{"a\"":1}`, `{` + many + `,"z":1,"\u007a":1}`, `{"k":1,}`},
		},
		{
			jsonSchemaCompile(t, `{"properties":{`+numbered(`"k%d":{"type":"integer"}`, 257)+`}}`),
			[]string{`{"k0":1,"k99":1}`}, []string{`{"k99":1,"k99":1}`},
		},
		{
			jsonSchemaCompile(t, `{"$schema":"https://json-schema.org/draft/2020-12/schema","$defs":{"s":{"type":"string"}},"properties":{
				"sibling":{"$ref":"#/$defs/s","maxLength":1},"enum":{"type":"integer","enum":["a",1]},"none":{"items":false},"self":{"$ref":"#"}}}`),
			[]string{`{"sibling":"a","enum":1.0,"none":[ ],"self":{"self":{"enum":1}}}`},
			[]string{`{"sibling":"ab"}`, `{"enum":"a"}`, `{"enum":2}`, `{"none":[1]}`, `{"self":{"sibling":1}}`},
		},
		{
			avroCompile(t, `{"type":"array","items":["null","boolean","int",`+inner+`]}`),
			[]string{`[{},{"In":1},{"In":{"In":2}},{"b":"y","In":3},{"In":3,"b":"y"},{"int":4},4.0,true,null]`, `[` + numbered(`{"b":"%d"}`, 70) + `]`},
			[]string{`[{"b":"","\u0062":""}]`, `[2147483648]`, `[1.5]`, `[truE]`, `[1,]`, `[{}"In":1]`},
		},
		{
			avroCompile(t, `{"type":"record","name":"R","fields":[{"name":"`+name15+`","type":{"type":"map","values":"int"}},
				{"name":"`+name16+`","type":`+inner+`,"default":{"b":"z"}},{"name":"c","type":"double"}]}`),
			[]string{`{"c":-0.0,"` + name15 + `":{` + numbered(`"k%d":1`, 64) + `}}`, `{"` + name15 + `":{` + many + `,"z":1},"c":1,"` + name16 + `":{}}`},
			[]string{`{"c":1,"` + name15 + `":{` + many + `,"k0":1}}`, `{"c":1e400,"` + name15 + `":{}}`, `{"c":1}`},
		},
	} {
		for i, record := range append(c.valid, c.invalid...) {
			if _, result, err := encodeBothWays(t, c.schema, []byte(record), validate.Options{}); err != nil || result.Valid() != (i < len(c.valid)) {
				t.Errorf("%.200s: got %+v, %v", record, result, err)
			}
			for cut := 1; cut <= min(len(record), 80); cut++ {
				_, _, _ = encodeBothWays(t, c.schema, []byte(record[:len(record)-cut]), validate.Options{})
				_, _, _ = encodeBothWays(t, c.schema, []byte(record), validate.Options{DropUnknownFields: true, Limits: validate.Limits{RecordBytes: cut}})
			}
		}
	}
}

// Without a bound, a chain that is long enough overflows the stack, which ends the process.
func TestOnePassFollowsReferencesNoDeeperThanTwo(t *testing.T) {
	const links, nesting = 200, 120
	for _, link := range []string{`{"$ref":"#/definitions/d%d"}`, `{"oneOf":[{"type":"null"},{"$ref":"#/definitions/d%d"}]}`} {
		var chain strings.Builder
		for i := range links {
			fmt.Fprintf(&chain, `"d%d":`+link+",", i, i+1)
		}
		schema := jsonSchemaCompile(t, fmt.Sprintf(`{"definitions":{%s"d%d":{"items":{"$ref":"#"}}},"allOf":[{"$ref":"#/definitions/d0"}]}`, &chain, links))
		if _, _, err := encodeBothWays(t, schema, []byte(strings.Repeat("[", nesting)+strings.Repeat("]", nesting)), validate.Options{}); err == nil {
			t.Errorf("%s was followed to its end", link)
		}
	}
}

func TestOnePassLeavesUnusualUnionsAndPartsToTwo(t *testing.T) {
	const text, part = `{"type":"string"}`, `{"$ref":"#/$defs/part"}`
	for schema, c := range map[string]struct {
		record string
		valid  bool
	}{
		`{"anyOf":[` + text + `],"oneOf":[{"type":"null"}]}`:                                                                       {`"a"`, false},
		`{"oneOf":[` + text + strings.Repeat(`,{"type":"null"}`, 63) + "," + text + `]}`:                                           {`"a"`, false},
		`{"$defs":{"part":{"additionalProperties":{"type":"integer"}}},"allOf":[` + part + strings.Repeat(","+part, 20_100) + `]}`: {`{"a":1}`, true},
	} {
		if result := jsonSchemaJudge(t, jsonSchemaCompile(t, schema), c.record, validate.Options{}); result.Valid() != c.valid {
			t.Errorf("%.80s gives %+v", schema, result)
		}
	}
}

// Choosing a branch takes no steps, so it has an allowance of its own. Past that, unions take their steps as usual.
func TestOnePassBoundsTheChoiceOfBranches(t *testing.T) {
	var branches []string
	for i := range 60 {
		branches = append(branches, fmt.Sprintf(`{"properties":{"kind":{"const":"k%d"}}}`, i))
	}
	schema := jsonSchemaCompile(t, `{"items":{"oneOf":[`+strings.Join(branches, ",")+`]}}`)
	record := `[{"kind":"k0"}` + strings.Repeat(`,{"kind":"k0"}`, 99) + "]"
	if result := jsonSchemaJudge(t, schema, record, validate.Options{Limits: validate.Limits{Steps: 1000}}); result.Valid() {
		t.Error("6,000 branches were looked at within 1,000 steps")
	}
}

func TestOnePassTakesStepsForOneofs(t *testing.T) {
	var oneofs, members []string
	for i := range 100 {
		oneofs, members = append(oneofs, fmt.Sprintf("oneof o%d { int32 f%[1]d = %d; }", i, i+1)), append(members, fmt.Sprintf(`"f%d":1`, i))
	}
	schema := protoCompile(t, `syntax = "proto3"; message M {`+strings.Join(oneofs, " ")+"}")
	_, result := protoEncode(t, schema, "{"+strings.Join(members, ",")+"}", validate.Options{Limits: validate.Limits{Steps: 1000}})
	if protoFaults(result.Violations) != "limit" {
		t.Errorf("4,950 pairs of oneofs gave %+v", result)
	}
}

func TestOnePassLeavesNoWarningWhenItRunsOutOfSteps(t *testing.T) {
	schema := avroCompile(t, `{"type":"array","items":["null",{"type":"record","name":"R","fields":[
		{"name":"in","type":{"type":"record","name":"In","fields":[]}},{"name":"list","type":{"type":"array","items":"int"}}]}]}`)
	record := []byte(`[{"R":{"in":{"extra":1},"list":[` + numbered("%d", 100) + `]}}]`)
	_, result, _ := schema.Encode(nil, record, validate.Options{DropUnknownFields: true, Limits: validate.Limits{Steps: 50}})
	for _, warning := range result.Warnings {
		if warning.Path != "/0/R/in/extra" {
			t.Errorf("a warning about %q, which the record does not have", warning.Path)
		}
	}
	if result.Valid() {
		t.Error("the record passed")
	}
}
