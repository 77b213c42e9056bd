package infer

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

var (
	// Each group is often alone in a field, so that formats are found as well as missed.
	scalarGroups = [][]string{
		{`null`}, {`true`, `false`}, {`0`, `-0`, `17`, `9007199254740993`, `-9223372036854775808`},
		{`9223372036854775808`, `-1` + strings.Repeat("0", 350)}, {`1.0`, `0.25`, `1e3`, `-1.5E300`},
		{`""`, `"a"`, `"NaN"`, `"12.50"`, `"é\u0000"`}, {`"2026-01-31"`, `"0001-01-01"`}, {`"0000-01-01"`, `"2026-02-30"`},
		{`"2026-01-31T09:30:00Z"`, `"1960-01-31T09:30:00.123456Z"`, `"2026-01-31T09:30:00.123456789Z"`, `"9999-01-31T09:30:00Z"`},
		{`"2026-01-31T09:30:00+02:00"`, `"2016-12-31T23:59:60Z"`}, {`"2026-01-31T09:30:00"`, `"2026-01-31T09:30:00.1234"`},
		{`"123e4567-e89b-42d3-a456-426614174000"`}, {`"ann@example.com"`}, {`"https://example.com/a"`, `"https://example.com{/id}"`},
	}
	keyGroups = [][]string{
		{"a", "b", "c"}, {"a", "A", "Event", "AItem", "a_", "_"}, {"string", "long", "map", "array", "null", "a"},
		{"", "a-b", "$ref", "$id", "é", "a/b~", "%zz", "#", "type", "properties"}, {"1", "2026-01-31", "ann@example.com", "a"},
	}
)

func pick[Item any](random *rand.Rand, items []Item) Item { return items[random.IntN(len(items))] }

// newSource returns a maker of documents that are alike, with some that are not.
func newSource(random *rand.Rand, depth int) func() string {
	switch choice := random.IntN(10); {
	case depth == 0 || choice < 2:
		group := pick(random, scalarGroups)
		return func() string { return pick(random, group) }
	case choice < 5:
		sources := []func() string{newSource(random, depth-1), newSource(random, depth-1)}
		return func() string { return pick(random, sources)() }
	case choice < 6:
		item := newSource(random, depth-1)
		return func() string {
			items := make([]string, random.IntN(3))
			for i := range items {
				items[i] = item()
			}
			return "[" + strings.Join(items, ",") + "]"
		}
	}
	keys := pick(random, keyGroups)
	values, chances := make([]func() string, len(keys)), make([]int, len(keys))
	for i := range keys {
		values[i], chances[i] = newSource(random, depth-1), random.IntN(4)
	}
	return func() string {
		var members []string
		for _, i := range random.Perm(len(keys)) {
			if random.IntN(3) < chances[i] {
				members = append(members, fmt.Sprintf("%q:%s", keys[i], values[i]()))
			}
		}
		return "{" + strings.Join(members, ",") + "}"
	}
}

func TestRandomSamplesPassTheirSchema(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		source, samples := newSource(random, 1+random.IntN(4)), make([]string, 1+random.IntN(25))
		for i := range samples {
			samples[i] = source()
		}
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			for _, format := range bothFormats {
				schema, notes := inferChecked(t, format, samples...)
				if again, notesAgain := inferChecked(t, format, samples...); again != schema || notesAgain != notes {
					t.Errorf("two runs differ:\n%s\n%s\n%s\n%s", schema, again, notes, notesAgain)
				}
				if format == validate.Avro && !strings.Contains(notes, "branch of the union") {
					wantNothingLost(t, schema, samples)
				}
			}
		})
	}
}

// wantNothingLost encodes the samples as Avro, and compares what is read back.
func wantNothingLost(t *testing.T, schema string, samples []string) {
	compiled := compileOnce(validate.Avro, schema)()
	for _, sample := range samples {
		payload, _, _ := compiled.Encode(nil, []byte(sample), validate.Options{})
		back, err := compiled.AppendJSON(nil, payload, validate.Options{})
		if err != nil || !sameValue(decode(t, sample), decode(t, string(back))) {
			t.Fatalf("%s\ncame back as %s (%v)\nunder %s", sample, back, err, schema)
		}
	}
}

func decode(t *testing.T, text string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatal(err)
	}
	return value
}

// sameValue allows another spelling of a number, null for an absent field, and the wrapper of a union.
func sameValue(sent, back any) bool {
	object, isObject := back.(map[string]any)
	for _, wrapper := range avroWrappers {
		if inner, ok := object[wrapper]; ok && len(object) == 1 && sameValue(sent, inner) {
			return true
		}
	}
	switch sent := sent.(type) {
	case map[string]any:
		for key, value := range sent {
			if other, ok := object[key]; !ok || !sameValue(value, other) {
				return false
			}
		}
		return isObject
	case []any:
		items, ok := back.([]any)
		return ok && slices.EqualFunc(sent, items, sameValue)
	case json.Number:
		a, _ := new(big.Rat).SetString(string(sent))
		b, ok := new(big.Rat).SetString(fmt.Sprint(back))
		return ok && a.Cmp(b) == 0
	}
	return sent == back
}

// The samples of each folder are taken together, and then all of a set's.
func TestRealEventsPassTheirSchema(t *testing.T) {
	for _, set := range []string{"github-webhooks/examples", "google-cloudevents/testdata", "opentelemetry-proto/examples", "fink-alerts/derived", "wikimedia-event-schemas/jsonschema"} {
		t.Run(set, func(t *testing.T) {
			groups := map[string][]string{}
			err := filepath.WalkDir(testenv.Shared(t, "corpus", set), func(path string, _ fs.DirEntry, err error) error {
				if events := eventsIn(t, path); len(events) > 0 {
					for _, group := range []string{"all", filepath.Dir(path)} {
						groups[group] = append(groups[group], events...)
					}
				}
				return err
			})
			if err != nil || len(groups) == 0 {
				t.Fatal("no events were found: ", err)
			}
			for _, samples := range groups {
				for _, format := range bothFormats {
					inferChecked(t, format, samples...)
				}
			}
			t.Logf("%d events", len(groups["all"]))
		})
	}
}

func eventsIn(t *testing.T, path string) (events []string) {
	if !strings.HasPrefix(filepath.Ext(path), ".json") {
		return nil
	}
	text, err := os.ReadFile(path)
	switch {
	case err != nil:
		t.Fatal(err)
	case filepath.Ext(path) == ".jsonl":
		return slices.Collect(strings.Lines(string(text)))
	case !strings.Contains(path, "wikimedia-event-schemas"):
		return []string{string(text)}
	}
	var schema struct{ Examples []json.RawMessage }
	if err := json.Unmarshal(text, &schema); err != nil {
		t.Fatal(err)
	}
	for _, example := range schema.Examples {
		events = append(events, string(example))
	}
	return events
}

// The reader must take all that the judge takes, such as half a surrogate pair in a key.
func TestOddJSONIsLeftOutOrPasses(t *testing.T) {
	paths, err := filepath.Glob(testenv.Shared(t, "corpus", "json-parsing", "test_parsing") + "/[iy]_*")
	if err != nil || len(paths) == 0 {
		t.Fatal("no files were found: ", err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if leftOut, _ := addAll(t, validate.JSONSchema, nil).Add(text, path); leftOut == nil {
			inferChecked(t, validate.JSONSchema, string(text))
		}
	}
}
