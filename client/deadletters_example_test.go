package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"

	"schemagate/client"
	"schemagate/internal/app"
	"schemagate/schemas"
)

func must[Value any](value Value, err error) Value {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// Two groups read one topic. Billing gives up on an order, and gets it again
// once an operator has replayed it. Shipping sees it only once.
func ExampleConsumer() {
	ctx := context.Background()
	gateway, broker, stop := startWithOrders("A-1", "A-2")
	defer stop()

	// consume returns once the group has committed this many records.
	consume := func(group, topic string, count int, handle func(order string) error) {
		reader := kafka.NewReader(kafka.ReaderConfig{Brokers: []string{broker}, GroupID: group, Topic: topic, MaxWait: 100 * time.Millisecond})
		defer reader.Close()
		err := client.Consumer[kafka.Message]{
			Client: gateway,
			Group:  group,
			Source: &firstOf{reader, count}, // a service would give the reader itself
			Locate: func(m kafka.Message) client.Position {
				return client.Position{Topic: m.Topic, Partition: m.Partition, Offset: m.Offset}
			},
			Handle: func(_ context.Context, m kafka.Message) error { return handle(string(m.Key)) },
		}.Run(ctx)
		if !errors.Is(err, errEnough) {
			log.Fatal(err)
		}
	}
	accounts := map[string]bool{"A-2": true}
	bill := func(order string) error {
		if !accounts[order] {
			return client.Permanent(errors.New("the order has no account"))
		}
		fmt.Println("billed", order)
		return nil
	}
	consume("billing", "orders", 2, bill)

	letter := must(gateway.DeadLetters(ctx, "orders", client.ListOptions{})).DeadLetters[0]
	fmt.Println(letter.Consumer.Group, "gave up on", *letter.Key+":", letter.Violations[0].Message)
	accounts["A-1"] = true
	must(gateway.Replay(ctx, "orders", client.Selection{IDs: []string{letter.ID}}, client.Fix{}))

	consume("billing", "orders.retry.billing", 1, bill)
	consume("shipping", "orders", 2, func(order string) error {
		fmt.Println("shipped", order)
		return nil
	})
	// Output:
	// billed A-2
	// billing gave up on A-1: the order has no account
	// billed A-1
	// shipped A-1
	// shipped A-2
}

var errEnough = errors.New("the example has read enough")

// firstOf ends after some messages.
type firstOf struct {
	*kafka.Reader
	left int
}

func (f *firstOf) FetchMessage(ctx context.Context) (kafka.Message, error) {
	if f.left--; f.left < 0 {
		return kafka.Message{}, errEnough
	}
	return f.Reader.FetchMessage(ctx)
}

// startWithOrders runs what "gateway dev" runs, with some orders on one partition.
func startWithOrders(ids ...string) (gateway *client.Client, broker string, stop func()) {
	const anyPort = "127.0.0.1:0"
	data, config := must(os.MkdirTemp("", "schemagate-example")), app.DevConfig()
	config.Listen, config.Defaults.Partitions = anyPort, 1
	dev := must(app.StartDev(app.DevOptions{
		Config: config, KafkaListen: anyPort, RegistryListen: anyPort,
		DataDir: data, Schemas: schemas.Files, Logger: slog.New(slog.DiscardHandler),
	}))
	gateway = must(client.New(client.Config{URL: dev.URL()}))
	for _, id := range ids {
		order := strings.ReplaceAll(`{"order_id":"ID","placed_at":"2026-03-14T09:26:53Z","currency":"EUR","total":42.50,"items":[]}`, "ID", id)
		must(gateway.Send(context.Background(), "orders", []byte(order), &client.SendOptions{Key: id}))
	}
	return gateway, dev.Stack.Broker.Addr(), func() { must(0, errors.Join(dev.Drain(), os.RemoveAll(data))) }
}
