package ingest

import (
	"errors"
	"sync"
	"sync/atomic"

	"schemagate/internal/config"
	"schemagate/registry"
	"schemagate/validate"
)

// contract is one schema version as one topic applies it to keys or to values.
type contract struct {
	name    SchemaVersion
	version *registry.Version
	options validate.Options
	framed  bool
}

type role string

const (
	keyRole   role = "key"
	valueRole role = "value"
)

type contractKey struct {
	topic   *config.Topic
	version *registry.Version
	role    role
}

// contractCache keeps compiled rules, and failures to compile them.
type contractCache struct {
	entries sync.Map // contractKey to func() (*contract, error)
	size    atomic.Int64
}

// maxContracts is far more than are in use at once. Past it the cache starts
// afresh, which drops those of versions long replaced.
const maxContracts = 10_000

func (c *contractCache) get(key contractKey, limits config.Limits) (*contract, error) {
	entry, ok := c.entries.Load(key)
	if !ok {
		if c.size.Add(1) > maxContracts {
			c.entries.Clear()
			c.size.Store(1)
		}
		entry, _ = c.entries.LoadOrStore(key, compileOnce(key, limits))
	}
	return entry.(func() (*contract, error))()
}

func compileOnce(key contractKey, limits config.Limits) func() (*contract, error) {
	return sync.OnceValues(func() (*contract, error) { return compileContract(key, limits) })
}

func compileContract(key contractKey, limits config.Limits) (*contract, error) {
	topic, version := key.topic, key.version
	format := version.Compiled.Format()
	plain := topic.Framing == config.FramingNone
	if plain && format != validate.JSONSchema && key.role == valueRole {
		return nil, errors.New("the topic has framing: none, which needs a JSON Schema")
	}
	rules, err := version.Rules(topic.SkipRules)
	if err != nil {
		return nil, err
	}
	var all []validate.Rule
	all = append(all, rules...)
	if key.role == valueRole {
		for _, rule := range topic.Rules {
			all = append(all, validate.Rule{Name: rule.Name, Expr: rule.Expr, Message: rule.Message})
		}
	}
	compiled, err := version.Compiled.CompileRules(all)
	if err != nil {
		return nil, err
	}
	return &contract{
		name:    SchemaVersion{Subject: version.Subject, Version: version.Number, ID: version.ID, Format: format},
		version: version,
		// Without its prefix, nobody could read an Avro or Protobuf key.
		framed: !plain || format != validate.JSONSchema,
		options: validate.Options{
			DropUnknownFields: topic.UnknownFields == config.DropUnknownFields,
			IgnoreFormats:     topic.Formats == config.IgnoreFormats,
			Rules:             compiled,
			Limits:            limits.PerRecord(),
		},
	}, nil
}
