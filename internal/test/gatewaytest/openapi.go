package gatewaytest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v5"
)

// description is the OpenAPI document. Every gateway serves the same one.
var description struct {
	sync.Mutex
	document map[string]any
	// patterns has, for each path template, the expression that matches its paths.
	patterns map[string]*regexp.Regexp
	compiler *jsonschema.Compiler
}

const descriptionURL = "mem://gateway/openapi.json"

var pathParameter = regexp.MustCompile(`\\\{\w+\\\}`)

// checkAgainstOpenAPI returns an error if the reply has a status, content type
// or body that the description does not allow for the route, or lacks a
// required header. A field that the description does not name is an error too.
func (g *Gateway) checkAgainstOpenAPI(request *http.Request, response Response) error {
	description.Lock()
	defer description.Unlock()
	if description.document == nil {
		if err := g.loadDescription(); err != nil {
			return err
		}
	}
	operation, found := findOperation(request)
	if !found {
		if response.Status < http.StatusBadRequest && request.Method != http.MethodHead {
			return errors.New("the route is not described")
		}
		return nil
	}
	pointer, described := resolve(operation.AppendToken("responses").AppendToken(strconv.Itoa(response.Status)))
	if described == nil {
		return errors.New("the status is not described")
	}
	headers, _ := described["headers"].(map[string]any)
	for name := range headers {
		if _, header := resolve(pointer.AppendToken("headers").AppendToken(name)); header["required"] == true && response.Header.Get(name) == "" {
			return fmt.Errorf("header %s is missing", name)
		}
	}
	if response.Body == "" && described["content"] == nil {
		return nil
	}
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	pointer, content := resolve(pointer.AppendToken("content").AppendToken(mediaType))
	if content == nil {
		return fmt.Errorf("content type %q is not described", mediaType)
	}
	if !strings.HasSuffix(mediaType, "json") {
		return nil
	}
	return checkBody(pointer.AppendToken("schema"), response.Body)
}

// checkBody checks each JSON value in the body, because a stream has several.
func checkBody(pointer jsontext.Pointer, body string) error {
	schema, err := description.compiler.Compile(descriptionURL + (&url.URL{Fragment: string(pointer)}).String())
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(strings.NewReader(body))
	decoder.UseNumber()
	for decoder.More() {
		var value any
		if err := decoder.Decode(&value); err != nil {
			return err
		}
		if err := schema.Validate(value); err != nil {
			return fmt.Errorf("%#v", err) //nolint:errorlint // only this form lists every cause
		}
	}
	return nil
}

func (g *Gateway) loadDescription() error {
	answer, err := g.http.Get(g.URL + "/openapi.json")
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	if err != nil || answer.StatusCode != http.StatusOK {
		return fmt.Errorf("fetching the description: %s %w", text, err)
	}
	if err := json.Unmarshal(text, &description.document); err != nil {
		return err
	}
	_, paths := resolve("/paths")
	description.patterns = map[string]*regexp.Regexp{}
	for template := range paths {
		description.patterns[template] = regexp.MustCompile("^" + pathParameter.ReplaceAllString(regexp.QuoteMeta(template), "[^/]+") + "$")
	}
	closeObjects(description.document)
	if text, err = json.Marshal(description.document); err != nil {
		return err
	}
	description.compiler = jsonschema.NewCompiler()
	description.compiler.Draft, description.compiler.AssertFormat = jsonschema.Draft2020, true
	return description.compiler.AddResource(descriptionURL, bytes.NewReader(text))
}

// closeObjects forbids fields that are not described. The published description
// leaves objects open, so that generated clients accept later releases.
func closeObjects(value any) {
	switch value := value.(type) {
	case map[string]any:
		if value["type"] == "object" && value["properties"] != nil && value["additionalProperties"] == nil {
			value["additionalProperties"] = false
		}
		for _, member := range value {
			closeObjects(member)
		}
	case []any:
		for _, element := range value {
			closeObjects(element)
		}
	}
}

// findOperation prefers the path with the most fixed text, as routers do.
func findOperation(request *http.Request) (best jsontext.Pointer, found bool) {
	longest := 0
	for template, pattern := range description.patterns {
		if !pattern.MatchString(request.URL.EscapedPath()) {
			continue
		}
		pointer := jsontext.Pointer("/paths").AppendToken(template).AppendToken(strings.ToLower(request.Method))
		if _, operation := resolve(pointer); operation != nil && len(pattern.String()) > longest {
			best, longest = pointer, len(pattern.String())
		}
	}
	return best, longest > 0
}

// resolve returns the object at pointer, and where it lies once each $ref on
// the way has been followed. The object is nil if there is none.
func resolve(pointer jsontext.Pointer) (jsontext.Pointer, map[string]any) {
	at, object := jsontext.Pointer(""), description.document
	for token := range pointer.Tokens() {
		object, _ = object[token].(map[string]any)
		at = at.AppendToken(token)
		if target, refers := object["$ref"].(string); refers {
			unescaped, _ := url.PathUnescape(strings.TrimPrefix(target, "#"))
			at, object = resolve(jsontext.Pointer(unescaped))
		}
	}
	return at, object
}
