package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"

	"schemagate/client"
	"schemagate/internal/app"
	"schemagate/schemas"
)

// startGateway runs what "gateway dev" runs, on free ports.
func startGateway() (url string, stop func()) {
	data, err := os.MkdirTemp("", "schemagate-example")
	if err != nil {
		log.Fatal(err)
	}
	const anyPort = "127.0.0.1:0"
	config := app.DevConfig()
	config.Listen = anyPort
	dev, err := app.StartDev(app.DevOptions{
		Config: config, KafkaListen: anyPort, RegistryListen: anyPort,
		DataDir: data, Schemas: schemas.Files, Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		log.Fatal(err)
	}
	return dev.URL(), func() {
		if err := errors.Join(dev.Drain(), os.RemoveAll(data)); err != nil {
			log.Fatal(err)
		}
	}
}

func Example() {
	url, stop := startGateway()
	defer stop()
	gateway, err := client.New(client.Config{URL: url, Producer: "checkout"})
	if err != nil {
		log.Fatal(err)
	}

	order := `{"order_id":"A-1","placed_at":"2026-03-14T09:26:53Z","currency":"eur","total":42.50,"items":[]}`
	result, err := gateway.Send(context.Background(), "orders", []byte(order), &client.SendOptions{Key: "A-1"})
	switch {
	case len(result.Violations) > 0:
		for _, violation := range result.Violations {
			fmt.Println(result.Status, violation.Path, violation.Code)
		}
	case errors.Is(err, client.ErrOutcomeUnknown):
		fmt.Println("sending it again may store it twice:", err)
	case err != nil:
		fmt.Println("not written:", err)
	default:
		fmt.Println("written at offset", result.Offset)
	}
	// Output: rejected /currency enum
}

func ExampleClient_SendBatch() {
	url, stop := startGateway()
	defer stop()
	gateway, err := client.New(client.Config{URL: url})
	if err != nil {
		log.Fatal(err)
	}

	ctx := context.Background()
	reply, err := gateway.SendBatch(ctx, "orders", []client.Record{
		{Key: "A-1", Value: []byte(`{"order_id":"A-1","placed_at":0,"currency":"EUR","total":5,"items":[]}`)},
		{Key: "A-2", Value: []byte(`{"order_id":"A-2"}`), Headers: map[string]string{"trace": "7f3a"}},
	}, &client.SendOptions{Partial: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply.Counts)

	page, err := gateway.Last(ctx, "orders", 10)
	if err != nil {
		log.Fatal(err)
	}
	for _, record := range page.Records {
		fmt.Println(string(record.Key))
	}
	// Output:
	// map[accepted:1 rejected:1]
	// "A-1"
}
