package validate_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"schemagate/internal/test/workload"
	"schemagate/validate"
)

// encodeBothWays is Encode, held to what it gives without its one-pass way.
func encodeBothWays(t testing.TB, schema *validate.Schema, record []byte, options validate.Options) ([]byte, validate.Result, error) {
	t.Helper()
	payload, result, err := schema.Encode(nil, record, options)
	if errors.Is(err, validate.ErrTimeout) || len(result.Violations) == 1 && result.Violations[0].Code == validate.CodeLimit {
		return payload, result, err // one pass may meet a limit before a later fault, and to meet it again is slow
	}
	indexed, indexedResult, indexedErr := schema.IndexedOnly().Encode(nil, record, options)
	if !bytes.Equal(payload, indexed) || !reflect.DeepEqual(result, indexedResult) || (err == nil) != (indexedErr == nil) {
		t.Fatalf("%.500q\ngives %.200x, %+v, %v\nbut indexed %.200x, %+v, %v", record, payload, result, err, indexed, indexedResult, indexedErr)
	}
	return payload, result, err
}

// ordersOrOthers has the orders as the last branch of a union, and as one part of an allOf.
var ordersOrOthers = `{"$schema":"http://json-schema.org/draft-07/schema#","oneOf":[
	{"type":"object","required":["refund_id"],"properties":{"refund_id":{"type":"string"}},"additionalProperties":false},
	{"type":"object","required":["status"],"properties":{"status":{"const":"RETURNED"}}},
	{"allOf":[{"$ref":"#/definitions/order"},{"required":["gift"],"properties":{"total":{"maximum":100000}}}]}],
	"definitions":{"order":` + strings.Replace(workload.JSONSchema, "#/definitions/", "#/definitions/order/definitions/", 1) + `}}`

func onePassSchemas(t testing.TB) []*validate.Schema {
	return []*validate.Schema{
		jsonSchemaCompile(t, workload.JSONSchema), avroCompile(t, workload.Avro), protoCompile(t, workload.Protobuf),
		jsonSchemaCompile(t, `{"additionalProperties":{"items":{},"additionalProperties":{}}}`), jsonSchemaCompile(t, ordersOrOthers),
	}
}

// respell writes a decoded value with its members shuffled, and now and then
// one missing, one twice, an escape in a name, or white space.
func respell(random *rand.Rand, value any) string {
	space := func() string { return []string{"", "", "", " ", "\r\n\t"}[random.IntN(5)] }
	var parts []string
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			parts = append(parts, respell(random, element))
		}
		return "[" + strings.Join(parts, ",") + space() + "]"
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			for range []int{0, 2, 1}[min(random.IntN(100), 2)] {
				spelled := avroJSON(name)
				if random.IntN(10) == 0 && spelled[1] >= 'a' && spelled[1] <= 'z' {
					spelled = fmt.Sprintf(`"\u%04x%s`, spelled[1], spelled[2:])
				}
				parts = append(parts, space()+spelled+space()+":"+respell(random, value[name]))
			}
		}
		random.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		return "{" + strings.Join(parts, ",") + space() + "}"
	}
	return space() + avroJSON(value) + space()
}

func TestOnePassChangesNoResult(t *testing.T) {
	t.Parallel()
	const stray = "\"\\,:{}[]0.e-E tn\x00\xff"
	random, verdicts := rand.New(rand.NewPCG(9, 9)), map[bool]int{}
	schemas := onePassSchemas(t)
	for _, order := range workload.Orders() {
		var decoded any
		if err := json.Unmarshal(order, &decoded); err != nil {
			t.Fatal(err)
		}
		records := [][]byte{order[:random.IntN(len(order))], append(bytes.Clone(order), stray[random.IntN(len(stray))])}
		for range 6 {
			damaged := bytes.Clone(order)
			damaged[random.IntN(len(damaged))] = stray[random.IntN(len(stray))]
			records = append(records, damaged, []byte(respell(random, decoded)))
		}
		for _, record := range records {
			for _, schema := range schemas {
				options := validate.Options{DropUnknownFields: random.IntN(2) == 0}
				_, result, _ := encodeBothWays(t, schema, record, options)
				verdicts[result.Valid()]++
			}
		}
	}
	if verdicts[true] < 5000 || verdicts[false] < 5000 {
		t.Errorf("too few of one verdict to tell: %v", verdicts)
	}
}

