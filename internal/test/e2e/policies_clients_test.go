package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"schemagate/client"
	"schemagate/internal/cli"
	"schemagate/internal/test/gatewaytest"
	"schemagate/validate"
)

// onePartition keeps the order of records without keys visible.
func onePartition(t *testing.T, settings string) *gatewaytest.Gateway {
	t.Helper()
	t.Parallel()
	b := gatewaytest.NewBackend(t)
	b.CreateTopic(b.Topic, 1, nil)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	return b.Start("topics: [{name: TOPIC, " + settings + "}]")
}

func TestRESTProxyKeepsEachPolicy(t *testing.T) {
	for settings, want := range map[string]struct {
		v3Codes string
		stored  []string
		v2      int
		saying  string
	}{
		"on_invalid: halt": {"200 200 400 423 423", []string{sku(1), sku(2)}, 423, "is halted"},
		"ordered: true":    {"200 200 400 50003 50003", []string{sku(1), sku(2)}, 400, "nothing was written"},
		"on_invalid: drop": {"200 200 400 200 200", []string{sku(1), sku(2), sku(3), sku(4)}, 200, "was dropped"},
	} {
		t.Run(settings, func(t *testing.T) {
			g := onePartition(t, settings)
			var body string
			for _, value := range []string{sku(1), sku(2), bad, sku(3), sku(4)} {
				body += `{"value":{"type":"JSON","data":` + value + `}}`
			}
			var codes []string
			replies := g.Post("/v3/clusters/any/topics/TOPIC/records", body).Body
			for _, match := range regexp.MustCompile(`"error_code":(\d+)`).FindAllStringSubmatch(replies, -1) {
				codes = append(codes, match[1])
			}
			equal(t, "v3 codes", strings.Join(codes, " "), want.v3Codes)
			v2 := g.Post("/topics/TOPIC", `{"records":[{"value":`+bad+`}]}`, "Content-Type: application/vnd.kafka.json.v2+json")
			if v2.Status != want.v2 || !strings.Contains(v2.Body, want.saying) || v2.Header.Get("Retry-After") != "" {
				t.Errorf("v2 got %d %s", v2.Status, v2.Body)
			}
			wantPayloads(t, g, want.stored...)
		})
	}
}

func sendLines(t *testing.T, g *gatewaytest.Gateway, texts ...string) (printed string, passed bool, err error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "items.ndjson")
	if err := os.WriteFile(file, []byte(lines(texts...)), 0o600); err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	send := cli.Send{Output: cli.Output{Results: &out, Notices: &out}, Gateway: client.Config{URL: g.URL}, Topic: g.Topic}
	send.Files = []string{file}
	passed, err = send.Run(t.Context())
	return out.String(), passed, err
}

func TestSendPassesNoInvalidRecordWhereOrderMatters(t *testing.T) {
	for _, settings := range []string{"ordered: true", "on_invalid: halt"} {
		t.Run(settings, func(t *testing.T) {
			g := onePartition(t, settings)
			_, passed, err := sendLines(t, g, sku(1), sku(2))
			equal(t, "valid records", fmt.Sprint(passed, err), "true <nil>")
			printed, passed, err := sendLines(t, g, bad, sku(3))
			if passed || err != nil || !strings.Contains(printed, "/sku") || !strings.Contains(printed, "Nothing was written.") {
				t.Errorf("got %v, %v:\n%s", passed, err, printed)
			}
			wantPayloads(t, g, sku(1), sku(2))

			g.Post(haltRoute, "")
			_, _, err = sendLines(t, g, sku(3))
			if problem, ok := errors.AsType[*client.Problem](err); !ok || problem.Type != client.ProblemHalted || problem.Halt == nil {
				t.Errorf("on the halted topic: %v", err)
			}
		})
	}
}

func TestSendCountsDroppedRecordsAsInvalid(t *testing.T) {
	g := onePartition(t, "on_invalid: drop")
	printed, passed, err := sendLines(t, g, bad, good)
	if passed || err != nil || !strings.Contains(printed, "1 written, 1 dropped") {
		t.Errorf("got %v, %v:\n%s", passed, err, printed)
	}
}
