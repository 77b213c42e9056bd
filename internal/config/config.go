// Package config reads the gateway's YAML file. It is strict: every mistake is
// an error that gives its line, and all of them are reported at once.
package config

import (
	"log/slog"
	"time"
)

// Config is a whole, checked configuration.
type Config struct {
	Listen      string      `yaml:"listen"`
	TLS         ListenerTLS `yaml:"tls"`
	Metrics     Metrics     `yaml:"metrics"`
	Timeouts    Timeouts    `yaml:"timeouts"`
	Kafka       Kafka       `yaml:"kafka"`
	Registry    Registry    `yaml:"registry"`
	Auth        Auth        `yaml:"auth"`
	Limits      Limits      `yaml:"limits"`
	Quotas      []Quota     `yaml:"quotas"`
	Idempotency Idempotency `yaml:"idempotency"`
	Drain       Drain       `yaml:"drain"`
	Log         Log         `yaml:"log"`
	// Defaults is what each entry of Topics starts from.
	Defaults TopicSettings `yaml:"defaults"`
	Topics   Topics        `yaml:"topics"`
	Teams    Teams         `yaml:"teams"`
	Alerts   Alerts        `yaml:"alerts"`
}

// Kafka says how to reach and write to the cluster.
type Kafka struct {
	Brokers         []string      `yaml:"brokers"`
	DeliveryTimeout time.Duration `yaml:"delivery_timeout"`
	Compression     string        `yaml:"compression"`
	QueueBytes      int64         `yaml:"queue_bytes"`
	// CreateTopics lets the gateway create its own topics, never producers'.
	CreateTopics bool `yaml:"create_topics"`
	// ReplicationFactor is for the topics it creates; 0 is the broker's default.
	ReplicationFactor int `yaml:"replication_factor"`
	// Prefix starts the names of the topics and groups that one fleet keeps for
	// itself, so that two fleets can share a cluster.
	Prefix string `yaml:"prefix"`

	KafkaSecurity `yaml:",inline"`
}

// StateTopic holds what the fleet's replicas share.
func (k Kafka) StateTopic() string { return k.Prefix + ".state" }

// StatsTopic holds each replica's counts.
func (k Kafka) StatsTopic() string { return k.Prefix + ".stats" }

// SchemasTopic holds the last good schemas, for a replica that starts while the registry is away.
func (k Kafka) SchemasTopic() string { return k.Prefix + ".schemas" }

// Registry says how to reach Schema Registry, and how often.
type Registry struct {
	URL     string        `yaml:"url"`
	Refresh time.Duration `yaml:"refresh"`
	// RequestsPerSecond of 0 leaves the budget to the registry package.
	RequestsPerSecond float64 `yaml:"requests_per_second"`

	RegistrySecurity `yaml:",inline"`
}

// Idempotency bounds how long, and in how much memory, answers are remembered.
type Idempotency struct {
	Window      time.Duration `yaml:"window"`
	MemoryBytes int           `yaml:"memory_bytes"`
}

// Drain times a shutdown.
type Drain struct {
	// Delay is how long the gateway keeps serving after /readyz turns 503.
	Delay time.Duration `yaml:"delay"`
	// Timeout is how long requests in progress then have to finish.
	Timeout time.Duration `yaml:"timeout"`
}

// Log says what is logged, and in which form.
type Log struct {
	Level  slog.Level `yaml:"level"`
	Format string     `yaml:"format"`
}

// Default returns the configuration that a file's settings are laid over.
func Default() Config {
	return Config{
		Listen: "127.0.0.1:8080",
		Kafka: Kafka{
			Brokers:         []string{"localhost:9092"},
			DeliveryTimeout: 10 * time.Second,
			Compression:     "none",
			QueueBytes:      64 << 20,
			CreateTopics:    true,
			Prefix:          "_gateway",
		},
		Registry:    Registry{URL: "http://localhost:8081", Refresh: 30 * time.Second},
		Limits:      defaultLimits(),
		Timeouts:    defaultTimeouts(),
		Idempotency: Idempotency{Window: 10 * time.Minute, MemoryBytes: 64 << 20},
		Drain:       Drain{Timeout: 30 * time.Second},
		Log:         Log{Level: slog.LevelInfo, Format: "text"},
		Alerts:      defaultAlerts(),
		Defaults:    defaultTopicSettings(),
	}
}
