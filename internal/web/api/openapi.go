package api

import (
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v3"

	"schemagate/internal/web"
)

// openAPIFiles are the parts of the API description, one for each group of routes.
//
//go:embed openapi/*.yaml
var openAPIFiles embed.FS

// serveOpenAPI builds the description on first use. extra holds the parts, as
// JSON or YAML, for routes that other packages add to the router.
func serveOpenAPI(extra [][]byte) func(*web.Context) error {
	build := sync.OnceValues(func() ([]byte, error) { return buildOpenAPI(extra) })
	return func(c *web.Context) error {
		document, err := build()
		if err != nil {
			return err
		}
		return c.JSONBlob(http.StatusOK, document)
	}
}

func buildOpenAPI(extra [][]byte) ([]byte, error) {
	names, err := fs.Glob(openAPIFiles, "openapi/*.yaml")
	if err != nil {
		return nil, err
	}
	var parts [][]byte
	for _, name := range names {
		part, err := openAPIFiles.ReadFile(name)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	document := map[string]any{}
	for _, part := range append(parts, extra...) {
		var decoded map[string]any
		if err := yaml.Unmarshal(part, &decoded); err != nil {
			return nil, err
		}
		if err := mergeObjects(document, decoded); err != nil {
			return nil, err
		}
	}
	addCommonReplies(document)
	return json.Marshal(document, json.Deterministic(true))
}

// commonReplies names the shared responses, by status, that a protocol's operations have without listing them.
type commonReplies struct {
	// guarded are for every operation that asks for credentials.
	guarded map[string]string
	// posted are for every POST. Each POST of REST Proxy produces records, so a quota can refuse it.
	posted map[string]string
}

var (
	nativeReplies = commonReplies{
		guarded: map[string]string{"401": "Unauthenticated", "403": "Problem", "503": "Unavailable"},
		posted:  map[string]string{"408": "Problem"},
	}
	restProxyReplies = commonReplies{
		guarded: map[string]string{"401": "RestProxyUnauthenticated", "503": "RestProxyUnavailable"},
		posted:  map[string]string{"408": "RestProxyTimeout", "429": "RestProxyOverQuota"},
	}
)

func addCommonReplies(document map[string]any) {
	paths, _ := document["paths"].(map[string]any)
	for _, path := range paths {
		members, _ := path.(map[string]any)
		for method, member := range members {
			operation, _ := member.(map[string]any)
			responses, isOperation := operation["responses"].(map[string]any)
			common := nativeReplies
			if id, _ := operation["operationId"].(string); strings.HasPrefix(id, "restProxy") {
				common = restProxyReplies
			}
			if isOperation && operation["security"] == nil {
				addMissing(responses, common.guarded)
			}
			if isOperation && method == "post" {
				addMissing(responses, common.posted)
			}
		}
	}
}

func addMissing(responses map[string]any, names map[string]string) {
	for status, name := range names {
		if responses[status] == nil {
			responses[status] = map[string]any{"$ref": "#/components/responses/" + name}
		}
	}
}

func mergeObjects(into, from map[string]any) error {
	for name, value := range from {
		if _, taken := into[name]; !taken {
			into[name] = value
			continue
		}
		existing, _ := into[name].(map[string]any)
		added, _ := value.(map[string]any)
		if existing == nil || added == nil {
			return fmt.Errorf("two parts of the OpenAPI description define %s", name)
		}
		if err := mergeObjects(existing, added); err != nil {
			return fmt.Errorf("%w, under %s", err, name)
		}
	}
	return nil
}
