package schemadir

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

func compileFile(name string) (*validate.Schema, error) {
	file, err := LoadFile(name)
	if err != nil {
		return nil, err
	}
	source, err := file.Source()
	if err != nil {
		return nil, err
	}
	return validate.Compile(source)
}

func saveFiles(t *testing.T, files map[string]string) string {
	root := t.TempDir()
	for name, text := range files {
		name = filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestLoadFileFindsReferences(t *testing.T) {
	const (
		order = `{"type":"record","name":"Order","namespace":"shop","fields":[{"name":"a","type":"Inner"},{"name":"b","type":["null","Size"],"default":null}]}`
		inner = `{"type":"record","name":"Inner","namespace":"shop","fields":[{"name":"n","type":"int"}]}`
		size  = `{"type":"enum","name":"shop.Size","symbols":["S"]}`
		count = `"properties":{"n":{"type":"integer"}}}`
	)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(inner)
	for main, files := range map[string]map[string]string{
		"a-file-each.avsc": {"a-file-each.avsc": "\uFEFF" + order, "types/x.avsc": utf16, "y.avsc": size},
		"one-list.avsc":    {"one-list.avsc": order, "common.avsc": "[" + inner + "," + size + "]"},
		"nested.avsc": {"nested.avsc": order, "size.avsc": size,
			"other.avsc": `{"type":"record","name":"Other","fields":[{"name":"x","type":{"type":"array","items":` + inner + `}}]}`},
		"events/relative.json": {"events/relative.json": `{"properties":{"a":{"$ref":"../common/inner.json"}}}`, "common/inner.json": "{" + count},
		"by-id.json":           {"by-id.json": `{"properties":{"a":{"$ref":"https://shop.example/in"}}}`, "x.json": `{"$id":"https://shop.example/in","name":{},` + count},
		"circle.json": {"circle.json": `{"properties":{"a":{"$ref":"inner.json"}}}`,
			"inner.json": `{"additionalProperties":{"$ref":"circle.json"},` + count},
		"shop/v1/root.proto": {"shop/v1/root.proto": `syntax = "proto3"; import "shop/inner.proto"; message Order { Inner a = 1; }`,
			"shop/inner.proto": `syntax = "proto3"; message Inner { int32 n = 1; }`},
	} {
		t.Run(main, func(t *testing.T) {
			schema, err := compileFile(filepath.Join(saveFiles(t, files), main))
			if err != nil {
				t.Fatal(err)
			}
			for record, valid := range map[string]bool{`{"a":{"n":1}}`: true, `{"a":{"n":"x"}}`: false} {
				if _, result, err := schema.Encode(nil, []byte(record), validate.Options{}); err != nil || result.Valid() != valid {
					t.Errorf("%s: got %+v, %v", record, result, err)
				}
			}
		})
	}
}

func TestLoadFileNamesWhatIsWrong(t *testing.T) {
	root := saveFiles(t, map[string]string{
		"avro.json": `{"type":"record","name":"A","fields":[]}`, "schema.yaml": "", "lonely.json": `{"$ref":"gone.json"}`,
	})
	for name, want := range map[string]string{
		"avro.json": "must end in .avsc", "schema.yaml": "must end in", "lonely.json": "gone.json", "": "is a folder", "none.avsc": "does not exist",
	} {
		if _, err := compileFile(filepath.Join(root, name)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", name, err, want)
		}
	}
}

func TestPublicSchemasLoadFromTheirFolders(t *testing.T) {
	corpus := testenv.Shared(t, "corpus")
	files, _ := filepath.Glob(filepath.Join(corpus, "opentelemetry-proto/opentelemetry/proto/*/v1/*.proto"))
	github, _ := filepath.Glob(filepath.Join(corpus, "github-webhooks/schemas/*/[ce]*.schema.json"))
	var google []struct{ Proto string }
	if text, err := os.ReadFile(filepath.Join(corpus, "google-cloudevents/cases.json")); err != nil || json.Unmarshal(text, &google) != nil {
		t.Fatal("Google's cases cannot be read:", err)
	}
	if len(files) == 0 || len(github) == 0 || len(google) == 0 {
		t.Fatal("a set of schemas is missing")
	}
	for _, each := range google {
		files = append(files, filepath.Join(corpus, "google-cloudevents/proto", each.Proto))
	}
	for _, name := range append(files, github...) {
		if _, err := compileFile(name); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
