package registry_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"schemagate/internal/test/testenv"
	"schemagate/registry"
	"schemagate/validate"
)

func TestWithIDTakesOnlyTheSubjectsLiveVersions(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	deleted, old := r.register("v", record("Deleted")), r.register("v", record("Old"))
	r.register("v", record("Current"))
	other := r.register("other", record("Other"))
	r.send(http.MethodDelete, "/subjects/v/versions/1", nil)
	cache, ctx := r.cache(never, ample), t.Context()
	must(cache.Latest(ctx, "v"))
	must(cache.Latest(ctx, "other"))

	for _, id := range []int{deleted, other, 999, 0, -1} {
		wantError(t, errorOf(cache.WithID(ctx, "v", id)), registry.ErrNotFound, `subject "v"`)
	}
	if schema := must(cache.ByID(ctx, deleted)); schema.Source.Text != record("Deleted") {
		t.Errorf("got %s", schema.Source.Text)
	}
	wantError(t, errorOf(cache.ByID(ctx, 999)), registry.ErrNotFound, "schema id 999")

	fresh := r.register("v", record("Fresh"))
	for id, number := range map[int]int{old: 2, fresh: 4} {
		version, before := must(cache.WithID(ctx, "v", id)), r.count("")
		if version.Number != number || version != must(cache.WithID(ctx, "v", id)) || version != must(cache.Version(ctx, "v", number)) || r.count("") != before {
			t.Errorf("id %d: got %+v, and %d more requests", id, version, r.count("")-before)
		}
	}
}

func TestLookupFindsAndNeverRegisters(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.register("v", record("One"))
	r.register("v", record("Two"))
	cache, ctx := r.cache(never, ample), t.Context()
	pretty := strings.ReplaceAll(record("One"), ",", ",\r\n  ")
	for _, format := range []validate.Format{"", validate.Avro} {
		if version := must(cache.Lookup(ctx, "v", format, pretty)); version.Number != 1 {
			t.Errorf("got version %d", version.Number)
		}
	}
	if n := r.count("POST"); n != 1 {
		t.Errorf("%d look-ups, want 1", n)
	}
	for _, text := range []string{record("Secret"), `{"Secret`, ""} {
		err := errorOf(cache.Lookup(ctx, "v", "", text))
		if wantError(t, err, registry.ErrNotFound, ""); strings.Contains(err.Error(), "Secret") {
			t.Errorf("the error quotes the producer: %v", err)
		}
	}
	wantError(t, errorOf(cache.Lookup(ctx, "v", "XML", "<a/>")), registry.ErrNotFound, "format")
	wantError(t, errorOf(cache.Lookup(ctx, "none", validate.Avro, pretty)), registry.ErrNotFound, "none")
	if n := r.count("POST /subjects/v/versions"); n != 0 {
		t.Error("a look-up registered a schema")
	}
}

func TestRefreshFollowsRegistrationsAndDeletions(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	first := r.register("v", record("One"))
	cache, ctx := r.cache(often, ample), t.Context()
	awaitLatest(t, cache, "v", 1)
	r.register("v", record("Two"))
	third := r.register("v", record("Three"))
	awaitLatest(t, cache, "v", 3)
	must(cache.WithID(ctx, "v", first))
	must(cache.Lookup(ctx, "v", "", record("One")))

	r.send(http.MethodDelete, "/subjects/v/versions/3", nil)
	awaitLatest(t, cache, "v", 2)
	wantError(t, errorOf(cache.WithID(ctx, "v", third)), registry.ErrNotFound, "")

	r.send(http.MethodDelete, "/subjects/v/versions/1", nil)
	testenv.Eventually(t, "version 1 is gone", func() bool { return errors.Is(errorOf(cache.Version(ctx, "v", 1)), registry.ErrNotFound) })
	wantError(t, errorOf(cache.WithID(ctx, "v", first)), registry.ErrNotFound, "")
	wantError(t, errorOf(cache.Lookup(ctx, "v", "", record("One"))), registry.ErrNotFound, "")

	r.send(http.MethodDelete, "/subjects/v", nil)
	testenv.Eventually(t, "the subject is gone", func() bool { return errors.Is(errorOf(cache.Latest(ctx, "v")), registry.ErrNotFound) })
	r.register("v", record("One"))
	awaitLatest(t, cache, "v", 4)
}

func TestAnUnusableVersionLeavesTheLastGoodOneActive(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.register("v", record("One"))
	cache, ctx := r.cache(often, ample), t.Context()
	good := must(cache.Latest(ctx, "v"))

	broken := serving(map[string]object{"/subjects/v/versions/latest": {"id": 77, "version": 2, "schema": `{"type":"nonsense"}`}})
	r.inject(broken)
	testenv.Eventually(t, "the problem shows", func() bool { return cache.Problem("v") != nil })
	r.awaitMore("/latest", 3)
	wantUnusable(t, cache.Problem("v"), `version 2 of subject "v" (schema id 77)`)
	if must(cache.Latest(ctx, "v")) != good || must(cache.Recheck(ctx, "v")) != good || r.logged("cannot be used\" ") != 1 {
		t.Errorf("the good version is gone, or the log is not of one line:\n%s", &r.log)
	}
	wantUnusable(t, errorOf(r.cache(never, ample).Optional(ctx, "v")), "nonsense")

	r.send(http.MethodDelete, "/subjects/v/versions/1", nil)
	testenv.Eventually(t, "the deleted version no longer stands in", func() bool { return errorOf(cache.Latest(ctx, "v")) != nil })
	wantUnusable(t, errorOf(cache.Latest(ctx, "v")), "nonsense")

	r.register("v", record("Mended"))
	r.heal()
	awaitLatest(t, cache, "v", 2)
	if err := cache.Problem("v"); err != nil {
		t.Errorf("the problem outlived its cause: %v", err)
	}
}

func TestAnIDFromAResetRegistryIsCompiledAnew(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	id := r.register("a", record("Before"))
	cache, ctx := r.cache(never, ample), t.Context()
	must(cache.Latest(ctx, "a"))
	must(cache.ByID(ctx, id))

	r.reset()
	if r.register("b", record("After")) != id {
		t.Fatal("the test needs the id to be given out again")
	}
	if names := must(cache.Latest(ctx, "b")).Compiled.RecordNames(); names[0] != "After" {
		t.Errorf("got the schema %v", names)
	}
	// Not even an outage may bring the old schema back under that id.
	r.inject(replying(http.StatusInternalServerError, ""))
	wantError(t, errorOf(cache.Latest(ctx, "a")), registry.ErrUnavailable, "")
	if names := must(cache.ByID(ctx, id)).Compiled.RecordNames(); names[0] != "After" {
		t.Errorf("by id, got the schema %v", names)
	}
}

func TestContextsHaveTheirOwnIDsAndReferences(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	id := r.register("v", record("Default"))
	r.inject(serving(map[string]object{
		"/subjects/:.eu:v/versions/latest": {"id": id, "version": 1, "schema": `["null","Part"]`, "references": []object{{"name": "Part", "subject": "part", "version": 1}}},
		"/subjects/:.eu:part/versions/1":   {"id": id + 1, "version": 1, "schema": record("Part")},
	}))
	cache := r.cache(never, ample)
	plain, inContext := must(cache.Latest(t.Context(), "v")), must(cache.Latest(t.Context(), ":.eu:v"))
	if plain.Schema == inContext.Schema || must(cache.Latest(t.Context(), "v")) != plain || r.logged("reset") > 0 {
		t.Error("the same id in two contexts was taken for one schema")
	}
}
