package registry_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"schemagate/internal/dev/devregistry"
	"schemagate/internal/test/registrytest"
	"schemagate/internal/test/testenv"
	"schemagate/registry"
	"schemagate/validate"
)

// Each way is a path of the registry's URL under which the names "v" and
// "v-key" lead to the subjects target and target+"-key".
var ways = map[string]struct{ path, alias, target string }{
	"the default context":          {"", "", "v"},
	"a context":                    {"/contexts/.prod", "", ":.prod:v"},
	"a context without its dot":    {"/contexts/prod/", "", ":.prod:v"},
	"an alias":                     {"", "v", "real"},
	"an alias in a context":        {"/contexts/.prod", ":.prod:v", ":.prod:real"},
	"an alias for another context": {"", "v", ":.prod:real"},
}

func cacheWith(t *testing.T, config registry.Config) *registry.Cache {
	cache := must(registry.New(config))
	t.Cleanup(cache.Close)
	return cache
}

func TestOnlyASubjectsOwnVersionsAreFoundUnderAnyName(t *testing.T) {
	t.Parallel()
	for name, way := range ways {
		t.Run(name, func(t *testing.T) {
			r, ctx := registrytest.Start(t), t.Context()
			context := way.target[:strings.LastIndex(way.target, ":")+1]
			r.Register(context+"part", validate.Avro, record("Part"))
			const oldText = `["null","Part"]`
			part := devregistry.Reference{Name: "Part", Subject: "part", Version: 1}
			old := r.Register(way.target, validate.Avro, oldText, part)
			r.Register(way.target, validate.Avro, `["Part","null"]`, part)
			other := r.Register(context+"other", validate.Avro, record("Other"))
			var staged int
			for i := range 6 {
				staged = r.Register(":.staging:v", validate.Avro, record(fmt.Sprint("Staged", i)))
			}
			if context != "" {
				r.Register("part", validate.Avro, record("WrongPart"))
			}
			if way.alias != "" {
				r.Alias(way.alias, way.target)
			}

			cache := cacheWith(t, registry.Config{URL: r.URL + way.path, Refresh: never, RequestsPerSecond: ample})
			version, err := cache.WithID(ctx, "v", old)
			if err != nil || version.Number != 1 || version.Subject != "v" || version.Source.References[0].Text != record("Part") {
				t.Fatalf("the older id gave %+v, %v", version, err)
			}
			if found, err := cache.Lookup(ctx, "v", "", oldText); found != version {
				t.Errorf("the older text gave %+v, %v", found, err)
			}
			wantError(t, errorOf(cache.WithID(ctx, "v", other)), registry.ErrNotFound, "")
			wantError(t, errorOf(cache.WithID(ctx, "v", staged)), registry.ErrNotFound, "")
			wantError(t, errorOf(cache.Version(ctx, "v", 6)), registry.ErrNotFound, "")
			wantError(t, errorOf(cache.Lookup(ctx, "v", "", record("Staged5"))), registry.ErrNotFound, "")
			wantError(t, errorOf(cache.Find(ctx, "v", registry.Proposal{Text: record("Staged5")})), registry.ErrNotFound, "")

			pushed := registry.Proposal{Text: `["Part","null","int"]`, References: []registry.Reference{registry.Reference(part)}}
			if registered := must(cache.Register(ctx, "v", pushed)); registered.Version != 3 || must(cache.Find(ctx, "v", pushed)) != registered {
				t.Errorf("registered %+v", registered)
			}
		})
	}
}

func TestAKeySubjectAddedLaterIsFoundUnderAnyName(t *testing.T) {
	t.Parallel()
	for name, way := range ways {
		t.Run(name, func(t *testing.T) {
			r := registrytest.Start(t)
			cache := cacheWith(t, registry.Config{URL: r.URL + way.path, Refresh: often, RequestsPerSecond: ample})
			if version := must(cache.Optional(t.Context(), "v-key")); version != nil {
				t.Fatalf("got %+v", version)
			}
			r.Register(way.target+"-key", validate.Avro, `"string"`)
			if way.alias != "" {
				r.Alias(way.alias+"-key", way.target+"-key")
			}
			testenv.Eventually(t, "the key subject is found", func() bool { return must(cache.Optional(t.Context(), "v-key")) != nil })
		})
	}
}

func TestTheListingHidesNoSubjectFromABusyCache(t *testing.T) {
	t.Parallel()
	r, ctx := registrytest.Start(t), t.Context()
	r.Register(":.prod:v-value", validate.Avro, record("One"))
	r.Register(":.prod:ids", validate.Avro, `"string"`)
	r.Alias(":.prod:v-key", "ids")
	cache := cacheWith(t, registry.Config{URL: r.URL + "/contexts/.prod", Refresh: never, RequestsPerSecond: 8})
	for i := range 8 {
		wantError(t, errorOf(cache.Latest(ctx, fmt.Sprint("made-up-", i))), registry.ErrNotFound, "")
	}
	if _, err := cache.Latest(ctx, "v-value"); err != nil {
		t.Fatal(err)
	}
	if key, err := cache.Optional(ctx, "v-key"); key == nil {
		t.Errorf("the aliased key subject is taken to be absent: %v", err)
	}
}

func TestAnAliasForAnotherContextHasThatContextsIDs(t *testing.T) {
	t.Parallel()
	r, ctx, backup := registrytest.Start(t), t.Context(), &memoryBackup{}
	id := r.Register("plain", validate.Avro, record("Plain"))
	r.Register(":.prod:real", validate.Avro, record("Aliased"))
	r.Alias("v", ":.prod:real")
	cache := cacheWith(t, registry.Config{URL: r.URL, Refresh: never, Backup: backup})
	must(cache.Latest(ctx, "plain"))
	must(cache.Latest(ctx, "v"))

	away := newRig(t)
	away.inject(replying(http.StatusBadGateway, ""))
	for _, cache := range []*registry.Cache{cache, away.cacheOn(backup, never)} {
		if must(cache.ByID(ctx, id)).Source.Text != record("Plain") || must(cache.WithID(ctx, "v", id)).Source.Text != record("Aliased") {
			t.Error("the same id in two contexts was taken for one schema")
		}
	}
}

func TestPushingGoesByTheSubjectThatWouldGetTheSchema(t *testing.T) {
	t.Parallel()
	r, ctx := registrytest.Start(t), t.Context()
	r.Register(":.staging:v", validate.Avro, record("One"))
	cache := cacheWith(t, registry.Config{URL: r.URL})
	wantError(t, errorOf(cache.Find(ctx, "v", registry.Proposal{Text: record("One")})), registry.ErrNotFound, "")

	r.Alias("short", ":.staging:v")
	request := must(http.NewRequest(http.MethodPut, r.URL+"/config/:.staging:v", strings.NewReader(`{"compatibility":"FULL"}`)))
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	if level := must(cache.Level(ctx, "short")); level != "FULL" {
		t.Errorf("an alias has the level %s, and its target FULL", level)
	}
}
