package registry_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"schemagate/internal/dev/devregistry"
	"schemagate/internal/test/testenv"
	"schemagate/registry"
	"schemagate/validate"
)

type memoryBackup struct{ values sync.Map }

func (m *memoryBackup) Save(fact registry.Fact) {
	if fact.Value == nil {
		m.values.Delete(fact.Name)
	} else {
		m.values.Store(fact.Name, fact.Value)
	}
}

func (m *memoryBackup) Load(name string) []byte {
	found, _ := m.values.Load(name)
	value, _ := found.([]byte)
	return value
}

func (m *memoryBackup) Names(prefix string) (names []string) {
	for name := range m.values.Range {
		if strings.HasPrefix(name.(string), prefix) {
			names = append(names, name.(string))
		}
	}
	slices.Sort(names)
	return names
}

func (r *rig) cacheOn(backup registry.Backup, refresh time.Duration) *registry.Cache {
	cache := must(registry.New(registry.Config{URL: r.front.URL, Refresh: refresh, RequestsPerSecond: ample, Backup: backup}))
	r.t.Cleanup(cache.Close)
	return cache
}

func TestTheBackupAnswersEveryWayOfNamingAVersion(t *testing.T) {
	t.Parallel()
	r, backup, ctx := newRig(t), new(memoryBackup), t.Context()
	const subject = "a/b c"
	spaced := strings.ReplaceAll(record("A"), ",", ", ")
	old := r.register(subject, record("A"))
	latest := r.register(subject, strings.Replace(record("A"), "int", "long", 1))
	first := r.cacheOn(backup, never)
	for spaces := range 20 {
		must(first.Lookup(ctx, subject, "", spaced+strings.Repeat(" ", spaces)))
	}
	if names := backup.Names(""); len(names) != 3+8 {
		t.Errorf("want two versions, the latest's number and eight spellings, got %q", names)
	}

	r.inject(dropping)
	cache := r.cacheOn(backup, never)
	got := []int{
		must(cache.ByID(ctx, old)).ID, must(cache.WithID(ctx, subject, old)).ID, must(cache.Version(ctx, subject, 1)).ID,
		must(cache.Lookup(ctx, subject, "", spaced)).ID, must(cache.Latest(ctx, subject)).ID,
	}
	if want := []int{old, old, old, old, latest}; !slices.Equal(got, want) {
		t.Errorf("got ids %v, want %v", got, want)
	}
	for _, err := range []error{
		errorOf(cache.ByID(ctx, 99)), errorOf(cache.WithID(ctx, subject, 99)), errorOf(cache.WithID(ctx, "other", old)),
		errorOf(cache.Version(ctx, subject, 3)), errorOf(cache.Lookup(ctx, subject, "", record("B"))),
		errorOf(cache.Latest(ctx, "other")), errorOf(cache.Optional(ctx, "other")), cache.Ping(ctx),
	} {
		wantError(t, err, registry.ErrUnavailable, "")
	}
}

func TestTheBackupDoesNotAnswerForARegistryThatIsThere(t *testing.T) {
	t.Parallel()
	r, backup := newRig(t), new(memoryBackup)
	r.register("a", record("A"))
	must(r.cacheOn(backup, never).Latest(t.Context(), "a"))

	r.inject(replying(http.StatusForbidden, `{"error_code":40301}`))
	wantError(t, errorOf(r.cacheOn(backup, never).Latest(t.Context(), "a")), registry.ErrUnavailable, "denies")
	r.heal()
	r.send(http.MethodDelete, "/subjects/a", nil)
	wantError(t, errorOf(r.cacheOn(backup, never).Latest(t.Context(), "a")), registry.ErrNotFound, "")
	r.inject(dropping)
	wantError(t, errorOf(r.cacheOn(backup, never).Latest(t.Context(), "a")), registry.ErrUnavailable, "")
}

func TestASilentRegistryIsNotWaitedForUnlessTheBackupLacksTheSubject(t *testing.T) {
	t.Parallel()
	r, backup := newRig(t), new(memoryBackup)
	r.register("a", record("A"))
	r.register("b", record("B"))
	must(r.cacheOn(backup, never).Latest(t.Context(), "a"))
	r.register("a", strings.Replace(record("A"), "int", "long", 1))

	release, unsaved := make(chan struct{}), make(chan error, 1)
	r.inject(holding(release))
	cache := r.cacheOn(backup, never)
	go func() { unsaved <- errorOf(cache.Latest(t.Context(), "b")) }()
	r.awaitMore("/subjects/b/", 1-r.count("/subjects/b/"))
	if number := must(cache.Latest(t.Context(), "a")).Number; number != 1 {
		t.Errorf("got version %d from the backup", number)
	}
	close(release)
	if err := <-unsaved; err != nil {
		t.Errorf("the slow answer was not waited for: %v", err)
	}
	awaitLatest(t, cache, "a", 2)
}

