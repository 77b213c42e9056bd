package fault

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

var dropSeparators = strings.NewReplacer("_", "", "-", "", " ", "", `"`, "")

// nearestByScan is the oracle: it measures the distance to each candidate with a library.
func nearestByScan(name string, candidates []string) string {
	if len(name) > maxComparedBytes {
		return ""
	}
	name = dropSeparators.Replace(strings.ToLower(name))
	best, bestDistance := "", min((utf8.RuneCountInString(name)+1)/3, 3)+1
	for _, candidate := range candidates[:min(len(candidates), maxCandidates)] {
		if distance := levenshtein.ComputeDistance(name, dropSeparators.Replace(strings.ToLower(candidate))); distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	return best
}

// randomNames has few letters, so that many names are near each other.
func randomNames(random *rand.Rand, letters []rune) (names []string) {
	count, length := []int{1, 5, 64, 65, 200, 500}[random.IntN(6)], []int{3, 8, 14}[random.IntN(3)]
	prefix := strings.Repeat("long", []int{0, 0, 1, 14}[random.IntN(4)])
	for range count {
		name := prefix
		for range random.IntN(length + 1) {
			name += string(letters[random.IntN(len(letters))])
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func misspell(random *rand.Rand, name string, letters []rune) string {
	word := []rune(name)
	for range random.IntN(5) {
		from := random.IntN(len(word) + 1)
		added := []rune{letters[random.IntN(len(letters))]}
		word = slices.Replace(word, from, min(from+random.IntN(2), len(word)), added[:random.IntN(2)]...)
	}
	return string(word)
}

func TestAFewMisspellingsGetTheHintsOfAFullScan(t *testing.T) {
	alphabets := []string{"ab", "abcAB_", "abcdefghijklmnopqrstuvwxyz0123456789_- \"", "aéÉжЖ名前İK_"}
	hinted, asked := 0, 0
	for seed := range uint64(600) {
		random := rand.New(rand.NewPCG(seed, 1))
		letters := []rune(alphabets[random.IntN(len(alphabets))])
		names := randomNames(random, letters)
		candidates, absent, share := NewNames(names).Candidates(), []string{}, random.Float64()
		for _, name := range names {
			if random.Float64() < share*share {
				candidates.Remove(name)
			} else {
				absent = append(absent, name)
			}
		}
		var record effort
		for range fullSearches {
			name := misspell(random, names[random.IntN(len(names))], append(letters, '?'))
			got, ok := candidates.nearest(name, &record)
			if want := nearestByScan(name, absent); got != want || ok != (want != "") {
				t.Fatalf("seed %d: %q is nearest to %q, want %q", seed, name, got, want)
			}
			if asked++; ok {
				hinted++
			}
		}
	}
	if hinted < asked/4 || hinted > asked*9/10 {
		t.Errorf("%d of %d names got a hint, so one outcome is hardly tested", hinted, asked)
	}
}

func numberedNames(format string, count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprintf(format, i))
	}
	return names
}

func TestOnlyTheFirstAbsentNamesAreSearched(t *testing.T) {
	names := append(numberedNames("field_%d", maxCandidates), "quantity")
	candidates := NewNames(names).Candidates()
	if got, ok := candidates.nearest("quantiy", new(effort)); ok {
		t.Errorf("got %q", got)
	}
	candidates.Remove("field_7")
	if got, _ := candidates.nearest("quantiy", new(effort)); got != "quantity" {
		t.Errorf("got %q", got)
	}
}

func TestARecordsSearchesAreBounded(t *testing.T) {
	candidates := NewNames(numberedNames("customer_address_line_%03d", 500)).Candidates()
	var record effort
	for i := range 1000 {
		candidates.nearest(fmt.Sprintf("customer_address_lxxxx%03d", i), &record)
	}
	if record.searches != fullSearches {
		t.Errorf("%d costly names were searched for, want %d", record.searches, fullSearches)
	}
	if got, _ := candidates.nearest("customerAddressLine499", &record); got != "customer_address_line_499" {
		t.Errorf("a name in another style got %q once the budget was spent", got)
	}
}

func TestEveryItemWithTheSameMisspellingGetsItsHint(t *testing.T) {
	candidates, list := NewNames([]string{"sku", "quantity", "unit_price"}).Candidates(), List{}
	for i := range 50 {
		if v := list.UnknownField("/quantiyt", "quantiyt", candidates); v.Hint != "did you mean quantity?" {
			t.Fatalf("item %d has the hint %q", i, v.Hint)
		}
	}
}
