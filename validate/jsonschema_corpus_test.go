package validate_test

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

// jsonSchemaFiles reads the JSON files under a folder, by their paths in it.
func jsonSchemaFiles(t *testing.T, folder string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(folder), ".", func(name string, _ fs.DirEntry, err error) error {
		if err == nil && path.Ext(name) == ".json" {
			files[name] = jsonSchemaRead(t, filepath.Join(folder, name))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

type jsonSchemaSuiteGroup struct {
	Description string
	Schema      json.RawMessage
	Tests       []struct {
		Description string
		Data        json.RawMessage
		Valid       bool
	}
}

// jsonSchemaWithDraft names a draft in a schema that names none.
func jsonSchemaWithDraft(t *testing.T, schema json.RawMessage, folder string) string {
	if schema[0] != '{' {
		return string(schema)
	}
	keywords := jsonSchemaDecode[map[string]json.RawMessage](t, string(schema))
	if keywords["$schema"] == nil {
		address := "draft/" + strings.TrimPrefix(folder, "draft")
		if len(folder) == len("draft4") {
			address = "draft-0" + folder[len("draft"):]
		}
		keywords["$schema"] = json.RawMessage(`"http://json-schema.org/` + address + `/schema#"`)
	}
	text, err := json.Marshal(keywords)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

type jsonSchemaTally struct {
	total                    int
	refusedGood, acceptedBad []string
}

func (tally *jsonSchemaTally) passed() int {
	return tally.total - len(tally.refusedGood) - len(tally.acceptedBad)
}

func jsonSchemaRunSuite(t *testing.T) (required, optional, formats jsonSchemaTally) {
	suite := testenv.Shared(t, "corpus", "json-schema-test-suite")
	var remotes []validate.Reference
	for name, text := range jsonSchemaFiles(t, filepath.Join(suite, "remotes")) {
		remotes = append(remotes, validate.Reference{Name: "http://localhost:1234/" + name, Text: text})
	}
	slices.SortFunc(remotes, func(a, b validate.Reference) int { return strings.Compare(a.Name, b.Name) })
	for name, text := range jsonSchemaFiles(t, filepath.Join(suite, "tests")) {
		tally := &required
		if strings.Contains(name, "/optional/format/") {
			tally = &formats
		} else if strings.Contains(name, "/optional/") {
			tally = &optional
		}
		folder, _, _ := strings.Cut(name, "/")
		for _, group := range jsonSchemaDecode[[]jsonSchemaSuiteGroup](t, text) {
			var references []validate.Reference
			if strings.Contains(string(group.Schema), "localhost:1234") {
				references = remotes
			}
			schema := jsonSchemaCompile(t, jsonSchemaWithDraft(t, group.Schema, folder), references...)
			for _, test := range group.Tests {
				tally.total++
				label := name + ": " + group.Description + ": " + test.Description
				valid := jsonSchemaJudge(t, schema, string(test.Data), validate.Options{IgnoreFormats: tally == &required}).Valid()
				if test.Valid && !valid {
					tally.refusedGood = append(tally.refusedGood, label)
				} else if valid && !test.Valid {
					tally.acceptedBad = append(tally.acceptedBad, label)
				}
			}
		}
	}
	return required, optional, formats
}

func TestJSONSchemaOfficialSuite(t *testing.T) {
	t.Parallel()
	required, optional, formats := jsonSchemaRunSuite(t)
	for _, part := range []struct {
		name          string
		tally         jsonSchemaTally
		total, passed int
	}{
		{"required", required, 4942, 4942},
		{"optional", optional, 644, 643}, // draft 4 would have 1.0 refused as an integer,
		{"format", formats, 2741, 2496},
	} {
		t.Logf("%s: %d of %d", part.name, part.tally.passed(), part.tally.total)
		for _, label := range part.tally.refusedGood {
			t.Errorf("refused a valid value: %s", label)
		}
		if part.tally.total != part.total || part.tally.passed() < part.passed {
			slices.Sort(part.tally.acceptedBad)
			t.Errorf("%s: want %d of %d; accepted:\n%s", part.name, part.passed, part.total, strings.Join(part.tally.acceptedBad, "\n"))
		}
	}
}

func TestJSONSchemaWikimediaEvents(t *testing.T) {
	files, examples := jsonSchemaFiles(t, testenv.Shared(t, "corpus", "wikimedia-event-schemas", "jsonschema")), 0
	for name, text := range files {
		schema := jsonSchemaCompile(t, text)
		for _, example := range jsonSchemaDecode[struct{ Examples []json.RawMessage }](t, text).Examples {
			examples++
			if result := jsonSchemaJudge(t, schema, string(example), validate.Options{}); !result.Valid() {
				t.Errorf("%s: %v", name, result.Violations)
			}
		}
	}
	if len(files) != 83 || examples != 85 {
		t.Errorf("read %d schemas and %d examples, want 83 and 85", len(files), examples)
	}
}

func TestJSONSchemaGitHubWebhooks(t *testing.T) {
	t.Parallel()
	files := jsonSchemaFiles(t, testenv.Shared(t, "corpus", "github-webhooks"))
	var common []validate.Reference
	for name, text := range files {
		if strings.HasPrefix(name, "schemas/common/") {
			common = append(common, validate.Reference{Name: strings.TrimPrefix(name, "schemas/"), Text: text})
		}
	}
	cases := jsonSchemaDecode[[]struct{ Data, Schema string }](t, files["cases.json"])
	schemas, refused := map[string]*validate.Schema{}, map[string][]string{}
	for _, c := range cases {
		if schemas[c.Schema] == nil {
			schemas[c.Schema] = jsonSchemaCompile(t, files[c.Schema], common...)
		}
		if result := jsonSchemaJudge(t, schemas[c.Schema], files[c.Data], validate.Options{}); !result.Valid() {
			refused[c.Data] = jsonSchemaFaults(result)
		}
	}
	// Both have dates like "2018-04-25 20:42:10" where the schema says date-time.
	dates := []string{
		"format /check_run/check_suite/app/created_at", "format /check_run/check_suite/app/updated_at",
		"format /check_run/app/created_at", "format /check_run/app/updated_at",
	}
	want := map[string][]string{
		"examples/check_run/rerequested.payload.json":                   dates,
		"examples/check_run/rerequested.with-organization.payload.json": dates,
	}
	if len(cases) != 175 || !maps.EqualFunc(refused, want, slices.Equal) {
		t.Errorf("of %d events, refused %q, want %q", len(cases), refused, want)
	}
}

func TestJSONSchemaGoogleCloudEvents(t *testing.T) {
	files := jsonSchemaFiles(t, testenv.Shared(t, "corpus", "google-cloudevents"))
	cases := jsonSchemaDecode[[]struct{ Data, JSONSchema string }](t, files["cases.json"])
	var refused []string
	for _, c := range cases {
		result := jsonSchemaJudge(t, jsonSchemaCompile(t, files[c.JSONSchema]), files[c.Data], validate.Options{})
		if !result.Valid() {
			refused = append(refused, path.Base(c.Data))
		}
		// Each fault is a 64-bit integer written as a string, but for one null that its enum lacks.
		for _, v := range result.Violations {
			if !strings.HasSuffix(v.Hint, "without quotes") && path.Base(v.Path) != "nullValue" {
				t.Errorf("%s: %+v", c.Data, v)
			}
		}
	}
	want := []string{
		"AnalyticsLogData-complex.json", "BuildEventData-complex.json", "DocumentEventData-complex.json",
		"DocumentEventData-simple.json", "RemoteConfigEventData-simple.json", "StorageObjectData-simple.json",
	}
	if slices.Sort(refused); len(cases) != 19 || !slices.Equal(refused, want) {
		t.Errorf("of %d events, refused %q, want %q", len(cases), refused, want)
	}
}
