// Command proxycost measures the Kafka proxy: its CPU time for a record against relaying that record unchecked,
// the time that it adds to a publish, and its memory with many connections. It starts gateway serve and a
// discarding broker on loopback. It exits 1 if a bound is missed, and 2 if it could not run.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/internal/dev/devregistry"
	"schemagate/internal/test/testenv"
	"schemagate/loadtest/internal/discard"
	"schemagate/loadtest/internal/orders"
	"schemagate/loadtest/internal/process"
	"schemagate/validate"
)

// unlisted is a topic that the gateway's config does not have, so its batches are only relayed.
const unlisted = "orders-unlisted"

func topicOf(format validate.Format) string { return "orders-" + string(format) }

func main() {
	binary := flag.String("gateway", "", "a gateway `binary` to use in place of building one")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	held, err := run(ctx, *binary)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "proxycost:", err)
		os.Exit(2)
	} else if !held {
		fmt.Println("\nA bound was missed.")
		os.Exit(1)
	}
	fmt.Println("\nEvery bound held.")
}

// rig is a gateway in front of the discarding broker.
type rig struct {
	gateway *process.Server
	// broker is the broker's own address, and proxy the gateway's for that broker.
	broker, proxy string
	values        map[validate.Format][][]byte
}

const settings = `kafka: {brokers: [%q]}
registry: {url: %q}
kafka_proxy: {listen: "127.0.0.1:0", broker_ports: %d}
auth: {disabled: true}
topics:
`

func run(ctx context.Context, binary string) (held bool, _ error) {
	dir, err := os.MkdirTemp("", "proxycost")
	if err != nil {
		return false, err
	}
	defer os.RemoveAll(dir)
	if binary == "" {
		if binary, err = process.BuildRelease(ctx, dir); err != nil {
			return false, err
		}
	}
	registry, err := devregistry.Start(devregistry.Config{Dir: dir})
	if err != nil {
		return false, err
	}
	defer registry.Close()
	broker, err := discard.Start("127.0.0.1:0", func(topic string) bool { return strings.HasPrefix(topic, "orders-") })
	if err != nil {
		return false, err
	}
	defer broker.Close()
	broker.TakesCompressed.Store(true)

	port := testenv.FreePorts(1)
	r := &rig{broker: broker.Addr(), proxy: fmt.Sprint("127.0.0.1:", port), values: map[validate.Format][][]byte{}}
	config, topics := fmt.Sprintf(settings, r.broker, registry.URL(), port), []string{unlisted}
	for _, schema := range orders.Schemas {
		topic := topicOf(schema.Format)
		if r.values[schema.Format], err = orders.Register(registry, topic, schema); err != nil {
			return false, err
		}
		config, topics = config+"  - name: "+topic+"\n", append(topics, topic)
	}
	if err := createTopics(ctx, r.broker, topics); err != nil {
		return false, err
	}
	if r.gateway, err = process.StartGateway(ctx, binary, dir, config); err != nil {
		return false, err
	}
	defer r.gateway.Kill()

	held = true
	for _, measure := range []func(context.Context) (bool, error){r.measureCPU, r.measureLatency, r.measureMemory} {
		met, err := measure(ctx)
		if err != nil {
			return false, err
		}
		held = held && met
	}
	return held, nil
}

func createTopics(ctx context.Context, broker string, topics []string) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(broker))
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = kadm.NewClient(client).CreateTopics(ctx, 1, 1, nil, topics...)
	return err
}
