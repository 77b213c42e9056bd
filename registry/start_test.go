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
		r.register(fmt.Sprintf("t%d-value", i), widened(fmt.Sprint("R", i)))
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

func widened(name string) string { return strings.Replace(record(name), "int", "long", 1) }

// crowd spends what a tight budget has for names that may be made up.
func crowd(ctx context.Context, cache *registry.Cache) {
	for i := range 3 {
		_, _ = cache.Latest(ctx, fmt.Sprint("unknown", i)) // Only the requests matter.
	}
}

func TestACrowdedCacheAsksWhetherAnOlderVersionIsLive(t *testing.T) {
	t.Parallel()
	spaced := record("A") + " "
	for name, older := range map[string]func(context.Context, *registry.Cache) (*registry.Version, error){
		"id":     func(ctx context.Context, c *registry.Cache) (*registry.Version, error) { return c.WithID(ctx, "a", 1) },
		"number": func(ctx context.Context, c *registry.Cache) (*registry.Version, error) { return c.Version(ctx, "a", 1) },
		"text": func(ctx context.Context, c *registry.Cache) (*registry.Version, error) {
			return c.Lookup(ctx, "a", "", spaced)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, backup, ctx := newRig(t), new(memoryBackup), t.Context()
			r.register("a", record("A"))
			r.register("a", widened("A"))
			crowded := func() *registry.Cache {
				cache := r.restarted(backup, never, tight)
				must(cache.Latest(ctx, "a"))
				crowd(ctx, cache)
				return cache
			}
			must(older(ctx, r.cacheOn(backup, never)))

			cache, before := crowded(), r.count("/a/versions/1 ")
			if version, err := older(ctx, cache); err != nil || version.Number != 1 || r.count("/a/versions/1 ") != before+1 {
				t.Errorf("got %v, %v for a live version, after %d requests for it", version, err, r.count("/a/versions/1 ")-before)
			}
			r.send(http.MethodDelete, "/subjects/a/versions/1", nil)
			r.send(http.MethodDelete, "/subjects/a/versions/1?permanent=true", nil)
			if _, err := older(ctx, crowded()); err == nil {
				t.Error("a deleted version was served")
			}
		})
	}
}

func TestTheBackupHelpsWithAnIDWhoseTurnOthersHaveTaken(t *testing.T) {
	t.Parallel()
	r, backup, ctx := newRig(t), new(memoryBackup), t.Context()
	id := r.register("a", record("A"))
	r.register("a", widened("A"))
	must(r.cacheOn(backup, never).WithID(ctx, "a", id))

	// The budget is not crowded when the lookup begins. The guesses run out during its first request.
	cache := r.restarted(backup, never, tight)
	r.inject(func(_ http.ResponseWriter, request *http.Request) bool {
		if strings.HasSuffix(request.URL.Path, "/latest") {
			together(3, func(i int) { _, _ = cache.ByID(ctx, 100+i) }) // Only the requests matter.
		}
		return false
	})
	if version, err := cache.WithID(ctx, "a", id); err != nil || version.Number != 1 {
		t.Errorf("got %v, %v", version, err)
	}
}

func TestTheBackupsLatestVersionDoesNotOutliveTheRegistrysAnswer(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t), t.Context()
	backup := r.filledBackup(1)
	r.register("t0-value", widened("R0"))
	r.send(http.MethodDelete, "/subjects/t0-value/versions/1", nil)
	cache := r.restarted(backup, never, tight)
	crowd(ctx, cache)
	saved := must(cache.Latest(ctx, "t0-value"))
	if saved.Number != 1 || cache.Confirmed("t0-value") {
		t.Fatalf("got version %d, which is not the backup's", saved.Number)
	}
	must(cache.Confirm(ctx, registry.Refusal{Subject: "t0-value", Judged: time.Now()}))
	if _, err := cache.WithID(ctx, "t0-value", saved.ID); err == nil || !cache.Confirmed("t0-value") {
		t.Error("a deleted version was served after the registry had answered")
	}
}

func TestAResetDropsAllThatCameFromTheBackup(t *testing.T) {
	t.Parallel()
	const topics = 30
	// With no other schemas first, the old ids are used again. With many, only the numbers are.
	for _, others := range []int{0, topics} {
		r, ctx := newRig(t), t.Context()
		backup := r.filledBackup(topics)
		r.reset()
		for i := range others {
			r.register(fmt.Sprint("other", i), record(fmt.Sprint("Other", i)))
		}
		ids := make([]int, topics)
		for i := topics - 1; i >= 0; i-- {
			ids[i] = r.register(fmt.Sprintf("t%d-value", i), record(fmt.Sprint("R", i)))
		}
		cache := r.restarted(backup, never, tight)
		crowd(ctx, cache)
		for i := range topics {
			must(cache.Latest(ctx, fmt.Sprintf("t%d-value", i)))
			must(cache.Optional(ctx, fmt.Sprintf("t%d-key", i)))
		}
		must(cache.Confirm(ctx, registry.Refusal{Subject: "t0-value", Judged: time.Now()}))
		for i, id := range ids {
			if version, err := cache.Latest(ctx, fmt.Sprintf("t%d-value", i)); err == nil && version.ID != id {
				t.Errorf("topic %d has id %d, want %d", i, version.ID, id)
			}
		}
		wantError(t, errorOf(cache.Optional(ctx, "t9-key")), registry.ErrUnavailable, "budget")
	}
}

func TestOneDeletedVersionLeavesTheBackupInUseForOtherSubjects(t *testing.T) {
	t.Parallel()
	const topics = 100
	r, ctx := newRig(t), t.Context()
	backup := r.filledBackup(topics)
	r.register("t0-value", widened("R0"))
	must(r.cacheOn(backup, never).Latest(ctx, "t0-value"))
	r.send(http.MethodDelete, "/subjects/t0-value/versions/2", nil)
	cache := r.restarted(backup, never, tight)
	for i := range topics {
		if version, err := cache.Latest(ctx, fmt.Sprintf("t%d-value", i)); err != nil || version.Number != 1 {
			t.Fatalf("topic %d: got %v, %v", i, version, err)
		}
	}
}

func TestASavedAbsenceIsAskedForByNameBeforeTheFirstRefresh(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t), t.Context()
	backup := r.filledBackup(1)
	// An alias answers by name, and is not in the list of subjects.
	r.inject(serving(map[string]object{"/subjects/t0-key/versions/latest": {"subject": "keys", "version": 1, "id": 99, "schema": `"int"`}}))
	cache := r.restarted(backup, never, 4)
	crowd(ctx, cache)
	testenv.Eventually(t, "the alias is found", func() bool { return must(cache.Optional(ctx, "t0-key")) != nil })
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
