package app

import (
	"schemagate/internal/app/upstream"
	"schemagate/internal/kafka"
	"schemagate/internal/kafka/lastgood"
	"schemagate/registry"
)

// connect makes the two clients, which need no network yet.
func (a *App) connect() (err error) {
	settings, logger := a.options.Config, a.options.Logger
	security, err := upstream.Kafka(a.config)
	if err != nil {
		return err
	}
	if a.registryHTTP, err = upstream.Registry(a.config); err != nil {
		return err
	}
	a.kafka, err = kafka.New(kafka.Config{
		Brokers:         settings.Kafka.Brokers,
		Security:        security,
		DeliveryTimeout: settings.Kafka.DeliveryTimeout,
		Compression:     settings.Kafka.Compression,
		QueueBytes:      settings.Kafka.QueueBytes,
		Logger:          logger,
	})
	if err != nil {
		return err
	}
	a.lastGood = lastgood.New(lastgood.Options{Config: a.config, Kafka: a.kafka, Logger: logger})
	a.registry, err = registry.New(registry.Config{
		Backup:            a.lastGood,
		URL:               settings.Registry.URL,
		Refresh:           settings.Registry.Refresh,
		HTTPClient:        a.registryHTTP,
		RequestsPerSecond: settings.Registry.RequestsPerSecond,
		Logger:            logger,
	})
	return err
}
