package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/client"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

func wantSchemaCommand(t *testing.T, g *gatewaytest.Gateway, line string, status int, sayings ...string) {
	t.Helper()
	printed, got := runRecordCommand(t, "schema "+strings.ReplaceAll(line, "TOPIC", g.Topic)+" --url "+g.URL)
	for _, saying := range sayings {
		if got != status || !strings.Contains(printed, saying) {
			t.Errorf("%q: got %d %q\nwant %d %q", line, got, printed, status, saying)
		}
	}
}

func TestSchemaStatusPromoteAndRollback(t *testing.T) {
	t.Parallel()
	const v1 = `{"type":"record","name":"Order","fields":[{"name":"coupon","type":"string","default":""}]}`
	g := gatewaytest.Start(t, validate.Avro, v1, "rollout: staged")
	wantSchemaCommand(t, g, "status TOPIC", 0, "version 1, schema id 1, first used", "Candidate:  none")
	wantSchemaCommand(t, g, "promote TOPIC", exitCouldNotRun, "nothing to promote")
	wantSchemaCommand(t, g, "rollback TOPIC", exitCouldNotRun, "nothing to roll back to")
	wantSchemaCommand(t, g, "status other", exitCouldNotRun, "does not open topic")
	wantSchemaCommand(t, g, "status", exitCouldNotRun, "name a topic")

	g.Register(g.Topic+"-value", validate.Avro, strings.Replace(v1, "coupon", "note", 1))
	testenv.Eventually(t, "the candidate fails", func() bool {
		g.Want(g.Post("/v1/topics/TOPIC/records", `{"coupon":"x"}`, "Gateway-Producer: checkout"), 200, "accepted")
		return strings.Contains(g.Get("/v1/topics/TOPIC/schema").Body, `"failing":true`)
	})
	wantSchemaCommand(t, g, "status --topic TOPIC", 0, "Blocked by: checkout", "/coupon")
	wantSchemaCommand(t, g, "promote TOPIC", exitInvalid, "Not promoted", "checkout")
	wantSchemaCommand(t, g, "promote TOPIC --json", exitInvalid, "candidate-failing")
	wantSchemaCommand(t, g, "promote TOPIC --version 2", exitInvalid, "Not promoted", "checkout")
	wantSchemaCommand(t, g, "promote TOPIC --force --version 3", exitCouldNotRun, "version 3", "cannot be promoted")
	wantSchemaCommand(t, g, "promote TOPIC --force --version 0", exitCouldNotRun, "1 or more")
	wantSchemaCommand(t, g, "promote TOPIC --force --producer ops", 0, "version 2, schema id 2, promoted by ops with force")
	wantSchemaCommand(t, g, "rollback TOPIC --json", 0, `"active":{"version":1`, `"rolled_back":true`)
}

