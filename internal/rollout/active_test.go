package rollout

import (
	"testing"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/dev/devregistry"
	"schemagate/internal/kafka/state"
	"schemagate/registry"
	"schemagate/validate"
)

func TestKnownVersionsAllocateNothing(t *testing.T) {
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
	finder := contract.NewVersionFinder(cache, time.Minute)
	m, ctx := &Manager{options: Options{Config: config.NewLive(config.Default()), Registry: cache, Finder: finder}, decisions: decisionView{changed: func() {}}}, t.Context()
	auto, staged := &config.Topic{}, &config.Topic{}
	auto.Rollout, staged.Rollout = config.AutoRollout, config.StagedRollout
	m.decisions.Apply(state.Entry{Key: "rollout/staged/a", Value: []byte(`{"subject":"s","version":1}`)})
	m.tracker(staged, place{"staged", "s"}).serving.Store(&selection{})

	for topic, settings := range map[string]*config.Topic{"auto": auto, "staged": staged} {
		allocations := testing.AllocsPerRun(1000, func() {
			versions, err := m.Versions(ctx, settings, topic, "s")
			key, keyErr := finder.Newest(ctx, contract.Usage{Topic: settings, Subject: "s", Part: contract.Key})
			if err != nil || keyErr != nil || versions.Active != key {
				t.Fatal(versions, err, key, keyErr)
			}
		})
		if allocations > 0 {
			t.Errorf("%s allocates %v times", topic, allocations)
		}
	}
}
