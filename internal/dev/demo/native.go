package demo

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/client"
	"schemagate/validate"
)

// kiosk uses an ordinary Kafka client with its default settings, and knows nothing of the gateway but its address.
var kiosk = producer{"kiosk", "page-views", time.Second, func(n int, badSpell bool) []byte { return pageView(3*n, badSpell) }}

// runNative sends a producer's JSON through the Kafka listener, until ctx ends. It fails only if it cannot start.
func (p producer) runNative(ctx context.Context, gateway *client.Client, bootstrap string, logger *slog.Logger) error {
	status, err := gateway.SchemaStatus(ctx, client.SchemaTarget{Topic: p.topic}) // A real producer's serializer asks the registry.
	if err != nil {
		return err
	}
	kafka, err := kgo.NewClient(kgo.SeedBrokers(bootstrap), kgo.ClientID(p.name), kgo.DefaultProduceTopic(p.topic), kgo.WithContext(ctx))
	if err != nil {
		return err
	}
	defer kafka.Close()
	p.run(ctx, func(record []byte) error {
		err := kafka.ProduceSync(ctx, kgo.SliceRecord(append(validate.AppendFrame(nil, status.Active.ID), record...))).FirstErr()
		if errors.Is(err, kerr.InvalidRecord) {
			return nil
		}
		return err
	}, logger)
	return nil
}
