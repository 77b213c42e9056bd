package restproxy_test

import (
	"os/exec"
	"slices"
	"testing"

	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

func TestOtherPeoplesClients(t *testing.T) {
	t.Parallel()
	python := testenv.Python(t)
	g := start(t, validate.JSONSchema, `{"type":"object","properties":{"payload":{"type":"integer"}},"required":["payload"]}`, plainTopic)
	if output, err := exec.CommandContext(t.Context(), python, "testdata/clients.py", g.URL, g.Topic).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	wantPayloads(t, g, `{"endpoint":"v2","payload":1}`, `{"endpoint":"v2","payload":2}`, `{"endpoint":"v3","payload":3}`)
	var keys []string
	for _, record := range g.Stored(g.Topic) {
		keys = append(keys, string(record.Key))
	}
	if !slices.Equal(keys, []string{`"alice"`, `"Zoë"`, `bob`}) {
		t.Errorf("the keys are %q", keys)
	}
}
