package validate_test

import (
	"bytes"
	"compress/flate"
	"encoding/hex"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/linkedin/goavro/v2"

	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

func avroFile(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// avroCorpus lists the files of both Avro test sets whose names end in one of the suffixes.
func avroCorpus(t *testing.T, suffixes ...string) (paths []string) {
	t.Helper()
	for _, set := range []string{"apache-avro", "fink-alerts"} {
		err := filepath.WalkDir(testenv.Shared(t, "corpus", set), func(path string, _ fs.DirEntry, err error) error {
			if slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(path, suffix) }) {
				paths = append(paths, path)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return paths
}

func avroRequireCount(t *testing.T, what string, got, want int) {
	t.Helper()
	if t.Logf("%d %s", got, what); got != want {
		t.Errorf("found %d %s, want %d", got, what, want)
	}
}

func TestAvroCorpusSchemas(t *testing.T) {
	t.Parallel()
	paths := avroCorpus(t, ".avsc", "schema.json")
	for _, path := range paths {
		avroCompile(t, string(avroFile(t, path)))
	}
	avroRequireCount(t, "schema files", len(paths), 25)
}

func TestAvroCorpusSchemaTests(t *testing.T) {
	file := avroFile(t, testenv.Shared(t, "corpus", "apache-avro", "data", "schema-tests.txt"))
	cases := regexp.MustCompile(`(?ms)^<<INPUT(.*?)^(?:INPUT\s+)?<<canonical ([^\n]*)`).FindAllSubmatch(file, -1)
	for _, c := range cases {
		var want []string
		if name := regexp.MustCompile(`^\{"name":"([^"]+)"`).FindSubmatch(c[2]); name != nil {
			want = []string{string(name[1])}
		}
		if got := avroCompile(t, string(c[1])).RecordNames(); !slices.Equal(got, want) {
			t.Errorf("%s is called %q, want %q", c[1], got, want)
		}
	}
	avroRequireCount(t, "schema tests", len(cases), 34)
}

func TestAvroCorpusSingleObject(t *testing.T) {
	folder := testenv.Shared(t, "corpus", "apache-avro", "data", "messageV1")
	schema := avroCompile(t, string(avroFile(t, filepath.Join(folder, "test_schema.avsc"))))
	want := hex.EncodeToString(avroFile(t, filepath.Join(folder, "test_message.bin"))[10:])
	if got := avroVerdict(t, schema, `{"id":42,"name":"Bill","tags":["dog_lover","cat_hater"]}`, validate.Options{}); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAvroCorpusContainers(t *testing.T) {
	t.Parallel()
	paths, records := avroCorpus(t, ".avro"), 0
	for _, path := range paths {
		text, payloads := avroContainer(t, path)
		schema, oracle := avroCompile(t, text), avroOracle(t, text)
		for _, payload := range payloads {
			avroRequireSameValue(t, oracle, avroRewrite(t, schema, payload), payload)
		}
		records += len(payloads)
	}
	avroRequireCount(t, "containers", len(paths), 14)
	avroRequireCount(t, "records", records, 6050)
}

func TestAvroCorpusJSONMatchesItsContainer(t *testing.T) {
	records := 0
	for _, path := range avroCorpus(t, ".jsonl", "weather.json") {
		container := strings.NewReplacer("derived", "datatest", ".jsonl", ".avro", ".json", ".avro").Replace(path)
		text, payloads := avroContainer(t, container)
		schema := avroCompile(t, text)
		for i, line := range strings.Split(strings.TrimSpace(string(avroFile(t, path))), "\n") {
			if got := avroVerdict(t, schema, line, validate.Options{}); got != hex.EncodeToString(payloads[i]) {
				t.Errorf("%s, line %d gives %.200s, not the container's bytes", path, i+1, got)
			}
			records++
		}
	}
	avroRequireCount(t, "JSON records", records, 15)
}

// avroOracle gives goavro a schema without its defaults, some of which it refuses.
func avroOracle(t *testing.T, text string) *goavro.Codec {
	t.Helper()
	oracle, err := goavro.NewCodec(strings.ReplaceAll(text, `"default"`, `"was_default"`))
	if err != nil {
		t.Fatal(err)
	}
	return oracle
}

// avroContainer splits a container file into its schema and its records' own
// bytes. goavro's container reader would give only their values.
func avroContainer(t *testing.T, path string) (schema string, payloads [][]byte) {
	t.Helper()
	const sync = `sync:{"type":"fixed","name":"Sync","size":16}`
	header := avroOracle(t, avroRecord("Header", `meta:{"type":"map","values":"bytes"}`, sync))
	block := avroOracle(t, avroRecord("Block", `count:"long"`, `data:"bytes"`, sync))
	read := func(codec *goavro.Codec, from []byte) (any, []byte) {
		value, rest, err := codec.NativeFromBinary(from)
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		return value, rest
	}

	value, rest := read(header, avroFile(t, path)[len("Obj\x01"):])
	meta := value.(map[string]any)["meta"].(map[string]any)
	compression, _ := meta["avro.codec"].([]byte)
	schema = string(meta["avro.schema"].([]byte))
	for oracle := avroOracle(t, schema); len(rest) > 0; {
		value, rest = read(block, rest)
		for data := avroDecompress(t, string(compression), value.(map[string]any)["data"].([]byte)); len(data) > 0; {
			_, after := read(oracle, data)
			payloads, data = append(payloads, data[:len(data)-len(after)]), after
		}
	}
	return schema, payloads
}

func avroDecompress(t *testing.T, compression string, data []byte) []byte {
	t.Helper()
	var err error
	switch compression {
	case "deflate":
		data, err = io.ReadAll(flate.NewReader(bytes.NewReader(data)))
	case "snappy":
		data, err = snappy.Decode(nil, data[:len(data)-crc32.Size])
	case "zstandard":
		data, err = zstd.DecodeTo(nil, data)
	}
	if err != nil {
		t.Fatal(err)
	}
	return data
}
