//go:build unix

package validate_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"schemagate/validate"
)

const (
	wideFields = 500
	misspelt   = 50
)

// wideSchema has the given fields. They are integers, or enums if there are symbols.
func wideSchema(tb testing.TB, format validate.Format, fields, symbols []string, required bool) *validate.Schema {
	tb.Helper()
	each := func(names []string, separator string, spell func(i int, name string) string) string {
		parts := make([]string, len(names))
		for i, name := range names {
			parts[i] = spell(i, name)
		}
		return strings.Join(parts, separator)
	}
	quoted := func(names []string) string { return `["` + strings.Join(names, `","`) + `"]` }
	pick := func(condition bool, yes, no string) string {
		return map[bool]string{true: yes, false: no}[condition]
	}
	enum, text := symbols != nil, ""
	switch format {
	case validate.Avro:
		text = `{"type":"record","name":"Wide","fields":[` + each(fields, ",", func(i int, name string) string {
			kind := pick(enum, pick(i == 0, `{"type":"enum","name":"E","symbols":`+quoted(symbols)+`}`, `"E"`), `"int"`)
			return fmt.Sprintf(`{"name":%q,"type":%s%s}`, name, kind, pick(required, "", `,"default":0`))
		}) + `]}`
	case validate.JSONSchema:
		text = `{"type":"object","additionalProperties":false,"properties":{` + each(fields, ",", func(_ int, name string) string {
			return fmt.Sprintf(`%q:%s`, name, pick(enum, `{"$ref":"#/definitions/E"}`, `{"type":"integer"}`))
		}) + `}` + pick(required, `,"required":`+quoted(fields), "") + pick(enum, `,"definitions":{"E":{"enum":`+quoted(symbols)+`}}`, "") + `}`
	case validate.Protobuf:
		text = `syntax = "proto2"; message Wide {` + each(fields, " ", func(i int, name string) string {
			return fmt.Sprintf("%s %s %s = %d;", pick(required, "required", "optional"), pick(enum, "E", "int32"), name, i+1)
		}) + `}` + pick(enum, `enum E {`+each(symbols, " ", func(i int, name string) string { return fmt.Sprintf("%s = %d;", name, i) })+`}`, "")
	}
	schema, err := validate.Compile(validate.Source{Format: format, Text: text})
	if err != nil {
		tb.Fatal(err)
	}
	return schema
}

func wideNames(format string) (names []string) {
	for i := range wideFields {
		names = append(names, fmt.Sprintf(format, i))
	}
	return names
}

func wordNames() (names []string) {
	words := strings.Fields("order item user price total tax ship bill city code name date time count state note card bank rate unit kind zone path")
	for i := range wideFields {
		names = append(names, words[i%len(words)]+"_"+words[i/len(words)])
	}
	return names
}

// wideCase is a kind of record that is sent both valid and with misspellings.
type wideCase struct {
	name     string
	names    []string // of the fields, or of the enum's symbols
	members  int      // of a record
	edits    int      // in each misspelling
	required bool
	symbols  bool
	// late puts all edits but one at the end, so that no name can be ruled out early.
	late bool
}

// records returns a valid record, and the same with other misspellings than the last.
func (c wideCase) records(random *rand.Rand, fields []string) (valid, invalid []byte) {
	wrong := random.Perm(c.members)[:misspelt]
	chosen := slices.Sorted(slices.Values(random.Perm(wideFields)[:c.members]))
	var right, sent []string
	for i, number := range chosen {
		name := c.names[number]
		spelt := name
		for slices.Contains(wrong, i) && (spelt == name || slices.ContainsFunc(sent, func(m string) bool { return strings.Contains(m, `"`+spelt+`"`) })) {
			for edit := range c.edits {
				at := random.IntN(len(spelt))
				if c.late && edit > 0 {
					at = len(spelt) - 1 - random.IntN(4)
				}
				spelt = spelt[:at] + string("qjQJ"[random.IntN(4)]) + spelt[at+random.IntN(2):]
			}
		}
		member := func(name string) string {
			if c.symbols {
				return fmt.Sprintf("%q:%q", fields[i], name)
			}
			return fmt.Sprintf("%q:%d", name, number)
		}
		right, sent = append(right, member(name)), append(sent, member(spelt))
	}
	return []byte("{" + strings.Join(right, ",") + "}"), []byte("{" + strings.Join(sent, ",") + "}")
}

