package main

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"schemagate/internal/app"
	"schemagate/internal/dev/demo"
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
	proxy := ""
	if address := dev.KafkaAddress(); address != "" {
		proxy = "\n  Kafka proxy      " + address + " (bootstrap.servers for a producer that is to be checked)"
	}
	fmt.Fprintf(out, `Schemagate is running. Stop it with Ctrl-C.

  Console          %s/
  Gateway          %s
  Kafka            %s
  Schema Registry  %s%s
  Data             %s
  Topics           %s

`, url, url, dev.Stack.Broker.Addr(), dev.Stack.Registry.URL(), proxy, dataDir, listed)

	if !dev.Config().Auth.Disabled {
		fmt.Fprint(out, "The config has auth, so give curl -H 'Authorization: Bearer KEY', and gateway --token KEY.\n\n")
	}
	if dev.Config().TLS.Enabled() {
		fmt.Fprint(out, "The config has tls. If the system does not trust its certificate, give curl --cacert FILE.\n\n")
	}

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
	fmt.Fprintf(out, "See what reached the topic:\n  curl '%s/v1/topics/%s/records?last=5'\n  gateway tail %s%s\n\n", url, topic, topic, urlFlag(url))
}

func printDemoBanner(out io.Writer, url string) {
	fmt.Fprintf(out, `Demo: five made-up producers send about 13 records a second, for %.0f minutes.
One of them, kiosk, uses a Kafka client and the Kafka proxy.
For %.0f seconds in every %.0f minutes, starting now, mobile-app sends bad orders. They
become dead letters, and an alert fires and then resolves. Open %s/ or run:
  gateway report%s

`, demo.Length.Minutes(), demo.BadSpell.Seconds(), demo.Cycle.Minutes(), url, urlFlag(url))
}

func urlFlag(url string) string {
	if url == defaultURL {
		return ""
	}
	return " --url " + url
}

func exampleOrder(kind string) []byte {
	events, _ := schemas.Files.ReadFile("events/orders." + kind + ".ndjson") // embedded, so it is there
	first, _, _ := bytes.Cut(events, []byte("\n"))
	return bytes.TrimSpace(first)
}
