package jsonschema

import (
	"math/rand/v2"
	"testing"
)

func TestAPlainExpressionIsAnExpression(t *testing.T) {
	const letters = "aZ9_,,+#/?&.-*:% "
	random, plain := rand.New(rand.NewPCG(2, 2)), 0
	for range 100_000 {
		text := make([]byte, random.IntN(6))
		for i := range text {
			text[i] = letters[random.IntN(len(letters))]
		}
		if !isPlainExpression(text) {
			continue
		}
		if plain++; !templateExpression.Match(text) {
			t.Fatalf("%q passes for plain", text)
		}
	}
	if plain < 1000 {
		t.Errorf("only %d were plain", plain)
	}
}
