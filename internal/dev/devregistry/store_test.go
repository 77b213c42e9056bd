package devregistry_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"schemagate/internal/dev/devregistry"
)

func TestReopeningKeepsEverything(t *testing.T) {
	config := devregistry.Config{Dir: t.TempDir()}
	proto := body(`syntax = "proto3"; message A { int32 n = 1; }`, `"schemaType":"PROTOBUF"`)
	contract := body(`["null","Part"]`, `"references":[{"name":"Part","subject":"part","version":1}]`, `"metadata":{"properties":{"owner":"<billing>"}}`)
	first := start(t, config)
	run(t, first, []step{
		{"POST /subjects/part/versions", body(record("Part")), 200, `"id":1`},
		{"POST /subjects/whole/versions", contract, 200, `"id":2`},
		{"POST /subjects/proto/versions", proto, 200, `"id":3`},
		{"POST /subjects/gone/versions", body(`"int"`), 200, `"id":4`},
		{"DELETE /subjects/gone", "", 200, ""},
		{"DELETE /subjects/gone?permanent=true", "", 200, ""},
		{"PUT /config/whole", `{"compatibility":"FULL"}`, 200, ""},
		{"PUT /mode/part", `{"mode":"READONLY"}`, 200, ""},
	})
	if _, err := devregistry.Start(config); err == nil || !strings.Contains(err.Error(), "another schema registry") {
		t.Fatalf("a second registry in the folder: %v", err)
	}
	first.Close()
	if _, _, err := first.Register("late", devregistry.Registration{Text: `"int"`}); err == nil {
		t.Error("a closed registry wrote to a folder that it no longer holds")
	}

	run(t, start(t, config), []step{
		{"GET /subjects", "", 200, `["part","proto","whole"]`},
		{"POST /subjects/whole/versions", contract, 200, `"version":1,"id":2`},
		{"POST /subjects/proto/versions", proto, 200, `"version":1,"id":3`},
		{"POST /subjects/new/versions", body(`"long"`), 200, `"id":5`},
		{"GET /config/whole", "", 200, "FULL"},
		{"GET /mode/part", "", 200, "READONLY"},
	})
}

// firstFormat is a file as the first release writes it. Every release must open it.
const firstFormat = `{"format":1,"last_id":2,
 "schemas":{"2":{"schemaType":"AVRO","schema":"\"int\"","guid":"0b0e7c1a-52d4-8f0a-9c3e-6d1f2a4b5c6d"}},
 "subjects":{"s":[{"version":1,"id":2,"deleted":true},{"version":2,"id":2}]},"compatibility":{},"modes":{}}`

func folderWith(t *testing.T, content string) (dir, file string) {
	dir = t.TempDir()
	file = filepath.Join(dir, "registry.json")
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir, file
}

func TestTheFirstFormatOpens(t *testing.T) {
	dir, _ := folderWith(t, "\uFEFF"+strings.ReplaceAll(firstFormat, "\n", "\r\n"))
	run(t, start(t, devregistry.Config{Dir: dir}), []step{
		{"GET /subjects/s/versions", "", 200, "[2]"},
		{"GET /schemas/guids/0b0e7c1a-52d4-8f0a-9c3e-6d1f2a4b5c6d", "", 200, `"id":2`},
	})
}

func TestADamagedOrNewerFileIsRefusedAndLeftAlone(t *testing.T) {
	for content, cause := range map[string]string{
		"":               "damaged",
		"null":           "damaged",
		"{}":             "damaged",
		firstFormat[:80]: "damaged",
		strings.Replace(firstFormat, `"id":2}`, `"id":1}`, 1):         "has no schema",
		strings.Replace(firstFormat, `"last_id":2`, `"last_id":1`, 1): "out of range",
		`{"format":2,"schemas":[]}`:                                   "newer release",
	} {
		dir, file := folderWith(t, content)
		_, err := devregistry.Start(devregistry.Config{Dir: dir})
		if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), file) {
			t.Errorf("%q: got %v, want the file's name and %q", content, err, cause)
		}
		if after, _ := os.ReadFile(file); string(after) != content {
			t.Errorf("%q was changed", content)
		}
	}
}

func TestAChangeThatCannotBeStoredDoesNotHappen(t *testing.T) {
	dir := t.TempDir()
	server := start(t, devregistry.Config{Dir: dir})
	if err := os.Mkdir(filepath.Join(dir, "registry.json.tmp"), 0o700); err != nil {
		t.Fatal(err)
	}
	run(t, server, []step{
		{"POST /subjects/s/versions", body(`"int"`), 500, "50001"},
		{"GET /subjects", "", 200, "[]"},
	})
}

// The test runs itself as a child that registers until it is killed.
func TestAnsweredRegistrationsSurviveAKill(t *testing.T) {
	const dirVariable = "DEVREGISTRY_TEST_CHILD_DIR"
	if dir := os.Getenv(dirVariable); dir != "" {
		server := start(t, devregistry.Config{Dir: dir})
		for n := range 2000 {
			name := fmt.Sprintf("R%d_%d", os.Getpid(), n)
			if id, _, err := server.Register(name, devregistry.Registration{Text: record(name)}); err == nil {
				fmt.Println(name, id)
			}
		}
		return
	}

	dir := t.TempDir()
	var answered []step
	for round := range 3 {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), dirVariable+"="+dir)
		output, _ := child.StdoutPipe()
		if err := child.Start(); err != nil {
			t.Fatal(err)
		}
		for lines := bufio.NewScanner(output); lines.Scan(); {
			name, id, _ := strings.Cut(lines.Text(), " ")
			if answered = append(answered, step{"GET /subjects/" + name + "/versions/1", "", 200, `"id":` + id + ","}); len(answered) >= 20*(round+1) {
				_ = child.Process.Kill()
			}
		}
		_ = child.Wait()
	}
	if len(answered) < 60 {
		t.Fatalf("only %d registrations were answered", len(answered))
	}
	run(t, start(t, devregistry.Config{Dir: dir}), answered)
}
