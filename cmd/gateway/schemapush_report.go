package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"schemagate/internal/cli"
	"schemagate/internal/files/schemapush"
)

// pushReport is what schema push prints, in the shape of its JSON.
type pushReport struct {
	OK       bool                 `json:"ok"`
	DryRun   bool                 `json:"dry_run"`
	Subjects []*schemapush.Result `json:"subjects"`

	counts map[schemapush.Status]int
	failed int
}

// newPushReport takes the error that stopped the push early, or nil.
func newPushReport(results []*schemapush.Result, dryRun bool, err error) pushReport {
	report := pushReport{DryRun: dryRun, Subjects: append([]*schemapush.Result{}, results...), counts: map[schemapush.Status]int{}}
	for _, result := range results {
		if report.counts[result.Status]++; result.Status.Failed() {
			report.failed++
		}
	}
	report.OK = err == nil && report.failed == 0
	return report
}

func (r pushReport) print(out io.Writer, asJSON bool) error {
	if asJSON {
		return json.NewEncoder(out).Encode(r)
	}
	if len(r.Subjects) == 0 {
		return nil
	}
	var text strings.Builder
	for _, result := range r.Subjects {
		fmt.Fprintln(&text, cli.Printable(result.Subject+": "+pushOutcome(result)))
		for _, reason := range result.Reasons {
			fmt.Fprintln(&text, "    "+cli.Printable(reason))
		}
		for _, warning := range result.Warnings {
			fmt.Fprintln(&text, "    warning: "+cli.Printable(warning))
		}
	}
	fmt.Fprintln(&text, r.summary())
	_, err := io.WriteString(out, text.String())
	return err
}

func pushOutcome(r *schemapush.Result) string {
	switch {
	case r.Status == schemapush.Registered:
		return fmt.Sprintf("new version %d (id %d)", r.Version, r.ID)
	case r.Status == schemapush.Unchanged && r.Latest > 0:
		return fmt.Sprintf("unchanged, version %d (id %d); version %d is later, and stays the latest", r.Version, r.ID, r.Latest)
	case r.Status == schemapush.Unchanged:
		return fmt.Sprintf("unchanged, version %d (id %d)", r.Version, r.ID)
	case r.Status == schemapush.New && r.Unchecked:
		return "would be a new version; the registry can confirm that only once its references are registered"
	case r.Status == schemapush.New:
		return "would be a new version"
	}
	return fmt.Sprintf("%s (%s)", r.Status, r.File)
}

func (r pushReport) summary() string {
	registered, waiting, unchanged := r.counts[schemapush.Registered], r.counts[schemapush.New], r.counts[schemapush.Unchanged]
	switch {
	case r.DryRun:
		return fmt.Sprintf("Dry run: %d to register, %d unchanged, %d failed.", waiting, unchanged, r.failed)
	case r.OK:
		return fmt.Sprintf("%d registered, %d unchanged.", registered, unchanged)
	}
	return fmt.Sprintf("%d registered, %d unchanged, %d failed, %d held back.", registered, unchanged, r.failed, waiting)
}
