// Command faults puts two gateways and three Apache Kafka brokers under load,
// breaks them and the network between them, and then checks that the topics
// hold exactly what producers were told. See docs/internals/fault-suite.md.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"net/netip"
	"os"
	"os/signal"
	"strings"
	"syscall"
)

func main() {
	short := flag.Bool("short", false, "cause each fault once, several at a time, with a short delivery timeout")
	seedFlag := flag.Uint64("seed", 1, "decides the records, and the order and targets of the faults")
	records := flag.Int64("records", 0, "go on until this many records are acknowledged (default 1000000, or 20000 with -short)")
	faults := flag.Int("faults", 0, "cause this many faults (default 30, or 15 with -short)")
	topics := flag.Int("topics", int(kindCount), "spread the load over this many topics, at least 4")
	port := flag.Int("port", defaultPort, "the first of six ports in a row for Kafka")
	var brokers []string
	flag.Func("brokers", "use the cluster for which \"scripts/kafka.sh start 3\" printed this `list`, and leave it running",
		func(list string) error {
			brokers = strings.Split(list, ",")
			return checkBrokers(brokers)
		})
	flag.Parse()
	if flag.NArg() > 0 || *records < 0 || *faults < 0 || *topics < int(kindCount) {
		flag.Usage()
		os.Exit(2)
	}
	o := longRun(seed(*seedFlag))
	if *short {
		o = shortRun(o.seed)
	}
	o.brokers, o.port = brokers, *port
	o.records, o.faults, o.topics = cmp.Or(*records, o.records), cmp.Or(*faults, o.faults), *topics

	// Later signals are ignored too: brokers would outlive a cleanup that was cut
	// short. Nor may a reader of the output end the run by leaving.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	fmt.Fprintln(os.Stderr, "Building the gateway and starting Kafka.")
	err := run(ctx, o, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "faults:", err)
		if errors.Is(err, errBroken) {
			os.Exit(1)
		}
		os.Exit(2)
	}
}

// checkBrokers keeps the suite away from any cluster but a local one.
func checkBrokers(brokers []string) error {
	if len(brokers) != brokerCount {
		return fmt.Errorf("the suite needs %d brokers, not %d", brokerCount, len(brokers))
	}
	for _, broker := range brokers {
		if address, err := netip.ParseAddrPort(broker); err != nil || !address.Addr().IsLoopback() {
			return fmt.Errorf("%q is not a loopback address and port", broker)
		}
	}
	return nil
}
