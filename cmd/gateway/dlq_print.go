package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"schemagate/client"
	"schemagate/internal/cli"
)

// dlqLine prints one line, whatever its arguments hold.
func dlqLine(out io.Writer, format string, args ...any) {
	fmt.Fprintln(out, cli.Printable(fmt.Sprintf(format, args...)))
}

func dlqJSON[Value client.DeadLetter | *dlqSummary](out io.Writer, value Value) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := fmt.Fprintln(out, cli.Printable(strings.TrimSuffix(text.String(), "\n")))
	return err
}

func (d *dlq) printList(letters []client.DeadLetter) error {
	out := bufio.NewWriter(d.Results)
	for _, letter := range letters {
		if !d.JSON {
			dlqLine(out, "%s  %s  %s  %s  %.300s", letter.ID, letter.State, dlqTime(letter.Time), cmp.Or(letter.Producer, "-"), dlqCause(letter.Violations))
		} else if err := dlqJSON(out, letter); err != nil {
			return err
		}
	}
	return out.Flush()
}

func dlqTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// dlqCause words the first violation, and counts the rest.
func dlqCause(violations []client.Violation) string {
	if len(violations) == 0 {
		return ""
	}
	first := violations[0]
	cause := first.Message
	if where := strings.TrimSpace(first.Part + " " + first.Path); where != "" {
		cause = where + ": " + cause
	}
	if len(violations) > 1 {
		cause += fmt.Sprintf(" (and %d more)", len(violations)-1)
	}
	return cause
}

func printDeadLetter(out io.Writer, letter client.DeadLetter) {
	field := func(name, text string) { dlqLine(out, "%-9s %s", name, text) }
	field("id", letter.ID)
	field("state", letter.State)
	if letter.Writer != "gateway" {
		field("writer", letter.Writer)
	}
	if c := letter.Consumer; c != nil {
		field("consumer", strings.TrimSpace(fmt.Sprintf("%s, at %s  %s", c.Group, dlqPosition(c.Position), c.ExceptionClass)))
	}
	field("key", dlqBytes(letter.Key, letter.KeyBytes))
	for _, header := range letter.Headers {
		field("header", header.Name+": "+dlqBytes(header.Value, header.ValueBytes))
	}
	field("value", dlqBytes(letter.Value, letter.ValueBytes))
	for i, violation := range letter.Violations {
		field("fault", dlqCause(letter.Violations[i:i+1]))
		if violation.Hint != "" {
			field("", "hint: "+violation.Hint)
		}
	}
	for _, event := range letter.History {
		text := fmt.Sprintf("%s  %s by %s", dlqTime(event.Time), event.Action, cmp.Or(event.By, "-"))
		if event.Action == "dead_lettered" {
			text = fmt.Sprintf("%s  dead-lettered, from %s", dlqTime(event.Time), cmp.Or(event.By, "-"))
		}
		if event.Written != nil {
			text += " to " + dlqPosition(*event.Written)
		}
		if event.Corrected {
			text += ", with a corrected value"
		}
		if field("history", text); event.Reason != "" {
			field("", "reason: "+event.Reason)
		}
		if event.Patch != nil {
			field("", "patch: "+string(event.Patch))
		}
	}
}

func dlqPosition(p client.Position) string {
	return fmt.Sprintf("%s partition %d offset %d", p.Topic, p.Partition, p.Offset)
}

// dlqBytes puts JSON on one line, and leaves other text as it is.
func dlqBytes(text *string, raw []byte) string {
	var compact bytes.Buffer
	switch {
	case raw != nil:
		return "base64:" + base64.StdEncoding.EncodeToString(raw)
	case text == nil:
		return "-"
	case json.Compact(&compact, []byte(*text)) == nil:
		return compact.String()
	}
	return *text
}

// dlqSummary is what a replay or discard did in all its calls.
type dlqSummary struct {
	DryRun  bool                      `json:"dry_run"`
	Counts  client.OutcomeCounts      `json:"counts"`
	Results []client.DeadLetterResult `json:"results"`
}

// add keeps only the first results, unless they are for a program.
func (s *dlqSummary) add(outcome client.Outcome, keepAll bool) {
	const shown = 20
	s.Counts.Replayed += outcome.Counts.Replayed
	s.Counts.Discarded += outcome.Counts.Discarded
	s.Counts.StillInvalid += outcome.Counts.StillInvalid
	s.Counts.AlreadyResolved += outcome.Counts.AlreadyResolved
	s.Counts.NotReplayable += outcome.Counts.NotReplayable
	for _, result := range outcome.Results {
		if keepAll || len(s.Results) < shown && (result.Error != "" || len(result.Violations) > 0) {
			s.Results = append(s.Results, result)
		}
	}
}

func (s *dlqSummary) leftOpen() int { return s.Counts.StillInvalid + s.Counts.NotReplayable }

func (s *dlqSummary) total() int {
	return s.Counts.Replayed + s.Counts.Discarded + s.Counts.AlreadyResolved + s.leftOpen()
}

func (s *dlqSummary) print(output cli.Output, verb string) error {
	if output.JSON {
		return dlqJSON(output.Results, s)
	}
	out := bufio.NewWriter(output.Results)
	for _, result := range s.Results {
		dlqLine(out, "%s  %s", result.ID, cmp.Or(result.Error, dlqCause(result.Violations)))
	}
	if unshown := s.leftOpen() - len(s.Results); unshown > 0 {
		dlqLine(out, "and %d more; --json lists them all", unshown)
	}
	text := fmt.Sprintf("%d %s", s.Counts.Replayed+s.Counts.Discarded, verb)
	if s.DryRun {
		text = fmt.Sprintf("dry run: %d would be %s", s.Counts.Replayed+s.Counts.Discarded, verb)
	}
	for _, other := range []struct {
		count int
		what  string
	}{{s.Counts.StillInvalid, "still invalid"}, {s.Counts.NotReplayable, "not replayable"}, {s.Counts.AlreadyResolved, "already resolved"}} {
		if other.count > 0 {
			text += fmt.Sprintf(", %d %s", other.count, other.what)
		}
	}
	dlqLine(out, "%s", text)
	return out.Flush()
}
