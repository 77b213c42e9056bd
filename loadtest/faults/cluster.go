package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/loadtest/internal/readback"
)

const (
	brokerCount = 3
	// askEvery and askLimit pace questions to brokers, which may be frozen.
	askEvery = 200 * time.Millisecond
	askLimit = 3 * time.Second
)

// script runs scripts/kafka.sh, which signals only the process ids that it noted when it started them.
type script struct {
	path string
	env  []string
}

func findScript(ctx context.Context) (script, error) {
	root, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "schemagate").Output()
	if err != nil {
		return script{}, fmt.Errorf("finding scripts/kafka.sh (run this from the project's folder): %w", err)
	}
	return script{path: filepath.Join(strings.TrimSpace(string(root)), "scripts", "kafka.sh")}, nil
}

func (s script) run(ctx context.Context, args ...string) (output string, err error) {
	command := exec.CommandContext(ctx, s.path, args...)
	command.Env = append(os.Environ(), s.env...)
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) } // so that it tidies up
	printed, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("kafka.sh %s: %w\n%s", strings.Join(args, " "), err, exit.Stderr)
	}
	return strings.TrimSpace(string(printed)), err
}

// cluster is three Apache Kafka brokers, numbered from 1, as the suite sees them directly.
type cluster struct {
	script  script
	brokers []string
	client  *kgo.Client
	// prefix starts the names of the run's topics, after an underscore in the gateways' own.
	prefix string
}

// tell runs one of kafka.sh's commands for a single broker.
func (c *cluster) tell(ctx context.Context, command string, broker int) error {
	_, err := c.script.run(ctx, command+"-broker", strconv.Itoa(broker))
	return err
}

// createTopics makes all that the checker reads.
func createTopics(ctx context.Context, client *kgo.Client, names namespace) error {
	const topicsPerRequest = 50
	settings := map[string]*string{"min.insync.replicas": new("2"), "max.message.bytes": new("2097152")}
	for some := range slices.Chunk(slices.Sorted(maps.Keys(names.sources())), topicsPerRequest) {
		created, err := kadm.NewClient(client).CreateTopics(ctx, brokerCount, brokerCount, settings, some...)
		if err := cmp.Or(err, created.Error()); err != nil {
			return fmt.Errorf("creating topics: %w", err)
		}
	}
	return nil
}

// partitions returns one broker's view of the run's partitions, the gateways' own included.
func (c *cluster) partitions(ctx context.Context, broker int) (map[readback.Partition]kmsg.MetadataResponseTopicPartition, error) {
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	response, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, c.client.SeedBrokers()[broker-1])
	if err != nil {
		return nil, err
	}
	partitions := map[readback.Partition]kmsg.MetadataResponseTopicPartition{}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			if strings.HasPrefix(strings.TrimPrefix(*topic.Topic, "_"), c.prefix) {
				partitions[readback.Partition{Topic: *topic.Topic, Number: partition.Partition}] = partition
			}
		}
	}
	return partitions, nil
}

// awaitLeading waits until a broker leads some partitions, or none, and returns
// how many. It asks the next broker, because this one may be down.
func (c *cluster) awaitLeading(ctx context.Context, broker int, some bool) (led int64, err error) {
	err = awaitEvery(ctx, askEvery, fmt.Sprintf("broker %d gains or loses its partitions", broker), func() bool {
		partitions, err := c.partitions(ctx, nextBroker(broker))
		led = 0
		for _, p := range partitions {
			if p.Leader == int32(broker) {
				led++
			}
		}
		return err == nil && some == (led > 0)
	})
	return led, err
}

func nextBroker(broker int) int { return broker%brokerCount + 1 }

// awaitHealth waits until every broker says that all replicas are in sync. It
// hands each partition back to its first leader, so that the next broker to
// fail has partitions to lose.
func (c *cluster) awaitHealth(ctx context.Context) error {
	return awaitEvery(ctx, askEvery, "every replica is in sync", func() bool {
		var misled kadm.TopicsSet
		for broker := 1; broker <= brokerCount; broker++ {
			partitions, err := c.partitions(ctx, broker)
			if err != nil || len(partitions) == 0 {
				return false
			}
			for at, p := range partitions {
				if len(p.ISR) < brokerCount {
					return false
				}
				if p.Leader != p.Replicas[0] {
					misled.Add(at.Topic, at.Number)
				}
			}
		}
		if len(misled) > 0 {
			ctx, cancel := context.WithTimeout(ctx, askLimit)
			defer cancel()
			_, _ = kadm.NewClient(c.client).ElectLeaders(ctx, kadm.ElectPreferredReplica, misled) // the next round shows whether it worked
		}
		return len(misled) == 0
	})
}
