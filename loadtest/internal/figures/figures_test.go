package figures

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"schemagate/internal/test/testenv"
)

func row(name string, rounds ...Sample) Row {
	scenario, server, _ := strings.Cut(name, "/")
	r := Row{Scenario: scenario, Server: server}
	for _, round := range rounds {
		r.Add(round)
	}
	return r
}

func judged() *Report {
	report := &Report{Machine: "A machine.", Rounds: 3, Seconds: 2, Rows: []Row{
		row("batch/forward", Sample{CPUMicros: 9}, Sample{CPUMicros: 2}, Sample{CPUMicros: 1}),
		row("batch/gateway-json", Sample{CPUMicros: 2, BytesPerRecord: 400, PeakMiB: 130}, Sample{CPUMicros: 4, BytesPerRecord: 400, PeakMiB: 50}),
		row("batch/gateway-avro", Sample{CPUMicros: 1, Failed: 1}),
		row("large/gateway-json", Sample{CPUMicros: 45, BytesPerRecord: 4000, PeakMiB: 300}),
	}}
	report.Judge()
	return report
}

func TestVerdicts(t *testing.T) {
	var got []string
	for _, line := range judged().targetLines()[1:] {
		got = append(got, strings.Join(line[2:], " "))
	}
	want := `batch/gateway-json 1.50 × met
batch/gateway-avro 0.50 × missed
large/gateway-json 1.50 × missed
batch/gateway-json 130 MiB missed`
	if got := strings.Join(got, "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestTheManualsPageCanBeFilled(t *testing.T) {
	manual, err := os.ReadFile(testenv.Root("docs", "internals", "measurements.md"))
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "measurements.md")
	if err := os.WriteFile(path, manual, 0o600); err != nil {
		t.Fatal(err)
	}
	page, err := OpenPage(path)
	if err == nil {
		err = page.Write(judged())
	}
	if err != nil {
		t.Fatal(err)
	}
	filled, _ := os.ReadFile(path)
	for _, want := range []string{"\nA machine. Median of 3 rounds of 2 s.\n", "| batch/gateway-json | 3.00 | 3.00 | 6 | 400 |", "| 1.50 × | met |", "## Method"} {
		if strings.Count(string(filled), want) != 1 {
			t.Errorf("the page does not have %q once", want)
		}
	}
	var chart struct {
		Bars []struct {
			Width string `xml:"width,attr"`
		} `xml:"rect"`
	}
	svg, _ := os.ReadFile(strings.TrimSuffix(path, "md") + "svg")
	if err := xml.Unmarshal(svg, &chart); err != nil || len(chart.Bars) != 4 || chart.Bars[1].Width != "253.3" || chart.Bars[2].Width != "380.0" {
		t.Errorf("the chart has %+v: %v", chart.Bars, err)
	}
	if _, err := OpenPage(testenv.Root("go.mod")); err == nil {
		t.Error("a file without places was taken for a page")
	}
}
