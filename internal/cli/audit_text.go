package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"schemagate/internal/inspect/audit"
	"schemagate/internal/report"
)

func printAuditResult(out io.Writer, r *audit.Result) {
	defer fmt.Fprintln(out)
	if r.Error != "" {
		printLine(out, "%s: could not be read to its end: %s", r.Topic, r.Error)
		if r.Records == 0 {
			return
		}
	}
	printLine(out, "%s: %s", r.Topic, auditCounts(r.Records, r.Valid, r.Invalid, r.Unchecked, r.Tombstones))
	for _, group := range r.Groups[:min(len(r.Groups), shownGroups)] {
		printLine(out, "  %s: %s [%s]", counted(int(group.Count), "record"), describeGroup(group), group.Code)
		if group.Hint != "" {
			printLine(out, "      hint: %s", group.Hint)
		}
		printLine(out, "      first at partition %d offset %d%s", group.First.Partition, group.First.Offset, seenWords("; ", group.Seen))
	}
	if more := len(r.Groups) - shownGroups; more > 0 {
		printLine(out, "  and %s of fault, which --json and --html list", counted(more, "smaller kind"))
	}
	for _, cause := range r.WhyUnchecked {
		printLine(out, "  %s not checked: %s", counted(int(cause.Count), "record"), cause.Reason)
	}
	for _, v := range r.Versions {
		printLine(out, "  %s version %d (id %d, %s): %s%s", v.Subject, v.Version, v.ID, v.Format, counted(int(v.Count), string(v.Part)), seenWords(", ", v.Seen))
	}
	for _, warning := range r.Warnings {
		printLine(out, "  warning: %s", warning)
	}
	for _, note := range r.Notes {
		printLine(out, "  note: %s", note)
	}
}

func auditCounts(records, valid, invalid, unchecked, tombstones int64) string {
	words := counted(int(records), "record")
	if records > 0 {
		words += fmt.Sprintf(", %s valid, %s invalid", number(int(valid)), number(int(invalid)))
	}
	if invalid > 0 {
		words += " (" + shareWords(invalid, records) + ")"
	}
	if unchecked > 0 {
		words += ", " + number(int(unchecked)) + " not checked"
	}
	if tombstones > 0 {
		words += "; also " + counted(int(tombstones), "tombstone")
	}
	return words
}

func shareWords(part, whole int64) string {
	return report.Percent(float64(part) / float64(max(whole, 1)))
}

func describeGroup(g audit.Group) string {
	text := g.Message
	if where := strings.TrimSpace(g.Part + " " + g.Path); where != "" {
		text = where + ": " + text
	}
	if g.Got != "" {
		text += " (first got " + g.Got + ")"
	}
	return text
}

func seenWords(before string, seen audit.Seen) string {
	if seen.LastSeen.IsZero() {
		return ""
	}
	return before + "from " + seen.FirstSeen.Format(time.DateTime) + " to " + seen.LastSeen.Format(time.DateTime) + " UTC"
}

func (r auditResults) printSummary(out io.Writer) error {
	if t := r.Totals(); len(r.Topics) > 1 {
		printLine(out, "In all: %s.", auditCounts(t.Records, t.Valid, t.Invalid, t.Unchecked, t.Tombstones))
		printLine(out, "Topics: %s, of which %s with invalid records and %s not read.", number(len(r.Topics)), number(int(t.WithInvalid)), number(int(t.Unread)))
		fmt.Fprintln(out)
	}
	entries, err := r.Entries()
	if entries == "" {
		return err
	}
	return printLines(out, "The config that matches these records:\n\n"+entries)
}

// Entries returns the topics section of a config, or "" if no topic was read.
func (r auditResults) Entries() (string, error) {
	type entry struct {
		Name           string `yaml:"name"`
		audit.Settings `yaml:",inline"`
	}
	var entries []entry
	for i := range r.Topics {
		if result := &r.Topics[i]; result.Error == "" {
			entries = append(entries, entry{result.Topic, result.Suggested})
		}
	}
	if entries == nil {
		return "", nil
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(map[string][]entry{"topics": entries})
	return strings.TrimSuffix(text.String(), "\n"), err
}
