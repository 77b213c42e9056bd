package validate_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	hamba "github.com/hamba/avro/v2"
	"github.com/linkedin/goavro/v2"

	"schemagate/internal/test/workload"
	"schemagate/validate"
)

// avroType is a generated schema that can make values of itself, each both as
// JSON for us and as goavro holds it.
type avroType struct {
	schema string
	label  string // as goavro wraps it in a union
	value  func() (text string, native any)
}

type avroGenerator struct {
	*rand.Rand
	names int
}

func (g *avroGenerator) name() string {
	g.names++
	return fmt.Sprint("gen.T", g.names)
}

// integer is spread evenly over lengths, so that every size of varint is met.
func (g *avroGenerator) integer(bits int) int64 { return int64(g.Uint64()) >> (63 - g.IntN(bits)) }

func (g *avroGenerator) bytes(size int) (string, any) {
	content, runes := make([]byte, size), make([]rune, size)
	for i := range content {
		content[i] = byte(g.Uint32())
		runes[i] = rune(content[i])
	}
	return avroJSON(string(runes)), content
}

func avroJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func avroSame(value any) (string, any) { return avroJSON(value), value }

func (g *avroGenerator) scalar() avroType {
	name, size := g.name(), 1+g.IntN(5)
	types := []avroType{
		{`"null"`, "null", func() (string, any) { return "null", nil }},
		{`"boolean"`, "boolean", func() (string, any) { return avroSame(g.IntN(2) == 0) }},
		{`"int"`, "int", func() (string, any) { return avroSame(int32(g.integer(32))) }},
		{`"long"`, "long", func() (string, any) { return avroSame(g.integer(64)) }},
		{`"float"`, "float", func() (string, any) { return avroSame(float32(math.Ldexp(g.NormFloat64(), g.IntN(240)-140))) }},
		{`"double"`, "double", func() (string, any) { return avroSame(math.Ldexp(g.NormFloat64(), g.IntN(2000)-1050)) }},
		{`"string"`, "string", func() (string, any) { return avroSame(string([]rune("A\"\n<é€😀\x00")[:g.IntN(9)])) }},
		{`"bytes"`, "bytes", func() (string, any) { return g.bytes(g.IntN(6)) }},
		{fmt.Sprintf(`{"type":"fixed","name":%q,"size":%d}`, name, size), name, func() (string, any) { return g.bytes(size) }},
		{fmt.Sprintf(`{"type":"enum","name":%q,"symbols":["A","B","C"]}`, name), name, func() (string, any) { return avroSame(string('A' + g.Int32N(3))) }},
		{avroLogical("long", "timestamp-micros"), "long.timestamp-micros", func() (string, any) {
			return avroSame(time.UnixMicro(g.integer(53)).In(time.FixedZone("", (g.IntN(96)-48)*900)))
		}},
		{avroLogical("int", "date"), "int.date", func() (string, any) {
			day := time.Unix(g.integer(16)*86400, 0).UTC()
			return avroJSON(day.Format(time.DateOnly)), day
		}},
		{`{"type":"bytes","logicalType":"decimal","precision":38,"scale":4}`, "bytes.decimal", func() (string, any) {
			unscaled := new(big.Int).Mul(big.NewInt(g.integer(60)), big.NewInt(g.integer(60)))
			value := new(big.Rat).SetFrac(unscaled, big.NewInt(10_000))
			return value.FloatString(4), value
		}},
	}
	return types[g.IntN(len(types))]
}

func (g *avroGenerator) any(depth int) avroType {
	if depth == 0 {
		return g.scalar()
	}
	return []func(int) avroType{g.any, g.record, g.record, g.array, g.entries, g.union, g.union}[g.IntN(7)](depth - 1)
}

func (g *avroGenerator) record(depth int) avroType {
	name, types, fields := g.name(), make([]avroType, g.IntN(4)), []string{}
	// Some fields are named like wrappers, to tempt a misreading.
	names := [][]string{{"a", "b", "c"}, {"int", "map", "string"}}[g.IntN(2)]
	for i := range types {
		types[i] = g.any(depth)
		fields = append(fields, names[i]+":"+types[i].schema)
	}
	return avroType{avroRecord(name, fields...), name, func() (string, any) {
		members, native := []string{}, map[string]any{}
		for _, i := range g.Perm(len(types)) {
			text, value := types[i].value()
			members, native[names[i]] = append(members, avroJSON(names[i])+":"+text), value
		}
		return "{" + strings.Join(members, ",") + "}", native
	}}
}

func (g *avroGenerator) array(depth int) avroType {
	element := g.any(depth)
	return avroType{`{"type":"array","items":` + element.schema + `}`, "array", func() (string, any) {
		texts, native := []string{}, []any{}
		for range g.IntN(4) {
			text, value := element.value()
			texts, native = append(texts, text), append(native, value)
		}
		return "[" + strings.Join(texts, ",") + "]", native
	}}
}

