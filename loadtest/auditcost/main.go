// Command auditcost compares gateway audit with only consuming the same records. It fills a topic of each
// format on a Kafka that scripts/kafka.sh has started, reads it both ways, and deletes it. It exits 1 if
// a bound is missed, and 2 if it could not run.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"time"

	"schemagate/internal/dev/devregistry"
	"schemagate/loadtest/internal/orders"
	"schemagate/loadtest/internal/process"
)

const (
	mostResident = 150 << 20
	// mostCPU is the audit's CPU time, as a multiple of the cheaper consumer's.
	mostCPU = 2.5
	rounds  = 3
)

type options struct {
	brokers, gateway, compression string
	records                       int
}

func main() {
	var o options
	flag.StringVar(&o.brokers, "brokers", "127.0.0.1:19092", "Kafka's `addresses`")
	flag.StringVar(&o.gateway, "gateway", "", "a gateway `binary` to use in place of building one")
	flag.StringVar(&o.compression, "compression", "none", "the topics' `codec`: none, lz4 or zstd")
	flag.IntVar(&o.records, "records", 10_000_000, "how many records each topic gets")
	consumer := flag.String("consume", "", "only consume the topic that is the argument, with this `client`")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	var err error
	held := true
	if *consumer != "" {
		err = consumers[*consumer](ctx, strings.Split(o.brokers, ","), flag.Arg(0), o.records)
	} else {
		held, err = o.compareAll(ctx)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "auditcost:", err)
		os.Exit(2)
	} else if !held {
		fmt.Println("A bound was missed.")
		os.Exit(1)
	}
}

const row = "%-10s %10v %10v %10v %12v %12v %9v\n"

func (o options) compareAll(ctx context.Context) (held bool, _ error) {
	dir, err := os.MkdirTemp("", "auditcost")
	if err != nil {
		return false, err
	}
	defer os.RemoveAll(dir)
	if o.gateway == "" {
		if o.gateway, err = process.BuildGateway(ctx, dir); err != nil {
			return false, err
		}
	}
	registry, err := devregistry.Start(devregistry.Config{Dir: dir})
	if err != nil {
		return false, err
	}
	defer registry.Close()

	held = true
	fmt.Printf(row, "CPU each", "audit", "franz-go", "kafka-go", "to franz-go", "to kafka-go", "peak MiB")
	for _, schema := range orders.Schemas {
		topic := "auditcost-" + strconv.FormatInt(time.Now().UnixMilli(), 36)
		remove, err := o.fill(ctx, registry, topic, schema)
		var c comparison
		if err == nil {
			c, err = o.compare(ctx, registry.URL(), topic)
		}
		if err = errors.Join(err, remove()); err != nil {
			return false, err
		}
		each := func(cpu time.Duration) time.Duration { return cpu / time.Duration(o.records) }
		fmt.Printf(row, schema.Format, each(c.audit), each(c.franz), each(c.kafkaGo),
			fmt.Sprintf("%.2f", c.times(c.franz)), fmt.Sprintf("%.2f", c.times(c.kafkaGo)), c.peak>>20)
		held = held && c.times(min(c.franz, c.kafkaGo)) <= mostCPU && c.peak <= mostResident
	}
	return held, nil
}

// comparison has the CPU time of each reader in one round, and the audit's peak memory.
type comparison struct {
	audit, franz, kafkaGo time.Duration
	peak                  uint64
}

func (c comparison) times(consumer time.Duration) float64 {
	return c.audit.Seconds() / consumer.Seconds()
}

// compare returns the median round, with the highest peak of all.
func (o options) compare(ctx context.Context, registryURL, topic string) (comparison, error) {
	var (
		all  []comparison
		peak uint64
	)
	consume := func(client string) (usage, error) {
		return measure(ctx, os.Args[0], "-brokers", o.brokers, "-records", strconv.Itoa(o.records), "-consume", client, topic)
	}
	for range rounds {
		audited, auditErr := measure(ctx, o.gateway, "audit", topic, "--brokers", o.brokers, "--registry", registryURL)
		franz, franzErr := consume("franz-go")
		kafkaGo, kafkaGoErr := consume("kafka-go")
		if err := errors.Join(auditErr, franzErr, kafkaGoErr); err != nil {
			return comparison{}, err
		}
		if !strings.Contains(strings.ReplaceAll(audited.printed, ",", ""), fmt.Sprintf(" %d valid", o.records)) {
			return comparison{}, fmt.Errorf("the audit did not find %d valid records: %s", o.records, audited.printed)
		}
		all, peak = append(all, comparison{audit: audited.cpu, franz: franz.cpu, kafkaGo: kafkaGo.cpu}), max(peak, audited.peak)
	}
	slices.SortFunc(all, func(a, b comparison) int { return cmp.Compare(a.times(a.franz), b.times(b.franz)) })
	median := all[rounds/2]
	median.peak = peak
	return median, nil
}

type usage struct {
	cpu     time.Duration
	peak    uint64
	printed string
}

// measure runs a program to its end.
func measure(ctx context.Context, path string, args ...string) (usage, error) {
	child, err := process.Start(process.Command{Name: path, Path: path, Args: args})
	if err != nil {
		return usage{}, err
	}
	defer context.AfterFunc(ctx, child.Kill)()
	peak := child.WatchMemory()
	cpu, err := child.Wait()
	return usage{cpu, peak(), child.Output()}, err
}
