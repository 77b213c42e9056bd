package main

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"schemagate/internal/dev/devregistry"
)

const orderSamples = `{"id":"123e4567-e89b-42d3-a456-426614174000","at":"2026-01-31T09:30:00Z","total":12.5,"lines":[{"n":1}],"stock":{"1001":2}}
{"id":"123e4567-e89b-42d3-a456-426614174001","at":"2026-01-31T09:30:00.123456Z","total":"12","lines":[],"stock":{},"big":18446744073709551615}
`

// inferTo returns standard output alone.
func inferTo(t *testing.T, arguments ...string) string {
	t.Helper()
	var out bytes.Buffer
	root := newRootCommand()
	root.SetArgs(append([]string{"schema", "infer"}, arguments...))
	root.SetOut(&out)
	root.SetErr(t.Output())
	if err := root.ExecuteContext(t.Context()); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestInferredSchemasAreRegisteredAndPassTheirSamples(t *testing.T) {
	server, err := devregistry.Start(devregistry.Config{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	t.Chdir(t.TempDir())
	saveFile(t, ".", "orders", orderSamples)
	saveFile(t, ".", "windows", "\uFEFF"+strings.ReplaceAll(orderSamples, "\n", "\r\n\r\n"))
	for format, file := range map[string]string{"json": "a-value.json", "avro": "b-value.avsc"} {
		schema := inferTo(t, "orders", "--format", format, "--name", "com.shop.Order")
		if other := inferTo(t, "windows", "--format", format, "--name", "com.shop.Order"); other != schema {
			t.Errorf("the file from Windows gave\n%s\nand not\n%s", other, schema)
		}
		saveFile(t, ".", file, schema)
		if printed, status := runRecordCommand(t, "validate orders --schema "+file); status != 0 || printed != "2 records: 2 valid, 0 invalid\n" {
			t.Errorf("%s: exit %d with %s", format, status, printed)
		}
	}
	if printed, status := runRecordCommand(t, "schema push . --registry "+server.URL()); status != 0 || !strings.Contains(printed, "2 registered") {
		t.Errorf("exit %d with %s", status, printed)
	}
}

func TestSchemaInfer(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"orders": orderSamples, "array": `[1,2]`, "cut": `[{"n":1},{"n"`, "empty": "\n", "huge": `{"n":1e309}`,
		"broken": "{\"n\":1}\n{\"n\":}\n{\"n\":2}\n", "words": strings.Repeat("no\n", 12), "escapes": `{"\u001b[2J\u009b":null}`,
	} {
		saveFile(t, ".", name, text)
	}
	stdin, err := os.Open("array")
	if err != nil {
		t.Fatal(err)
	}
	defer stdin.Close()
	defer func(before *os.File) { os.Stdin = before }(os.Stdin)
	os.Stdin = stdin

	for _, test := range []struct {
		arguments string
		status    int
		want      string
	}{
		{"--format avro", 0, "Inferred from 2 samples.\n\"long\"\n"},
		{"array --arrays keep", 0, `"type": "array"`},
		{"orders", 0, "/total: the types differ: 1 number, 1 string (first at orders:2)\n"},
		{"orders --name Order", 0, `"title": "Order"`},
		{"orders --format avro --name com.shop.Order", 0, "\"name\": \"Order\",\n  \"namespace\": \"com.shop\""},
		{"escapes", 0, `"\u001b[2J\u009b": {`},
		{"broken", exitInvalid, "broken:2: left out: the record is not valid JSON (line 1, column 6 of the sample)\n"},
		{"broken", exitInvalid, "Samples or files left out: 1.\nInferred from 2 samples.\n{"},
		{"words", exitInvalid, "Samples or files left out: 12.\nNo schema: there are no samples"},
		{"cut", exitInvalid, "cut:1:14: left out: the array ends before"},
		{"empty orders", exitInvalid, "empty: left out: there are no records in it"},
		{"huge --format avro", exitInvalid, "No schema: /n: the number at huge:1 is too large"},
		{"orders missing", exitCouldNotRun, "missing: there is no such file"},
		{"orders --format avro --name my-order", exitCouldNotRun, "cannot be the name of an Avro record"},
		{"orders --format protobuf", exitCouldNotRun, "use one of json|avro"},
	} {
		printed, status := runRecordCommand(t, "schema infer "+test.arguments)
		if status != test.status || !strings.Contains(printed, test.want) || strings.Contains(printed, "words:11") {
			t.Errorf("%s: exit %d, want %d with %q in:\n%s", test.arguments, status, test.status, test.want, printed)
		}
	}
}
