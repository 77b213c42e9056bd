package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"schemagate/client"
)

// Topics is the topic commands.
type Topics struct {
	Output
	Client *client.Client
}

// notKnown stands for a figure that the gateway could not read.
const notKnown = "?"

// List prints a line for each topic. A list that lacks topics is printed, and is an error.
func (t Topics) List(ctx context.Context) error {
	topics, err := t.Client.Topics(ctx)
	if err != nil && !errors.Is(err, client.ErrIncomplete) {
		return err
	}
	if t.JSON {
		return errors.Join(err, printJSON(t.Results, map[string][]client.Topic{"topics": topics}))
	}
	rows := [][]string{{"TOPIC", "ON INVALID", "STATE", "PARTITIONS", "DEAD LETTERS", "GROUPS", "MOST LAG"}}
	for i := range topics {
		topic := &topics[i]
		groups, lag := groupFigures(topic)
		rows = append(rows, []string{topic.Name, policyWords(topic), stateWords(topic), partitionCount(topic), openCount(topic), groups, lag})
	}
	err = errors.Join(err, printColumns(t.Results, rows))
	printUnprotected(t.Results, topics)
	for i := range topics {
		printMismatches(t.Notices, &topics[i])
	}
	if i := slices.IndexFunc(topics, func(topic client.Topic) bool { return len(topic.Unavailable) > 0 }); i >= 0 {
		printLine(t.Notices, `Some figures could not be read; "gateway topic show %s" says why.`, topics[i].Name)
	}
	return err
}

// Show prints all that is known of a topic.
func (t Topics) Show(ctx context.Context, name string) error {
	topic, err := t.Client.Topic(ctx, name)
	if err != nil {
		return err
	}
	if t.JSON {
		return printJSON(t.Results, topic)
	}
	err = printColumns(t.Results, topicFacts(&topic))
	printMismatches(t.Results, &topic)
	printHalts(t.Results, topic.Halts)
	err = errors.Join(err, printWouldRefuse(t.Results, &topic), printConsumerGroups(t.Results, &topic))
	for _, part := range slices.Sorted(maps.Keys(topic.Unavailable)) {
		printLine(t.Results, "Could not read the %s: %s", strings.ReplaceAll(part, "_", " "), topic.Unavailable[part])
	}
	return err
}

func printMismatches(out io.Writer, topic *client.Topic) {
	for _, warning := range topic.Warnings {
		printLine(out, "warning: the config does not match what %s holds: %s", topic.Name, warning)
	}
}

func topicFacts(topic *client.Topic) [][]string {
	facts := [][]string{
		{"Topic", topic.Name},
		{"State", stateWords(topic)},
		{"On invalid", policyWords(topic)},
		{"Partitions", partitionCount(topic)},
	}
	if topic.Key != "" {
		facts = append(facts, []string{"Key", topic.Key})
	}
	if len(topic.Rules) > 0 {
		facts = append(facts, []string{"Rules", strings.Join(topic.Rules, ", ")})
	}
	if topic.Audit && topic.AuditLag == nil {
		facts = append(facts, []string{"Audit", "on, lag " + notKnown})
	} else if topic.Audit {
		facts = append(facts, []string{"Audit", "on, lag " + number(int(*topic.AuditLag))})
	}
	if topic.Dropped > 0 {
		facts = append(facts, []string{"Dropped", number(int(topic.Dropped)) + " by this replica since it started"})
	}
	letters := openCount(topic) + " open"
	if topic.DeadLetters != nil && topic.DeadLetters.Retention != nil {
		letters += " on " + topic.DeadLetterTopic + ", " + retentionWords(*topic.DeadLetters.Retention)
	}
	return append(facts, []string{"Dead letters", letters})
}

func policyWords(topic *client.Topic) string {
	words := topic.OnInvalid
	if topic.OnInvalid == "halt" {
		words += " " + topic.HaltScope
	}
	if topic.Ordered {
		words += ", ordered"
	}
	if topic.Unprotected {
		words += " (not protected)"
	}
	return words
}

func stateWords(topic *client.Topic) string {
	switch {
	case topic.Halts == nil:
		return notKnown
	case len(topic.Halts) == 0:
		return "running"
	case slices.ContainsFunc(topic.Halts, stopsAll):
		return "halted"
	}
	return counted(len(topic.Halts), "producer") + " halted"
}

func partitionCount(topic *client.Topic) string {
	if topic.Partitions == 0 {
		return notKnown
	}
	return number(topic.Partitions)
}

func openCount(topic *client.Topic) string {
	switch letters := topic.DeadLetters; {
	case letters == nil:
		return notKnown
	case letters.Counting:
		return "at least " + number(int(letters.Open))
	default:
		return number(int(letters.Open))
	}
}

func retentionWords(retention client.Retention) string {
	const day = 24 * time.Hour
	var words string
	switch ms := retention.Milliseconds; {
	case ms < 0:
		words = "kept with no time limit"
	case ms >= day.Milliseconds():
		words = "kept for " + counted(int(ms/day.Milliseconds()), "day")
	default:
		words = fmt.Sprint("kept for ", time.Duration(ms)*time.Millisecond)
	}
	if retention.Bytes >= 0 {
		words += ", up to " + counted(int(retention.Bytes), "byte") + " a partition"
	}
	return words
}

// printColumns lines cells up, whatever they hold.
func printColumns(out io.Writer, rows [][]string) error {
	columns := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Printable(cell)
		}
		fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	return columns.Flush()
}