func (g *avroGenerator) entries(depth int) avroType {
	element := g.any(depth)
	return avroType{`{"type":"map","values":` + element.schema + `}`, "map", func() (string, any) {
		members, native := []string{}, map[string]any{}
		for _, i := range g.Perm(4)[:g.IntN(3)] {
			key := []string{"", "long", "map", "null"}[i]
			text, value := element.value()
			members, native[key] = append(members, avroJSON(key)+":"+text), value
		}
		return "{" + strings.Join(members, ",") + "}", native
	}}
}

func (g *avroGenerator) union(depth int) avroType {
	var branches []avroType
	var schemas []string
	taken := map[string]bool{"union": true}
	for attempts := 1 + g.IntN(6); attempts > 0 || len(branches) == 0; attempts-- {
		branch := g.any(g.IntN(depth + 1))
		if base := avroWrapper(branch); !taken[base] {
			taken[base], branches, schemas = true, append(branches, branch), append(schemas, branch.schema)
		}
	}
	return avroType{avroUnion(schemas...), "union", func() (string, any) {
		branch := branches[g.IntN(len(branches))]
		text, value := branch.value()
		if branch.label == "null" {
			return text, nil
		}
		return "{" + avroJSON(avroWrapper(branch)) + ":" + text + "}", goavro.Union(branch.label, value)
	}}
}

// avroWrapper is the specification's name for a branch, which has no logical type in it.
func avroWrapper(branch avroType) string {
	if base, _, _ := strings.Cut(branch.label, "."); base != "gen" {
		return base
	}
	return branch.label
}

// avroRequireSameValue fails unless goavro reads both payloads whole, and alike.
// Values are compared in print because NaN does not equal itself.
func avroRequireSameValue(t *testing.T, oracle *goavro.Codec, ours, theirs []byte) {
	t.Helper()
	var printed [2]string
	for i, payload := range [][]byte{ours, theirs} {
		value, rest, err := oracle.NativeFromBinary(payload)
		if err != nil || len(rest) > 0 {
			t.Fatalf("goavro leaves %d bytes of %.100x (%v) under %.500s", len(rest), payload, err, oracle.Schema())
		}
		printed[i] = fmt.Sprint(value)
	}
	if printed[0] != printed[1] {
		t.Fatalf("ours is %.500s, theirs is %.500s, under %.500s", printed[0], printed[1], oracle.Schema())
	}
}

func TestAvroAgreesWithGoavro(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2000) {
		generated := (&avroGenerator{Rand: rand.New(rand.NewPCG(seed, 0))}).any(4)
		schema := avroCompile(t, generated.schema)
		oracle, err := goavro.NewCodec(generated.schema)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for range 10 {
			text, native := generated.value()
			theirs, err := oracle.BinaryFromNative(nil, native)
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			ours, result, err := encodeBothWays(t, schema, []byte(text), validate.Options{})
			if err != nil || !result.Valid() {
				t.Fatalf("seed %d: %s under %s: %v %+v", seed, text, generated.schema, err, result.Violations)
			}
			avroRequireSameValue(t, oracle, ours, theirs)
			avroRequireSameValue(t, oracle, avroRewrite(t, schema, theirs), theirs)
		}
	}
}

func TestAvroAgreesWithHambaOnTheWorkload(t *testing.T) {
	schema := avroCompile(t, workload.Avro)
	oracle, err := hamba.ParseWithCache(workload.Avro, "", &hamba.SchemaCache{})
	if err != nil {
		t.Fatal(err)
	}
	// Short blocks with sizes are a layout that we never write.
	library := hamba.Config{BlockLength: 2}.Freeze()
	for _, order := range workload.Orders() {
		var ours, again map[string]any
		if err := library.Unmarshal(oracle, avroHex(t, avroVerdict(t, schema, string(order), validate.Options{})), &ours); err != nil {
			t.Fatal(err)
		}
		theirs, err := library.Marshal(oracle, ours)
		if err != nil {
			t.Fatal(err)
		}
		if err := library.Unmarshal(oracle, avroRewrite(t, schema, theirs), &again); err != nil || !reflect.DeepEqual(ours, again) {
			t.Fatalf("%v became %v (%v)", ours, again, err)
		}

		sent := map[string]any{"gift": false, "coupon": nil, "labels": map[string]any{}}
		if err := json.Unmarshal(order, &sent); err != nil {
			t.Fatal(err)
		}
		ours["created_at"] = ours["created_at"].(time.Time).UnixMilli()
		if avroJSON(ours) != avroJSON(sent) {
			t.Fatalf("hamba reads %s as %s", order, avroJSON(ours))
		}
	}
}
