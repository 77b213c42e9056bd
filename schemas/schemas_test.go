package schemas

import (
	"strings"
	"testing"

	"schemagate/internal/files/schemadir"
	"schemagate/internal/files/split"
	"schemagate/validate"
)

func TestExampleEventsAreWhatTheirNamesSay(t *testing.T) {
	folder := schemadir.Open(Files)
	names, err := folder.TopLevel()
	if err != nil || len(names) == 0 {
		t.Fatalf("no examples: %v", err)
	}
	for _, name := range names {
		file, err := folder.Load(name)
		if err != nil {
			t.Fatal(err)
		}
		schema, err := validate.Compile(validate.Source{Format: file.Format, Text: file.Text})
		if err != nil {
			t.Fatal(err)
		}
		for kind, valid := range map[string]bool{"valid": true, "invalid": false} {
			events := "events/" + strings.TrimSuffix(schemadir.Subject(name), "-value") + "." + kind + ".ndjson"
			text, err := Files.ReadFile(events)
			if err != nil {
				t.Fatal(err)
			}
			for event := range split.Lines(text) {
				if _, result, err := schema.Encode(nil, event.Text, validate.Options{}); err != nil || result.Valid() != valid {
					t.Errorf("%s line %d: %+v, %v", events, event.Line, result, err)
				}
			}
		}
	}
}
