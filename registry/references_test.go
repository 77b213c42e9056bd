package registry_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"schemagate/internal/dev/devregistry"
	"schemagate/internal/test/testenv"
	"schemagate/registry"
	"schemagate/validate"
)

// In each format an order refers to a line and to money, and so does the line.
func TestReferencesInEachFormat(t *testing.T) {
	t.Parallel()
	for format, c := range map[validate.Format]struct{ moneyName, money, lineName, line, order string }{
		validate.Avro: {
			"shop.Money", `{"type":"record","name":"shop.Money","fields":[{"name":"cents","type":"int"}]}`,
			"shop.Line", `{"type":"record","name":"shop.Line","fields":[{"name":"price","type":"shop.Money"}]}`,
			`{"type":"record","name":"shop.Order","fields":[{"name":"line","type":"Line"},{"name":"total","type":"Money"}]}`,
		},
		validate.JSONSchema: {
			"money.json", `{"properties":{"cents":{"type":"integer"}}}`,
			"line.json", `{"properties":{"price":{"$ref":"money.json"}}}`,
			`{"properties":{"line":{"$ref":"line.json"},"total":{"$ref":"money.json"}}}`,
		},
		validate.Protobuf: {
			"shop/money.proto", `syntax = "proto3"; message Money { int32 cents = 1; }`,
			"shop/line.proto", `syntax = "proto3"; import "shop/money.proto"; message Line { Money price = 1; }`,
			`syntax = "proto3"; import "shop/line.proto"; import "shop/money.proto"; message Order { Line line = 1; Money total = 2; }`,
		},
	} {
		t.Run(string(format), func(t *testing.T) {
			r := newRig(t)
			money := devregistry.Reference{Name: c.moneyName, Subject: c.moneyName, Version: 1}
			line := devregistry.Reference{Name: c.lineName, Subject: c.lineName, Version: 1}
			r.registerAs(format, money.Subject, c.money)
			r.registerAs(format, line.Subject, c.line, money)
			r.registerAs(format, "orders-value", c.order, line, money)

			cache := r.cache(never, ample)
			order := must(cache.Latest(t.Context(), "orders-value"))
			want := []validate.Reference{{Name: c.moneyName, Text: c.money}, {Name: c.lineName, Text: c.line}}
			if !slices.Equal(order.Source.References, want) || r.count("") != 3 {
				t.Errorf("got %v in %d requests", order.Source.References, r.count(""))
			}
			_, result, err := order.Compiled.Encode(nil, []byte(`{"line":{"price":{"cents":true}},"total":{"cents":1}}`), validate.Options{})
			if err != nil || len(result.Violations) != 1 || result.Violations[0].Path != "/line/price/cents" {
				t.Errorf("got %+v, %v", result, err)
			}
			if found, err := cache.Lookup(t.Context(), "orders-value", "", c.order+"\n"); found != order {
				t.Errorf("the look-up gave %v, %v", found, err)
			}
		})
	}
}

func referring(id int, subjects ...string) object {
	var references []object
	for _, subject := range subjects {
		references = append(references, object{"name": subject, "subject": subject, "version": 1})
	}
	return object{"id": id, "version": 1, "schema": `"int"`, "references": references}
}

