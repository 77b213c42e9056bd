package console

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"schemagate/internal/problem"
)

// period is a span of time that a page can cover, up to now.
type period struct {
	Name, Label string
	span, step  time.Duration
	// Step is step in words. layout is the time format of a bar's label.
	Step, layout string
}

var periods = []period{
	{"15m", "15 minutes", 15 * time.Minute, time.Minute, "minute", "15:04"},
	{"1h", "hour", time.Hour, time.Minute, "minute", "15:04"},
	{"24h", "24 hours", day, 30 * time.Minute, "half hour", "15:04"},
	{"7d", "7 days", 7 * day, 3 * time.Hour, "3 hours", "Mon 15:04"},
}

func periodNamed(name string) (period, error) {
	if i := slices.IndexFunc(periods, func(p period) bool { return p.Name == name }); i >= 0 {
		return periods[i], nil
	}
	return period{}, problem.BadRequest.New("period must be 15m, 1h, 24h or 7d")
}

func (*chart) Periods() []period { return periods }

// start is when the first bar begins. The last bar is the step that holds now.
func (p period) start(now time.Time) time.Time {
	return now.UTC().Truncate(p.step).Add(p.step - p.span)
}

// chart is records over time. It is drawn in a box of 100 by 100, which the
// page stretches; the labels are outside the drawing, so that they keep their size.
type chart struct {
	Period            period
	Accepted, Invalid int64
	Bars              []bar
}

type bar struct {
	start             time.Time
	Label             string
	Accepted, Invalid int64
}

func newChart(p period, now time.Time) *chart {
	c := &chart{Period: p, Bars: make([]bar, p.span/p.step)}
	for i := range c.Bars {
		start := p.start(now).Add(time.Duration(i) * p.step)
		c.Bars[i] = bar{start: start, Label: start.Format(p.layout)}
	}
	return c
}

// add counts records in the bar of their time. A time outside the chart, as from a replica
// whose clock is wrong, goes to the first or last bar.
func (c *chart) add(at time.Time, accepted, invalid int64) {
	b := &c.Bars[min(max(int(at.Sub(c.Bars[0].start)/c.Period.step), 0), len(c.Bars)-1)]
	b.Accepted, b.Invalid = b.Accepted+accepted, b.Invalid+invalid
	c.Accepted, c.Invalid = c.Accepted+accepted, c.Invalid+invalid
}

func (c *chart) Total() int64 { return c.Accepted + c.Invalid }

// top is the scale's highest value: a round, even number that no bar exceeds.
func (c *chart) top() int64 {
	var tallest int64
	for _, b := range c.Bars {
		tallest = max(tallest, b.Accepted+b.Invalid)
	}
	for scale := int64(1); ; scale *= 10 {
		for _, round := range []int64{2, 4, 6, 8, 10} {
			if round*scale >= tallest {
				return round * scale
			}
		}
	}
}

func (c *chart) Counts() []int64 { return []int64{c.top(), c.top() / 2, 0} }

func (c *chart) Times() []string {
	return []string{c.Bars[0].Label, c.Bars[len(c.Bars)/2].Label, "now"}
}

// shapes are SVG paths.
type shapes struct{ Accepted, Invalid string }

// Shapes draws the invalid records at the bottom of each bar, with a minimum height, so that
// one in a million is still visible.
func (c *chart) Shapes() shapes {
	const thinnest, gap = 1.5, 0.2
	top, width := float64(c.top()), 100/float64(len(c.Bars))
	var accepted, invalid strings.Builder
	for i, b := range c.Bars {
		floor := 100.0
		stack := func(path *strings.Builder, records int64) {
			if records > 0 {
				height := max(100*float64(records)/top, thinnest)
				fmt.Fprintf(path, "M%.2f %.2fv-%.2fh%.2fv%.2[3]fz", (float64(i)+gap/2)*width, floor, height, width*(1-gap))
				floor -= height
			}
		}
		stack(&invalid, b.Invalid)
		stack(&accepted, b.Accepted)
	}
	return shapes{accepted.String(), invalid.String()}
}
