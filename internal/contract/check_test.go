package contract_test

import (
	"context"
	"strings"
	"testing"

	"schemagate/internal/contract"
	"schemagate/validate"
)

func TestKeys(t *testing.T) {
	const item = `{"sku":"a"}`
	encoded := framed(1, "\x02a\x02")
	for name, test := range map[string]struct {
		settings, keySchema string
		keepKeys            bool
		key                 contract.Datum
		value, want         string
	}{
		"none":                      {key: datum(contract.JSON, " null"), value: item, want: keyless(encoded)},
		"empty":                     {key: contract.Datum{Encoding: contract.Text}, value: item, want: keyed("", encoded)},
		"a JSON string":             {key: datum(contract.JSON, `"k\u0031"`), value: item, want: keyed("k1", encoded)},
		"a string with its quotes":  {key: datum(contract.JSONText, `"k"`), value: item, want: keyed(`"k"`, encoded)},
		"other JSON":                {key: datum(contract.JSON, `{ "id": 1 }`), value: item, want: keyed(`{"id":1}`, encoded)},
		"broken JSON":               {key: datum(contract.JSON, `{`), value: item, want: "key syntax"},
		"text for a string":         {keySchema: `"string"`, key: datum(contract.Text, "21"), value: item, want: keyed(framed(2, "\x0421"), encoded)},
		"text for a long":           {keySchema: `"long"`, key: datum(contract.Text, "21"), value: item, want: keyed(framed(2, "\x2a"), encoded)},
		"bytes of another subject":  {keySchema: `"long"`, key: datum(contract.Binary, encoded), value: item, want: "key schema_id"},
		"both parts invalid":        {keySchema: `"long"`, key: datum(contract.JSON, "true"), value: `{}`, want: "required /sku, key type"},
		"from the value":            {settings: "key: /sku", value: item, want: keyed("a", encoded)},
		"from a default":            {settings: "key: /qty", keySchema: `"long"`, value: item, want: keyed(framed(2, "\x02"), encoded)},
		"sent, and in the value":    {settings: "key: /sku", key: datum(contract.Text, "k"), value: item, want: keyed("k", encoded)},
		"kept as it is":             {settings: "key: /sku", keepKeys: true, value: item, want: keyless(encoded)},
		"missing from the value":    {settings: "key: /id", value: item, want: keyless(encoded) + " with warning required /id"},
		"a tombstone":               {settings: "tombstones: true", key: datum(contract.Text, "k"), value: "null", want: stored([]byte("k"), nil)},
		"a tombstone without a key": {settings: "tombstones: true, key: /sku", value: "null", want: "key required"},
		"null without tombstones":   {key: datum(contract.Text, "k"), value: "null", want: "type"},
	} {
		f := newFixture(t, test.settings)
		f.register("t-value", validate.Avro, itemAvro)
		if test.keySchema != "" {
			f.register("t-key", validate.Avro, test.keySchema)
		}
		want(t, name, f.check(contract.Request{KeepKeys: test.keepKeys}, contract.Record{Key: test.key, Value: datum(contract.JSON, test.value)}), test.want)
	}
}

func TestWireFormatIsCheckedAgainstTheSchemaThatConsumersWillUse(t *testing.T) {
	f := newFixture(t, "")
	f.register("t-value", validate.Avro, `"long"`, itemAvro)
	f.register("other-value", validate.Avro, `"string"`)
	const item = "\x02a\x02"
	for name, test := range map[string]struct {
		record  contract.Record
		version int
		want    string
	}{
		"a prefix":                        {record: serialized(framed(2, item)), want: keyless(framed(2, item))},
		"a header":                        {record: serialized(item, framed(2, "")), want: keyless(item)},
		"an older version":                {record: serialized(framed(1, "\x02")), want: keyless(framed(1, "\x02"))},
		"bytes of another version":        {record: serialized(framed(1, item)), want: "syntax"},
		"another version than is chosen":  {record: serialized(framed(1, "\x02")), version: 2, want: "schema_id"},
		"another subject":                 {record: serialized(framed(3, "\x02a")), want: "schema_id"},
		"a foreign header, a good prefix": {record: serialized(framed(2, item), framed(3, "")), want: "schema_id"},
		"the last of two headers":         {record: serialized(item, framed(3, ""), framed(2, "")), want: keyless(item)},
		"a header with extra bytes":       {record: serialized(item, framed(2, "\x00")), want: "schema_id"},
		"no prefix and no header":         {record: serialized(item), want: "schema_id"},
	} {
		want(t, name, f.check(choosing(contract.SchemaChoice{Version: test.version}), test.record), test.want)
	}
}

