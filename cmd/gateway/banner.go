package main

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"schemagate/internal/app"
	"schemagate/schemas"
)

// printBanner says what is running, and gives commands that work as printed.
// schemasDir is empty for the built-in examples.
func printBanner(out io.Writer, dev *app.Dev, dataDir, schemasDir string) {
	url, topics := dev.URL(), dev.Topics()
	listed := strings.Join(topics, ", ")
	if len(topics) == 0 {
		listed = "none yet: a file or subject named orders-value opens topic orders"
	}
	fmt.Fprintf(out, `Schemagate is running. Stop it with Ctrl-C.

  Gateway          %s
  Kafka            %s
  Schema Registry  %s
  Data             %s
  Topics           %s

`, url, dev.Stack.Broker.Addr(), dev.Stack.Registry.URL(), dataDir, listed)

	topic := "orders"
	switch {
	case schemasDir == "":
		fmt.Fprintf(out, "Post a good order:\n  curl %s/v1/topics/orders/records -d '%s'\n\n", url, exampleOrder("valid"))
		fmt.Fprintf(out, "Post a bad one, and read what is wrong with it:\n  curl %s/v1/topics/orders/records -d '%s'\n\n", url, exampleOrder("invalid"))
	case len(topics) == 0:
		return
	default:
		topic = topics[0]
		fmt.Fprintf(out, "Post an event:\n  curl %s/v1/topics/%s/records --data-binary @event.json\n\n", url, topic)
	}
	fmt.Fprintf(out, "See what reached the topic:\n  curl '%s/v1/topics/%s/records?last=5'\n\n", url, topic)
}

func exampleOrder(kind string) []byte {
	events, _ := schemas.Files.ReadFile("events/orders." + kind + ".ndjson") // embedded, so it is there
	first, _, _ := bytes.Cut(events, []byte("\n"))
	return bytes.TrimSpace(first)
}