func TestUnusableSchemas(t *testing.T) {
	t.Parallel()
	replies := map[string]object{
		"/subjects/missing/versions/latest": referring(1, "nowhere"),
		"/subjects/cyclic/versions/latest":  referring(2, "back"),
		"/subjects/back/versions/1":         referring(3, "cyclic"),
		"/subjects/cyclic/versions/1":       referring(2, "back"),
		"/subjects/deep/versions/latest":    referring(4, "deep0"),
		"/subjects/xml/versions/latest":     {"id": 5, "version": 1, "schema": "<a/>", "schemaType": "XML"},
	}
	var many []string
	for i := range 600 {
		replies[fmt.Sprintf("/subjects/deep%d/versions/1", i)] = referring(1000+i, fmt.Sprint("deep", i+1))
		replies[fmt.Sprintf("/subjects/wide%d/versions/1", i)] = referring(2000 + i)
		many = append(many, fmt.Sprint("wide", i))
	}
	replies["/subjects/wide/versions/latest"] = referring(6, many...)
	r := newRig(t)
	r.inject(serving(replies))
	cache := r.cache(never, ample)
	for subject, cause := range map[string]string{
		"missing": `version 1 of subject "nowhere"`, "cyclic": "cycle", "deep": "more than 32 deep", "wide": "more than 500", "xml": "XML",
	} {
		wantUnusable(t, errorOf(cache.Latest(t.Context(), subject)), cause)
		wantUnusable(t, cache.Problem(subject), subject)
	}
}

func TestAReferenceThatCannotBeFetchedIsAnOutage(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.register("part", record("Part"))
	r.registerAs(validate.Avro, "v", `["null","Part"]`, devregistry.Reference{Name: "Part", Subject: "part", Version: 1})
	r.inject(func(w http.ResponseWriter, request *http.Request) bool {
		return request.URL.Path == "/subjects/part/versions/1" && replying(http.StatusInternalServerError, "")(w, request)
	})
	cache := r.cache(never, ample)
	wantError(t, errorOf(cache.Latest(t.Context(), "v")), registry.ErrUnavailable, "HTTP 500")
	r.heal()
	awaitLatest(t, cache, "v", 1)
}

func TestAReferenceToVersionMinusOneFollowsItsSubject(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.register("part", record("Part"))
	r.inject(serving(map[string]object{"/subjects/v/versions/latest": {
		"id": 50, "version": 1, "schema": `["null","Part"]`, "references": []object{{"name": "Part", "subject": "part", "version": -1}},
	}}))
	cache := r.cache(often, ample)
	first := must(cache.Latest(t.Context(), "v"))
	r.awaitMore("/subjects/part/", 3)
	if must(cache.Latest(t.Context(), "v")) != first {
		t.Error("the schema was compiled again though nothing changed")
	}
	const emptied = `{"type":"record","name":"Part","fields":[]}`
	r.register("part", emptied)
	followed := func() bool { return must(cache.Latest(t.Context(), "v")).Source.References[0].Text == emptied }
	testenv.Eventually(t, "the reference is followed", followed)

	r.register("part", record("Renamed"))
	testenv.Eventually(t, "the broken reference shows", func() bool { return cache.Problem("v") != nil })
	if !followed() {
		t.Error("the last good schema is no longer in use")
	}
}

func TestReferencesToSoftDeletedVersionsResolve(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t), t.Context()
	partID := r.register("part", record("Part"))
	r.register("part", record("Newer"))
	const text = `["null","Part"]`
	part := devregistry.Reference{Name: "Part", Subject: "part", Version: 1}
	id := r.registerAs(validate.Avro, "old", text, part)
	r.send(http.MethodDelete, "/subjects/old", nil)
	r.send(http.MethodDelete, "/subjects/part/versions/1", nil)
	r.send(http.MethodPost, "/subjects/old?deleted=true", object{"schema": text, "references": []devregistry.Reference{part}})
	// Confluent's registry can hold such a live version, after an import for example.
	r.inject(serving(map[string]object{"/subjects/v/versions/latest": {"id": 50, "version": 1, "schema": text, "references": []devregistry.Reference{part}}}))

	cache := r.cache(never, ample)
	for _, err := range []error{errorOf(cache.ByID(ctx, id)), errorOf(cache.Latest(ctx, "v"))} {
		if err != nil {
			t.Error(err)
		}
	}
	wantError(t, errorOf(cache.Version(ctx, "part", 1)), registry.ErrNotFound, "")
	wantError(t, errorOf(cache.WithID(ctx, "part", partID)), registry.ErrNotFound, "")
	wantError(t, errorOf(cache.WithID(ctx, "old", id)), registry.ErrNotFound, "")
}
