package contract_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/dev/devregistry"
	"schemagate/internal/problem"
	"schemagate/registry"
	"schemagate/reject"
	"schemagate/validate"
)

const (
	itemAvro    = `{"type":"record","name":"Item","namespace":"shop","fields":[{"name":"sku","type":"string"},{"name":"qty","type":"int","default":1}]}`
	skuOnlyAvro = `{"type":"record","name":"Item","namespace":"shop","fields":[{"name":"sku","type":"string"}]}`
	itemProto   = `syntax = "proto3"; package shop; message Item { string sku = 1; } message Note { string text = 1; }`
)

// requiring returns a JSON Schema that needs one field.
func requiring(field string) string { return `{"type":"object","required":["` + field + `"]}` }

// fixture is a judge for the topic named t. It has a registry, and no Kafka.
type fixture struct {
	t        *testing.T
	server   *devregistry.Server
	cache    *registry.Cache
	finder   *contract.VersionFinder
	judge    *contract.Judge
	settings *config.Config
	// active is the number of the active version. With 0, that is the newest usable one.
	active int
}

// newFixture takes the inside of the topic's YAML mapping.
func newFixture(t *testing.T, topicSettings string) *fixture {
	t.Helper()
	f := &fixture{t: t}
	var err error
	f.server, err = devregistry.Start(devregistry.Config{Dir: t.TempDir()})
	must(t, err)
	t.Cleanup(f.server.Close)
	f.cache, err = registry.New(registry.Config{URL: f.server.URL(), RequestsPerSecond: 1000})
	must(t, err)
	t.Cleanup(f.cache.Close)
	f.settings = parse(t, topicSettings)
	f.finder = contract.NewVersionFinder(f.cache, f.settings.Registry.Refresh)
	f.judge = contract.NewJudge(contract.Options{Registry: f.cache, Finder: f.finder, Rollouts: f, Logger: slog.New(slog.DiscardHandler)})
	return f
}

func parse(t *testing.T, topicSettings string) *config.Config {
	t.Helper()
	settings, err := config.Parse("test", []byte("auth: {disabled: true}\ntopics: [{name: t, "+topicSettings+"}]"), config.Default())
	must(t, err)
	return &settings
}

func (f *fixture) Versions(ctx context.Context, entry *config.Topic, _, subject string) (versions contract.Versions, err error) {
	newest, err := f.finder.Newest(ctx, contract.Usage{Topic: entry, Subject: subject, Part: contract.Value})
	if err != nil || f.active == 0 {
		return contract.Versions{Active: newest}, err
	}
	if versions.Candidate, err = contract.Compile(entry, newest, contract.Value); err == nil {
		versions.Active, err = f.cache.Version(ctx, subject, f.active)
	}
	return versions, err
}

func (f *fixture) FreshVersions(ctx context.Context, entry *config.Topic, topic, subject string) (contract.Versions, error) {
	return f.Versions(ctx, entry, topic, subject)
}

// register adds versions to a subject. The registry gives ids in order, from 1.
func (f *fixture) register(subject string, format validate.Format, texts ...string) {
	f.t.Helper()
	for _, text := range texts {
		_, _, err := f.server.Register(subject, devregistry.Registration{Format: format, Text: text})
		must(f.t, err)
	}
}

// outcome is all that a check says of one record.
type outcome struct {
	contract.Verdict
	key, value []byte
	err        error
}

// check judges one record. It fills in the request's config and topic.
func (f *fixture) check(request contract.Request, record contract.Record) (got outcome) {
	request.Settings, request.Topic, request.Target.Topic = f.settings, &f.settings.Topics[0], "t"
	var check contract.Check
	check.Start(f.judge, request)
	got.err = check.Run(f.t.Context(), func() (err error) {
		got = outcome{}
		got.key, got.value, err = check.Record(f.t.Context(), 0, &record, &got.Verdict)
		return err
	})
	return got
}

// String gives the kind of problem, or else the violations, or else the key and value to write.
func (o outcome) String() string {
	switch {
	case o.err != nil:
		return problem.Of(o.err).Kind.Name
	case o.Invalid():
		return spell(o.Violations)
	case len(o.Warnings) > 0:
		return stored(o.key, o.value) + " with warning " + spell(o.Warnings)
	}
	return stored(o.key, o.value)
}

func spell(violations []validate.Violation) string {
	var all []string
	for _, v := range violations {
		all = append(all, strings.Join(strings.Fields(v.Part+" "+string(v.Code)+" "+v.Path), " "))
	}
	return strings.Join(all, ", ")
}

// stored spells a key and a value, and keeps Kafka's null apart from empty bytes.
func stored(key, value []byte) string {
	quote := func(data []byte) string {
		if data == nil {
			return "null"
		}
		return fmt.Sprintf("%q", data)
	}
	return quote(key) + " " + quote(value)
}

func keyless(value string) string    { return stored(nil, []byte(value)) }
func keyed(key, value string) string { return stored([]byte(key), []byte(value)) }

// framed puts Confluent's prefix before a payload.
func framed(id byte, payload string) string { return string([]byte{0, 0, 0, 0, id}) + payload }

func datum(encoding contract.Encoding, data string) contract.Datum {
	return contract.Datum{Encoding: encoding, Bytes: []byte(data)}
}

func jsonRecord(value string) contract.Record {
	return contract.Record{Value: datum(contract.JSON, value)}
}

// serialized returns a record in wire format, with a schema header for each name.
func serialized(value string, names ...string) contract.Record {
	record := contract.Record{Value: datum(contract.Binary, value)}
	for _, name := range names {
		record.Headers = append(record.Headers, reject.Header{Key: contract.ValueHeader, Value: []byte(name)})
	}
	return record
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func want(t *testing.T, what string, got outcome, want string) {
	t.Helper()
	if got.String() != want {
		t.Errorf("%s: got %v (error: %v), want %s", what, got, got.err, want)
	}
}
