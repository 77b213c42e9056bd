package registry_test

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"schemagate/internal/test/testenv"
	"schemagate/registry"
	"schemagate/validate"
)

// guest is a test's corner of any registry: the one at SCHEMAGATE_TEST_REGISTRY,
// or else the embedded one. It uses only HTTP, and names that no other run has.
type guest struct {
	*registry.Cache
	t *testing.T
	// tag goes into each subject and each schema, since ids are shared by equal texts.
	address, tag string
}

func newGuest(t *testing.T) *guest {
	r := newRig(t)
	g := &guest{t: t, address: os.Getenv("SCHEMAGATE_TEST_REGISTRY"), tag: "T" + rand.Text()[:10]}
	if g.address == "" {
		// Apicurio's in-memory store fails when it is written to concurrently.
		t.Parallel()
		g.address = r.front.URL
	}
	g.Cache = r.cacheAt(g.address, 10*often, ample)
	return g
}

func (g *guest) send(method, route, subject string, body object) {
	g.t.Helper()
	request := must(http.NewRequest(method, g.address+fmt.Sprintf(route, url.PathEscape(subject)), bytes.NewReader(must(json.Marshal(body)))))
	request.Header.Set("Content-Type", "application/json")
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		g.t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		g.t.Fatalf("%s %s: %s", method, route, response.Status)
	}
}

func (g *guest) setLevel(subject string, level validate.Level) {
	g.send(http.MethodPut, "/config/%s", subject, object{"compatibility": level})
}

func (g *guest) register(subject string, proposal registry.Proposal) registry.Registered {
	g.t.Helper()
	registered, err := g.Register(g.t.Context(), subject, proposal)
	if err != nil {
		g.t.Fatal(err)
	}
	return registered
}

func (g *guest) avro(fields ...string) registry.Proposal {
	return registry.Proposal{Text: fmt.Sprintf("{\n\"type\": \"record\", \"name\": %q,\n\"fields\": [%s]}", g.tag, strings.Join(fields, ","))}
}

const (
	fieldA        = `{"name":"a","type":"int"}`
	fieldB        = `{"name":"b","type":"int"}`
	fieldBDefault = `{"name":"b","type":"int","default":0}`
)

func TestAnyRegistryServesVersionsEveryWay(t *testing.T) {
	g := newGuest(t)
	ctx := t.Context()
	for _, subject := range []string{g.tag + "-value", g.tag + "/a b+c.proto"} {
		one, two := g.avro(fieldA), g.avro(fieldA, fieldBDefault)
		first, second := g.register(subject, one), g.register(subject, two)
		if again := g.register(subject, one); first.Version != 1 || second.Version != 2 || again != first || must(g.Find(ctx, subject, two)) != second {
			t.Fatalf("registered %v, %v, and then %v", first, second, again)
		}
		if latest := must(g.Latest(ctx, subject)); latest.ID != second.ID || latest.Number != 2 || latest.Source.Format != validate.Avro {
			t.Errorf("the latest is %+v", latest)
		}
		old := must(g.Version(ctx, subject, 1))
		if old.ID != first.ID || must(g.WithID(ctx, subject, first.ID)) != old || must(g.Lookup(ctx, subject, "", one.Text)) != old || must(g.ByID(ctx, first.ID)) != old.Schema {
			t.Errorf("the ways to version 1 of %s disagree", subject)
		}
		if numbers := must(g.Versions(ctx, subject)); !slices.Equal(numbers, []int{1, 2}) {
			t.Errorf("the versions are %v", numbers)
		}
	}
}

func TestAnyRegistrysNoIsNotFound(t *testing.T) {
	g := newGuest(t)
	ctx, subject, absent := t.Context(), g.tag+"-value", g.tag+"-key"
	g.register(subject, g.avro(fieldA))
	foreign := g.register(g.tag+"-other", g.avro(fieldB))
	for i, err := range []error{
		errorOf(g.Latest(ctx, absent)), errorOf(g.Versions(ctx, absent)), errorOf(g.Find(ctx, absent, g.avro())),
		errorOf(g.Version(ctx, subject, 2)), errorOf(g.ByID(ctx, 1<<30)), errorOf(g.WithID(ctx, subject, 1<<30)), errorOf(g.WithID(ctx, subject, foreign.ID)),
		errorOf(g.Find(ctx, subject, g.avro())), errorOf(g.Lookup(ctx, subject, "", g.avro().Text)), errorOf(g.Lookup(ctx, subject, "", "{")),
	} {
		if !errors.Is(err, registry.ErrNotFound) {
			t.Errorf("call %d: got %v", i, err)
		}
	}
	if version, err := g.Optional(ctx, absent); version != nil || errors.Join(err, g.Ping(ctx)) != nil {
		t.Errorf("got %v, %v", version, err)
	}
}

