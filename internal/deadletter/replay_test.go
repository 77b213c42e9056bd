package deadletter_test

import (
	"testing"

	"schemagate/internal/access"
	"schemagate/internal/contract"
	"schemagate/internal/deadletter"
	"schemagate/internal/deadletter/replay"
	"schemagate/internal/halt"
	"schemagate/internal/ingest"
	"schemagate/internal/ingest/inflight"
	"schemagate/internal/ingest/quota"
	"schemagate/internal/rollout"
)

var rename = replay.Fix{Patch: []byte(`[{"op":"move","from":"/amount","path":"/total"}]`)}

func replicaWithReplayer(f *deadletter.Fleet) (*deadletter.Store, *replay.Replayer) {
	var replayer *replay.Replayer
	f.OnReplica = func(o deadletter.Options) {
		finder := contract.NewVersionFinder(o.Registry, f.Settings.Registry.Refresh)
		rollouts := rollout.New(rollout.Options{Finder: finder, Config: o.Config, Registry: o.Registry, State: o.State, Logger: o.Logger})
		pipeline := ingest.New(ingest.Options{
			Judge: contract.NewJudge(contract.Options{Registry: o.Registry, Finder: finder, Rollouts: rollouts, KafkaLacks: o.Kafka.Lacks, Logger: o.Logger}),
			Kafka: o.Kafka, Halts: halt.New(o.State, o.Logger), Rollout: rollouts,
			Quotas: quota.New(o.Config), Budget: inflight.New(o.Config), Idempotency: f.Settings.Idempotency,
		})
		replayer = &replay.Replayer{Pipeline: pipeline, Registry: o.Registry, Logger: o.Logger}
	}
	store := f.Replica()
	replayer.DeadLetters = store
	return store, replayer
}

func TestLargeBacklogIsCountedInStepsAndResolvedInBatches(t *testing.T) {
	t.Parallel()
	const count, discarded = 20_000, 1234
	f := deadletter.NewFleet(t, 2)
	s, replayer := replicaWithReplayer(f)
	f.Fill(s, count)
	if backlog, err := s.CountOpen(t.Context(), f.Settings, access.Everything(), f.Topic); err != nil || !backlog.Counting || backlog.Open == 0 {
		t.Errorf("the first call gave %+v, %v", backlog, err)
	}
	f.WantOpen(s, count)
	f.Discard(s, discarded)
	f.WantOpen(s, count-discarded)

	replayed := 0
	for request := (deadletter.Request{Scope: access.Everything(), Topic: f.Topic, Filter: &deadletter.Filter{}}); ; {
		outcome, err := replayer.Replay(t.Context(), f.Settings, request, rename)
		if err != nil {
			t.Fatal(err)
		}
		// Only a machine so busy that the call's time runs out needs a second.
		if replayed, request.Cursor = replayed+outcome.Counts[deadletter.StatusReplayed], outcome.Cursor; outcome.Cursor == "" {
			break
		}
	}
	if entries := s.ResolutionCount(); replayed != count-discarded || entries > 30 {
		t.Errorf("%d were replayed, and noted in %d entries", replayed, entries)
	}
	f.WantOpen(s, 0)
}