func TestUsualRecordsNeedOnlyOnePass(t *testing.T) {
	for _, schema := range onePassSchemas(t) {
		for _, order := range workload.Orders() {
			if !schema.EncodesAtOnce(order) {
				t.Fatalf("%s needs two passes for %s", schema.Format(), order)
			}
		}
	}
}

func TestOnePassWritesProtobufAsTwoDoInAnyOrderOfFields(t *testing.T) {
	t.Parallel()
	random, atOnce := rand.New(rand.NewPCG(8, 8)), 0
	for _, oracle := range protoOracles(t) {
		for _, sample := range protoSamples(t, oracle, 300) {
			var decoded any
			decoder := json.NewDecoder(bytes.NewReader(sample.json))
			if decoder.UseNumber(); decoder.Decode(&decoded) != nil {
				t.Fatalf("%s is not JSON", sample.json)
			}
			record := []byte(respell(random, decoded))
			_, _, _ = encodeBothWays(t, oracle.schema, record, validate.Options{DropUnknownFields: random.IntN(2) == 0})
			if oracle.schema.EncodesAtOnce(record) {
				atOnce++
			}
		}
	}
	if atOnce < 300 {
		t.Errorf("only %d records took one pass", atOnce)
	}
}

// The generator of all keywords seldom makes objects that a union can tell apart, or that allOf can merge.
func TestOnePassJudgesUnionsAndPartsOfObjectsAsV5Does(t *testing.T) {
	t.Parallel()
	names, values := []string{`"a"`, `"b"`, `"c"`}, []string{`"x"`, `"y"`, `"\u0078"`, `1`, `1.5`, `null`, `{}`, `{"a":"x"}`, `[1]`}
	verdicts := map[bool]int{}
	for seed := range uint64(1500) {
		g := jsonSchemaGenerator{rand.New(rand.NewPCG(seed, 1)), 2020}
		leaf := func() string {
			return g.pick(`{"const":"x"}`, `{"const":"y"}`, `{"enum":["x",1]}`, `{"type":"integer"}`, `{"type":["string","null"]}`, `{}`, `false`, `{"$ref":"#"}`)
		}
		var schema func(depth int) string
		schema = func(depth int) string {
			keywords := []string{`"title":""`}
			for _, keyword := range []string{
				`"type":` + g.pick(`"object"`, `["object","integer"]`, `["number","null"]`), `"properties":` + g.object(names, leaf), `"required":` + g.set(names),
				`"additionalProperties":` + g.pick("false", leaf()), g.pick(`"minProperties":2`, `"maxProperties":1`, `"patternProperties":{"^c":{}}`),
			} {
				if g.IntN(2+4*depth) == 0 {
					keywords = append(keywords, keyword)
				}
			}
			if depth > 0 {
				keywords = append(keywords, g.pick(`"oneOf":`, `"anyOf":`, `"allOf":`)+g.list(1, func() string { return schema(g.IntN(depth)) }))
			}
			return "{" + strings.Join(keywords, ",") + "}"
		}
		pair, _ := jsonSchemaCompilePair(t, schema(2))
		for range 30 {
			record := g.object(names, func() string { return g.pick("", " ") + g.pick(values...) })
			verdicts[pair.mustAgree(t, g.pick(record, record, record, g.pick(values...))+strings.Repeat(" ", g.IntN(30)))]++
		}
	}
	if verdicts[true] < 5000 || verdicts[false] < 5000 {
		t.Errorf("too few of one verdict to tell: %v", verdicts)
	}
}

func TestOnePassMeetsNoLimitThatTwoWouldNot(t *testing.T) {
	order := workload.Orders()[0]
	for _, schema := range onePassSchemas(t) {
		for limit := 1; limit < 150; limit++ {
			for _, limits := range []validate.Limits{{Steps: limit}, {Nesting: limit}, {NumberLength: limit}} {
				_, once, _ := schema.Encode(nil, order, validate.Options{Limits: limits})
				_, twice, _ := schema.IndexedOnly().Encode(nil, order, validate.Options{Limits: limits})
				if once.Valid() != twice.Valid() && (twice.Valid() || limits.Steps == 0) {
					t.Fatalf("%s under %+v: %+v, but indexed %+v", schema.Format(), limits, once, twice)
				}
			}
		}
	}
}