func TestAnyRegistrysChangesAreFollowed(t *testing.T) {
	g := newGuest(t)
	ctx, subject := t.Context(), g.tag+"-key"
	must(g.Optional(ctx, subject))
	g.send(http.MethodPost, "/subjects/%s/versions", subject, object{"schema": g.avro(fieldA).Text})
	testenv.Eventually(t, "the subject is found", func() bool { return must(g.Optional(ctx, subject)) != nil })
	g.send(http.MethodPost, "/subjects/%s/versions", subject, object{"schema": g.avro(fieldA, fieldBDefault).Text})
	awaitLatest(t, g.Cache, subject, 2)
	deleted := must(g.Latest(ctx, subject)).ID

	g.send(http.MethodDelete, "/subjects/%s/versions/2", subject, nil)
	awaitLatest(t, g.Cache, subject, 1)
	wantError(t, errorOf(g.WithID(ctx, subject, deleted)), registry.ErrNotFound, "")
	g.send(http.MethodDelete, "/subjects/%s", subject, nil)
	testenv.Eventually(t, "the subject is gone", func() bool { return errors.Is(errorOf(g.Latest(ctx, subject)), registry.ErrNotFound) })
}

func TestAnyRegistrysReferences(t *testing.T) {
	for format, c := range map[validate.Format]struct{ name, part, whole string }{
		validate.Avro: {
			"TAG.Money", `{"type":"record","name":"TAG.Money","fields":[{"name":"cents","type":"int"}]}`,
			`{"type":"record","name":"TAG.Order","fields":[{"name":"total","type":"TAG.Money"}]}`,
		},
		validate.JSONSchema: {"TAG.json", `{"title":"TAG","properties":{"cents":{"type":"integer"}}}`, `{"properties":{"total":{"$ref":"TAG.json"}}}`},
		validate.Protobuf: {
			"TAG.proto", `syntax = "proto3"; package TAG; message Money { int32 cents = 1; }`,
			`syntax = "proto3"; package TAG; import "TAG.proto"; message Order { Money total = 1; }`,
		},
	} {
		t.Run(string(format), func(t *testing.T) {
			g := newGuest(t)
			tagged := strings.NewReplacer("TAG", g.tag).Replace
			reference := registry.Reference{Name: tagged(c.name), Subject: tagged(c.name), Version: 1}
			whole := registry.Proposal{Format: format, Text: tagged(c.whole), References: []registry.Reference{reference}}
			wantUnusable(t, errorOf(g.Compile(t.Context(), whole)), "not in the registry")

			g.register(reference.Subject, registry.Proposal{Format: format, Text: tagged(c.part)})
			proposed, registered := must(g.Compile(t.Context(), whole)), g.register(g.tag, whole)
			for _, schema := range []*validate.Schema{proposed, must(g.ByID(t.Context(), registered.ID)).Compiled, must(g.Latest(t.Context(), g.tag)).Compiled} {
				_, result, err := schema.Encode(nil, []byte(`{"total":{"cents":true}}`), validate.Options{})
				if err != nil || len(result.Violations) != 1 || result.Violations[0].Path != "/total/cents" {
					t.Errorf("got %+v, %v", result, err)
				}
			}
		})
	}
}

func TestAnyRegistrysVerdicts(t *testing.T) {
	g := newGuest(t)
	ctx, subject := t.Context(), g.tag+"-value"
	// It can read version 2, and not version 1.
	proposal := g.avro(fieldA, fieldB)
	if !must(g.CheckCompatibility(ctx, subject, proposal)).Compatible {
		t.Error("a subject that is not registered has an objection")
	}
	g.register(subject, g.avro(fieldA))
	g.register(subject, g.avro(fieldA, fieldBDefault))
	for _, level := range []validate.Level{validate.LevelBackward, validate.LevelNone, validate.LevelBackwardTransitive} {
		g.setLevel(subject, level)
		verdict := must(g.CheckCompatibility(ctx, subject, proposal))
		if verdict.Compatible == level.Transitive() || !verdict.Compatible && len(verdict.Messages) == 0 || must(g.Level(ctx, subject)) != level {
			t.Errorf("%s: got %+v", level, verdict)
		}
	}
	_, err := g.Register(ctx, subject, proposal)
	if refused, ok := errors.AsType[*registry.RefusedError](err); !ok || !refused.Incompatible || refused.Reason == "" {
		t.Errorf("got %v", err)
	}
	if verdict, err := g.CheckCompatibility(ctx, subject, registry.Proposal{Text: "{"}); verdict.Compatible || errors.Is(err, registry.ErrUnavailable) {
		t.Errorf("for text that is no schema, got %+v, %v", verdict, err)
	}
	if numbers := must(g.Versions(ctx, subject)); len(numbers) != 2 {
		t.Errorf("the versions are %v", numbers)
	}
}
