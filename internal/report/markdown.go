package report

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const minuteLayout = "2006-01-02 15:04"

// Markdown is the report without its minutes and hours, in GitHub's dialect.
func (r Report) Markdown() []byte {
	var out bytes.Buffer
	out.WriteString("# Data quality report")
	for _, scope := range [][2]string{{"team", r.Team}, {"producer", r.Producer}, {"topic", r.Topic}, {"topics of", r.Owner}} {
		if scope[1] != "" {
			fmt.Fprintf(&out, ", %s %s", scope[0], escaped(scope[1]))
		}
	}
	fmt.Fprintf(&out, "\n\nFrom %s to %s UTC: %d accepted, %d invalid (%s).\n",
		r.Since.Format(minuteLayout), r.Until.Format(minuteLayout), r.Accepted, r.Invalid, Percent(r.InvalidShare))
	if r.Observed > 0 {
		fmt.Fprintf(&out, "Observed, which are invalid and were written all the same: %d.\n", r.Observed)
	}
	if r.Errant > 0 {
		fmt.Fprintf(&out, "Errant, as consumers gave up on them: %d.\n", r.Errant)
	}
	if r.TrialValid+r.TrialInvalid > 0 {
		fmt.Fprintf(&out, "Trials, which wrote nothing: %d valid, %d invalid.\n", r.TrialValid, r.TrialInvalid)
	}
	if r.Audited+r.AuditUnchecked > 0 {
		fmt.Fprintf(&out, "Audited on their topics, whoever wrote them: %d, of which %d invalid. Not checked: %d.\n", r.Audited, r.AuditedInvalid, r.AuditUnchecked)
	}
	if r.Stale {
		out.WriteString("Kafka could not be reached, so the newest records are missing.\n")
	}
	writeFindings(&out, "Faults", r.Groups, false)
	writeFindings(&out, "Faults in trials", r.Groups, true)
	writeFindings(&out, "Faults that audits found", r.AuditGroups, false)
	writeRows(&out, "Team", r.Teams, r.Observed > 0)
	writeRows(&out, "Producer", r.Producers, r.Observed > 0)
	writeRows(&out, "Topic", r.Topics, r.Observed > 0)
	return out.Bytes()
}

func writeFindings(out *bytes.Buffer, title string, findings []Finding, trial bool) {
	var lines [][]string
	for _, f := range findings {
		if f.Trial == trial {
			lines = append(lines, []string{
				decimal(f.Count), Percent(f.Share), f.Team, f.Producer, f.Topic, cmp.Or(strings.TrimSpace(f.Part+" "+f.Path), "(record)"),
				f.Message, f.Hint, f.FirstSeen.Format(minuteLayout), f.LastSeen.Format(minuteLayout),
			})
		}
	}
	writeTable(out, title, []string{"Records", "Share", "Team", "Producer", "Topic", "Field", "Fault", "Fix", "First seen", "Last seen"}, lines)
}

func writeRows(out *bytes.Buffer, kind string, rows []Row, withObserved bool) {
	header := []string{kind, "Share of traffic", "Accepted", "Invalid", "Invalid share", "Rejected", "Dead-lettered", "Dropped", "Errant"}
	if withObserved {
		header = append(header, "Observed")
	}
	var lines [][]string
	for _, row := range rows {
		line := []string{
			cmp.Or(row.Name, "(none)"), Percent(row.Share), decimal(row.Accepted), decimal(row.Invalid), Percent(row.InvalidShare),
			decimal(row.Rejected), decimal(row.DeadLettered), decimal(row.Dropped), decimal(row.Errant), decimal(row.Observed),
		}
		lines = append(lines, line[:len(header)])
	}
	writeTable(out, kind+"s", header, lines)
}

func writeTable(out *bytes.Buffer, title string, header []string, lines [][]string) {
	if len(lines) == 0 {
		return
	}
	fmt.Fprintf(out, "\n## %s\n\n| %s |\n|%s\n", title, strings.Join(header, " | "), strings.Repeat("---|", len(header)))
	for _, line := range lines {
		for _, text := range line {
			fmt.Fprintf(out, "| %s ", escaped(text))
		}
		out.WriteString("|\n")
	}
}

// markup matches what could begin or end emphasis, code, a link, a tag, an
// entity, a formula or a cell. A lone underscore inside a word cannot.
var markup = regexp.MustCompile("[\\\\`*\\[\\]<>|&~$#@]|\\b_+|_+\\b|://|(?i:www\\.)")

func escaped(text string) string {
	return markup.ReplaceAllStringFunc(oneLine(text), func(found string) string {
		if strings.HasSuffix(found, ".") {
			return found[:len(found)-1] + `\.`
		}
		return `\` + strings.Join(strings.Split(found, ""), `\`)
	})
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

// Percent formats a share. It never rounds a small share down to 0%.
func Percent(share float64) string {
	if share > 0 && share < 0.001 {
		return "under 0.1%"
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}