func TestShortDoublesAreRoundedAsStrconvRoundsThem(t *testing.T) {
	random, schema := rand.New(rand.NewPCG(3, 3)), avroCompile(t, `"double"`)
	for range 20_000 {
		number := strconv.FormatFloat(random.Float64()*math.Pow10(random.IntN(16)), 'f', random.IntN(16), 64)
		want, _ := strconv.ParseFloat(number, 64)
		payload, _, _ := schema.Encode(nil, []byte(number+strings.Repeat(" ", random.IntN(30))), validate.Options{})
		if got := math.Float64frombits(binary.LittleEndian.Uint64(payload)); got != want {
			t.Fatalf("%s was read as %v", number, got)
		}
	}
}

func FuzzOnePass(f *testing.F) {
	schemas := onePassSchemas(f)
	f.Add(workload.Orders()[0])
	f.Add([]byte(`{"labels":{"a":"\n","\u0061":""},"items":[{"price":1e2,"quantity":2.0,"sku":"é"}]} `))
	f.Fuzz(func(t *testing.T, record []byte) {
		for _, schema := range schemas {
			_, _, _ = encodeBothWays(t, schema, record, validate.Options{})
		}
	})
}

// Each value has text after it, as the quickest ways to read one need.
func TestOnePassKeepsToBoundsAndLengths(t *testing.T) {
	const padding = `,"                        "]`
	numbers := strings.Fields(`0 1 2 3 10 0.0 0.5 0.99 1.0 1.5 2.0 2.01 2.5 2.99 3.0 -1 -0.5 1e0 25e-1 01 1. .5 1.2.3 00
		12345678 123456789 0.12345678 0.123456789 1234567.1234567 12345678.5 2147483647 2147483648 999999999999999 1000000000000000 9999999999999.9 99999999999999. 99999999999999.9 999999999999999.5`)
	var schemas []*validate.Schema
	for _, kind := range []string{"integer", "number"} {
		for _, keyword := range []string{"minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum"} {
			for _, limit := range strings.Fields("-2 -0.5 0 0.05 1 2 2.5 10 999999999999999 1e15 1e30") {
				schemas = append(schemas, jsonSchemaCompile(t, fmt.Sprintf(`{"items":{"type":[%q,"string"],%q:%s}}`, kind, keyword, limit)))
			}
		}
		schemas = append(schemas, jsonSchemaCompile(t, fmt.Sprintf(`{"items":{"type":[%q,"string"],"multipleOf":2}}`, kind)))
	}
	for _, kind := range []string{`"int"`, `"long"`, `"double"`, avroLogical("int", "time-millis")} {
		schemas = append(schemas, avroCompile(t, `{"type":"array","items":[`+kind+`,"string"]}`))
	}
	for _, schema := range schemas {
		for _, number := range numbers {
			_, _, _ = encodeBothWays(t, schema, []byte("["+number+padding), validate.Options{})
		}
	}
	for _, kind := range strings.Fields("double float int32 int64 uint32 uint64 sint32 fixed32 bool") {
		schema := protoCompile(t, `syntax = "proto3"; message M { `+kind+` one = 1; repeated `+kind+` many = 2; }`)
		for _, number := range append(numbers, "4294967295", "4294967296") {
			_, _, _ = encodeBothWays(t, schema, []byte(`{"many":[`+number+`],"one":`+number+strings.Repeat(" ", 30)+"}"), validate.Options{})
		}
	}
	for _, lengths := range []string{`"minLength":0`, `"minLength":1`, `"minLength":2`, `"maxLength":0`, `"maxLength":2`, `"minLength":2,"maxLength":8`} {
		schema := jsonSchemaCompile(t, "{"+lengths+"}")
		for _, character := range []string{"a", "é", "😀", `\n`} {
			for count := range 10 {
				_, _, _ = encodeBothWays(t, schema, []byte(`"`+strings.Repeat(character, count)+`"`), validate.Options{})
			}
		}
	}
}

// A schema learns the order of fields from its first records, whichever goroutine has them.
func TestOnePassServesManyRecordsAtOnce(t *testing.T) {
	for _, schema := range onePassSchemas(t) {
		var workers sync.WaitGroup
		for seed := range uint64(4) {
			workers.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				for _, order := range workload.Orders()[:50] {
					var decoded any
					_ = json.Unmarshal(order, &decoded) // the workload is JSON
					for _, record := range [][]byte{[]byte(respell(random, decoded)), order} {
						once, _, _ := schema.Encode(nil, record, validate.Options{})
						if twice, _, _ := schema.IndexedOnly().Encode(nil, record, validate.Options{}); !bytes.Equal(once, twice) {
							t.Errorf("%s gives %x, but indexed %x", record, once, twice)
						}
					}
				}
			})
		}
		workers.Wait()
	}
}
