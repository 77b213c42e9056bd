package cli

import (
	"bytes"
	"cmp"
	_ "embed"
	"html/template"
	"os"
	"slices"
	"time"

	"schemagate/internal/inspect/audit"
)

//go:embed audit_page.html
var auditPageText string

// auditPage is one file with no script and no link to anything else, so that it can be sent by mail.
type auditPage struct {
	auditResults
	Audit
	Made time.Time
}

func (a Audit) writePage(all auditResults) error {
	page, err := template.New("audit").Funcs(template.FuncMap{
		"number":  func(n int64) string { return number(int(n)) },
		"share":   shareWords,
		"percent": func(part, whole int64) float64 { return float64(1000*part/max(whole, 1)) / 10 },
		"time":    func(at time.Time) string { return at.UTC().Format(time.DateTime) },
		"chart":   chartOf,
	}).Parse(auditPageText)
	if err != nil {
		return err
	}
	var text bytes.Buffer
	if err := page.Execute(&text, auditPage{all, a, time.Now()}); err != nil {
		return err
	}
	return os.WriteFile(a.HTMLFile, text.Bytes(), 0o666)
}

// WorstFirst returns the topics with the most invalid records first.
func (p auditPage) WorstFirst() []audit.Result {
	return slices.SortedStableFunc(slices.Values(p.Topics), func(a, b audit.Result) int {
		return cmp.Or(cmp.Compare(b.Invalid, a.Invalid), cmp.Compare(b.Unchecked, a.Unchecked))
	})
}

// auditChart has bars one unit wide, on a canvas that starts at Left, and is Width wide and 100 high.
type auditChart struct {
	Bars              []auditBar
	Left, Width, Most int64
	Step              string
	From, Until       time.Time
	// HasGaps says that long times without records were shortened.
	HasGaps bool
}

type auditBar struct {
	audit.Step
	X                          int64
	ValidHeight, InvalidHeight float64
}

func chartOf(timeline audit.Timeline) *auditChart {
	// One record from 1970 must not squeeze all others into one bar.
	const widestGap, leastWidth, leastHeight = 12, 24, 1.5
	if len(timeline.Steps) == 0 {
		return nil
	}
	chart, seconds := &auditChart{From: timeline.Steps[0].Start, Step: stepWords(timeline.StepSeconds)}, timeline.StepSeconds
	for _, step := range timeline.Steps {
		chart.Most = max(chart.Most, step.Valid+step.Invalid)
	}
	height := func(records int64) float64 {
		if records == 0 {
			return 0
		}
		return max(float64(980*records/chart.Most)/10, leastHeight)
	}
	chart.Until = chart.From
	for _, step := range timeline.Steps {
		gap := (step.Start.Unix() - chart.Until.Unix()) / seconds
		chart.HasGaps, chart.Width = chart.HasGaps || gap > widestGap, chart.Width+min(gap, widestGap)
		chart.Bars = append(chart.Bars, auditBar{step, chart.Width, height(step.Valid), height(step.Invalid)})
		chart.Width, chart.Until = chart.Width+1, time.Unix(step.Start.Unix()+seconds, 0)
	}
	if lacking := leastWidth - chart.Width; lacking > 0 { // A few bars should not each fill the page.
		chart.Left, chart.Width, chart.From = -lacking, leastWidth, time.Unix(chart.From.Unix()-lacking*seconds, 0)
	}
	return chart
}

func stepWords(seconds int64) string {
	for _, unit := range []struct {
		name    string
		seconds int64
	}{{"day", 86_400}, {"hour", 3600}, {"minute", 60}} {
		if seconds >= unit.seconds {
			return counted(int(seconds/unit.seconds), unit.name)
		}
	}
	return counted(int(seconds), "second")
}
