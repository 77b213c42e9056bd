// Package demo sends a small shop's traffic to the example topics, through the
// gateway's own routes and its Kafka listener, so that reports, alerts and the console have something
// to show.
package demo

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"schemagate/client"
	"schemagate/internal/config"
	"schemagate/reject"
)

// The misbehaving producer has a bad spell at the start of every Cycle. The
// traffic ends after Length, since nothing in the data folder expires.
const (
	BadSpell = 20 * time.Second
	Cycle    = 3 * time.Minute
	Length   = time.Hour
)

// Configure adds the shop's teams and topics, and an alert window short enough to watch.
func Configure(settings config.Config) config.Config {
	topic := func(name, team, key string, policy reject.Policy) config.Topic {
		t := config.Topic{Name: name, TopicSettings: settings.Defaults}
		t.Team, t.Key, t.OnInvalid = team, key, policy
		return t
	}
	settings.Topics = config.Topics{
		topic("orders", "payments", "/order_id", reject.PolicyDeadLetter),
		topic("page-views", "web", "", reject.PolicyDrop),
		topic("shipments", "logistics", "", reject.PolicyReject),
	}
	settings.Teams = config.Teams{
		{Name: "payments", Producers: []string{"checkout"}},
		{Name: "mobile", Producers: []string{"mobile-app"}},
		{Name: "web", Producers: []string{"storefront", "kiosk"}},
		{Name: "logistics", Producers: []string{"warehouse"}},
	}
	settings.KafkaProxy.Listen, settings.KafkaProxy.BrokerPorts = "127.0.0.1:0", "0"
	settings.Alerts.Window = 5 * time.Second
	return settings
}

// Run sends to the gateway at url, and to its Kafka listener at bootstrap, until ctx ends or for Length.
func Run(ctx context.Context, url, bootstrap string, logger *slog.Logger) {
	ctx, cancel := context.WithTimeout(ctx, Length)
	defer cancel()
	transport := &http.Transport{}
	defer transport.CloseIdleConnections() // a drain waits for them
	var running sync.WaitGroup
	start := func(p producer, produce func(*client.Client) error) {
		running.Go(func() {
			gateway, err := client.New(client.Config{URL: url, Producer: p.name, HTTPClient: &http.Client{Transport: transport}, RetryFor: -1})
			if err == nil {
				err = produce(gateway)
			}
			if err != nil && ctx.Err() == nil {
				logger.Error("a demo producer cannot start", "producer", p.name, "cause", err)
			}
		})
	}
	start(kiosk, func(gateway *client.Client) error { return kiosk.runNative(ctx, gateway, bootstrap, logger) })
	for _, p := range producers {
		start(p, func(gateway *client.Client) error {
			p.run(ctx, p.httpSender(ctx, gateway), logger)
			return nil
		})
	}
	running.Wait()
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		logger.Info("the demo's traffic has ended; restart for more")
	}
}

// sender returns no error for an invalid record, since the demo sends those on purpose.
type sender func(record []byte) error

func (p producer) httpSender(ctx context.Context, gateway *client.Client) sender {
	return func(record []byte) error {
		if result, err := gateway.Send(ctx, p.topic, record, nil); len(result.Violations) == 0 {
			return err
		}
		return nil
	}
}

func (p producer) run(ctx context.Context, send sender, logger *slog.Logger) {
	var warn sync.Once
	for started, sent := time.Now(), 0; ; sent++ {
		if err := send(p.record(sent, time.Since(started)%Cycle < BadSpell)); err != nil && ctx.Err() == nil {
			warn.Do(func() { logger.Warn("a demo producer was refused, and carries on", "producer", p.name, "cause", err) })
		}
		select {
		case <-time.After(p.pause/2 + rand.N(p.pause)):
		case <-ctx.Done():
			return
		}
	}
}
