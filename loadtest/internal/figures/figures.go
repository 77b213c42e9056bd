// Package figures holds what a load test measured, judges it against the
// project's targets, and sets it out for a terminal and for the manual.
package figures

import (
	"cmp"
	"slices"

	"schemagate/loadtest/internal/audit"
)

// Report is one run of the load test. Only figures of one Report can be compared.
type Report struct {
	Machine string `json:"machine"`
	// Seconds is the length of one measurement.
	Seconds float64   `json:"seconds"`
	Rounds  int       `json:"rounds"`
	Rows    []Row     `json:"rows"`
	Targets []Verdict `json:"targets"`
	// Skipped says what was asked for and could not be run, and why.
	Skipped []string `json:"skipped"`
}

// Check says how acknowledgements were checked.
type Check string

// The checks.
const (
	Counted   Check = "counted"
	Read      Check = "read"
	Unchecked Check = "unchecked"
)

// Row is one server in one scenario.
type Row struct {
	Scenario string `json:"scenario"`
	About    string `json:"about"`
	Server   string `json:"server"`
	Check    Check  `json:"check"`
	// Sample has the median of each figure over Rounds, but the highest memory and the sum of each count.
	Sample
	Rounds []Sample `json:"rounds"`
}

// Sample is one measurement. CPU and memory are 0 if the server could not be metered.
type Sample struct {
	RecordsPerSecond  float64 `json:"records_per_second"`
	RequestsPerSecond float64 `json:"requests_per_second"`
	BytesPerRecord    float64 `json:"bytes_per_record"`
	CPUMicros         float64 `json:"cpu_us_per_record"`
	P50Millis         float64 `json:"p50_ms"`
	P99Millis         float64 `json:"p99_ms"`
	P999Millis        float64 `json:"p999_ms"`
	PeakMiB           float64 `json:"peak_memory_mib"`

	Accepted     int64  `json:"accepted"`
	DeadLettered int64  `json:"dead_lettered"`
	Failed       int64  `json:"failed_requests"`
	FirstFailure string `json:"first_failure,omitempty"`
	Unsent       int64  `json:"unsent_requests"`
	// Audit covers the warm-up too.
	Audit audit.Finding `json:"audit"`
}

// Name is what --only matches.
func (r Row) Name() string { return r.Scenario + "/" + r.Server }

// Sound reports whether every request was sent and succeeded, and nothing was lost.
func (s Sample) Sound() bool { return s.Failed == 0 && s.Unsent == 0 && s.Audit.Lost == 0 }

// Add takes in one more round.
func (r *Row) Add(round Sample) {
	r.Rounds = append(r.Rounds, round)
	r.RecordsPerSecond = r.median(func(s Sample) float64 { return s.RecordsPerSecond })
	r.RequestsPerSecond = r.median(func(s Sample) float64 { return s.RequestsPerSecond })
	r.BytesPerRecord = r.median(func(s Sample) float64 { return s.BytesPerRecord })
	r.CPUMicros = r.median(cpuPerRecord)
	r.P50Millis = r.median(p50)
	r.P99Millis = r.median(p99)
	r.P999Millis = r.median(func(s Sample) float64 { return s.P999Millis })
	r.PeakMiB = max(r.PeakMiB, round.PeakMiB)
	r.Accepted += round.Accepted
	r.DeadLettered += round.DeadLettered
	r.Failed += round.Failed
	r.Unsent += round.Unsent
	r.FirstFailure = cmp.Or(r.FirstFailure, round.FirstFailure)
	r.Audit.Add(round.Audit)
}

func (r Row) median(figure func(Sample) float64) float64 {
	values := r.sorted(figure)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func (r Row) sorted(figure func(Sample) float64) []float64 {
	var values []float64
	for _, round := range r.Rounds {
		values = append(values, figure(round))
	}
	slices.Sort(values)
	return values
}

// Find returns the row named scenario/server.
func (r *Report) Find(name string) (Row, bool) {
	i := slices.IndexFunc(r.Rows, func(row Row) bool { return row.Name() == name && len(row.Rounds) > 0 })
	if i < 0 {
		return Row{}, false
	}
	return r.Rows[i], true
}

// Sound reports whether every row is.
func (r *Report) Sound() bool {
	return !slices.ContainsFunc(r.Rows, func(row Row) bool { return !row.Sound() })
}

// scenarios returns the rows in runs of one scenario each.
func (r *Report) scenarios() [][]Row {
	var groups [][]Row
	for i, row := range r.Rows {
		if i == 0 || row.Scenario != r.Rows[i-1].Scenario {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], row)
	}
	return groups
}

// againstForward returns a row's CPU per record over forward's in the same scenario, or 0.
func (r *Report) againstForward(row Row) float64 {
	forward, _ := r.Find(row.Scenario + "/forward")
	if forward.CPUMicros == 0 {
		return 0
	}
	return row.CPUMicros / forward.CPUMicros
}

func cpuPerRecord(s Sample) float64 { return s.CPUMicros }
func cpuPerByte(s Sample) float64   { return s.CPUMicros / s.BytesPerRecord }
func p50(s Sample) float64          { return s.P50Millis }
func p99(s Sample) float64          { return s.P99Millis }
