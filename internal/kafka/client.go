// Package kafka is the gateway's only way to Kafka. A file's prefix names its part: conn
// (connections, TLS and SASL), metadata (the cache of topics and leaders), produce, read,
// admin, election and follow (a consumer group).
//
// The producer is the gateway's own. It is idempotent, keeps order, uses acks=all, and says
// of each record whether it was written, was not, or may have been. It uses kafka-go's
// protocol packages only: kafka-go's Writer duplicates and reorders on a retry, and its
// Transport can neither be told to look for a new leader nor say whether a request was sent.
//
// Produce (produce.go) puts a record into its partition's queue (produce_queue.go). A sender
// (produce_sender.go) copies the first records of each queue into a batch
// (produce_batch.go), and sends all batches for one broker in one request. The response
// decides what becomes of each batch (produce_settle.go). A partition that takes no writes
// is kept apart from the others (produce_stall.go).
//
// franz-go's kmsg decodes what is read, and its client sends the admin and group requests.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/segmentio/kafka-go/protocol/apiversions"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/semaphore"
)

const (
	defaultDeliveryTimeout = 10 * time.Second
	defaultQueueBytes      = 64 << 20
	defaultRefreshEvery    = 5 * time.Second
)

// Config says how to reach Kafka and how long and how much to wait for it.
type Config struct {
	// Brokers are host:port addresses from which the cluster is discovered.
	Brokers []string
	// Security is zero for plaintext with no sign-in.
	Security Security
	// DeliveryTimeout bounds every call, retries included. Zero means 10 s.
	DeliveryTimeout time.Duration
	// Compression is none (or empty), gzip, snappy, lz4 or zstd.
	Compression string
	// QueueBytes bounds the records that await an outcome. Zero means 64 MiB.
	QueueBytes int64
	// CallersHaveRoom, if it is set, reports whether calls that wait take nothing that others need.
	// Any number may then wait for a stalled partition. It must not block.
	CallersHaveRoom func() bool
	// Logger is told when an outage begins and ends. Nil discards the lines.
	Logger *slog.Logger

	// Tests route connections through a faulty network and shorten the wait
	// for metadata.
	dial         dialFunc
	refreshEvery time.Duration
}

// Client talks to one Kafka cluster. It is safe for concurrent use.
type Client struct {
	timeout  time.Duration
	seeds    []string
	pool     *pool
	metadata *metadata
	producer *producer
	limits   sizeLimits
	kgo      *kgo.Client
	admin    *kadm.Client
	// codecs decompresses a batch up to maxInflatedBytes.
	codecs    kgo.Decompressor
	fetches   *semaphore.Weighted
	closeOnce sync.Once
}

// New checks the configuration and returns a client. It does not touch the
// network: connections are made as they are needed.
func New(config Config) (*Client, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	codec, known := codecsByName[config.Compression]
	if !known {
		return nil, fmt.Errorf("unknown compression %q: use none, gzip, snappy, lz4 or zstd", config.Compression)
	}
	config.DeliveryTimeout = cmp.Or(config.DeliveryTimeout, defaultDeliveryTimeout)
	config.QueueBytes = cmp.Or(config.QueueBytes, defaultQueueBytes)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	if config.dial == nil {
		config.dial = new(net.Dialer).DialContext
	}

	pool := newPool(config.dial, config.Security, config.Logger)
	franz, err := newKgo(config.Brokers, pool)
	if err != nil {
		return nil, err
	}
	admin := kadm.NewClient(franz)
	admin.SetTimeoutMillis(milliseconds(config.DeliveryTimeout))
	metadata := newMetadata(pool, config.Brokers, cmp.Or(config.refreshEvery, defaultRefreshEvery))
	return &Client{
		timeout:  config.DeliveryTimeout,
		seeds:    config.Brokers,
		pool:     pool,
		metadata: metadata,
		producer: newProducer(config, codec, pool, metadata),
		kgo:      franz,
		admin:    admin,
		codecs:   franz.OptValue(kgo.WithDecompressor).(kgo.Decompressor),
		fetches:  semaphore.NewWeighted(maxFetches),
	}, nil
}

func (config Config) check() error {
	if len(config.Brokers) == 0 {
		return errors.New("no Kafka brokers are given")
	}
	for _, address := range config.Brokers {
		if _, port, err := net.SplitHostPort(address); err != nil || port == "" {
			return fmt.Errorf("the Kafka broker %q is not of the form host:port", address)
		}
	}
	if config.DeliveryTimeout < 0 || config.QueueBytes < 0 {
		return errors.New("the delivery timeout and the queue size cannot be negative")
	}
	return nil
}

// Close refuses new Produce calls and waits for those under way, which takes at most the
// delivery timeout. It then ends every other call with ErrClosed.
func (c *Client) Close() {
	c.closeOnce.Do(func() {
		c.producer.drain()
		c.kgo.Close()
		c.pool.close()
		c.producer.senders.Wait()
		<-c.metadata.stopped
	})
}

// Ping returns nil if some broker answers a request now.
func (c *Client) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	_, err := askAny[*apiversions.Response](ctx, c.metadata, &apiversions.Request{})
	return err
}

// Pause waits for the given time, or until ctx ends. It returns false if ctx has ended.
func Pause(ctx context.Context, wait time.Duration) bool {
	select {
	case <-time.After(wait):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
