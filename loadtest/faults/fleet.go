package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"schemagate/loadtest/faults/internal/proxy"
	"schemagate/loadtest/internal/process"
)

const (
	replicaCount = 2
	// portsPerReplica is for kafka_proxy: the bootstrap port, and then one for each broker.
	portsPerReplica = 1 + brokerCount
)

// gateway is one `gateway serve` process, from its start to its end.
type gateway struct {
	// number is different for each process of a run.
	number, replica int
	process         *process.Process
	// front is the producers' way to it, and to no later process.
	front *proxy.HTTP
	// ending is set before the suite ends it, and retired once producers should go elsewhere.
	ending, retired atomic.Bool
	// killed is set before ending, if it gets no time to drain.
	killed atomic.Bool
	// served has the number of a recent request that went well, for each topic.
	served     []atomic.Int64
	unanswered atomic.Int64
}

// servedSince reports whether a request to each topic has gone well, from the given one on.
func (g *gateway) servedSince(number int) bool {
	for id := range g.served {
		if g.served[id].Load() < int64(number) {
			return false
		}
	}
	return true
}

// replica is a place in the fleet, which one process after another fills.
type replica struct {
	configFile string
	kafka      *proxy.Kafka
	// tap is in native producers' connections to it.
	tap     proxy.Tap
	current atomic.Pointer[gateway]
}

// fleet is the gateways, with a load balancer's view of them. One goroutine at a time may start one.
type fleet struct {
	binary   string
	topics   int
	replicas [replicaCount]replica
	started  []*gateway
	// firstPort starts the replicas' ports for kafka_proxy, which stay the same after a restart.
	firstPort int
	// abort ends the run, as when a process ends by itself.
	abort func(error)
}

// proxyAddress returns one of a replica's addresses for Kafka clients. Port 0 is the bootstrap port.
func (f *fleet) proxyAddress(replica, port int) string {
	return fmt.Sprint("127.0.0.1:", f.firstPort+replica*portsPerReplica+port)
}

// pick returns the gateway at home, or the other while that one is retired.
func (f *fleet) pick(home int) *gateway {
	if home == roaming {
		home = rand.N(replicaCount)
	}
	if g := f.replicas[home].current.Load(); !g.retired.Load() {
		return g
	}
	return f.replicas[otherReplica(home)].current.Load()
}

func otherReplica(replica int) int { return (replica + 1) % replicaCount }

var listeningLine = regexp.MustCompile(`msg=listening url=http://(\S+)\n`)

// start fills a place with a new process, and gives it to producers once it is ready.
func (f *fleet) start(ctx context.Context, replica int) error {
	r := &f.replicas[replica]
	name := fmt.Sprint("gateway ", replica+1)
	child, err := process.Start(process.Command{Name: name, Path: f.binary, Args: []string{"serve", "--config", r.configFile}})
	if err != nil {
		return err
	}
	g := &gateway{number: len(f.started), replica: replica, process: child, served: make([]atomic.Int64, f.topics)}
	f.started = append(f.started, g)
	go func() {
		if <-child.Exited(); !g.ending.Load() {
			f.abort(fmt.Errorf("%s ended by itself:\n%s", name, child.Output()))
		}
	}()
	var listening []string
	err = await(ctx, name+" listens", func() bool {
		listening = listeningLine.FindStringSubmatch(child.Output())
		return listening != nil
	})
	if err != nil {
		return err
	}
	if err := child.WaitReady(ctx, process.Answers("http://"+listening[1]+"/readyz")); err != nil {
		return err
	}
	front, err := proxy.NewHTTP(listening[1])
	if err != nil {
		return err
	}
	g.front = front
	r.current.Store(g)
	return nil
}

// close ends every process, and leaves the end of each one's log in dir.
func (f *fleet) close(dir string) (err error) {
	for _, g := range f.started {
		g.ending.Store(true)
		g.process.Kill()
		if g.front != nil {
			g.front.Close()
		}
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, fmt.Sprintf("process-%d.log", g.number)), []byte(g.process.Output()), 0o600))
	}
	return err
}

func gatewayConfig(names namespace, brokers []string, registry string, deliveryTimeout time.Duration, proxyPort int) []byte {
	config := fmt.Appendf(nil, `listen: 127.0.0.1:0
kafka: {brokers: ["%s"], delivery_timeout: %s, prefix: _%s}
registry: {url: "http://%s", refresh: 1s}
kafka_proxy: {listen: "127.0.0.1:%d", broker_ports: %d-%d}
auth: {disabled: true}
drain: {delay: 1s}
alerts: {topic: %[3]s.alerts}
defaults:
  rules: [{name: positive_quantity, expr: "message.quantity > 0"}]
topics:
`, strings.Join(brokers, `", "`), deliveryTimeout, names.prefix, registry, proxyPort, proxyPort+1, proxyPort+brokerCount)
	for id := range names.topicCount() {
		policy, key := "reject", "/account"
		if id.setup().deadLetters {
			policy = "dead_letter"
		}
		if id.kind() == avroPartial {
			key = "" // it has the keyless producers
		}
		config = fmt.Appendf(config, "  - {name: %s, on_invalid: %s, ordered: %t, key: %q}\n", names.topic(id), policy, id.setup().ordered, key)
	}
	return config
}
