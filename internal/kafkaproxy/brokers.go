package kafkaproxy

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/config"
	"schemagate/internal/kafka"
)

const (
	// bootstrapSlot stands for the port that leads to any broker.
	bootstrapSlot = -1
	// brokerPrefix and a broker's id make the first label of its name under SNI.
	brokerPrefix = "broker-"
	followEvery  = time.Second
)

// brokers maps the proxy's addresses to the brokers' own, and back. A broker's address at the proxy
// follows from its id alone, so all replicas agree on it, whichever brokers are alive.
type brokers struct {
	host          string
	bootstrapPort int
	// ports is empty under SNI. Otherwise a broker's slot in it is its id modulo the length.
	ports []int
	// found is closed once Kafka has listed its brokers.
	found chan struct{}

	mu    sync.Mutex
	alive []kafka.Broker
	// unready stays nil once it is, so that a new broker never takes all replicas out.
	unready error
}

func newBrokers(settings config.KafkaProxy, bootstrapPort int, ports []int) *brokers {
	host, port := settings.Advertised()
	if advertised, err := strconv.Atoi(port); err == nil {
		bootstrapPort = advertised
	}
	return &brokers{host: host, bootstrapPort: bootstrapPort, ports: ports, found: make(chan struct{}), unready: errors.New("it has not yet found Kafka's brokers")}
}

// follow keeps the last list through an outage.
func (b *brokers) follow(ctx context.Context, client *kafka.Client, logger *slog.Logger) {
	announce := sync.OnceFunc(func() { close(b.found) })
	for logged := ""; ctx.Err() == nil; kafka.Pause(ctx, followEvery) {
		alive, err := client.Brokers(ctx)
		if err != nil || len(alive) == 0 {
			continue
		}
		clash := findClash(alive, len(b.ports))
		b.mu.Lock()
		if b.alive = alive; b.unready != nil {
			b.unready = clash
		}
		b.mu.Unlock()
		announce()
		if clash != nil && clash.Error() != logged {
			logged = clash.Error()
			logger.Error("Kafka clients cannot reach every broker", "cause", clash)
		}
	}
}

func (b *brokers) ready() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.unready
}

// findClash says which two brokers would share a port, and how many ports would part them all.
func findClash(alive []kafka.Broker, ports int) error {
	sharing := func(ports int) (first, second int, found bool) {
		holders := map[int]int{}
		for _, broker := range alive {
			if holder, taken := holders[broker.ID%ports]; taken {
				return holder, broker.ID, true
			}
			holders[broker.ID%ports] = broker.ID
		}
		return 0, 0, false
	}
	if ports == 0 {
		return nil
	}
	first, second, clashes := sharing(ports)
	if !clashes {
		return nil
	}
	for clashes {
		ports++
		_, _, clashes = sharing(ports)
	}
	return fmt.Errorf("brokers %d and %d would share a port of kafka_proxy.broker_ports; with a range of %d ports, each broker has its own", first, second, ports)
}

// behind returns the real addresses to try for a connection that came to a slot, or asked for a name in TLS.
func (b *brokers) behind(ctx context.Context, slot int, serverName string) (addresses []string, _ error) {
	select {
	case <-b.found:
	case <-ctx.Done():
		return nil, b.ready()
	}
	b.mu.Lock()
	alive := b.alive
	b.mu.Unlock()
	wanted := func(kafka.Broker) bool { return true }
	label, _ := strings.CutSuffix(strings.ToLower(serverName), "."+strings.ToLower(b.host))
	if id, err := strconv.Atoi(strings.TrimPrefix(label, brokerPrefix)); err == nil && len(b.ports) == 0 {
		wanted = func(broker kafka.Broker) bool { return broker.ID == id }
	} else if slot != bootstrapSlot {
		wanted = func(broker kafka.Broker) bool { return broker.ID%len(b.ports) == slot }
	}
	first := rand.IntN(len(alive)) //nolint:gosec // It only spreads the load.
	for _, broker := range slices.Concat(alive[first:], alive[:first]) {
		if wanted(broker) {
			addresses = append(addresses, net.JoinHostPort(broker.Host, strconv.Itoa(broker.Port)))
		}
	}
	if addresses == nil {
		return nil, errors.New("no broker that is alive has the address that the client came to")
	}
	return addresses, nil
}

// readdress puts the proxy's addresses in an answer, and reports whether it had any.
func (b *brokers) readdress(answer kmsg.Response) (changed bool) {
	replace := func(id int32, host *string, port *int32) {
		switch {
		case id < 0 || *host == "": // An error names no broker.
			return
		case len(b.ports) > 0:
			*host, *port = b.host, int32(b.ports[int(id)%len(b.ports)])
		default:
			*host, *port = fmt.Sprint(brokerPrefix, id, ".", b.host), int32(b.bootstrapPort)
		}
		changed = true
	}
	switch a := answer.(type) {
	case *kmsg.MetadataResponse:
		for i := range a.Brokers {
			replace(a.Brokers[i].NodeID, &a.Brokers[i].Host, &a.Brokers[i].Port)
		}
	case *kmsg.FindCoordinatorResponse:
		replace(a.NodeID, &a.Host, &a.Port)
		for i := range a.Coordinators {
			replace(a.Coordinators[i].NodeID, &a.Coordinators[i].Host, &a.Coordinators[i].Port)
		}
	case *kmsg.DescribeClusterResponse:
		for i := range a.Brokers {
			replace(a.Brokers[i].NodeID, &a.Brokers[i].Host, &a.Brokers[i].Port)
		}
	case *kmsg.ProduceResponse:
		for i := range a.Brokers {
			replace(a.Brokers[i].NodeID, &a.Brokers[i].Host, &a.Brokers[i].Port)
		}
	case *kmsg.ShareFetchResponse:
		for i := range a.NodeEndpoints {
			replace(a.NodeEndpoints[i].NodeID, &a.NodeEndpoints[i].Host, &a.NodeEndpoints[i].Port)
		}
	case *kmsg.ShareAcknowledgeResponse:
		for i := range a.NodeEndpoints {
			replace(a.NodeEndpoints[i].NodeID, &a.NodeEndpoints[i].Host, &a.NodeEndpoints[i].Port)
		}
	}
	return changed
}
