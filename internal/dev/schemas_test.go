package dev_test

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"schemagate/internal/dev"
	"schemagate/internal/dev/devregistry"
	"schemagate/internal/test/testenv"
	"schemagate/schemas"
)

// desk is a folder of schemas, and a registry that can be restarted.
type desk struct {
	t         *testing.T
	dir, data string
	registry  *devregistry.Server
	sync      *dev.SchemaSync
	log       bytes.Buffer
}

func newDesk(t *testing.T) *desk {
	d := &desk{t: t, dir: t.TempDir(), data: t.TempDir()}
	d.restart(os.DirFS(d.dir))
	return d
}

func (d *desk) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *desk) restart(files fs.FS) {
	if d.registry != nil {
		d.registry.Close()
	}
	registry, err := devregistry.Start(devregistry.Config{Dir: d.data})
	d.must(err)
	d.t.Cleanup(registry.Close)
	d.registry, d.sync = registry, &dev.SchemaSync{Files: files, Registry: registry, Logger: slog.New(slog.NewTextHandler(&d.log, nil))}
	d.must(d.sync.Register())
}

func (d *desk) write(name, text string) {
	d.must(os.WriteFile(filepath.Join(d.dir, name), []byte(text), 0o600))
}

func (d *desk) save(name, text string) {
	d.write(name, text)
	d.must(d.sync.Register())
}

func (d *desk) send(method, path, body string) string {
	d.t.Helper()
	request, _ := http.NewRequest(method, d.registry.URL()+path, strings.NewReader(body))
	response, err := http.DefaultClient.Do(request)
	d.must(err)
	defer response.Body.Close()
	reply, _ := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		d.t.Fatalf("%s %s: %s\n%s", method, path, reply, &d.log)
	}
	return string(reply)
}

func (d *desk) wantLatest(subject, part string) {
	d.t.Helper()
	if got := d.send(http.MethodGet, "/subjects/"+subject+"/versions/latest", ""); !strings.Contains(got, part) {
		d.t.Fatalf("got %s, want %s\n%s", got, part, &d.log)
	}
}

func (d *desk) wantLogged(parts ...string) {
	d.t.Helper()
	for _, part := range parts {
		if !strings.Contains(d.log.String(), part) {
			d.t.Errorf("the log lacks %s:\n%s", part, &d.log)
		}
	}
}

func TestAnIncompatibleFileIsExplainedAndTheAdviceWorks(t *testing.T) {
	d := newDesk(t)
	d.save("a-value.avsc", `"long"`)
	d.save("a-value.avsc", `"int"`)
	d.wantLatest("a-value", `"version":1`)
	d.wantLogged("file=a-value.avsc", "compatibility=BACKWARD", "cannot read the long of version 1", "/config/a-value", "DELETE "+d.registry.URL()+"/subjects/a-value")

	d.send(http.MethodDelete, "/subjects/a-value", "")
	d.save("a-value.avsc", `"int"`)
	d.wantLatest("a-value", `"version":2`)
	d.save("a-value.avsc", `"string"`)
	d.send(http.MethodPut, "/config/a-value", `{"compatibility":"NONE"}`)
	d.save("a-value.avsc", `"string"`)
	d.wantLatest("a-value", `"version":3`)
}

func TestAFileEditedBackIsTheLatestAgainWithAllThatUseIt(t *testing.T) {
	part := func(n string) string {
		return `{"type":"record","name":"Part","fields":[{"name":"n","type":"` + n + `"}]}`
	}
	d := newDesk(t)
	d.write("a-value.avsc", `["null","Part"]`)
	d.save("part.avsc", part("int"))
	d.save("part.avsc", part("long"))
	d.wantLatest("a-value", `"version":2,"id":4`)
	d.save("part.avsc", part("int"))
	d.wantLatest("part", `"version":3,"id":1`)
	d.wantLatest("a-value", `"version":3,"id":2`)
	d.wantLogged("same_as=1")

	d.write("part.avsc", part("long")) // while the registry is down
	d.restart(os.DirFS(d.dir))
	d.wantLatest("a-value", `"version":4,"id":4`)
}

func TestARestartDisplacesNothing(t *testing.T) {
	d := newDesk(t)
	d.write("b-value.avsc", `"long"`)
	d.save("a-value.avsc", `"int"`)
	d.send(http.MethodPost, "/subjects/a-value/versions", `{"schema":"\"long\""}`)
	d.send(http.MethodDelete, "/subjects/b-value", "")
	d.send(http.MethodPost, "/subjects/b-value/versions", `{"schema":"\"int\""}`)
	d.send(http.MethodPut, "/config", `{"compatibility":"NONE"}`)
	d.send(http.MethodPost, "/subjects/orders-value/versions", `{"schema":"\"string\""}`)
	d.write("a-value.avsc", "\uFEFF\"int\"\r\n")
	for _, files := range []fs.FS{os.DirFS(d.dir), schemas.Files, os.DirFS(d.dir)} {
		d.restart(files)
		d.wantLatest("a-value", `"version":2`)
		d.wantLatest("b-value", `"version":2`)
		d.wantLatest("orders-value", `"version":1`)
	}
	d.wantLatest("page-views-value", `"version":1`)
	if strings.Contains(d.log.String(), "ERROR") {
		t.Error(&d.log)
	}
}

func TestABadFileHoldsUpOnlyThoseThatUseIt(t *testing.T) {
	d := newDesk(t)
	d.write("a.json", `{"$ref":"b.json"}`)
	d.write("b.json", `{"type":"nonsense"}`)
	d.write("c.avsc", `"int"`)
	d.save("c.json", `{}`)
	d.wantLogged("it refers to b.json, which was not registered", "c.avsc is the file of subject c already")
	if got := d.registry.Subjects(); len(got) != 1 || got[0] != "c" {
		t.Errorf("registered %v", got)
	}
}

func TestWatchRegistersWhatIsSaved(t *testing.T) {
	d := newDesk(t)
	ctx, stop := context.WithCancel(t.Context())
	var watching sync.WaitGroup
	watching.Go(func() { d.sync.Watch(ctx) })
	d.write("a-value.avsc", `"int"`)
	testenv.Eventually(t, "the file is registered", func() bool { return len(d.registry.Subjects()) == 1 })
	stop()
	watching.Wait()
	d.wantLogged("registered a schema file")
}

func TestAChangedUnitIsRegisteredWithAWarning(t *testing.T) {
	d := newDesk(t)
	d.save("a-value.avsc", `{"type":"long","logicalType":"timestamp-millis"}`)
	d.save("a-value.avsc", `{"type":"long","logicalType":"timestamp-micros"}`)
	d.wantLatest("a-value", `"version":2`)
	d.wantLogged("level=WARN", "reads the timestamp-millis of version 1 as timestamp-micros")
}
