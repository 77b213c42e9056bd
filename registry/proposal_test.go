package registry_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"schemagate/internal/test/testenv"
	"schemagate/registry"
)

func TestAVerdictIsFoundWithoutTheRouteForAllVersions(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.register("v", `"string"`)
	r.register("v", `"int"`)
	r.inject(func(w http.ResponseWriter, request *http.Request) bool {
		request.URL.RawQuery = "" // Nor does this registry know verbose or defaultToGlobal.
		return request.Method == http.MethodPost && strings.HasSuffix(request.URL.Path, "/versions") && replying(http.StatusMethodNotAllowed, "")(w, request)
	})
	cache, proposal := r.cache(never, ample), registry.Proposal{Text: `"long"`}
	if !must(cache.CheckCompatibility(t.Context(), "v", proposal)).Compatible || !must(cache.CheckCompatibility(t.Context(), "new", proposal)).Compatible {
		t.Error("more than the latest version was checked")
	}
	r.send(http.MethodPut, "/config", object{"compatibility": "BACKWARD_TRANSITIVE"})
	if verdict := must(cache.CheckCompatibility(t.Context(), "v", proposal)); verdict.Compatible || !strings.Contains(verdict.Messages[0], "version 1 under BACKWARD_TRANSITIVE") {
		t.Errorf("got %+v", verdict)
	}
}

func TestTheEarlierSchemaIsNoReason(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.inject(replying(http.StatusOK, `{"is_compatible":false,"messages":["{errorType:'TYPE_MISMATCH'}","{oldSchema: '\"int\"'}"]}`))
	verdict := must(r.cache(never, ample).CheckCompatibility(t.Context(), "v", registry.Proposal{Text: `"null"`}))
	if !slices.Equal(verdict.Messages, []string{"{errorType:'TYPE_MISMATCH'}"}) {
		t.Errorf("got %+v", verdict)
	}
}

func TestNoAnswerIsNeverAVerdict(t *testing.T) {
	t.Parallel()
	proposal := registry.Proposal{Text: `"int"`}
	for _, f := range []fault{dropping, replying(http.StatusOK, "null"), replying(http.StatusOK, "{}"), replying(http.StatusNotFound, "<html>"), replying(http.StatusInternalServerError, "")} {
		r := newRig(t)
		r.inject(f)
		cache, ctx := r.cache(never, ample), t.Context()
		for _, err := range []error{
			errorOf(cache.CheckCompatibility(ctx, "v", proposal)), errorOf(cache.Versions(ctx, "v")), errorOf(cache.Level(ctx, "v")),
			errorOf(cache.Find(ctx, "v", proposal)), errorOf(cache.Register(ctx, "v", proposal)),
		} {
			wantError(t, err, registry.ErrUnavailable, "")
		}
	}
}

func TestACheckEndsWithItsContext(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	release := make(chan struct{})
	defer close(release)
	r.inject(holding(release))
	ctx, cancel := context.WithCancel(t.Context())
	cache, done := r.cache(never, ample), make(chan error)
	go func() { done <- errorOf(cache.CheckCompatibility(ctx, "v", registry.Proposal{Text: `"int"`})) }()
	testenv.Eventually(t, "the request is sent", func() bool { return r.count("") == 1 })
	cancel()
	wantError(t, <-done, context.Canceled, "")
}

func TestASchemaWithOtherReferencesIsNotTakenForTheProposal(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.inject(serving(map[string]object{"/subjects/v": referring(7, "part"), "/subjects/v/versions": {"id": 7}}))
	cache := r.cache(never, ample)
	proposal := registry.Proposal{Text: `"int"`, References: []registry.Reference{{Name: "part", Subject: "part", Version: 2}}}
	wantError(t, errorOf(cache.Find(t.Context(), "v", proposal)), registry.ErrNotFound, "references")
	if refused, ok := errors.AsType[*registry.RefusedError](errorOf(cache.Register(t.Context(), "v", proposal))); !ok || refused.Incompatible {
		t.Errorf("got %v", refused)
	}
}
