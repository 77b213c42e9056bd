package main

import (
	"os"
	"os/exec"
	"os/signal"
	"reflect"
	"slices"
	"syscall"
	"testing"

	"schemagate/internal/test/testenv"
)

func TestShortRun(t *testing.T) {
	if os.Getenv("SCHEMAGATE_TEST_FAULTS") == "" {
		t.Skip("set SCHEMAGATE_TEST_FAULTS=1 to kill and pause Apache Kafka brokers for a minute or two")
	}
	if _, err := exec.LookPath("java"); err != nil {
		testenv.Missing(t, "Apache Kafka needs Java 17: %v", err)
	}
	o := shortRun(1)
	if o.brokers = testenv.ApacheKafka(); o.brokers != nil {
		if err := checkBrokers(o.brokers); err != nil {
			t.Fatal(err)
		}
	}
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, o, t.Output()); err != nil {
		t.Fatal(err)
	}
}

func TestSchedulesCoverEveryFault(t *testing.T) {
	names := func(steps []step) (all []string) {
		for _, one := range slices.Concat(steps...) {
			all = append(all, one.name)
		}
		return all
	}
	var every []string
	for _, f := range slices.Concat(brokerFaults, networkFaults, gatewayFaults) {
		every = append(every, f.name)
	}
	slices.Sort(every)
	for s := range seed(20) {
		short := shortRun(s).schedule()
		if got := slices.Sorted(slices.Values(names(short))); !slices.Equal(got, every) {
			t.Errorf("seed %d: the short run has %v", s, got)
		}
		if count := len(names(longRun(s).schedule())); count < 30 {
			t.Errorf("seed %d: the long run has only %d faults", s, count)
		}
		longer := longRun(s)
		longer.faults = 100
		if got := names(longer.schedule()); len(got) != 100 || !slices.Equal(slices.Sorted(slices.Values(got[75:90])), every) {
			t.Errorf("seed %d: a run of 100 faults has %v", s, got)
		}
		if !reflect.DeepEqual(short, shortRun(s).schedule()) || slices.Equal(names(short), names(shortRun(s+1).schedule())) {
			t.Errorf("seed %d does not decide the schedule", s)
		}
	}
}

func TestOnlyThreeLocalBrokersAreTaken(t *testing.T) {
	for third, ok := range map[string]bool{"127.0.0.1:3": true, "192.0.2.1:3": false, "kafka:3": false} {
		if err := checkBrokers([]string{"127.0.0.1:1", "127.0.0.1:2", third}); (err == nil) != ok {
			t.Errorf("%s: got %v", third, err)
		}
	}
	if checkBrokers([]string{"127.0.0.1:1"}) == nil {
		t.Error("one broker was taken")
	}
}
