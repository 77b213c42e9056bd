// Package devbroker runs a one-node, Kafka-compatible broker inside the
// process, with its topics on disk. It is kfake with the defaults that lose
// data put right, and is meant for laptops and CI.
//
// Acknowledged records, topics and committed offsets survive kill -9, though
// not a power cut. The folder holds kfake's own versioned files; testdata keeps
// one as the first release wrote it, which every later release must open.
package devbroker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/twmb/franz-go/pkg/kfake"
)

// Config says where the broker listens and keeps its data.
type Config struct {
	// Listen is a host:port. Port 0 picks a free one. Clients are told to come
	// back to this host, or to loopback if it stands for every interface.
	Listen string
	// Dir is created if it is missing. The caller must make sure that no other broker uses it at the same time.
	Dir string
	// Logger gets the failures to store data. It may be nil.
	Logger *slog.Logger
}

// Broker is a running broker.
type Broker struct {
	cluster  *kfake.Cluster
	listener *listener
	dir      string
	logger   *slog.Logger

	stopCleaning context.CancelFunc
	cleaning     sync.WaitGroup
}

var brokerConfigs = map[string]string{
	// kfake would otherwise drop week-old records from every topic, compacted
	// ones too, as soon as any one topic is compacted or has a retention.
	"log.retention.ms": "-1",
	// A hundred years, which turns kfake's cleaner off. Broker.clean does that work.
	"log.cleaner.backoff.ms": "3153600000000",
	// A hundred years, so that an idle consumer group keeps its offsets.
	"offsets.retention.minutes": "52560000",
	// kfake reads a segment in one piece.
	"log.segment.bytes": "8388608",
}

// Start opens the folder and serves it. Topics are never created by use.
func Start(config Config) (*Broker, error) {
	if config.Dir == "" {
		return nil, errors.New("the embedded broker needs a folder for its data")
	}
	if err := cmp.Or(os.MkdirAll(config.Dir, 0o700), undoUnfinishedCleaning(config.Dir)); err != nil {
		return nil, fmt.Errorf("preparing the embedded broker's folder: %w", err)
	}
	listener, err := listen(config.Listen)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("the embedded broker cannot listen on %s, perhaps because a Kafka or another gateway does: %w",
			config.Listen, syscall.EADDRINUSE)
	} else if err != nil {
		return nil, fmt.Errorf("the embedded broker cannot listen on %s: %w", config.Listen, err)
	}
	logger := cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	cluster, err := kfake.NewCluster(
		kfake.NumBrokers(1),
		kfake.ListenFn(func(string, string) (net.Listener, error) { return listener, nil }),
		kfake.DataDir(config.Dir),
		kfake.ClusterID("schemagate-dev"),
		kfake.DefaultNumPartitions(1),
		kfake.BrokerConfigs(brokerConfigs),
		kfake.WithLogger(errorLog{logger}),
	)
	if err != nil {
		_ = listener.Close()
		return nil, fmt.Errorf("opening the embedded broker's data in %s: %w", config.Dir, err)
	}
	ctx, stopCleaning := context.WithCancel(context.Background())
	broker := &Broker{cluster: cluster, listener: listener, dir: config.Dir, logger: logger, stopCleaning: stopCleaning}
	broker.clean()
	broker.cleaning.Go(func() { broker.cleanUntilClosed(ctx) })
	if err := forgetCleanStop(config.Dir); err != nil {
		broker.Close()
		return nil, err
	}
	return broker, nil
}

// forgetCleanStop removes the producers' sequence numbers, which kfake saves
// only on Close and has just loaded. After a crash they would be out of date,
// and make it refuse good batches.
func forgetCleanStop(dir string) error {
	if err := os.Remove(filepath.Join(dir, "seq_windows.json")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("preparing the embedded broker's folder: %w", err)
	}
	return nil
}

// Addr returns the host:port to give to clients.
func (b *Broker) Addr() string { return b.listener.Addr().String() }

// Close saves the broker's state and disconnects its clients.
func (b *Broker) Close() {
	b.stopCleaning()
	b.cleaning.Wait()
	b.cluster.Close()
	b.listener.disconnect()
}

// errorLog passes on kfake's errors and warnings; the rest is chatter.
type errorLog struct{ logger *slog.Logger }

func (l errorLog) Logf(level kfake.LogLevel, format string, args ...any) {
	if level <= kfake.LogLevelWarn {
		l.logger.Warn("embedded broker: " + fmt.Sprintf(format, args...))
	}
}
