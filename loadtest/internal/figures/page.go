package figures

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
)

// Page is a Markdown file with marked places for figures:
//
//	<!-- loadtest:targets -->
//	<!-- /loadtest:targets -->
type Page struct{ path string }

var places = map[string]func(*Report) string{
	"targets":  func(r *Report) string { return markdownTable(r.targetLines(), "---|---|---|--:|---") },
	"results":  (*Report).markdownResults,
	"hardware": func(r *Report) string { return r.Machine + " " + r.method() },
	"sizing":   (*Report).markdownSizing,
}

// OpenPage checks that the file has every place, so that a long run is not wasted.
func OpenPage(path string) (*Page, error) {
	page := &Page{path}
	_, err := page.filled(&Report{})
	return page, err
}

// Write fills the places, and draws the chart in a file beside the page, with its name and .svg.
func (p *Page) Write(report *Report) error {
	text, err := p.filled(report)
	if err != nil {
		return err
	}
	chart := strings.TrimSuffix(p.path, filepath.Ext(p.path)) + ".svg"
	if err := os.WriteFile(chart, report.chart(), 0o644); err != nil {
		return err
	}
	return os.WriteFile(p.path, []byte(text), 0o644)
}

func (p *Page) filled(report *Report) (string, error) {
	content, err := os.ReadFile(p.path)
	if err != nil {
		return "", err
	}
	text := string(content)
	for name, fill := range places {
		opening, closing := "<!-- loadtest:"+name+" -->", "<!-- /loadtest:"+name+" -->"
		before, rest, _ := strings.Cut(text, opening)
		_, after, found := strings.Cut(rest, closing)
		if !found {
			return "", fmt.Errorf("%s has no %s followed by %s", p.path, opening, closing)
		}
		text = before + opening + "\n" + fill(report) + "\n" + closing + after
	}
	return text, nil
}

func (r *Report) markdownResults() string {
	lines := [][]string{append([]string{"Scenario", "Server"}, rowHeadings...)}
	for _, rows := range r.scenarios() {
		scenario := "`" + rows[0].Scenario + "`"
		for _, row := range rows {
			lines = append(lines, append([]string{scenario, row.Server}, r.cells(row)...))
			scenario = ""
		}
	}
	return markdownTable(lines, "---|---"+strings.Repeat("|--:", len(rowHeadings))) + "\n\n" + strings.Join(r.remarks(), "\n")
}

// markdownSizing prefers the figures measured on Apache Kafka.
func (r *Report) markdownSizing() string {
	const recordsPerSecond, busy = 1e6, 0.5
	lines := [][]string{{"From", "CPU µs/record", "Busy cores", "Cores at 50% load", "MB/s in"}}
	for _, scenario := range []string{"batch", "single"} {
		for _, format := range allFormats {
			row, found := r.Find("kafka-" + scenario + "/gateway-" + format)
			if !found {
				row, found = r.Find(scenario + "/gateway-" + format)
			}
			if found {
				cores := row.CPUMicros * recordsPerSecond / 1e6
				lines = append(lines, []string{
					row.Name(), rounded(row.CPUMicros), rounded(cores),
					fmt.Sprint(math.Ceil(cores / busy)), rounded(row.BytesPerRecord * recordsPerSecond / 1e6),
				})
			}
		}
	}
	return markdownTable(lines, "---|--:|--:|--:|--:")
}

func markdownTable(lines [][]string, alignment string) string {
	var table []string
	for i, line := range lines {
		table = append(table, "| "+strings.Join(line, " | ")+" |")
		if i == 0 {
			table = append(table, "|"+alignment+"|")
		}
	}
	return strings.Join(table, "\n")
}
