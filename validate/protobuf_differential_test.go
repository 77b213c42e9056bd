package validate_test

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"schemagate/validate"
)

// protoSample is one generated message, as protobuf-go writes it.
type protoSample struct{ json, payload []byte }

func protoSamples(t testing.TB, oracle protoOracle, count int) []protoSample {
	generator := protoGenerator{oracle, rand.New(rand.NewPCG(1, 2))}
	samples := make([]protoSample, count)
	for i := range samples {
		message := generator.generate(oracle.message, 0).Interface()
		spelling := protojson.MarshalOptions{Resolver: oracle.types, UseProtoNames: i%2 == 0, UseEnumNumbers: i%3 == 0, EmitUnpopulated: i%7 == 0}
		text, err := spelling.Marshal(message)
		if err != nil {
			t.Fatal(err)
		}
		payload, err := proto.MarshalOptions{Deterministic: true}.MarshalAppend([]byte{0}, message)
		if err != nil {
			t.Fatal(err)
		}
		samples[i] = protoSample{text, payload}
	}
	return samples
}

func TestProtobufAgreesWithProtobufGoOnGeneratedMessages(t *testing.T) {
	t.Parallel()
	for _, oracle := range protoOracles(t) {
		for _, sample := range protoSamples(t, oracle, 500) {
			if !protoCompareJSON(t, oracle, sample.json) {
				t.Fatalf("refused %s", sample.json)
			}
			if !protoCompareBinary(t, oracle, sample.payload) {
				t.Fatalf("refused protobuf-go's bytes for %s", sample.json)
			}
		}
	}
}

var protoReplacements = []string{
	`null`, `true`, `0`, `-0`, `-1`, `3`, `1.0`, `1.5`, `1e2`, `100e-2`, `1e-2`, `1e39`, `1e309`, `2147483648`, `-2147483649`, `4294967296`,
	`9223372036854775808`, `18446744073709551615`, `18446744073709551616`, `""`, `"1"`, `"01"`, `" 1"`, `"1e2"`, `"+1"`, `"NaN"`, `"nan"`,
	`"-Infinity"`, `"true"`, `"GREEN"`, `"LARGE"`, `"YQ"`, `"YQ="`, `"-_8="`, `"+_8="`, `"1.5s"`, `"-0.5s"`, `"315576000001s"`, `"0.0000000001s"`,
	`"2026-02-30T00:00:00Z"`, `"2026-01-01T00:00:00.5+05:30"`, `"0000-01-01T00:00:00Z"`, `"a_b"`, `"a,,b"`, `[]`, `[null]`, `[1]`, `{}`, `{"x":1}`,
	`"card"`, `"split"`, `"order_id"`, `"orderId"`, `"@type"`, `"value"`, `"id"`, `"x/t.All.Inner"`, `"x/t.Missing"`,
}

// protoMutate replaces one name or value of a JSON text.
func protoMutate(random *rand.Rand, text []byte) []byte {
	var starts []int
	for decoder := jsontext.NewDecoder(bytes.NewReader(text)); ; {
		offset := int(decoder.InputOffset())
		token, err := decoder.ReadToken()
		if err != nil {
			break
		}
		isName := bytes.HasPrefix(text[decoder.InputOffset():], []byte(":"))
		if token.Kind() != '}' && token.Kind() != ']' && (!isName || random.IntN(8) == 0) {
			starts = append(starts, len(text)-len(bytes.TrimLeft(text[offset:], " ,:")))
		}
	}
	start := protoPick(random, starts...)
	old, _ := jsontext.NewDecoder(bytes.NewReader(text[start:])).ReadValue()
	return slices.Concat(text[:start], []byte(protoPick(random, protoReplacements...)), text[start+len(old):])
}

func TestProtobufAgreesWithProtojsonOnMutatedJSON(t *testing.T) {
	t.Parallel()
	random, verdicts := rand.New(rand.NewPCG(3, 4)), map[bool]int{}
	for _, oracle := range protoOracles(t) {
		for _, sample := range protoSamples(t, oracle, 300) {
			for range 10 {
				verdicts[protoCompareJSON(t, oracle, protoMutate(random, sample.json))]++
			}
		}
	}
	if t.Logf("accepted %d, refused %d", verdicts[true], verdicts[false]); min(verdicts[true], verdicts[false]) < 500 {
		t.Fatal("the mutations are too one-sided to prove anything")
	}
}

