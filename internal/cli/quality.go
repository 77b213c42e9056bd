package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"schemagate/client"
	"schemagate/internal/report"
)

// Quality prints the gateway's report of what producers sent wrong.
type Quality struct {
	Client *client.Client
	Query  client.ReportQuery
	// Format is text, json, markdown or csv.
	Format string
	Out    io.Writer
}

// Run fetches and prints the report.
func (q Quality) Run(ctx context.Context) error {
	write, known := map[string]func(io.Writer, client.Report) error{
		"text":     printQuality,
		"json":     printJSON[client.Report],
		"markdown": renderedBy(report.Report.Markdown),
		"csv":      renderedBy(report.Report.CSV),
	}[q.Format]
	if !known {
		return fmt.Errorf("--format must be text, json, markdown or csv, not %q", q.Format)
	}
	fetched, err := q.Client.Report(ctx, q.Query)
	if err != nil {
		return err
	}
	return write(q.Out, fetched)
}

// renderedBy prints a report with the gateway's own renderer. It converts through JSON, which
// is the same for client.Report and report.Report.
func renderedBy(render func(report.Report) []byte) func(io.Writer, client.Report) error {
	return func(out io.Writer, fetched client.Report) error {
		var same report.Report
		text, err := json.Marshal(fetched)
		if err == nil {
			err = json.Unmarshal(text, &same)
		}
		if err == nil {
			_, err = out.Write(render(same))
		}
		return err
	}
}

func printQuality(out io.Writer, r client.Report) error {
	const layout = "2006-01-02 15:04"
	printLine(out, "From %s to %s UTC: %s accepted, %s invalid (%s).", r.Since.Format(layout), r.Until.Format(layout),
		number(int(r.Accepted)), number(int(r.Invalid)), report.Percent(r.InvalidShare))
	if r.Observed > 0 {
		printLine(out, "Observed, which are invalid and were written all the same: %s.", number(int(r.Observed)))
	}
	if r.TrialValid+r.TrialInvalid > 0 {
		printLine(out, "Trials, which wrote nothing: %s valid, %s invalid.", number(int(r.TrialValid)), number(int(r.TrialInvalid)))
	}
	if r.Audited+r.AuditUnchecked > 0 {
		printLine(out, "Audited on their topics, whoever wrote them: %s, of which %s invalid. Not checked: %s.",
			number(int(r.Audited)), number(int(r.AuditedInvalid)), number(int(r.AuditUnchecked)))
	}
	if r.Stale {
		printLine(out, "The gateway could not reach Kafka, so the newest records are missing.")
	}
	if len(r.Topics) == 0 {
		printLine(out, "No records match. Try a longer span, such as --since 7d.")
		return nil
	}
	if err := cmp.Or(printQualityRows(out, "PRODUCER", "TEAM", r.Producers), printQualityRows(out, "TOPIC", "OWNER", r.Topics)); err != nil {
		return err
	}
	for _, group := range r.Groups {
		printReportGroup(out, group, "record")
	}
	for _, group := range r.AuditGroups {
		printReportGroup(out, group, "audited record")
	}
	return nil
}

func printQualityRows(out io.Writer, kind, teamIs string, rows []client.ReportRow) error {
	if len(rows) == 0 { // Audited records have a topic, but no producer.
		return nil
	}
	header := []string{kind, teamIs, "TRAFFIC", "ACCEPTED", "REJECTED", "DEAD-LETTERED", "DROPPED", "ERRANT"}
	if slices.ContainsFunc(rows, func(row client.ReportRow) bool { return row.Observed > 0 }) {
		header = append(header, "OBSERVED")
	}
	table := [][]string{append(header, "INVALID")}
	for _, row := range rows {
		cells := []string{row.Name, cmp.Or(row.Team, "-"), report.Percent(row.Share)}
		for _, count := range []int64{row.Accepted, row.Rejected, row.DeadLettered, row.Dropped, row.Errant, row.Observed} {
			cells = append(cells, number(int(count)))
		}
		table = append(table, append(cells[:len(header)], report.Percent(row.InvalidShare)))
	}
	fmt.Fprintln(out)
	return printColumns(out, table)
}

func printReportGroup(out io.Writer, g client.ReportGroup, noun string) {
	if g.Trial {
		noun = "trial"
	}
	violation := client.Violation{Part: g.Part, Path: g.Path, Message: g.Message, Hint: g.Hint}
	fmt.Fprintln(out)
	printLine(out, "%s (%s) of %s on %s", counted(int(g.Count), noun), report.Percent(g.Share), g.Producer, g.Topic)
	printLine(out, "  %s", describe(violation))
	printHint(out, "  ", violation)
	printLine(out, "  first %s, last %s", g.FirstSeen.Format(time.DateTime), g.LastSeen.Format(time.DateTime))
}
