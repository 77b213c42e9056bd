package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"schemagate/loadtest/internal/audit"
	"schemagate/loadtest/internal/drive"
	"schemagate/loadtest/internal/figures"
	"schemagate/loadtest/internal/process"
	"schemagate/loadtest/internal/reference"
)

// runCase gives each measurement a new process and new topics.
func (r *rig) runCase(ctx context.Context, c *testCase, round int) (sample figures.Sample, err error) {
	space := newNamespace()
	topics := space.topics(c.topics)
	defer func() { err = errors.Join(err, c.cluster.deleteTopics(ctx, space)) }()
	if err := c.cluster.createTopics(ctx, topics, c.Partitions); err != nil {
		return sample, err
	}
	var server *process.Server
	var metricsURL string
	if c.binary != "" {
		server, metricsURL, err = r.startGateway(ctx, c, space)
	} else {
		config := reference.Config{Kind: reference.Kind(c.server), Brokers: c.cluster.brokers, Keyed: c.keyed}
		server, err = startRole(ctx, string(c.server), role{Reference: config})
	}
	if err != nil {
		return sample, err
	}
	defer server.Kill()

	m := measurement{load: c.load(server.URL, r.token, topics), rate: c.Rate, length: r.Duration, meter: server}
	if r.ProfileDir != "" && c.binary != "" {
		file := filepath.Join(r.ProfileDir, fmt.Sprintf("%s.%s.%d.pprof", c.name, c.row.Server, round))
		m.alongside = func() error { return saveProfile(ctx, metricsURL, r.Duration, file) }
	}
	sample, written, err := m.take(ctx)
	select {
	case <-server.Exited():
		return sample, fmt.Errorf("the server ended under load:\n%s", server.Output())
	default:
	}
	if err != nil {
		return sample, err
	}
	// Whatever the server has yet to write is lost, as it would be in a crash.
	server.Kill()
	sample.Audit, err = c.cluster.audit(ctx, audit.Receipts(written, func(topic string) string { return topic + ".dlq" }))
	return sample, err
}

func (s Scenario) load(url, token string, topics []string) drive.Load {
	return drive.Load{
		URL: url, Token: token, Topics: topics, Records: s.data.records,
		PerRequest: s.PerRequest, Connections: s.Connections, Envelope: s.envelope, KeepPlaces: true,
	}
}

// saveProfile covers whole seconds, as the gateway's profiler does.
func saveProfile(ctx context.Context, metricsURL string, length time.Duration, file string) error {
	profile, err := process.Get(ctx, http.DefaultClient, fmt.Sprintf("%s/debug/pprof/profile?seconds=%d", metricsURL, max(1, length/time.Second)))
	if err != nil {
		return fmt.Errorf("taking a profile: %w", err)
	}
	return os.WriteFile(file, profile, 0o644)
}

// meter reads what a server uses.
type meter interface {
	CPUTime() (time.Duration, error)
	WatchMemory() (peak func() uint64)
}

// measurement is a warm-up and then a timed load.
type measurement struct {
	load   drive.Load
	rate   float64
	length time.Duration
	meter  meter
	// alongside, if set, runs during the timed load.
	alongside func() error
}

func (m measurement) take(ctx context.Context) (figures.Sample, map[string]drive.Written, error) {
	driver, err := drive.Connect(ctx, m.load)
	if err != nil {
		return figures.Sample{}, nil, err
	}
	defer driver.Close()
	peakMemory := m.meter.WatchMemory()
	result, used, err := m.run(ctx, driver)
	peak := peakMemory()
	if err != nil {
		return figures.Sample{}, nil, err
	}
	records, seconds := float64(result.Records), result.Elapsed.Seconds()
	millis := func(share float64) float64 { return result.Latencies.Quantile(share).Seconds() * 1e3 }
	return figures.Sample{
		RecordsPerSecond: records / seconds, RequestsPerSecond: records / float64(m.load.PerRequest) / seconds,
		BytesPerRecord: float64(result.RecordBytes) / records, CPUMicros: used.Seconds() * 1e6 / records,
		P50Millis: millis(0.5), P99Millis: millis(0.99), P999Millis: millis(0.999), PeakMiB: float64(peak) / (1 << 20),
		Accepted: result.Accepted, DeadLettered: result.DeadLettered,
		Failed: result.Failed, FirstFailure: result.FirstFailure, Unsent: result.Unsent,
	}, driver.Written(), nil
}

// run reads CPU time while no request is in flight, so that it covers exactly the records counted.
func (m measurement) run(ctx context.Context, driver *drive.Driver) (result drive.Result, used time.Duration, err error) {
	warmUp := driver.Run(ctx, min(m.length/4, 2*time.Second), m.rate)
	if warmUp.Records == 0 && warmUp.Failed > 0 {
		return result, 0, fmt.Errorf("no request succeeded. The first: %s", warmUp.FirstFailure)
	}
	before, beforeErr := m.meter.CPUTime()
	var alongside errgroup.Group
	if m.alongside != nil {
		alongside.Go(m.alongside)
	}
	result = driver.Run(ctx, m.length, m.rate)
	after, afterErr := m.meter.CPUTime()
	result.Failed += warmUp.Failed
	result.FirstFailure = cmp.Or(warmUp.FirstFailure, result.FirstFailure)
	if err = cmp.Or(alongside.Wait(), beforeErr, afterErr); err == nil && result.Records == 0 {
		err = fmt.Errorf("no request succeeded in %v. %s", m.length, result.FirstFailure)
	}
	return result, after - before, err
}
