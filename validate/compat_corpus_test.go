package validate_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

// differencesFromApicurio has our verdict for each case in which it is not
// Apicurio's. docs/internals/measurements.md explains them.
var differencesFromApicurio = map[string]string{
	// Encodings and media types that the gateway does not know are only annotations.
	"String: contentEncoding 3":  "backward",
	"String: contentMediaType 2": "both",
	"String: contentMediaType 3": "both",
	// Both schemas want a string that equals an array, so neither allows any value.
	"Const": "both",
	// The earlier schema has "enum": [], which the gateway refuses in draft-07.
	"Enum 4": "invalid",
}

func verdictInApicuriosWords(t *testing.T, format validate.Format, before, after string) string {
	if _, err := validate.Compile(validate.Source{Format: format, Text: before}); err != nil {
		return "invalid"
	}
	backward := breaches(t, validate.LevelBackward, format, before, after) == nil
	forward := breaches(t, validate.LevelForward, format, before, after) == nil
	return map[[2]bool]string{{true, true}: "both", {true, false}: "backward", {false, true}: "forward", {false, false}: "none"}[[2]bool{backward, forward}]
}

func TestCompatibilityOnApicuriosCases(t *testing.T) {
	differences := 0
	for folder, format := range map[string]validate.Format{"avro": validate.Avro, "jsonschema": validate.JSONSchema} {
		var file struct {
			Tests []struct {
				ID, Compatibility string
				Original, Updated json.RawMessage
			}
		}
		data, err := os.ReadFile(testenv.Shared(t, "corpus", "apicurio-compatibility", folder, "compatibility-test-data.json"))
		if err != nil || json.Unmarshal(data, &file) != nil || len(file.Tests) == 0 {
			t.Fatalf("%s cannot be read: %v", folder, err)
		}
		agreed := 0
		for _, c := range file.Tests {
			t.Run(c.ID, func(t *testing.T) {
				switch got := verdictInApicuriosWords(t, format, string(c.Original), string(c.Updated)); got {
				case c.Compatibility:
					agreed++
				case differencesFromApicurio[c.ID]:
					differences++
				default:
					t.Errorf("got %s, and Apicurio %s: %q", got, c.Compatibility, breaches(t, validate.LevelFull, format, string(c.Original), string(c.Updated)))
				}
			})
		}
		t.Logf("%s: %d of %d agree", format, agreed, len(file.Tests))
	}
	if differences != len(differencesFromApicurio) {
		t.Errorf("%d differences were met, and %d are listed", differences, len(differencesFromApicurio))
	}
}

// Wikimedia's schemas carry examples, which show a wrong "compatible".
func TestCompatibilityOnWikimediasHistories(t *testing.T) {
	t.Parallel()
	histories := map[string][]string{}
	err := filepath.WalkDir(testenv.Shared(t, "corpus", "wikimedia-event-schemas", "jsonschema"), func(path string, _ os.DirEntry, err error) error {
		if filepath.Ext(path) == ".json" {
			var text []byte
			text, err = os.ReadFile(path)
			histories[filepath.Dir(path)] = append(histories[filepath.Dir(path)], string(text)) // No part of a version has two digits.
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	verdicts := map[string]int{}
	for folder, versions := range histories {
		for i, after := range versions {
			if got := breaches(t, validate.LevelBackward, validate.JSONSchema, after, after); got != nil {
				t.Errorf("%s: a version is not compatible with itself: %q", folder, got)
			}
			if i == 0 {
				continue
			}
			verdict := verdictInApicuriosWords(t, validate.JSONSchema, versions[i-1], after)
			verdicts[verdict]++
			if slices.Contains([]string{"both", "backward"}, verdict) {
				wantExamplesToFit(t, folder, versions[i-1], after)
			}
			if slices.Contains([]string{"both", "forward"}, verdict) {
				wantExamplesToFit(t, folder, after, versions[i-1])
			}
		}
	}
	if want := map[string]int{"both": 1, "backward": 7, "forward": 9, "none": 13}; !maps.Equal(verdicts, want) {
		t.Errorf("got %v, and docs/internals/measurements.md says %v", verdicts, want)
	}
}

func wantExamplesToFit(t *testing.T, folder, writer, reader string) {
	var document struct{ Examples []json.RawMessage }
	schema, err := validate.Compile(validate.Source{Format: validate.JSONSchema, Text: reader})
	if err != nil || json.Unmarshal([]byte(writer), &document) != nil {
		t.Fatalf("%s: %v", folder, err)
	}
	for _, example := range document.Examples {
		if _, result, err := schema.Encode(nil, example, validate.Options{}); err != nil || len(result.Violations) > 0 {
			t.Errorf("%s: called compatible, but an example gives %+v, %v", folder, result.Violations, err)
		}
	}
}