func TestASavedAbsenceEndsAsSoonAsTheSubjectIsSeen(t *testing.T) {
	t.Parallel()
	r, backup := newRig(t), new(memoryBackup)
	must(r.cacheOn(backup, never).Optional(t.Context(), "k"))
	r.inject(dropping)
	cache := r.cacheOn(backup, never)
	if version, err := cache.Optional(t.Context(), "k"); version != nil || err != nil {
		t.Errorf("got %v, %v for a subject that was absent", version, err)
	}
	wantError(t, errorOf(cache.Latest(t.Context(), "k")), registry.ErrUnavailable, "")
	cache.Close()

	r.register("part", record("Part"))
	r.registerAs(validate.Avro, "k", `["null","Part"]`, devregistry.Reference{Name: "Part", Subject: "part", Version: 1})
	r.inject(func(w http.ResponseWriter, request *http.Request) bool {
		return strings.Contains(request.URL.Path, "part") && dropping(w, request)
	})
	wantError(t, errorOf(r.cacheOn(backup, never).Optional(t.Context(), "k")), registry.ErrUnavailable, "")
}

func TestWhatNoCacheUsesIsStillKeptTrue(t *testing.T) {
	t.Parallel()
	r, backup, ctx := newRig(t), new(memoryBackup), t.Context()
	r.register("a", `"int"`)
	r.register("a", `"long"`)
	r.register("gone", `"int"`)
	first := r.cacheOn(backup, never)
	must(first.Version(ctx, "a", 1))
	must(first.Latest(ctx, "a"))
	must(first.Latest(ctx, "gone"))
	must(first.Optional(ctx, "k"))
	first.Close()

	r.send(http.MethodDelete, "/subjects/a/versions/1", nil)
	r.send(http.MethodDelete, "/subjects/gone", nil)
	r.register("a", `"double"`)
	r.register("k", `"double"`)
	r.cacheOn(backup, often)
	// An absence is kept under the name of a latest version.
	const want = "[v1/a/2/2 v1/a/3/3 v1/a/latest v1/gone/latest v1/k/1/3 v1/k/latest]"
	testenv.Eventually(t, "the backup holds "+want, func() bool { return fmt.Sprint(backup.Names("")) == want })
}

func TestRestoredReferencesGiveWayToTheRegistrys(t *testing.T) {
	t.Parallel()
	r, backup := newRig(t), new(memoryBackup)
	fill := func(part string) {
		r.register("part", part)
		r.registerAs(validate.Avro, "a", `["null","Part"]`, devregistry.Reference{Name: "Part", Subject: "part", Version: 1})
	}
	fill(record("Part"))
	must(r.cacheOn(backup, never).Latest(t.Context(), "a"))
	r.inject(dropping)
	cache := r.cacheOn(backup, often)
	must(cache.Latest(t.Context(), "a"))

	r.reset() // The subject comes back with the same id and text.
	changed := strings.Replace(record("Part"), "int", "string", 1)
	fill(changed)
	r.heal()
	testenv.Eventually(t, "the reference is the registry's", func() bool {
		version, err := cache.Latest(t.Context(), "a")
		return !errors.Is(err, registry.ErrUnavailable) && version.Source.References[0].Text == changed
	})
}

func TestASpellingDoesNotOutliveItsSchemaInARegistryFilledAnew(t *testing.T) {
	t.Parallel()
	r, backup, ctx := newRig(t), new(memoryBackup), t.Context()
	spaced := record("A") + " "
	r.register("a", record("A"))
	must(r.cacheOn(backup, never).Lookup(ctx, "a", "", spaced))

	r.reset()
	r.register("a", record("B"))
	must(r.cacheOn(backup, never).Latest(ctx, "a"))
	r.inject(dropping)
	wantError(t, errorOf(r.cacheOn(backup, never).Lookup(ctx, "a", "", spaced)), registry.ErrUnavailable, "")
}
