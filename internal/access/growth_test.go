package access

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"schemagate/internal/config"
)

// companyOf returns a config with that many topics, keys, quotas and teams. The last key is
// granted every topic, one by one. star ends each topic's and each producer's pattern.
func companyOf(t testing.TB, size int, star string) *config.Config {
	var topics, keys, quotas, teams, granted []string
	for i := range size {
		granted = append(granted, fmt.Sprintf(`"team%d.orders%s"`, i, star))
		topics = append(topics, fmt.Sprintf("{name: %s}", granted[i]))
		quotas = append(quotas, fmt.Sprintf(`{producer: "app%d.eu%s", records_per_second: 1}`, i, star))
		teams = append(teams, fmt.Sprintf(`{name: team%d, producers: ["app%[1]d.eu%s"]}`, i, star))
		grant := granted[i:]
		if i == size-1 {
			grant = granted
		}
		keys = append(keys, fmt.Sprintf(`{name: app%d.eu, sha256: "%x", role: producer, topics: [%s]}`, i, sha256.Sum256(fmt.Append(nil, "key", i)), strings.Join(grant, ", ")))
	}
	list := func(entries []string) string { return "[" + strings.Join(entries, ", ") + "]" }
	text := fmt.Sprintf("{topics: %s, auth: {keys: %s}, quotas: %s, teams: %s}", list(topics), list(keys), list(quotas), list(teams))
	settings, err := config.Parse("company", []byte(text), config.Default())
	if err != nil {
		t.Fatal(err)
	}
	return &settings
}

// lookUps returns all that a request asks of the config, for the last entry of each list.
func lookUps(t testing.TB, size int, star string) func() {
	settings, guard := companyOf(t, size, star), new(Guard)
	guard.latest.Store(new(Directory))
	key, topic := fmt.Sprint("key", size-1), fmt.Sprintf("team%d.orders", size-1)
	return func() {
		caller, _, err := guard.Directory(settings).HolderOf(t.Context(), key)
		_, notOpen := settings.Topic(topic)
		if err != nil || notOpen != nil || !caller.MayUse(topic) || settings.QuotaOf(caller.Name) == nil || settings.Teams.Of(caller.Name) == "" {
			t.Fatal("a look-up found nothing")
		}
	}
}

// BenchmarkGrowthConfigLookUps takes turns between a config with one entry in each list and one with 1,000.
func BenchmarkGrowthConfigLookUps(b *testing.B) {
	for name, star := range map[string]string{"names": "", "globs": "*"} {
		b.Run(name, func(b *testing.B) {
			const turn = 100
			configs := [2]func(){lookUps(b, 1, star), lookUps(b, 1000, star)}
			// The quickest turn is the one that other work disturbed least.
			quickest := [2]time.Duration{time.Hour, time.Hour}
			for b.Loop() {
				for i, lookUp := range configs {
					started := time.Now()
					for range turn {
						lookUp()
					}
					quickest[i] = min(quickest[i], time.Since(started))
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(quickest[0])/turn, "ns-with-1")
			b.ReportMetric(float64(quickest[1])/turn, "ns-with-1000")
			b.ReportMetric(float64(quickest[1])/float64(quickest[0]), "times")
		})
	}
}
