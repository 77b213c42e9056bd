package config

import (
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
)

func TestPatternsFindWhatAScanOfTheListFinds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func(parts ...string) string {
		var joined strings.Builder
		for range random.IntN(5) {
			joined.WriteString(parts[random.IntN(len(parts))])
		}
		return joined.String()
	}
	for range 2000 {
		list := make([]string, random.IntN(12))
		for i := range list {
			list[i] = text("a", "b", "é", "/", "*", "?", "[ab]", "[^a]", `\*`, `\a`, `\`, "[", "]")
		}
		patterns := NewPatterns(list)
		for range 50 {
			name := text("a", "a", "b", "é", "/", "*", "]", "[")
			want := slices.IndexFunc(list, func(pattern string) bool {
				matched, _ := path.Match(pattern, name)
				return matched || pattern == name
			})
			if got, found := patterns.First(name); found != (want >= 0) || found && got != want {
				t.Fatalf("%q in %q: got %d, %v, want %d", name, list, got, found, want)
			}
		}
	}
}

func TestALoadedListIsNotIndexedAgain(t *testing.T) {
	config := parse(t, open+`
topics: [{name: orders}, {name: "logs.*", dead_letter_topic: "dead.{topic}"}]
teams: [{name: shop, producers: ["till*"]}]
quotas: [{producer: "till*"}]`)
	longer := config.Topics.With(Topic{Name: "*", TopicSettings: config.Defaults})
	allocations := testing.AllocsPerRun(10, func() {
		_, listed := config.Topics.Find("clicks")
		last, _ := longer.Find("clicks")
		_, deadLetters := longer.Find("dead.logs.eu")
		if listed || last != &longer[2] || deadLetters || config.Teams.Of("till1") != "shop" || config.QuotaOf("till1") == nil {
			t.Error("a look-up gave the wrong entry")
		}
	})
	if allocations != 0 {
		t.Errorf("the look-ups made %v allocations", allocations)
	}
}
