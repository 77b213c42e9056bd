package rollout

import (
	"testing"

	"schemagate/internal/config"
	"schemagate/internal/dev/devregistry"
	"schemagate/internal/kafka/state"
	"schemagate/registry"
	"schemagate/validate"
)

func TestASettledStandingAllocatesNothing(t *testing.T) {
	server, err := devregistry.Start(devregistry.Config{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	if _, _, err := server.Register("s", devregistry.Registration{Format: validate.Avro, Text: `"string"`}); err != nil {
		t.Fatal(err)
	}
	cache, err := registry.New(registry.Config{URL: server.URL()})
	if err != nil {
		t.Fatal(err)
	}
	defer cache.Close()
	m, ctx := &Manager{options: Options{Config: config.NewLive(config.Default()), Registry: cache}, view: view{changed: func() {}}}, t.Context()
	auto, staged := &config.Topic{}, &config.Topic{}
	auto.Rollout, staged.Rollout = config.AutoRollout, config.StagedRollout
	m.view.Apply(state.Entry{Key: "rollout/staged/a", Value: []byte(`{"subject":"s","version":1}`)})
	m.tracker(staged, place{"staged", "s"}).serving.Store(&Standing{})

	for topic, settings := range map[string]*config.Topic{"auto": auto, "staged": staged} {
		allocations := testing.AllocsPerRun(1000, func() {
			standing, err := m.Standing(ctx, settings, topic, "s")
			key, keyErr := m.KeyVersion(ctx, settings, "s")
			if err != nil || keyErr != nil || standing.Active != key {
				t.Fatal(standing, err, key, keyErr)
			}
		})
		if allocations > 0 {
			t.Errorf("%s allocates %v times", topic, allocations)
		}
	}
}
