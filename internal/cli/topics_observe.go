package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"schemagate/client"
)

// printUnprotected follows the list of topics with a line for each that invalid records can reach.
func printUnprotected(out io.Writer, topics []client.Topic) {
	const mostNamed = 3
	headed := false
	for i := range topics {
		topic := &topics[i]
		if !topic.Unprotected {
			continue
		}
		if !headed {
			fmt.Fprintln(out, "\nInvalid records are written to these topics. If enforced, they would have refused, in the last day:")
			headed = true
		}
		found := topic.WouldRefuse
		if found == nil || found.Invalid == 0 {
			printLine(out, "  %s: %s", topic.Name, refusalWords(found))
			continue
		}
		var who []string
		for _, producer := range found.Producers[:min(len(found.Producers), mostNamed)] {
			who = append(who, fmt.Sprintf("%s (%s)", producer.Name, number(int(producer.Invalid))))
		}
		if more := len(found.Producers) + int(found.MoreProducers) - len(who); more > 0 {
			who = append(who, "and "+number(more)+" more")
		}
		printLine(out, "  %s: %s, from %s", topic.Name, refusalWords(found), strings.Join(who, ", "))
	}
}

// printWouldRefuse prints nothing for a topic that is protected.
func printWouldRefuse(out io.Writer, topic *client.Topic) error {
	if !topic.Unprotected {
		return nil
	}
	found := topic.WouldRefuse
	fmt.Fprintln(out)
	printLine(out, "Invalid records are written to this topic. If enforced, it would have refused, in the last day: %s", refusalWords(found))
	if found == nil || found.Invalid == 0 {
		return nil
	}
	rows := [][]string{{"PRODUCER", "TEAM", "SENT", "INVALID", "LAST INVALID (UTC)"}}
	for _, p := range found.Producers {
		rows = append(rows, []string{p.Name, cmp.Or(p.Team, "-"), number(int(p.Sent)), number(int(p.Invalid)), p.LastInvalid.Format(time.DateTime)})
	}
	err := printColumns(out, rows)
	if found.MoreProducers > 0 {
		printLine(out, `"gateway report --topic %s --since 24h" lists %s more.`, topic.Name, number(int(found.MoreProducers)))
	}
	return err
}

func refusalWords(found *client.WouldRefuse) string {
	if found == nil {
		return notKnown
	}
	words := number(int(found.Invalid)) + " of " + counted(int(found.Sent), "record")
	if found.OwnTeamOnly {
		words += " of your team"
	}
	if found.Stale {
		words += " (the newest are not counted)"
	}
	return words
}
