package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/internal/dev/devbroker"
	"schemagate/internal/dev/devregistry"
	"schemagate/loadtest/internal/process"
	"schemagate/validate"
)

// settings leaves every limit at its default.
const settings = `
kafka: {brokers: ["%s"]}
registry: {url: "%s"}
auth: {disabled: true}
quotas: [{producer: rationed, bytes_per_second: 10000}]
topics:
  - {name: items}
  - {name: wide}
  - {name: stuck}
  - {name: nulls}
  - {name: branches}
  - {name: patterns}
  - name: triples
    rules: [{name: cubic, expr: "message.all(a, message.all(b, message.all(c, a + b + c >= 0)))"}]
  - name: messages
    rules: [{name: few, expr: "size(message.parts) < 10"}]
`

var subjects = map[string]devregistry.Registration{
	"items": {Format: validate.JSONSchema, Text: `{"type":"object","required":["sku"],"additionalProperties":false,
		"properties":{"sku":{"type":"string"},"price":{"type":"number","multipleOf":0.01}}}`},
	"stuck": {Format: validate.JSONSchema, Text: `{"type":"object"}`},
	"wide":  {Format: validate.Avro, Text: wideSchema()},
	"nulls": {Format: validate.Avro, Text: `{"type":"array","items":"null"}`},
	"branches": {Format: validate.JSONSchema, Text: `{"anyOf":[{"type":"array","items":{"$ref":"#"}},
		{"type":"array","items":{"$ref":"#"},"maxItems":9},{"type":"string"}]}`},
	"patterns": {Format: validate.JSONSchema, Text: `{"type":"object","properties":{
		"plain":{"type":"string","pattern":"^(a+)+$"},"lookahead":{"type":"string","pattern":"^(?=a)(a+)+$"}}}`},
	"triples":  {Format: validate.Avro, Text: `{"type":"array","items":"long"}`},
	"messages": {Format: validate.Protobuf, Text: `syntax = "proto3"; message Whole { repeated Whole parts = 1; }`},
}

const wideFields = 500

func wideField(number int) string { return fmt.Sprintf("some_field_%03d", number) }

func wideSchema() string {
	fields := make([]string, wideFields)
	for i := range fields {
		fields[i] = `{"name":"` + wideField(i) + `","type":"long"}`
	}
	return `{"type":"record","name":"Wide","fields":[` + strings.Join(fields, ",") + "]}"
}

// stack is a gateway in a process of its own, with a broker and a registry in this one.
type stack struct {
	dir          string
	brokerConfig devbroker.Config
	broker       *devbroker.Broker // nil while it is stopped
	registry     *devregistry.Server
	gateway      *process.Server
	schemaIDs    map[string]int
}

func startStack(ctx context.Context, binary string) (_ *stack, err error) {
	s := &stack{schemaIDs: map[string]int{}}
	if s.dir, err = os.MkdirTemp("", "overload"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	if binary == "" {
		if binary, err = process.BuildGateway(ctx, s.dir); err != nil {
			return nil, err
		}
	}
	s.brokerConfig = devbroker.Config{Listen: "127.0.0.1:0", Dir: filepath.Join(s.dir, "kafka")}
	if err := s.startBroker(); err != nil {
		return nil, err
	}
	if s.registry, err = devregistry.Start(devregistry.Config{Dir: filepath.Join(s.dir, "registry")}); err != nil {
		return nil, err
	}
	if err := s.createTopics(ctx); err != nil {
		return nil, err
	}
	config := fmt.Sprintf(settings, s.broker.Addr(), s.registry.URL())
	s.gateway, err = process.StartGateway(ctx, binary, s.dir, config, "GOMEMLIMIT=", "GOGC=")
	return s, err
}

func (s *stack) startBroker() (err error) {
	if s.broker, err = devbroker.Start(s.brokerConfig); err == nil {
		s.brokerConfig.Listen = s.broker.Addr()
	}
	return err
}

func (s *stack) stopBroker() {
	if s.broker != nil {
		s.broker.Close()
		s.broker = nil
	}
}

func (s *stack) createTopics(ctx context.Context) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(s.broker.Addr()))
	if err != nil {
		return err
	}
	defer client.Close()
	for topic, schema := range subjects {
		if _, err := kadm.NewClient(client).CreateTopic(ctx, 3, 1, nil, topic); err != nil {
			return err
		}
		if s.schemaIDs[topic], _, err = s.registry.Register(topic+"-value", schema); err != nil {
			return fmt.Errorf("registering the schema of %s: %w", topic, err)
		}
	}
	return nil
}

// dropRecords frees the broker's disk. The large loads would otherwise leave tens of gigabytes on it.
func (s *stack) dropRecords(ctx context.Context) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(s.broker.Addr()))
	if err != nil {
		return err
	}
	defer client.Close()
	admin := kadm.NewClient(client)
	ends, err := admin.ListEndOffsets(ctx, "items")
	if err == nil {
		_, err = admin.DeleteRecords(ctx, ends.Offsets())
	}
	return err
}

func (s *stack) close() {
	if s.gateway != nil {
		s.gateway.Kill()
	}
	if s.registry != nil {
		s.registry.Close()
	}
	s.stopBroker()
	_ = os.RemoveAll(s.dir) // it is in the system's temporary folder
}
