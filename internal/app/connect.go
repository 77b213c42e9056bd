package app

import (
	"schemagate/internal/broker"
	"schemagate/registry"
)

// connect makes the two clients, which need no network yet.
func (a *App) connect() (err error) {
	settings, logger := a.options.Config, a.options.Logger
	a.kafka, err = broker.New(broker.Config{
		Brokers:         settings.Kafka.Brokers,
		DeliveryTimeout: settings.Kafka.DeliveryTimeout,
		Compression:     settings.Kafka.Compression,
		QueueBytes:      settings.Kafka.QueueBytes,
		Logger:          logger,
	})
	if err != nil {
		return err
	}
	a.registry, err = registry.New(registry.Config{
		URL:               settings.Registry.URL,
		Refresh:           settings.Registry.Refresh,
		RequestsPerSecond: settings.Registry.RequestsPerSecond,
		Logger:            logger,
	})
	return err
}
