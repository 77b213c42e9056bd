package validate_test

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"schemagate/internal/test/workload"
	"schemagate/validate"
)

// checkBothWays is Check, held to what it gives without its skim.
func checkBothWays(t testing.TB, schema *validate.Schema, payload []byte, options validate.Options) (valid bool) {
	t.Helper()
	result, err := schema.Check(payload, options)
	read, readErr := schema.IndexedOnly().Check(payload, options)
	if !errors.Is(err, validate.ErrTimeout) && (!reflect.DeepEqual(result, read) || (err == nil) != (readErr == nil)) {
		t.Fatalf("%x under %+v\ngives %+v, %v\nbut without a skim %+v, %v", payload, options.Limits, result, err, read, readErr)
	}
	return err == nil && result.Valid()
}

type skimSample struct {
	schema  *validate.Schema
	payload []byte
}

// skimSamples returns valid payloads of the workload, and of generated schemas and messages.
func skimSamples(t testing.TB) (samples []skimSample) {
	add := func(schema *validate.Schema, text []byte) {
		if payload, result, err := schema.Encode(nil, text, validate.Options{}); err == nil && result.Valid() {
			samples = append(samples, skimSample{schema, payload})
		}
	}
	for _, source := range []validate.Source{
		{Format: validate.Avro, Text: workload.Avro}, {Format: validate.JSONSchema, Text: workload.JSONSchema}, {Format: validate.Protobuf, Text: workload.Protobuf},
	} {
		schema, err := validate.Compile(source)
		if err != nil {
			t.Fatal(err)
		}
		for _, order := range workload.Orders()[:40] {
			add(schema, order)
		}
	}
	for seed := range uint64(400) {
		generated := (&avroGenerator{Rand: rand.New(rand.NewPCG(seed, 1))}).any(4)
		text, _ := generated.value()
		add(avroCompile(t, generated.schema), []byte(text))
	}
	for _, oracle := range protoOracles(t) {
		for _, sample := range protoSamples(t, oracle, 100) {
			samples = append(samples, skimSample{oracle.schema, sample.payload})
			add(oracle.schema, sample.json) // The gateway writes a oneof's field in its place, and protobuf-go last.
		}
	}
	return samples
}

func TestASkimChangesNoResult(t *testing.T) {
	t.Parallel()
	random, verdicts := rand.New(rand.NewPCG(4, 4)), map[bool]int{}
	for _, sample := range skimSamples(t) {
		for i := 0; i < 30 && len(sample.payload) > 0; i++ {
			changed, at := slices.Clone(sample.payload), random.IntN(len(sample.payload))
			switch i % 5 {
			case 0:
				changed = changed[:at]
			case 1:
				changed = slices.Insert(changed, at, changed[random.IntN(at+1):at]...)
			case 2:
				changed[at] = byte(random.IntN(256))
			default:
				changed[at] ^= 1 << random.IntN(8)
			}
			verdicts[checkBothWays(t, sample.schema, changed, validate.Options{DropUnknownFields: i%2 == 0})]++
		}
	}
	if verdicts[true] < 3000 || verdicts[false] < 3000 {
		t.Errorf("too few of one verdict to tell: %v", verdicts)
	}
}

func TestASkimMeetsTheSameLimits(t *testing.T) {
	t.Parallel()
	for _, sample := range skimSamples(t) {
		for nesting := 1; nesting < 8; nesting++ {
			checkBothWays(t, sample.schema, sample.payload, validate.Options{Limits: validate.Limits{Nesting: nesting}})
		}
		if sample.schema.Format() == validate.JSONSchema { // Its one pass takes fewer steps.
			continue
		}
		// The search ends on either side of the least budget that is enough.
		for tooFew, enough := 0, 1<<14; enough-tooFew > 1; {
			if steps := (tooFew + enough) / 2; checkBothWays(t, sample.schema, sample.payload, validate.Options{Limits: validate.Limits{Steps: steps}}) {
				enough = steps
			} else {
				tooFew = steps
			}
		}
	}
}

func FuzzSkim(f *testing.F) {
	samples := skimSamples(f)
	for i := 0; i < len(samples); i += 20 {
		f.Add(uint16(i), samples[i].payload)
	}
	f.Fuzz(func(t *testing.T, pick uint16, payload []byte) {
		checkBothWays(t, samples[int(pick)%len(samples)].schema, payload, validate.Options{Limits: validate.Limits{RecordBytes: 10_000}})
	})
}
