package validate_test

import (
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"testing"

	"schemagate/internal/test/testenv"
	"schemagate/validate"
	"schemagate/validate/internal/protobuf"
)

func protoRead(t *testing.T, elements ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(elements...))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func protoReferences(t *testing.T, root, text string) (references []validate.Reference) {
	imports, err := protobuf.Imports(text)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range imports {
		imported := protoRead(t, root, name)
		references = append(append(references, protoReferences(t, root, imported)...), validate.Reference{Name: name, Text: imported})
	}
	return references
}

// protoTryEvent returns an event's faults. One that has none must also come
// back from its binary unchanged.
func protoTryEvent(t *testing.T, root, file, event string, options validate.Options) string {
	text := protoRead(t, root, file)
	schema := protoCompile(t, text, protoReferences(t, root, text)...)
	payload, result := protoEncode(t, schema, protoRead(t, event), options)
	if !result.Valid() {
		return protoFaults(result.Violations)
	}
	shown, err := schema.AppendJSON(nil, payload, options)
	if err != nil {
		t.Fatalf("%s: %v", event, err)
	}
	again, _ := protoEncode(t, schema, string(shown), options)
	if shownAgain, err := schema.AppendJSON(nil, again, options); string(shownAgain) != string(shown) || len(again) != len(payload) {
		t.Errorf("%s changed on its way through JSON: %v", event, err)
	}
	return ""
}

func TestProtobufAcceptsOpenTelemetrysExamples(t *testing.T) {
	root := testenv.Shared(t, "corpus", "opentelemetry-proto")
	for event, c := range map[string]struct{ file, message string }{
		"trace.json":   {"trace/v1/trace.proto", "TracesData"},
		"metrics.json": {"metrics/v1/metrics.proto", "MetricsData"},
		"logs.json":    {"logs/v1/logs.proto", "LogsData"},
		"events.json":  {"logs/v1/logs.proto", "LogsData"},
	} {
		if faults := protoTryEvent(t, root, "opentelemetry/proto/"+c.file, filepath.Join(root, "examples", event), validate.Options{Record: c.message}); faults != "" {
			t.Errorf("%s: %s", event, faults)
		}
	}
}

func TestProtobufJudgesGooglesCloudEvents(t *testing.T) {
	root := testenv.Shared(t, "corpus", "google-cloudevents")
	var cases []struct {
		Data, Proto, Message string
		Observed             struct{ ProtoStrict, ProtoIgnoreUnknown bool }
	}
	if err := json.Unmarshal([]byte(protoRead(t, root, "cases.json")), &cases); err != nil || len(cases) != 19 {
		t.Fatalf("%d cases: %v", len(cases), err)
	}
	refusals := map[string]string{
		"LogEntryData-monitoringCreateTimeSeries.json": "unknown_field /protoPayload/@type",
		"LogEntryData-pubsubCreateTopic.json":          "unknown_field /protoPayload/@type",
		"MessagePublishedData-binary.json":             "unknown_field /message/@type",
		"MessagePublishedData-text.json":               "unknown_field /message/@type",
		"MessagePublishedData-duplicatedFields.json":   "duplicate_field /message/message_id, duplicate_field /message/publish_time, unknown_field /message/@type",
	}
	for _, c := range cases {
		imports, event := filepath.Join(root, "proto"), filepath.Join(root, c.Data)
		strict := protoTryEvent(t, imports, c.Proto, event, validate.Options{Record: c.Message})
		if want := refusals[path.Base(c.Data)]; strict != want || c.Observed.ProtoStrict != (strict == "") {
			t.Errorf("%q: %q, want %q", path.Base(c.Data), strict, want)
		}
		dropping := protoTryEvent(t, imports, c.Proto, event, validate.Options{Record: c.Message, DropUnknownFields: true})
		if c.Observed.ProtoIgnoreUnknown != (dropping == "") {
			t.Errorf("%s, dropping unknown fields: %q", c.Data, dropping)
		}
	}
}
