package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"schemagate/internal/dev/devregistry"
	"schemagate/internal/test/testenv"
	"schemagate/loadtest/faults/internal/proxy"
	"schemagate/loadtest/internal/process"
)

// rig is all that a run starts. Faults act on it.
type rig struct {
	options
	dir      string
	names    namespace
	cluster  cluster
	registry *proxy.HTTP
	fleet    fleet
	load     *load
	cleanups []func() error
	// outages counts those of the registry.
	outages int
}

// start may fail half way. Call close in any case.
func (r *rig) start(ctx context.Context) error {
	r.names.prefix = "faults-" + strings.ToLower(rand.Text()[:6])
	r.names.schemaIDs, r.fleet.topics = make([]int, r.topics), r.topics
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		r.fleet.binary, err = process.BuildGateway(groupCtx, r.dir)
		return err
	})
	group.Go(func() error { return r.startCluster(groupCtx) })
	if err := group.Wait(); err != nil {
		return err
	}
	if err := r.startRegistry(); err != nil {
		return err
	}
	return r.startFleet(ctx)
}

// close undoes start, in reverse order.
func (r *rig) close() (err error) {
	for _, cleanup := range slices.Backward(r.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}

func (r *rig) onClose(cleanup func()) {
	r.cleanups = append(r.cleanups, func() error { cleanup(); return nil })
}

func (r *rig) startCluster(ctx context.Context) (err error) {
	c := &r.cluster
	c.prefix, c.brokers = r.names.prefix, r.brokers
	if c.script, err = findScript(ctx); err != nil {
		return err
	}
	if c.brokers == nil {
		c.script.env = []string{"SCHEMAGATE_KAFKA_DIR=" + filepath.Join(r.dir, "kafka"), fmt.Sprint("SCHEMAGATE_KAFKA_PORT=", r.port)}
		r.cleanups = append(r.cleanups, func() error {
			_, err := c.script.run(context.WithoutCancel(ctx), "stop")
			return err
		})
		list, err := c.script.run(ctx, "start", fmt.Sprint(brokerCount))
		if err != nil {
			return err
		}
		c.brokers = strings.Split(list, ",")
	}
	// This harms no broker, and fails now if one is not the script's to signal.
	if err := c.tell(ctx, "resume", brokerCount); err != nil {
		return err
	}
	if c.client, err = kgo.NewClient(kgo.SeedBrokers(c.brokers...)); err != nil {
		return err
	}
	r.onClose(c.client.Close)
	if err := createTopics(ctx, c.client, r.names); err != nil {
		return err
	}
	return c.awaitHealth(ctx)
}

func (r *rig) startRegistry() error {
	server, err := devregistry.Start(devregistry.Config{Dir: filepath.Join(r.dir, "registry")})
	if err != nil {
		return err
	}
	r.onClose(server.Close)
	for version := range spareOutages + outagesPerRound*(r.faults/faultKinds+1) {
		text := strings.Replace(jsonSchema, "{", fmt.Sprintf(`{"title": "version %d",`, version+1), 1)
		id, _, err := server.Register(r.names.topic(versionedTopic)+"-value", devregistry.Registration{Format: versionedTopic.setup().format, Text: text})
		if err != nil {
			return err
		}
		r.names.olderIDs = append(r.names.olderIDs, id)
	}
	for id := range r.names.topicCount() {
		schema := devregistry.Registration{Format: id.setup().format, Text: id.setup().schema}
		if r.names.schemaIDs[id], _, err = server.Register(r.names.topic(id)+"-value", schema); err != nil {
			return err
		}
	}
	if r.registry, err = proxy.NewHTTP(strings.TrimPrefix(server.URL(), "http://")); err != nil {
		return err
	}
	r.onClose(r.registry.Close)
	return nil
}

func (r *rig) startFleet(ctx context.Context) (err error) {
	r.fleet.firstPort = testenv.FreePorts(replicaCount * portsPerReplica)
	for i := range replicaCount {
		replica := &r.fleet.replicas[i]
		if replica.kafka, err = proxy.NewKafka(r.cluster.brokers); err != nil {
			return err
		}
		r.onClose(replica.kafka.Close)
		replica.configFile = filepath.Join(r.dir, fmt.Sprintf("gateway-%d.yaml", i+1))
		config := gatewayConfig(r.names, replica.kafka.Addresses(), r.registry.Address(), r.deliveryTimeout, r.fleet.firstPort+i*portsPerReplica)
		if err := os.WriteFile(replica.configFile, config, 0o600); err != nil {
			return err
		}
	}
	r.cleanups = append(r.cleanups, func() error { return r.fleet.close(r.dir) })
	for i := range replicaCount {
		if err := r.fleet.start(ctx, i); err != nil {
			return err
		}
	}
	return nil
}

// awaitRecovery waits until Kafka is whole, and then until new requests go well
// for every producer, and for every topic on both gateways.
func (r *rig) awaitRecovery(ctx context.Context) error {
	if err := r.cluster.awaitHealth(ctx); err != nil {
		return err
	}
	next := max(r.load.ledger.nextNumber(), 1) // 0 stands for none served
	for i := range replicaCount {
		if err := r.awaitService(ctx, i, next); err != nil {
			return err
		}
	}
	err := await(ctx, "every producer is served", func() bool { return r.load.servedSince(next) })
	for _, p := range r.load.natives {
		p.goHome()
	}
	return err
}

func (r *rig) awaitService(ctx context.Context, replica, fromRequest int) error {
	defer r.load.hurry()()
	return await(ctx, fmt.Sprintf("gateway %d serves every topic", replica+1), func() bool {
		return r.fleet.replicas[replica].current.Load().servedSince(fromRequest)
	})
}
