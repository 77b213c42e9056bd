package ingest

import (
	"log/slog"
	"sync"
	"sync/atomic"

	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/rollout"
	"schemagate/registry"
	"schemagate/validate"
)

// contract is one schema version as one topic applies it to keys or to values.
type terms struct {
	name    contract.SchemaVersion
	version *registry.Version
	options validate.Options
	framed  bool
	// refusesPlaintext is set if the version takes only what a serializer has encrypted.
	refusesPlaintext error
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
	entries sync.Map // contractKey to func() (*terms, error)
	size    atomic.Int64
	// filledUnder is the config of the last entry. A reload makes every topic
	// anew, and the old ones' entries would keep their whole config in memory.
	filledUnder atomic.Pointer[config.Config]
}

// maxContracts is far more than are in use at once. Past it the cache starts
// afresh, which drops those of versions long replaced.
const maxContracts = 10_000

func (c *contractCache) get(key contractKey, settings *config.Config, logger *slog.Logger) (*terms, error) {
	entry, ok := c.entries.Load(key)
	if !ok {
		if c.filledUnder.Swap(settings) != settings || c.size.Add(1) > maxContracts {
			c.entries.Clear()
			c.size.Store(1)
		}
		entry, _ = c.entries.LoadOrStore(key, compileOnce(key, settings.Limits, logger))
	}
	return entry.(func() (*terms, error))()
}

func compileOnce(key contractKey, limits config.Limits, logger *slog.Logger) func() (*terms, error) {
	return sync.OnceValues(func() (*terms, error) {
		warnOfSkippedEncryption(logger, key)
		compiled, err := compileContract(key, limits)
		if err == nil {
			warnOfNullTests(logger, key, compiled.options.Rules)
		}
		return compiled, err
	})
}

func warnOfNullTests(logger *slog.Logger, key contractKey, rules *validate.Rules) {
	for _, rule := range rules.TestingNull() {
		logger.Warn("a registry rule applies has() to a field that may be null: as in Java, has() is true of a null there; add `!= null` if the rule means a value",
			"topic", key.topic.Name, "subject", key.version.Subject, "version", key.version.Number, "rule", rule)
	}
}

func compileContract(key contractKey, limits config.Limits) (*terms, error) {
	topic, version := key.topic, key.version
	format := version.Compiled.Format()
	rules, err := version.RulesAfterEncryption(topic.SkipRules)
	if err != nil {
		return nil, err
	}
	optionsOf := rollout.CheckOptions
	if key.role == valueRole {
		optionsOf = rollout.ValueOptions
	}
	options, err := optionsOf(topic, version.Compiled, rules, limits)
	if err != nil {
		return nil, err
	}
	return &terms{
		name:    contract.SchemaVersion{Subject: version.Subject, Version: version.Number, ID: version.ID, Format: format, Compiled: version.Compiled},
		version: version,
		// Without its prefix, nobody could read an Avro or Protobuf key.
		framed:  topic.Framing != config.FramingNone || format != validate.JSONSchema,
		options: options,

		refusesPlaintext: plaintextRefusal(key),
	}, nil
}
