package schemapush_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"schemagate/internal/dev/devregistry"
	"schemagate/internal/files/schemapush"
	"schemagate/registry"
)

// folder is pushed to the registry at SCHEMAGATE_TEST_REGISTRY, or else to an
// embedded one. TAG in its names and texts becomes a word that no other run has.
type folder struct {
	t            *testing.T
	address, tag string
	files        fstest.MapFS
}

func newFolder(t *testing.T) *folder {
	f := &folder{t: t, address: os.Getenv("SCHEMAGATE_TEST_REGISTRY"), tag: "T" + rand.Text()[:10], files: fstest.MapFS{}}
	if f.address == "" {
		server, err := devregistry.Start(devregistry.Config{Dir: t.TempDir()})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(server.Close)
		f.address = server.URL()
	}
	return f
}

func (f *folder) write(name, text string) {
	f.files[strings.ReplaceAll(name, "TAG", f.tag)] = &fstest.MapFile{Data: []byte(strings.ReplaceAll(text, "TAG", f.tag))}
}

func (f *folder) put(path, body string) {
	request, _ := http.NewRequest(http.MethodPut, f.address+strings.ReplaceAll(path, "TAG", f.tag), strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusOK {
		f.t.Fatalf("PUT %s: %v, %v", path, response, err)
	}
}

// push wants each result as "subject status version", and returns all the reasons.
func (f *folder) push(dryRun bool, want ...string) string {
	f.t.Helper()
	got, reasons := f.results(dryRun)
	if !slices.Equal(got, want) {
		f.t.Fatalf("got %q, want %q\n%s", got, want, reasons)
	}
	return reasons
}

func (f *folder) results(dryRun bool) (got []string, reasons string) {
	f.t.Helper()
	entries, orderErr := schemapush.Order(f.files)
	target, err := registry.New(registry.Config{URL: f.address})
	if err := errors.Join(orderErr, err); err != nil {
		f.t.Fatal(err)
	}
	defer target.Close()
	results, err := schemapush.Push(f.t.Context(), target, entries, dryRun)
	if err != nil {
		f.t.Fatal(err)
	}
	for _, result := range results {
		line := fmt.Sprintf("%s %s %d", strings.ReplaceAll(result.Subject, f.tag, "TAG"), result.Status, result.Version)
		if result.Latest > 0 {
			line += fmt.Sprint(" of ", result.Latest)
		}
		got, reasons = append(got, line), reasons+strings.Join(result.Reasons, "\n")
	}
	return got, reasons
}

func record(name, fieldType string) string {
	return fmt.Sprintf("{\r\n \"type\": \"record\", \"name\": \"TAG.%s\",\r\n \"fields\": [{\"name\": \"n\", \"type\": %q}]\r\n}\r\n", name, fieldType)
}

func TestAFolderIsPushedInReferenceOrder(t *testing.T) {
	f := newFolder(t)
	f.write("TAG-a.avsc", "\uFEFF"+record("Order", "TAG.Money"))
	f.write("TAG-b.proto", "syntax = \"proto3\"; // note\nimport \"TAG/money.proto\";\nmessage Order { TAG.Money total = 1; }")
	f.write("TAG-c.json", `{"title":"TAG","properties":{"n":{"type":"integer"}}}`)
	f.write("TAG-z.avsc", record("Money", "int"))
	f.write("TAG/money.proto", `syntax = "proto3"; package TAG; message Money { int32 cents = 1; }`)
	f.write("examples/event.json", `[1, 2]`)
	all := func(outcome string) (lines []string) {
		for _, subject := range []string{"TAG-z", "TAG-a", "TAG/money.proto", "TAG-b", "TAG-c"} {
			lines = append(lines, subject+" "+outcome)
		}
		return lines
	}
	f.push(true, all("new 0")...)
	f.push(false, all("registered 1")...)
	f.push(false, all("unchanged 1")...)
}

func TestOneIncompatibleFileHoldsAllBack(t *testing.T) {
	f := newFolder(t)
	f.write("TAG-b.avsc", record("B", "int"))
	f.push(false, "TAG-b registered 1")
	f.put("/config/TAG-b", `{"compatibility":"BACKWARD"}`)

	f.write("TAG-a.avsc", record("A", "int"))
	f.write("TAG-b.avsc", record("B", "string"))
	if reasons := f.push(false, "TAG-a new 0", "TAG-b incompatible 0"); !strings.Contains(reasons, "version 1") {
		t.Errorf("the reasons are %q", reasons)
	}
	f.write("TAG-b.avsc", record("B", "long"))
	f.push(false, "TAG-a registered 1", "TAG-b registered 2")
	f.write("TAG-b.avsc", record("B", "int"))
	f.push(false, "TAG-a unchanged 1", "TAG-b unchanged 1 of 2")
}

func TestABreakThroughANewReferenceIsForeseen(t *testing.T) {
	f := newFolder(t)
	f.write("TAG-part.avsc", record("Part", "int"))
	f.write("TAG-whole.avsc", record("Whole", "TAG.Part"))
	f.push(false, "TAG-part registered 1", "TAG-whole registered 1")
	f.put("/config/TAG-part", `{"compatibility":"BACKWARD"}`)
	f.put("/config/TAG-whole", `{"compatibility":"FULL"}`)

	f.write("TAG-part.avsc", record("Part", "long"))
	if reasons := f.push(false, "TAG-part new 0", "TAG-whole incompatible 0"); !strings.HasPrefix(reasons, "/n/n: ") {
		t.Errorf("the reasons are %q", reasons)
	}
}

// Some registries take a schema for the same whatever it refers to.
func TestANewReferenceMakesANewVersionOrIsReported(t *testing.T) {
	f := newFolder(t)
	f.write("TAG-part.avsc", record("Part", "int"))
	f.write("TAG-whole.avsc", record("Whole", "TAG.Part"))
	f.push(false, "TAG-part registered 1", "TAG-whole registered 1")
	f.write("TAG-part.avsc", record("Part", "long"))
	got, reasons := f.results(false)
	reported := os.Getenv("SCHEMAGATE_TEST_REGISTRY") != "" && got[1] == "TAG-whole invalid 0" && strings.Contains(reasons, "keeps the earlier references")
	if got[0] != "TAG-part registered 2" || got[1] != "TAG-whole registered 2" && !reported {
		t.Errorf("got %q: %s", got, reasons)
	}
}

func TestFilesThatNoRegistryCouldTake(t *testing.T) {
	f := newFolder(t)
	f.write("TAG-a.json", `{"$ref":"TAG-b.json"}`)
	f.write("TAG-b.json", `{"items":{"$ref":"TAG-a.json"}}`)
	f.write("TAG-c.avsc", `"int"`)
	f.write("TAG-c.json", `{}`)
	f.write("TAG-d.avsc", `{"type":`)
	f.write("TAG-e.avsc", `"Missing"`)
	reasons := f.push(false, "TAG-b invalid 0", "TAG-a blocked 0", "TAG-c new 0", "TAG-c invalid 0", "TAG-d invalid 0", "TAG-e invalid 0")
	for _, part := range []string{"circle", "is the file of subject", "line 1", `"Missing" is not defined`} {
		if !strings.Contains(reasons, part) {
			t.Errorf("%q is not among the reasons: %s", part, reasons)
		}
	}
}

func TestAPushWaitsOutThrottling(t *testing.T) {
	f := newFolder(t)
	target, _ := url.Parse(f.address)
	proxy := httputil.NewSingleHostReverseProxy(target)
	var requests atomic.Int32
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1)%4 != 0 {
			proxy.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	defer front.Close()
	f.address = front.URL
	f.write("TAG-a.avsc", record("A", "int"))
	f.write("TAG-b.avsc", record("B", "int"))
	f.push(false, "TAG-a registered 1", "TAG-b registered 1")
}
