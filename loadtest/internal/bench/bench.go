// Package bench runs the load test's scenarios. It starts a broker, a registry
// and each server in turn, puts the server under load, meters it, and has its
// acknowledgements checked.
package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/mem"

	"schemagate/internal/dev/devregistry"
	"schemagate/internal/files/schemadir"
	"schemagate/loadtest/internal/figures"
	"schemagate/loadtest/internal/process"
)

// Options say how to measure.
type Options struct {
	// Duration is that of one measurement, without its warm-up.
	Duration time.Duration
	Rounds   int
	// Gateways are binaries to compare. With none, the project's is built.
	Gateways []string
	// Brokers are a real Kafka's.
	Brokers []string
	// ProfileDir, if set, gets a CPU profile of each measurement of a gateway.
	ProfileDir string
	// Progress gets a line for each measurement.
	Progress io.Writer
}

// rig is what lasts through a run.
type rig struct {
	Options
	dir, token string
	registry   *devregistry.Server
	references map[*schemadir.File]devregistry.Reference
	clusters   map[bool]*cluster // by whether it is a real Kafka
}

// testCase is one server in one scenario.
type testCase struct {
	Scenario
	server  Server
	binary  string // empty for a reference server
	cluster *cluster
	row     *figures.Row
}

// Run measures every server of every scenario once in each round, so that a
// drift in the machine's speed touches them all alike. It leaves nothing running.
func Run(ctx context.Context, scenarios []Scenario, options Options) (*figures.Report, error) {
	r := &rig{Options: options, token: rand.Text(), references: map[*schemadir.File]devregistry.Reference{}, clusters: map[bool]*cluster{}}
	defer r.close()
	if err := r.open(ctx, scenarios); err != nil {
		return nil, err
	}
	report := newReport(options)
	cases := r.plan(scenarios, report)
	paced := func(c *testCase) bool { return c.halfOf != "" }
	if err := r.runRounds(ctx, slices.DeleteFunc(slices.Clone(cases), paced)); err != nil {
		return nil, err
	}
	// Only now are the top rates known.
	cases = slices.DeleteFunc(cases, func(c *testCase) bool { return !paced(c) })
	for _, c := range cases {
		for _, pacer := range pacers {
			top, _ := report.Find(c.halfOf + "/" + string(pacer))
			c.Rate = max(c.Rate, top.RequestsPerSecond/2)
		}
		c.row.About = c.describe()
	}
	return report, r.runRounds(ctx, cases)
}

func (r *rig) open(ctx context.Context, scenarios []Scenario) (err error) {
	if r.dir, err = os.MkdirTemp("", "loadtest-"); err != nil {
		return err
	}
	if r.ProfileDir != "" {
		if err := os.MkdirAll(r.ProfileDir, 0o755); err != nil {
			return err
		}
	}
	if r.registry, err = devregistry.Start(devregistry.Config{Dir: filepath.Join(r.dir, "registry")}); err != nil {
		return err
	}
	for _, scenario := range scenarios {
		if err := r.openCluster(ctx, scenario.realKafka); err != nil {
			return err
		}
	}
	if len(r.Gateways) == 0 {
		fmt.Fprintln(r.Progress, "Building the gateway for release; the first time, that takes a few minutes")
		r.Gateways = make([]string, 1)
		r.Gateways[0], err = process.BuildRelease(ctx, r.dir)
	}
	return err
}

func (r *rig) openCluster(ctx context.Context, realKafka bool) (err error) {
	c := r.clusters[realKafka]
	switch {
	case c != nil:
	case realKafka:
		c, err = joinCluster(ctx, r.Brokers)
	default:
		c, err = startDiscarder(ctx)
	}
	if err == nil {
		r.clusters[realKafka] = c
	}
	return err
}

func (r *rig) close() {
	for _, c := range r.clusters {
		c.close()
	}
	if r.registry != nil {
		r.registry.Close()
	}
	_ = os.RemoveAll(r.dir) // it is a temporary folder
}

// plan gives the report a row for each case. A second build's server is named like gateway-json-2.
func (r *rig) plan(scenarios []Scenario, report *figures.Report) []*testCase {
	var cases []*testCase
	for _, scenario := range scenarios {
		for _, server := range scenario.servers {
			binaries := r.Gateways
			if scenario.data.schemas[server] == nil {
				binaries = []string{""}
			}
			for i, binary := range binaries {
				c := &testCase{Scenario: scenario, server: server, binary: binary, cluster: r.clusters[scenario.realKafka]}
				row := figures.Row{Scenario: scenario.name, About: scenario.describe(), Server: string(server), Check: c.cluster.check()}
				if i > 0 {
					row.Server += fmt.Sprint("-", i+1)
				}
				cases, report.Rows = append(cases, c), append(report.Rows, row)
			}
		}
	}
	for i, c := range cases {
		c.row = &report.Rows[i]
	}
	return cases
}

func (r *rig) runRounds(ctx context.Context, cases []*testCase) error {
	for round := 1; round <= r.Rounds; round++ {
		for _, c := range cases {
			sample, err := r.runCase(ctx, c, round)
			if ctx.Err() != nil {
				return errInterrupted
			} else if err != nil {
				return fmt.Errorf("%s: %w", c.row.Name(), err)
			}
			r.record(c.row, sample)
		}
	}
	return nil
}

var errInterrupted = errors.New("interrupted")

func (o Options) record(row *figures.Row, sample figures.Sample) {
	row.Add(sample)
	fmt.Fprintf(o.Progress, "Round %d of %d  %-34s %8.0f records/s", len(row.Rounds), o.Rounds, row.Name(), sample.RecordsPerSecond)
	if sample.CPUMicros > 0 {
		fmt.Fprintf(o.Progress, " %8.2f µs", sample.CPUMicros)
	}
	fmt.Fprintln(o.Progress)
}

func newReport(options Options) *figures.Report {
	machine := fmt.Sprintf("%d cores", runtime.NumCPU())
	if processors, err := cpu.Info(); err == nil && len(processors) > 0 && processors[0].ModelName != "" {
		machine += " of " + processors[0].ModelName
	}
	if memory, err := mem.VirtualMemory(); err == nil {
		machine += fmt.Sprintf(", %.0f GiB", float64(memory.Total)/(1<<30))
	}
	machine += fmt.Sprintf(", %s/%s, %s.", runtime.GOOS, runtime.GOARCH, runtime.Version())
	return &figures.Report{Machine: machine, Seconds: options.Duration.Seconds(), Rounds: options.Rounds}
}
