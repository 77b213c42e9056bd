package main

import (
	"os"
	"strings"
	"testing"

	"schemagate/internal/dev/devregistry"
)

func TestSchemaPush(t *testing.T) {
	server, err := devregistry.Start(devregistry.Config{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	t.Setenv("SCHEMA_REGISTRY_URL", strings.Replace(server.URL(), "://", "://key:s3cret@", 1))
	t.Chdir(t.TempDir())
	for _, step := range []struct {
		schema, line string
		status       int
		printed      string
	}{
		{"", "schema push .", exitCouldNotRun, "no .avsc, .json or .proto file"},
		{"", "schema push missing", exitCouldNotRun, "takes a folder"},
		{"", "schema push", exitCouldNotRun, "name one folder"},
		{"", "schema psuh .", exitCouldNotRun, "unknown command"},
		{"", "schema push --help", 0, "SCHEMA_REGISTRY_URL"},
		{`"long"`, "schema push . --dry-run", 0, "a-value: would be a new version\nDry run: 1 to register"},
		{"", "schema push .", 0, "a-value: new version 1 (id 1)\n1 registered, 0 unchanged.\n"},
		{"", "schema push . --json", 0, `{"ok":true,"dry_run":false,"subjects":[{"subject":"a-value","file":"a-value.avsc","status":"unchanged","version":1,"id":1}]}`},
		{`"int"`, "schema push .", exitInvalid, "a-value: incompatible (a-value.avsc)\n    top level: the new schema has int, which cannot read the long of version 1\n"},
		{"", "schema push . --json --dry-run", exitInvalid, `"ok":false`},
		{`{"type":"long","logicalType":"timestamp-millis"}`, "schema push .", 0, "new version 2 (id 2)\n1 registered"},
		{`{"type":"long","logicalType":"timestamp-micros"}`, "schema push .", 0, "(id 3)\n    warning: top level: the new schema reads the timestamp-millis of version 2 as timestamp-micros"},
		{`{"type":"record","name":"a\u001b[2J"}`, "schema push .", exitInvalid, `a\u001b[2J`},
		{`"double"`, "schema push . --registry " + os.Getenv("SCHEMA_REGISTRY_URL") + "/elsewhere", exitCouldNotRun, "is not a schema registry"},
		{"", "schema push . --registry key:s3cret@nowhere", exitCouldNotRun, "must start with http"},
	} {
		if step.schema != "" {
			if err := os.WriteFile("a-value.avsc", []byte(step.schema), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		printed, status := runRecordCommand(t, step.line)
		if status != step.status || !strings.Contains(printed, step.printed) || strings.Contains(printed, "s3cret") {
			t.Errorf("%s: got status %d and\n%s\nwant %d and %s", step.line, status, printed, step.status, step.printed)
		}
	}
}
