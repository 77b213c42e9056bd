package bench

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/loadtest/internal/audit"
	"schemagate/loadtest/internal/discard"
	"schemagate/loadtest/internal/figures"
	"schemagate/loadtest/internal/process"
)

const adminLimit = 30 * time.Second

// cluster is the discarding broker, or a real Kafka.
type cluster struct {
	brokers []string
	admin   *kadm.Client
	// discarder is nil for a real Kafka.
	discarder *process.Server
}

func joinCluster(ctx context.Context, brokers []string) (*cluster, error) {
	// Metadata must be fresh, because topics are looked up right after they are created.
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers...), kgo.MetadataMinAge(10*time.Millisecond))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, adminLimit)
	defer cancel()
	if err := client.Ping(ctx); err != nil {
		client.Close()
		return nil, fmt.Errorf("Kafka does not answer at %s, without TLS or SASL: %w", strings.Join(brokers, ","), err) //nolint:staticcheck // a name
	}
	return &cluster{brokers: brokers, admin: kadm.NewClient(client)}, nil
}

func startDiscarder(ctx context.Context) (*cluster, error) {
	address, err := process.FreeAddress()
	if err != nil {
		return nil, err
	}
	child, err := startRole(ctx, "the discarding broker", role{KafkaListen: address})
	if err != nil {
		return nil, err
	}
	c, err := joinCluster(ctx, []string{address})
	if err != nil {
		child.Kill()
		return nil, err
	}
	c.discarder = child
	return c, nil
}

func (c *cluster) close() {
	c.admin.Close()
	if c.discarder != nil {
		c.discarder.Kill()
	}
}

// createTopics returns when every partition has a leader that answers.
func (c *cluster) createTopics(ctx context.Context, names []string, partitions int) error {
	ctx, cancel := context.WithTimeout(ctx, adminLimit)
	defer cancel()
	const brokersDefault = -1
	created, err := c.admin.CreateTopics(ctx, int32(partitions), brokersDefault, nil, names...)
	if err = cmp.Or(err, created.Error()); err != nil {
		return fmt.Errorf("creating topics: %w", err)
	}
	for {
		ends, err := c.admin.ListEndOffsets(ctx, names...)
		if err = cmp.Or(err, ends.Error()); err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for new topics: %w", err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// deleteTopics deletes the topics of one measurement, even after an interrupt.
func (c *cluster) deleteTopics(ctx context.Context, space namespace) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), adminLimit)
	defer cancel()
	topics, err := c.admin.ListTopics(ctx)
	if ours := slices.DeleteFunc(topics.Names(), func(name string) bool { return !space.holds(name) }); len(ours) > 0 {
		var deleted kadm.DeleteTopicResponses
		deleted, err = c.admin.DeleteTopics(ctx, ours...)
		err = cmp.Or(err, deleted.Error())
	}
	if err != nil {
		return fmt.Errorf("deleting the topics named %s.*: %w", space, err)
	}
	return nil
}

func (c *cluster) check() figures.Check {
	if c.discarder != nil {
		return figures.Counted
	}
	return figures.Read
}

func (c *cluster) audit(ctx context.Context, receipts []audit.Receipt) (audit.Finding, error) {
	if c.discarder == nil {
		return audit.ByReading(ctx, c.brokers, receipts)
	}
	var taken discard.Counts
	body, err := process.Get(ctx, http.DefaultClient, c.discarder.URL)
	if err == nil {
		err = json.Unmarshal(body, &taken)
	}
	return audit.ByCounts(receipts, taken), err
}
