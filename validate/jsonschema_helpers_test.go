package validate_test

import (
	"encoding/json"
	"os"
	"testing"

	"schemagate/validate"
)

const jsonSchema2020 = `"$schema":"https://json-schema.org/draft/2020-12/schema"`

func jsonSchemaTry(text string, references ...validate.Reference) (*validate.Schema, error) {
	return validate.Compile(validate.Source{Format: validate.JSONSchema, Text: text, References: references})
}

func jsonSchemaCompile(t testing.TB, text string, references ...validate.Reference) *validate.Schema {
	t.Helper()
	schema, err := jsonSchemaTry(text, references...)
	if err != nil {
		t.Fatalf("compiling %.300s: %v", text, err)
	}
	return schema
}

func jsonSchemaJudge(t testing.TB, schema *validate.Schema, record string, options validate.Options) validate.Result {
	t.Helper()
	_, result, err := encodeBothWays(t, schema, []byte(record), options)
	if err != nil {
		t.Fatalf("checking %.300s: %v", record, err)
	}
	return result
}

// jsonSchemaFaults lists a result's violations as "code path".
func jsonSchemaFaults(result validate.Result) []string {
	var faults []string
	for _, v := range result.Violations {
		faults = append(faults, string(v.Code)+" "+v.Path)
	}
	return faults
}

func jsonSchemaRead(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func jsonSchemaDecode[T any](t testing.TB, text string) (decoded T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &decoded); err != nil {
		t.Fatal(err)
	}
	return decoded
}
