package audit

import (
	"maps"
	"slices"
	"time"
)

// Timeline counts the records that were judged by their timestamps.
type Timeline struct {
	StepSeconds int64 `json:"step_seconds"`
	// Steps are oldest first. Those without records are left out.
	Steps []Step `json:"steps"`
}

// Step is one span of a Timeline.
type Step struct {
	Start   time.Time `json:"start"`
	Valid   int64     `json:"valid"`
	Invalid int64     `json:"invalid"`
}

const mostSteps = 96

// widenings lead from a second through a minute, an hour, a day and a week to about a year. Later ones repeat the last.
var widenings = []int64{10, 6, 10, 6, 6, 4, 7, 4, 13}

// timeline widens its steps whenever too many have records.
type timeline struct {
	widened int
	seconds int64           // in a step
	steps   map[int64]*Step // by their start, in seconds
}

func (t *timeline) add(millis int64, invalid bool) {
	if t.steps == nil {
		t.seconds, t.steps = 1, map[int64]*Step{}
	}
	if step := t.stepAt(millis / 1000); invalid {
		step.Invalid++
	} else {
		step.Valid++
	}
	for len(t.steps) > mostSteps {
		narrow := t.steps
		t.seconds, t.steps = t.seconds*widenings[min(t.widened, len(widenings)-1)], map[int64]*Step{}
		t.widened++
		for start, step := range narrow {
			wide := t.stepAt(start)
			wide.Valid, wide.Invalid = wide.Valid+step.Valid, wide.Invalid+step.Invalid
		}
	}
}

func (t *timeline) stepAt(second int64) *Step {
	start := second - second%t.seconds
	step := t.steps[start]
	if step == nil {
		step = &Step{Start: time.Unix(start, 0).UTC()}
		t.steps[start] = step
	}
	return step
}

func (t *timeline) result() Timeline {
	result := Timeline{StepSeconds: t.seconds}
	for _, start := range slices.Sorted(maps.Keys(t.steps)) {
		result.Steps = append(result.Steps, *t.steps[start])
	}
	return result
}
