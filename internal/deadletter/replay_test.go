package deadletter_test

import (
	"testing"

	"schemagate/internal/access"
	"schemagate/internal/deadletter"
	"schemagate/internal/deadletter/replay"
	"schemagate/internal/test/pipelinetest"
)

var rename = replay.Fix{Patch: []byte(`[{"op":"move","from":"/amount","path":"/total"}]`)}

func replicaWithReplayer(t testing.TB, f *deadletter.Fleet) (*deadletter.Store, *replay.Replayer) {
	store, parts := f.Replica(), pipelinetest.Start(t, *f.Settings)
	return store, &replay.Replayer{DeadLetters: store, Pipeline: parts.Pipeline, Registry: parts.Registry, Logger: parts.Logger}
}

func TestLargeBacklogIsCountedInStepsAndResolvedInBatches(t *testing.T) {
	t.Parallel()
	const count, discarded = 20_000, 1234
	f := deadletter.NewFleet(t, 2)
	s, replayer := replicaWithReplayer(t, f)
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
