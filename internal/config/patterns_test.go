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
				return matched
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
	longer := NewLive(Config{Topics: append(slices.Clip(config.Topics), Topic{Name: "*", TopicSettings: config.Defaults})}).Now().Topics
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

func TestAnEditedListDoesNotUseItsOldIndex(t *testing.T) {
	const lists = `{auth: {disabled: true}, topics: [{name: a}, {name: old}], teams: [{name: shop, producers: [old]}], quotas: [{producer: old}]}`
	edit := func(c *Config) {
		c.Topics[1].Name, c.Teams[0].Producers, c.Quotas[0].Producer = "new", []string{"new"}, "new"
	}
	check := func(what string, c *Config, listed string) {
		for _, name := range []string{"old", "new"} {
			_, topic := c.Topics.Find(name)
			if team, quota, want := c.Teams.Of(name) != "", c.QuotaOf(name) != nil, name == listed; topic != want || team != want || quota != want {
				t.Errorf("%s finds %q as a topic: %t, in a team: %t, in a quota: %t", what, name, topic, team, quota)
			}
		}
	}
	loaded := parse(t, lists)
	copied := Config{Topics: slices.Clone(loaded.Topics), Teams: slices.Clone(loaded.Teams), Quotas: slices.Clone(loaded.Quotas)}
	edit(&copied)
	check("an edited copy", &copied, "new")
	check("its original", &loaded, "old")
	if again := parse(t, lists); len(loaded.Changes(&again)) > 0 || &NewLive(loaded).Now().Topics[0] != &loaded.Topics[0] {
		t.Error("a list that was not edited counts as changed")
	}
	edit(&loaded)
	check("a config that was edited in place", NewLive(loaded).Now(), "new")
}

func TestOnlyAProducersGlobMatchesItsOwnText(t *testing.T) {
	config := parse(t, open+`
teams: [{name: shop, producers: ["till[1]"]}]
quotas: [{producer: "till[1]"}]`)
	for _, producer := range []string{"till[1]", "till1"} {
		if config.Teams.Of(producer) != "shop" || config.QuotaOf(producer) == nil {
			t.Errorf("%s has no team or no quota", producer)
		}
	}
	if _, granted := NewPatterns([]string{"orders[1]"}).First("orders[1]"); granted {
		t.Error("a grant matches its own text")
	}
}
