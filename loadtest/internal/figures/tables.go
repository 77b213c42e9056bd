package figures

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

var (
	rowHeadings    = []string{"Records/s", "CPU µs/record", "Spread", "× forward", "p50 ms", "p99 ms", "p99.9 ms", "Peak MiB"}
	targetHeadings = []string{"What", "Target", "Case", "Measured", "Verdict"}
	english        = message.NewPrinter(language.English)
)

const absent = "-"

// Print sets the report out for a terminal.
func (r *Report) Print(out io.Writer) {
	fmt.Fprintf(out, "%s\n%s\n", r.Machine, r.method())
	for _, rows := range r.scenarios() {
		fmt.Fprintf(out, "\n%s: %s\n", rows[0].Scenario, rows[0].About)
		lines := [][]string{append([]string{strings.Repeat(" ", len("gateway-protobuf"))}, rowHeadings...)}
		for _, row := range rows {
			lines = append(lines, append([]string{fmt.Sprintf("%-16s", row.Server)}, r.cells(row)...))
		}
		printColumns(out, tabwriter.AlignRight, lines)
	}
	if len(r.Targets) > 0 {
		fmt.Fprintln(out)
		printColumns(out, 0, r.targetLines())
	}
	fmt.Fprintf(out, "\n%s\n", strings.Join(r.remarks(), "\n"))
}

func printColumns(out io.Writer, flags uint, lines [][]string) {
	columns := tabwriter.NewWriter(out, 0, 0, 2, ' ', flags)
	for _, line := range lines {
		fmt.Fprintln(columns, strings.Join(line, "\t")+"\t")
	}
	_ = columns.Flush() // as with the other printing, there is nowhere to report a failure
}

func (r *Report) method() string {
	if r.Rounds == 1 {
		return fmt.Sprintf("One round of %g s.", r.Seconds)
	}
	return fmt.Sprintf("Median of %d rounds of %g s.", r.Rounds, r.Seconds)
}

func (r *Report) cells(row Row) []string {
	spread := absent
	if cpu := row.sorted(cpuPerRecord); len(cpu) > 1 && row.CPUMicros > 0 {
		spread = fmt.Sprintf("%.0f%%", 100*(cpu[len(cpu)-1]-cpu[0])/row.CPUMicros)
	}
	return []string{
		rounded(row.RecordsPerSecond), rounded(row.CPUMicros), spread, rounded(r.againstForward(row)),
		rounded(row.P50Millis), rounded(row.P99Millis), rounded(row.P999Millis), rounded(row.PeakMiB),
	}
}

func (r *Report) targetLines() [][]string {
	lines := [][]string{targetHeadings}
	for _, verdict := range r.Targets {
		word := "missed"
		if verdict.Met {
			word = "met"
		}
		lines = append(lines, []string{verdict.What, verdict.Target, verdict.Row, rounded(verdict.Measured) + " " + verdict.Unit, word})
	}
	return lines
}

// rounded gives about three digits.
func rounded(value float64) string {
	switch {
	case value == 0:
		return absent
	case value < 10:
		return fmt.Sprintf("%.2f", value)
	case value < 100:
		return fmt.Sprintf("%.1f", value)
	}
	return english.Sprintf("%.0f", value)
}

// remarks say what was checked, what went wrong and what was skipped.
func (r *Report) remarks() []string {
	var remarks []string
	for _, check := range []struct {
		kind Check
		how  string
	}{
		{Counted, "checked against the discarding broker's counts and offsets"},
		{Read, "checked by reading the topics back"},
		{Unchecked, ""},
	} {
		var acknowledged, lost int64
		for _, row := range r.Rows {
			if row.Check == check.kind {
				acknowledged, lost = acknowledged+row.Audit.Acknowledged, lost+row.Audit.Lost
			}
		}
		if acknowledged > 0 && check.kind == Unchecked {
			remarks = append(remarks, english.Sprintf("%d acknowledged records were not checked: give --brokers to read them back.", acknowledged))
		} else if acknowledged > 0 {
			remarks = append(remarks, english.Sprintf("%d acknowledged records were %s: %d lost.", acknowledged, check.how, lost))
		}
	}
	for _, row := range r.Rows {
		remarks = append(remarks, row.remarks()...)
	}
	for _, reason := range r.Skipped {
		remarks = append(remarks, "Skipped "+reason+".")
	}
	return remarks
}

func (r Row) remarks() (remarks []string) {
	if r.Scenario == "custom" && r.DeadLettered > 0 {
		remarks = append(remarks, english.Sprintf("%s: %d of %d records were invalid, and became dead letters.", r.Name(), r.DeadLettered, r.Accepted+r.DeadLettered))
	}
	if r.Audit.Lost > 0 {
		remarks = append(remarks, english.Sprintf("%s LOST %d records. The first: %s.", r.Name(), r.Audit.Lost, r.Audit.FirstLoss))
	}
	if r.Failed > 0 {
		remarks = append(remarks, english.Sprintf("%s: %d requests FAILED. The first: %s", r.Name(), r.Failed, r.FirstFailure))
	}
	if r.Unsent > 0 {
		remarks = append(remarks, english.Sprintf("%s could not keep up with the rate: %d requests were never sent, so its latencies are lower bounds.", r.Name(), r.Unsent))
	}
	return remarks
}
