package registry_test

import (
	"errors"
	"net/http"
	"testing"

	"schemagate/internal/dev/devregistry"
	"schemagate/registry"
	"schemagate/validate"
)

func TestLookupFindsAnAvroSpellingThatTheRegistryDoesNot(t *testing.T) {
	t.Parallel()
	const part = `{"type":"fixed","name":"Part","namespace":"shop","size":1}`
	r := newRig(t)
	register := func(subject, text string, references ...devregistry.Reference) {
		if _, _, err := r.backend.Load().Register(subject, devregistry.Registration{Text: text, References: references}); err != nil {
			t.Fatal(err)
		}
	}
	register("part", part)
	register("s", `"string"`)
	register("s", `["null","shop.Part"]`, devregistry.Reference{Name: "shop.Part", Subject: "part", Version: 1})
	register("s", `{"type":"record","name":"R","namespace":"shop","fields":[{"name":"n","type":"int","default":1}]}`)
	noSuchText := replying(http.StatusNotFound, `{"error_code":40403,"message":"Schema not found"}`)
	r.inject(func(w http.ResponseWriter, request *http.Request) bool {
		return request.Method == http.MethodPost && noSuchText(w, request)
	})

	cache := r.cache(never, ample)
	for text, want := range map[string]int{
		`{"type":"string"}`:             1,
		`[{"type":"null"},"shop.Part"]`: 2,
		`["null",` + part + `]`:         2,
		`{"type":"record","name":"shop.R","fields":[{"name":"n","type":{"type":"int"},"default":1}]}`: 3,
		`{"type":"record","name":"shop.R","fields":[{"name":"n","type":"int","default":2}]}`:          0,
		`{"type":"string","logicalType":"uuid"}`:                                                      0,
		`{"type":`:                                                                                    0,
	} {
		version, err := cache.Lookup(t.Context(), "s", validate.Avro, text)
		if want == 0 && !errors.Is(err, registry.ErrNotFound) || want != 0 && (err != nil || version.Number != want) {
			t.Errorf("%s gives %+v (%v), want version %d", text, version, err, want)
		}
	}
}
