package bench

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"schemagate/loadtest/internal/audit"
	"schemagate/loadtest/internal/figures"
	"schemagate/loadtest/internal/process"
)

// Remote is a gateway that its user runs.
type Remote struct {
	URL, Token, Topic string
	// DeadLetterTopic defaults to the topic's name and .dlq.
	DeadLetterTopic string
	// MetricsURL, if set, is the /metrics of the one replica that takes the load.
	MetricsURL string
}

// RunRemote writes the scenario's records to the remote topic, and leaves them
// there. It creates and deletes nothing, and uses Options.Brokers only to read.
func RunRemote(ctx context.Context, remote Remote, scenario Scenario, options Options) (*figures.Report, error) {
	row := figures.Row{Scenario: scenario.name, About: scenario.describe(), Server: "gateway", Check: figures.Unchecked}
	m := measurement{
		load: scenario.load(remote.URL, remote.Token, []string{remote.Topic}),
		rate: scenario.Rate, length: options.Duration, meter: scraper{ctx, remote.MetricsURL},
	}
	// Try --metrics and --brokers first, so that a mistake stops the run before it writes anything.
	if _, err := m.meter.CPUTime(); err != nil {
		return nil, err
	}
	if m.load.KeepPlaces = len(options.Brokers) > 0; m.load.KeepPlaces {
		c, err := joinCluster(ctx, options.Brokers)
		if err != nil {
			return nil, err
		}
		c.close()
		row.Check = figures.Read
	}
	for range options.Rounds {
		sample, err := remote.measure(ctx, m, options.Brokers)
		if ctx.Err() != nil {
			return nil, errInterrupted
		} else if err != nil {
			return nil, err
		}
		options.record(&row, sample)
	}
	report := newReport(options)
	report.Machine = "Load from " + report.Machine
	report.Rows = []figures.Row{row}
	return report, nil
}

func (r Remote) measure(ctx context.Context, m measurement, brokers []string) (figures.Sample, error) {
	sample, written, err := m.take(ctx)
	if err != nil {
		return sample, err
	}
	if len(brokers) == 0 {
		sample.Audit.Acknowledged = written[r.Topic].Accepted + written[r.Topic].DeadLettered
		return sample, nil
	}
	receipts := audit.Receipts(written, func(topic string) string { return cmp.Or(r.DeadLetterTopic, topic+".dlq") })
	sample.Audit, err = audit.ByReading(ctx, brokers, receipts)
	return sample, err
}

// scraper meters a gateway through its Prometheus metrics. Without a URL it reads zeros.
type scraper struct {
	ctx context.Context
	url string
}

func (s scraper) CPUTime() (time.Duration, error) {
	seconds, _, err := s.scrape()
	return time.Duration(seconds * float64(time.Second)), err
}

// WatchMemory looks only at the end, since scrapes would add to the CPU time measured.
func (s scraper) WatchMemory() (peak func() uint64) {
	return func() uint64 {
		_, resident, _ := s.scrape() // zero is shown as unknown
		return uint64(resident)
	}
}

func (s scraper) scrape() (cpuSeconds, residentBytes float64, err error) {
	if s.url == "" {
		return 0, 0, nil
	}
	ctx, cancel := context.WithTimeout(s.ctx, adminLimit)
	defer cancel()
	body, err := process.Get(ctx, http.DefaultClient, s.url)
	if err != nil {
		return 0, 0, fmt.Errorf("reading --metrics: %w", err)
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(body))
	used, resident := families["process_cpu_seconds_total"].GetMetric(), families["process_resident_memory_bytes"].GetMetric()
	if err != nil || len(used) == 0 || len(resident) == 0 {
		return 0, 0, errors.New("--metrics must be the gateway's /metrics, with process_cpu_seconds_total and process_resident_memory_bytes")
	}
	return used[0].GetCounter().GetValue(), resident[0].GetGauge().GetValue(), nil
}
