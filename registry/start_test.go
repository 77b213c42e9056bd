package registry_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"schemagate/internal/test/testenv"
	"schemagate/registry"
)

// tight is a budget of eight requests, which no test outlasts.
const tight = 0.001

// filledBackup registers t0-value and so on, and has a cache look at each and at its key subject.
func (r *rig) filledBackup(topics int) registry.Backup {
	backup := new(memoryBackup)
	cache := r.cacheOn(backup, never)
	defer cache.Close()
	for i := range topics {
		r.register(fmt.Sprintf("t%d-value", i), record(fmt.Sprint("R", i)))
		must(cache.Latest(r.t.Context(), fmt.Sprintf("t%d-value", i)))
		must(cache.Optional(r.t.Context(), fmt.Sprintf("t%d-key", i)))
	}
	return backup
}

func (r *rig) restarted(backup registry.Backup, refresh time.Duration, perSecond float64) *registry.Cache {
	cache := must(registry.New(registry.Config{URL: r.front.URL, Refresh: refresh, RequestsPerSecond: perSecond, Backup: backup}))
	r.t.Cleanup(cache.Close)
	if err := cache.Ping(r.t.Context()); err != nil {
		r.t.Fatal(err)
	}
	return cache
}

func TestTheBackupAnswersWhatTheBudgetHasNoRoomFor(t *testing.T) {
	t.Parallel()
	const topics = 100
	r := newRig(t)
	cache := r.restarted(r.filledBackup(topics), never, tight)
	before := r.count("/versions/")
	together(topics, func(i int) {
		value, err := cache.Latest(t.Context(), fmt.Sprintf("t%d-value", i))
		key, keyErr := cache.Optional(t.Context(), fmt.Sprintf("t%d-key", i))
		if err != nil || keyErr != nil || key != nil || value.Source.Text != record(fmt.Sprint("R", i)) {
			t.Errorf("topic %d: got %v, %v and %v, %v", i, value, err, key, keyErr)
		}
	})
	if asked := r.count("/versions/") - before; asked > 8 {
		t.Errorf("%d requests were sent, which is over the budget", asked)
	}
}

func TestTheRegistryHasTheLastWordAfterACrowdedStart(t *testing.T) {
	t.Parallel()
	const topics = 30
	r := newRig(t)
	backup := r.filledBackup(topics)
	for i := range topics {
		r.register(fmt.Sprintf("t%d-value", i), strings.Replace(record(fmt.Sprint("R", i)), "int", "long", 1))
	}
	cache := r.restarted(backup, never, 20)
	for i := range topics {
		must(cache.Latest(t.Context(), fmt.Sprintf("t%d-value", i)))
	}
	for i := range topics {
		awaitLatest(t, cache, fmt.Sprintf("t%d-value", i), 2)
	}
}

func TestACrowdedCacheDoesNotUseWhatTheListOfSubjectsContradicts(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t), t.Context()
	backup := r.filledBackup(10)
	r.register("t8-key", `"int"`)
	r.send(http.MethodDelete, "/subjects/t9-value", nil)
	cache := r.restarted(backup, never, tight)
	for i := range 8 {
		must(cache.Latest(ctx, fmt.Sprintf("t%d-value", i)))
	}
	if key, err := cache.Optional(ctx, "t8-key"); key == nil && err == nil {
		t.Error("a key subject that exists was taken to be absent")
	}
	if _, err := cache.Latest(ctx, "t9-value"); err == nil {
		t.Error("a deleted subject was served")
	}
}

func TestACrowdedCacheDoesNotUseTheIDsOfARegistryThatWasReset(t *testing.T) {
	t.Parallel()
	const topics = 20
	r := newRig(t)
	backup := r.filledBackup(topics)
	r.reset()
	ids := make([]int, topics)
	for i := topics - 1; i >= 0; i-- {
		ids[i] = r.register(fmt.Sprintf("t%d-value", i), record(fmt.Sprint("R", i)))
	}
	cache := r.restarted(backup, never, tight)
	for i, id := range ids {
		if version, err := cache.Latest(t.Context(), fmt.Sprintf("t%d-value", i)); err == nil && version.ID != id {
			t.Errorf("topic %d has id %d, want %d", i, version.ID, id)
		}
	}
}

func TestPreloadLeavesTheBudgetToCallersThatWait(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.register("wanted", record("A"))
	cache := r.cache(never, tight)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		together(50, func(i int) { _, _ = cache.Preload(ctx, fmt.Sprint("other", i)) })
	}()
	testenv.Eventually(t, "the spare requests are used", func() bool { return r.count("/subjects/other") >= 4 })
	wanted := must(cache.Latest(t.Context(), "wanted"))
	if must(cache.Preload(t.Context(), "wanted")) != wanted {
		t.Error("a cached subject was loaded again")
	}
	cancel()
	<-ended
	if asked := r.count("/subjects/other"); asked != 4 {
		t.Errorf("%d subjects were preloaded, want the 4 that are spare", asked)
	}
}
