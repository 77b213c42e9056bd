package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"schemagate/internal/app/configcheck"
)

func TestConfigCheck(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	saveFile(t, folder, "good.yaml", "\uFEFFlisten: ':8080'\r\nauth: {disabled: true}\r\ntopics: [{name: orders, team: nobody}]\r\n")
	saveFile(t, folder, "bad.yaml", "auth: {disabled: true}\ntopics:\n  - name: orders\n    on_invald: drop\n    partitions: many\n    framing: some\n")
	for _, c := range []struct {
		arguments string
		status    int
		saying    []string
	}{
		{"check good.yaml", 0, []string{"good.yaml is fine", "warning: auth is disabled", "warning: team nobody"}},
		{"check --config bad.yaml", 1, []string{"bad.yaml: line 4: unknown key", "bad.yaml: line 5: ", "bad.yaml: line 6: "}},
		{"check missing.yaml", 2, []string{"missing.yaml"}},
		{"check", 2, []string{"needs one file"}},
		{"check good.yaml --config bad.yaml", 2, []string{"needs one file"}},
		{"chek good.yaml", 2, []string{"unknown command"}},
	} {
		check := startProcess(t, folder, append([]string{"config"}, strings.Fields(c.arguments)...)...)
		status := check.wait()
		if status != c.status || slices.ContainsFunc(c.saying, func(text string) bool { return !strings.Contains(check.printed(), text) }) {
			t.Errorf("config %s: exit status %d, want %d saying %q", c.arguments, status, c.status, c.saying)
		}
	}

	check := startProcess(t, folder, "config", "check", "bad.yaml", "--json")
	status := check.wait()
	var report configcheck.Report
	if err := json.Unmarshal([]byte(check.printed()), &report); err != nil || status != 1 || report.Valid || len(report.Mistakes) != 3 || report.Mistakes[2].Line != 6 {
		t.Errorf("exit status %d with %+v (%v)", status, report, err)
	}
}
