package app

import (
	"log/slog"

	"schemagate/internal/app/upstream"
	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/inspect/audit"
	"schemagate/internal/kafka"
	"schemagate/registry"
)

// OpenCluster connects a command to Kafka and the registry, with no gateway between. It
// does not use the network yet, and starts nothing that writes. Call release when done.
func OpenCluster(settings config.Config) (_ *audit.Auditor, release func(), _ error) {
	live := config.NewLive(settings)
	security, err := upstream.Kafka(live)
	if err != nil {
		return nil, nil, err
	}
	registryHTTP, err := upstream.Registry(live)
	if err != nil {
		return nil, nil, err
	}
	client, err := kafka.New(kafka.Config{Brokers: settings.Kafka.Brokers, Security: security, DeliveryTimeout: settings.Kafka.DeliveryTimeout})
	if err != nil {
		return nil, nil, err
	}
	cache, err := registry.New(registry.Config{
		URL: settings.Registry.URL, Refresh: settings.Registry.Refresh, HTTPClient: registryHTTP, RequestsPerSecond: settings.Registry.RequestsPerSecond,
	})
	if err != nil {
		client.Close()
		return nil, nil, err
	}
	finder := contract.NewVersionFinder(cache, settings.Registry.Refresh)
	judge := contract.NewJudge(contract.Options{
		Registry: cache, Finder: finder, Rollouts: contract.Newest{Finder: finder}, KafkaLacks: client.Lacks, Logger: slog.New(slog.DiscardHandler),
	})
	return &audit.Auditor{Kafka: client, Registry: cache, Judge: judge}, func() {
		cache.Close()
		registryHTTP.CloseIdleConnections()
		client.Close()
	}, nil
}
