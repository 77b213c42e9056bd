// Package registrytest is a Schema Registry with contexts and aliases, for tests.
// It names subjects as Confluent's does, and keeps each context in an embedded
// registry of its own, so that the contexts give out the same ids.
package registrytest

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"schemagate/internal/dev/devregistry"
	"schemagate/validate"
)

// Registry has the default context, .prod and .staging.
type Registry struct {
	URL string

	t        testing.TB
	contexts map[string]*devregistry.Server // by ":.name:", or "" for the default one
	aliases  sync.Map                       // qualified name to the target as it was set
}

// Start runs a registry until the test ends.
func Start(t testing.TB) *Registry {
	t.Helper()
	r := &Registry{t: t, contexts: map[string]*devregistry.Server{}}
	for _, context := range []string{"", ":.prod:", ":.staging:"} {
		server, err := devregistry.Start(devregistry.Config{Dir: t.TempDir()})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(server.Close)
		r.contexts[context] = server
	}
	front := httptest.NewServer(http.HandlerFunc(r.serve))
	t.Cleanup(front.Close)
	r.URL = front.URL
	return r
}

// Register adds a version to a subject such as :.prod:orders-value, and returns its id.
func (r *Registry) Register(subject string, format validate.Format, text string, references ...devregistry.Reference) int {
	r.t.Helper()
	context, name := split(subject)
	id, _, err := r.contexts[context].Register(name, devregistry.Registration{Format: format, Text: text, References: references})
	if err != nil {
		r.t.Fatal(err)
	}
	return id
}

// Alias makes one subject stand for another. A target without a context is in the alias's.
func (r *Registry) Alias(subject, target string) { r.aliases.Store(subject, target) }

var (
	contextPath   = regexp.MustCompile(`^/contexts/:?\.?([^/:]*):?(/.*)`)
	qualifiedName = regexp.MustCompile(`^(:\.[^:]+:)?(.*)`)
	subjectPath   = regexp.MustCompile(`^(/subjects/|/compatibility/subjects/|/config/)([^/]+)(.*)`)
)

func split(subject string) (context, name string) {
	parts := qualifiedName.FindStringSubmatch(subject)
	return parts[1], parts[2]
}

func qualify(context, subject string) string {
	if strings.HasPrefix(subject, ":.") {
		return subject
	}
	return context + subject
}

func (r *Registry) follow(subject string) (context, name string) {
	if target, ok := r.aliases.Load(subject); ok {
		context, _ := split(subject)
		subject = qualify(context, target.(string))
	}
	return split(subject)
}

type reply struct {
	status int
	body   any // decoded JSON
}

func (r *Registry) serve(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body) // A broken body gets the embedded registry's error.
	context, path := "", request.URL.EscapedPath()
	if parts := contextPath.FindStringSubmatch(path); parts != nil {
		if path = parts[2]; parts[1] != "" {
			context = ":." + parts[1] + ":"
		}
	}
	answer := r.route(request.Method, context, path, request.URL.Query(), func(context, path string) reply {
		return r.forward(request, context, path, body)
	})
	w.WriteHeader(answer.status)
	_ = json.NewEncoder(w).Encode(answer.body) // The caller may have left.
}

func (r *Registry) route(method, context, path string, query url.Values, ask func(context, path string) reply) reply {
	all := slices.Sorted(maps.Keys(r.contexts))
	// A subject of the default context is also looked for in each of the others.
	search := func(context, path string, found func(reply) bool) reply {
		own := ask(context, path)
		if context == "" && !found(own) {
			for _, other := range all[1:] {
				if answer := ask(other, path); found(answer) {
					return answer
				}
			}
		}
		return own
	}

	switch parts := subjectPath.FindStringSubmatch(path); {
	case path == "/subjects":
		names := []string{}
		for _, listed := range all {
			if context == "" || context == listed {
				subjects, _ := ask(listed, path).body.([]any)
				for _, name := range subjects {
					names = append(names, listed+name.(string))
				}
			}
		}
		return reply{http.StatusOK, names}
	case strings.HasPrefix(path, "/schemas/ids/"):
		context, name := r.follow(qualify(context, query.Get("subject")))
		if name == "" || !strings.HasSuffix(path, "/versions") {
			return ask(context, path)
		}
		return search(context, path, func(answer reply) bool {
			uses, _ := answer.body.([]any)
			return slices.ContainsFunc(uses, func(use any) bool {
				_, used := split(use.(map[string]any)["subject"].(string))
				return used == name
			})
		})
	case parts != nil:
		subject, _ := url.PathUnescape(parts[2]) // net/http has checked the path.
		subject = qualify(context, subject)
		if target, ok := r.aliases.Load(subject); ok && parts[1] == "/config/" {
			return reply{http.StatusOK, map[string]any{"alias": target}}
		}
		context, name := r.follow(subject)
		path = parts[1] + url.PathEscape(name) + parts[3]
		if method == http.MethodGet && strings.HasPrefix(parts[3], "/versions/") || method == http.MethodPost && parts[3] == "" {
			return search(context, path, func(answer reply) bool { return answer.status == http.StatusOK })
		}
		return ask(context, path)
	}
	return ask(context, path)
}

// forward asks one context, and qualifies the subjects in its reply. Those of references stay as registered.
func (r *Registry) forward(request *http.Request, context, path string, body []byte) reply {
	outgoing, err := http.NewRequest(request.Method, r.contexts[context].URL()+path+"?"+request.URL.RawQuery, bytes.NewReader(body))
	if err != nil {
		return reply{http.StatusBadRequest, err.Error()}
	}
	outgoing.Header, outgoing.Close = request.Header, true
	response, err := http.DefaultClient.Do(outgoing)
	if err != nil {
		return reply{http.StatusBadGateway, err.Error()}
	}
	defer response.Body.Close()
	answer := reply{status: response.StatusCode}
	if err := json.NewDecoder(response.Body).Decode(&answer.body); err != nil {
		return reply{http.StatusBadGateway, err.Error()}
	}
	items, _ := answer.body.([]any)
	for _, item := range append(items, answer.body) {
		if fields, _ := item.(map[string]any); fields["subject"] != nil {
			fields["subject"] = context + fields["subject"].(string)
		}
	}
	return answer
}