func TestProtobufAcceptsNoMutatedBinaryThatProtobufGoRefuses(t *testing.T) {
	t.Parallel()
	random, verdicts := rand.New(rand.NewPCG(5, 6)), map[bool]int{}
	for _, oracle := range protoOracles(t) {
		samples := protoSamples(t, oracle, 300)
		for _, sample := range samples {
			for range 3 {
				changed, at := slices.Clone(sample.payload), 1+random.IntN(len(sample.payload))
				verdicts[protoCompareBinary(t, oracle, changed[:at])]++
				verdicts[protoCompareBinary(t, oracle, slices.Concat(changed, protoPick(random, samples...).payload[1:]))]++
				changed[min(at, len(changed)-1)] ^= 1 << random.IntN(8)
				verdicts[protoCompareBinary(t, oracle, changed)]++
			}
		}
	}
	if t.Logf("accepted %d, refused %d", verdicts[true], verdicts[false]); min(verdicts[true], verdicts[false]) < 500 {
		t.Fatal("the mutations are too one-sided to prove anything")
	}
}

// Where we differ from protojson on purpose; docs/reference/protobuf.md gives the reasons.
var (
	protoOnlyWeAccept = regexp.MustCompile(`unable to resolve "[^ ]*(google|confluent)\.|invalid google.protobuf.Duration value "[-+]?0\d`)
	protoOnlyWeRefuse = regexp.MustCompile(`^"-?\d[\d.eE+-]*[^\d"]|^"?-?[\d.]+[eE][-+]?"?$|^"[-+]?\.s"$|,\d{10}`)
)

// protoCompareJSON holds Encode to protojson's verdict and message.
func protoCompareJSON(t testing.TB, oracle protoOracle, text []byte) (accepted bool) {
	t.Helper()
	payload, result := protoEncode(t, oracle.schema, string(text), validate.Options{})
	want, err := oracle.fromJSON(bytes.TrimPrefix(text, []byte("\uFEFF")))
	switch {
	case result.Valid() && err == nil:
		oracle.requireSame(t, payload, want, text)
	case result.Valid() && !protoOnlyWeAccept.MatchString(err.Error()):
		t.Fatalf("we accept %s, but: %v", text, err)
	case !result.Valid() && err == nil:
		v := result.Violations[0]
		if v.Code != validate.CodeSyntax && v.Code != validate.CodeLimit && !protoOnlyWeRefuse.MatchString(v.Got) && !protoIsClosedEnumNumber(v) {
			t.Fatalf("protojson accepts %s, but: %+v", text, v)
		}
	}
	if result.Valid() && !protoCompareBinary(t, oracle, payload) {
		t.Fatalf("Check refuses what Encode wrote for %s", text)
	}
	return result.Valid()
}

func protoIsClosedEnumNumber(v validate.Violation) bool {
	return v.Code == validate.CodeEnum && (v.Expected == `"SMALL" or "LARGE"` || v.Expected == `"ONE"`) && jsontext.Value(v.Got).Kind() == '0'
}

// protoCompareBinary requires that protobuf-go can read whatever Check accepts,
// and that its JSON can be encoded again.
func protoCompareBinary(t testing.TB, oracle protoOracle, payload []byte) (accepted bool) {
	t.Helper()
	if !protoCheck(t, oracle.schema, payload, validate.Options{}).Valid() || payload[0] != 0 {
		return false
	}
	want, err := oracle.fromBinary(payload[1:])
	if err != nil {
		t.Fatalf("we accept %x, but: %v", payload, err)
	}
	if _, err := (protojson.MarshalOptions{Resolver: oracle.types}).Marshal(want); err != nil {
		if !protoHasNoJSONForm.MatchString(err.Error()) {
			t.Fatalf("we accept %x, but: %v", payload, err)
		}
		return true
	}
	text, err := oracle.schema.AppendJSON(nil, payload, validate.Options{})
	if err != nil {
		t.Fatalf("no JSON for %x: %v", payload, err)
	}
	again, result := protoEncode(t, oracle.schema, string(text), validate.Options{})
	if !result.Valid() {
		t.Fatalf("Encode refuses %s, from %x: %+v", text, payload, result.Violations)
	}
	oracle.requireSame(t, again, want, text)
	return true
}

var protoHasNoJSONForm = regexp.MustCompile(`unable to resolve|FieldMask.paths contains`)

func FuzzProtobufEncode(f *testing.F) {
	oracles := protoOracles(f)
	for i, oracle := range oracles {
		for _, sample := range protoSamples(f, oracle, 20) {
			f.Add(uint8(i), sample.json)
		}
	}
	for _, c := range protoEncodeCases {
		f.Add(uint8(0), []byte(c.json))
	}
	f.Fuzz(func(t *testing.T, schema uint8, text []byte) {
		protoCompareJSON(t, oracles[int(schema)%len(oracles)], text)
	})
}

func FuzzProtobufCheck(f *testing.F) {
	oracles := protoOracles(f)
	for i, oracle := range oracles {
		for _, sample := range protoSamples(f, oracle, 20) {
			f.Add(uint8(i), sample.payload)
		}
	}
	f.Fuzz(func(t *testing.T, schema uint8, payload []byte) {
		protoCompareBinary(t, oracles[int(schema)%len(oracles)], payload)
	})
}