// Each folder is pushed, gets its records, and is then checked with its main file changed.
func TestSchemaCheckOfAPushedFolder(t *testing.T) {
	t.Parallel()
	const (
		plain    = `{"id":"a","at":{"city":"b"}}`
		noted    = `{"id":"a","at":{"city":"b"},"note":"c"}`
		upcoming = `{"id":"a","at":{"city":"b"},"memo":"c"}`
		jsonMain = `{"type":"object","additionalProperties":false,"properties":{"id":{"type":"string"},"at":{"$ref":"place.json"},"note":{"type":"string"}}}`
	)
	for name, c := range map[string]struct{ settings, extension, main, placeFile, place string }{
		"Avro": {"", ".avsc",
			`{"type":"record","name":"Visit","fields":[{"name":"id","type":"string"},{"name":"at","type":"Place"},{"name":"note","type":"string","default":"none"}]}`,
			"place.avsc", `{"type":"record","name":"Place","fields":[{"name":"city","type":"string"}]}`},
		"Protobuf": {"", ".proto",
			`syntax = "proto3"; import "common/place.proto"; message Visit { string id = 1; Place at = 2; string note = 3; }`,
			"common/place.proto", `syntax = "proto3"; message Place { string city = 1; }`},
		"JSON Schema": {"", ".json", jsonMain, "place.json", `{"type":"object"}`},
		"no framing":  {"framing: none", ".json", jsonMain, "place.json", `{"type":"object"}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, folder := gatewaytest.NewBackend(t), t.TempDir()
			b.CreateTopic(b.Topic, 1, nil)
			if err := os.Mkdir(filepath.Join(folder, "common"), 0o700); err != nil {
				t.Fatal(err)
			}
			mainFile := b.Topic + "-value" + c.extension
			saveFile(t, folder, mainFile, c.main)
			saveFile(t, folder, c.placeFile, c.place)
			if printed, status := runRecordCommand(t, "schema push "+folder+" --registry "+b.RegistryURL); status != 0 {
				t.Fatal(printed)
			}
			g := b.Start("topics: [{name: TOPIC, on_invalid: dead_letter, " + c.settings + "}]")
			g.Want(g.Post("/v1/topics/TOPIC/records", strings.Join([]string{plain, noted, upcoming, `{"id":7}`}, "\n"), "Content-Type: application/x-ndjson"),
				202, "accepted accepted dead_lettered dead_lettered")

			check := "check " + filepath.Join(folder, mainFile) + " --topic TOPIC"
			wantSchemaCommand(t, g, check, 0, "Registry:      compatible", "would reject 0 of the last 2", "would cure 0 of 2")
			saveFile(t, folder, mainFile, strings.Replace(c.main, "note", "memo", 1))
			wantSchemaCommand(t, g, check, exitInvalid, "would reject 1 of the last 2", "/note", "would cure 1 of 2")
			saveFile(t, folder, c.placeFile, strings.NewReplacer("city", "town", "object", "array").Replace(c.place))
			wantSchemaCommand(t, g, check, exitCouldNotRun, "push that one first")
		})
	}
}

func TestSchemaCheckDoesNotPassOnRecordsThatItCannotRead(t *testing.T) {
	t.Parallel()
	const schema = `{"type":"record","name":"Order","fields":[{"name":"sku","type":"string"}]}`
	plain, foreign := []byte(`{"sku":"a"}`), append(validate.AppendFrame(nil, 999), "\x02a"...)
	good, corrupt := append(validate.AppendFrame(nil, 1), "\x02a"...), append(validate.AppendFrame(nil, 1), "\x7ea"...)
	for name, c := range map[string]struct {
		stored [][]byte
		status int
		saying string
	}{
		"plain JSON":        {[][]byte{plain, plain, nil}, exitCouldNotRun, "2 of the last 2 could not be read: they carry no schema id, although the topic has framing: confluent. If its records are plain JSON, set framing: none"},
		"foreign ids":       {[][]byte{foreign}, exitCouldNotRun, "registry.url"},
		"corrupt":           {[][]byte{corrupt}, exitCouldNotRun, "cannot be decoded"},
		"mostly unreadable": {[][]byte{corrupt, plain, plain, good}, exitCouldNotRun, "3 other records could not be read, and so not tried: they carry no schema id"},
		"one unreadable":    {[][]byte{good, good, corrupt}, 0, "1 other record could not be read"},
		"only tombstones":   {[][]byte{nil, nil}, 0, "none to try"},
		"empty":             {nil, 0, "none to try"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g, folder := gatewaytest.Start(t, validate.Avro, schema, ""), t.TempDir()
			kafka, err := kgo.NewClient(kgo.SeedBrokers(g.Brokers...), kgo.DefaultProduceTopic(g.Topic))
			if err != nil {
				t.Fatal(err)
			}
			defer kafka.Close()
			for _, value := range c.stored {
				if err := kafka.ProduceSync(t.Context(), &kgo.Record{Key: []byte("k"), Value: value}).FirstErr(); err != nil {
					t.Fatal(err)
				}
			}
			saveFile(t, folder, "order.avsc", schema)
			check := "check " + filepath.Join(folder, "order.avsc") + " --topic TOPIC"
			wantSchemaCommand(t, g, check, c.status, c.saying)
			wantSchemaCommand(t, g, check+" --allow-untried", 0, c.saying)

			caller, err := client.New(client.Config{URL: g.URL})
			if err != nil {
				t.Fatal(err)
			}
			got, err := caller.CheckSchema(t.Context(), client.SchemaTarget{Topic: g.Topic}, client.ProposedSchema{Schema: schema})
			if err != nil || got.Passed != (c.status == 0) {
				t.Errorf("the client got %+v, %v", got, err)
			}
		})
	}
}
