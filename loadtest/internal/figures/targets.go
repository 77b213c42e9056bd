package figures

import (
	"fmt"
	"slices"
	"strings"
)

// Verdict is how the gateway stands against one target, in one format or scenario.
type Verdict struct {
	What   string `json:"what"`
	Target string `json:"target"`
	// Row names the measurement that is judged.
	Row      string  `json:"row"`
	Measured float64 `json:"measured"`
	// Unit is "×" or "MiB".
	Unit string `json:"unit"`
	// Met is false too if a measurement behind it had failures.
	Met bool `json:"met"`
}

// ratioTarget bounds a figure of each gateway in a scenario, over that of a base row.
type ratioTarget struct {
	what, scenario string
	formats        []string
	figure         func(Sample) float64
	limit          float64
	// base may hold {server}, for the same server in another scenario.
	base, baseWords string
}

var (
	jsonAndAvro = []string{"json", "avro"}
	allFormats  = []string{"json", "avro", "protobuf"}
)

var ratioTargets = []ratioTarget{
	{"CPU per record, 1 a request", "single", jsonAndAvro, cpuPerRecord, 1.2, "single/forward", "forward"},
	{"CPU per record, 100 a request", "batch", jsonAndAvro, cpuPerRecord, 1.5, "batch/forward", "forward"},
	{"CPU per record, 100 a request", "batch", []string{"protobuf"}, cpuPerRecord, 2.2, "batch/forward", "forward"},
	{"CPU per record, 100 a request", "batch", []string{"protobuf"}, cpuPerRecord, 0.6, "batch/stock-protobuf", "stock Protobuf"},
	{"CPU per record, in a JSON array", "array", jsonAndAvro, cpuPerRecord, 1.2, "batch/{server}", "NDJSON"},
	{"CPU per record, to /batch", "envelope", jsonAndAvro, cpuPerRecord, 1.2, "batch/{server}", "NDJSON"},
	{"CPU per record, REST Proxy v2", "rest-proxy", jsonAndAvro, cpuPerRecord, 1.2, "batch/{server}", "NDJSON"},
	{"CPU per record, GitHub's webhooks", "github", []string{"json"}, cpuPerRecord, 2.5, "github/forward", "forward"},
	{"CPU per record, astronomy alerts", "astronomy", []string{"avro"}, cpuPerRecord, 5, "astronomy/forward", "forward"},
	{"CPU per record, all dead-lettered", "all-invalid", allFormats, cpuPerRecord, 4, "batch/{server}", "all valid"},
	{"CPU per record, all dead-lettered", "all-invalid", allFormats, cpuPerRecord, 1.5, "batch/stock-json", "stock JSON Schema"},
	{"Median latency, one connection", "one-connection", jsonAndAvro, p50, 0.5, "one-connection/forward", "forward"},
	{"p99 at half rate, 1 a request", "half-rate-single", jsonAndAvro, p99, 1.2, "half-rate-single/forward", "forward"},
	{"p99 at half rate, 100 a request", "half-rate-batch", jsonAndAvro, p99, 1.2, "half-rate-batch/forward", "forward"},
	{"CPU per byte, ten times the size", "large", allFormats, cpuPerByte, 1.2, "batch/{server}", "the usual size"},
	{"CPU per byte, ten times the topics", "ten-topics", allFormats, cpuPerByte, 1.2, "batch/{server}", "one topic"},
}

const memoryLimitMiB = 128

// outsideMemoryTarget holds the scenarios whose records are not the workload's.
var outsideMemoryTarget = []string{"large", "github", "astronomy", "telemetry", "custom"}

// Judge sets Targets, leaving out those that the rows say nothing of.
func (r *Report) Judge() {
	r.Targets = nil
	for _, target := range ratioTargets {
		for _, format := range target.formats {
			server := "gateway-" + format
			row, _ := r.Find(target.scenario + "/" + server)
			base, _ := r.Find(strings.ReplaceAll(target.base, "{server}", server))
			if !(target.figure(row.Sample) > 0 && target.figure(base.Sample) > 0) { // also if not a number
				continue
			}
			ratio := target.figure(row.Sample) / target.figure(base.Sample)
			r.Targets = append(r.Targets, Verdict{
				What: target.what, Target: fmt.Sprintf("at most %.1f × %s", target.limit, target.baseWords),
				Row: row.Name(), Measured: ratio, Unit: "×", Met: ratio <= target.limit && row.Sound() && base.Sound(),
			})
		}
	}
	r.judgeMemory()
}

func (r *Report) judgeMemory() {
	var highest Row
	for _, row := range r.Rows {
		format, isGateway := strings.CutPrefix(row.Server, "gateway-")
		if isGateway && slices.Contains(allFormats, format) && !slices.Contains(outsideMemoryTarget, row.Scenario) && row.PeakMiB > highest.PeakMiB {
			highest = row
		}
	}
	if highest.PeakMiB > 0 {
		r.Targets = append(r.Targets, Verdict{
			What: "Peak memory, highest on the orders", Target: fmt.Sprintf("under %d MiB", memoryLimitMiB),
			Row: highest.Name(), Measured: highest.PeakMiB, Unit: "MiB", Met: highest.PeakMiB < memoryLimitMiB && highest.Sound(),
		})
	}
}