func TestFramingNoneWritesPlainJSON(t *testing.T) {
	f := newFixture(t, "framing: none")
	f.register("t-value", validate.JSONSchema, requiring("a"))
	want(t, "JSON", f.check(contract.Request{}, jsonRecord(fitsAll)), keyless(fitsAll))
	want(t, "wire format", f.check(contract.Request{}, serialized(framed(1, fitsAll))), keyless(fitsAll))
}

// A turn that is not given back is lost for good, so a few requests would stop all others.
func TestEveryEndOfACheckGivesItsTurnBack(t *testing.T) {
	f := newFixture(t, "")
	f.register("t-value", validate.JSONSchema, requiring("a"))
	f.settings.Limits.RecordBytes = 100
	for record, verdict := range map[string]string{
		fitsAll: keyless(framed(1, fitsAll)), `{`: "syntax", `{"a":"` + strings.Repeat("x", 100) + `"}`: "too-large",
	} {
		var turns watchedTurns
		want(t, record, f.check(contract.Request{Turns: &turns}, jsonRecord(record)), verdict)
		if turns.has || turns.taken == 0 && verdict != "too-large" {
			t.Errorf("%s: the check took %d turns, and still has one: %v", record, turns.taken, turns.has)
		}
	}
}

type watchedTurns struct {
	taken, borrowed, repaid int
	has                     bool
}

func (w *watchedTurns) TakeTurn(context.Context) error {
	w.taken, w.has = w.taken+1, true
	return nil
}

func (w *watchedTurns) EndTurn() { w.has = false }

func (w *watchedTurns) Borrow(bytes int) error {
	w.borrowed += bytes
	return nil
}

func (w *watchedTurns) Repay() { w.repaid = w.borrowed }

func TestALargeRecordBorrowsMemoryForItsCheck(t *testing.T) {
	f, record := newFixture(t, ""), `{"a":"`+strings.Repeat("x", 100_000)+`"}`
	f.register("t-value", validate.JSONSchema, requiring("a"))
	var turns watchedTurns
	if f.check(contract.Request{Turns: &turns}, jsonRecord(record)); turns.borrowed < len(record) || turns.repaid != turns.borrowed {
		t.Errorf("it borrowed %d bytes, and repaid %d", turns.borrowed, turns.repaid)
	}
}

func TestValidRecordsAddNoAllocations(t *testing.T) {
	for format, test := range map[validate.Format]struct{ schema, payload string }{
		validate.Avro:       {itemAvro, "\x02a\x02"},
		validate.JSONSchema: {requiring("sku"), `{"sku":"a"}`},
		validate.Protobuf:   {itemProto, "\x00\x0a\x01a"},
	} {
		f := newFixture(t, "")
		f.register("t-value", format, test.schema)
		ctx, request := t.Context(), contract.Request{Settings: f.settings, Topic: &f.settings.Topics[0], Target: contract.Target{Topic: "t"}}
		records, verdicts := []contract.Record{jsonRecord(`{"sku":"a"}`), serialized(framed(1, test.payload))}, make([]contract.Verdict, 2)
		records[0].Key = datum(contract.JSON, `"k"`)
		var check contract.Check
		judgeAll := func() {
			defer check.Reset()
			check.Start(f.judge, request)
			err := check.Run(ctx, func() (err error) {
				for i := 0; i < len(records) && err == nil; i++ {
					verdicts[i] = contract.Verdict{}
					_, _, err = check.Record(ctx, i, &records[i], &verdicts[i])
				}
				return err
			})
			if err != nil || check.Invalid() > 0 {
				t.Fatal(err, verdicts)
			}
		}
		// Package validate allocates a little under the race detector, so its share is left out.
		schema, buffer, payload := f.open(records[1]).Schema.Compiled, make([]byte, 0, 100), []byte(test.payload)
		validateAll := func() {
			_, _, _ = schema.Encode(buffer, records[0].Value.Bytes, validate.Options{})
			_, _ = schema.Check(payload, validate.Options{})
		}
		if added := fewestAllocations(judgeAll) - fewestAllocations(validateAll); added > 2 {
			t.Errorf("%s: a request made %v allocations, want only the names of its two subjects", format, added)
		}
	}
}

// fewestAllocations takes the best of several runs, because under the race detector a sync.Pool drops things at random.
func fewestAllocations(run func()) float64 {
	fewest := testing.AllocsPerRun(1, run)
	for range 50 {
		fewest = min(fewest, testing.AllocsPerRun(1, run))
	}
	return fewest
}