var allFormats = []validate.Format{validate.Avro, validate.JSONSchema, validate.Protobuf}

// BenchmarkGrowthMisspelt reports what a record with 50 misspellings among 500
// names costs, as a multiple of the same record spelt right. No two records have
// the same misspellings. A "sparse" record has no other fields, so its valid twin is small.
func BenchmarkGrowthMisspelt(b *testing.B) {
	numbered, long := wideNames("field_%03d"), wideNames("customer_billing_address_verification_result_detail_%03d")
	for _, format := range allFormats {
		for _, c := range []wideCase{
			{name: "words", names: wordNames(), members: wideFields, edits: 1},
			{name: "numbered", names: numbered, members: wideFields, edits: 2},
			{name: "required", names: numbered, members: wideFields, edits: 2, required: true},
			{name: "long", names: long, members: wideFields, edits: 4},
			{name: "symbols", names: wideNames("SYMBOL_%03d"), members: wideFields, edits: 2, required: true, symbols: true},
			{name: "sparse", names: numbered, members: misspelt, edits: 2},
			{name: "sparse-long", names: long, members: misspelt, edits: 4},
			{name: "sparse-long-late", names: long, members: misspelt, edits: 6, late: true},
		} {
			b.Run(string(format)+"/"+c.name, func(b *testing.B) { benchmarkMisspelt(b, format, c) })
		}
	}
}

func benchmarkMisspelt(b *testing.B, format validate.Format, c wideCase) {
	fields, symbols := c.names, []string(nil)
	if c.symbols {
		fields, symbols = wordNames(), c.names
	}
	schema, payload := wideSchema(b, format, fields, symbols, c.required), make([]byte, 0, 64<<10)
	var valid, invalid [128][]byte
	random := rand.New(rand.NewPCG(1, 2))
	for i := range valid {
		valid[i], invalid[i] = c.records(random, fields)
	}
	check := func(records [][]byte, violations int) func() {
		return func() {
			for _, record := range records {
				if _, result, err := schema.Encode(payload, record, validate.Options{}); err != nil || len(result.Violations) != violations {
					b.Fatal(result, err)
				}
			}
		}
	}
	var right, wrong time.Duration
	for b.Loop() {
		right += processorTime(b, check(valid[:], 0))
		wrong += processorTime(b, check(invalid[:], misspelt))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(wrong)/float64(b.N*len(invalid)), "ns/record")
	b.ReportMetric(float64(wrong)/float64(right), "x-valid")
}

// processorTime includes the garbage collector's work, and leaves out that of other processes.
func processorTime(b *testing.B, work func()) time.Duration {
	used := func() time.Duration {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	start := used()
	work()
	return used() - start
}

func TestAWideRecordGetsHintsInEveryFormat(t *testing.T) {
	for _, format := range allFormats {
		// order_tax is one edit from the first misspelling too, but the record has it.
		schema := wideSchema(t, format, append(wordNames(), "order_tab"), nil, false)
		_, result, err := schema.Encode(nil, []byte(`{"order_tax":1,"order_taq":2,"bnak_rate":3,"UnitPrice":4,"colour":5}`), validate.Options{})
		var hints []string
		for _, v := range result.Violations {
			hints = append(hints, v.Path+" "+v.Hint)
		}
		if want := []string{
			"/order_taq did you mean order_tab?", "/bnak_rate did you mean bank_rate?", "/UnitPrice did you mean unit_price?",
			"/colour remove it, or register a schema version that has it",
		}; err != nil || !slices.Equal(hints, want) {
			t.Errorf("%s: got %q, %v", format, hints, err)
		}
	}
}
