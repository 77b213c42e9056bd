package cli

import (
	"cmp"
	"io"
	"strings"

	"schemagate/client"
)

// groupFigures returns how many groups a topic has, and the lag of the one furthest behind.
func groupFigures(topic *client.Topic) (count, mostLag string) {
	if topic.Unavailable["consumer_groups"] != "" {
		return notKnown, notKnown
	}
	if len(topic.ConsumerGroups) == 0 {
		return "0", "-"
	}
	var most int64
	for _, group := range topic.ConsumerGroups {
		if group.Lag != nil {
			most = max(most, *group.Lag)
		}
	}
	return number(len(topic.ConsumerGroups)), number(int(most))
}

func printConsumerGroups(out io.Writer, topic *client.Topic) error {
	printLine(out, "")
	if len(topic.ConsumerGroups) == 0 {
		if topic.ConsumerGroups != nil {
			printLine(out, "No consumer group reads it.")
		}
		return nil
	}
	rows := [][]string{{"GROUP", "STATE", "LAG", "MEMBERS", "WITHOUT A PARTITION"}}
	for _, group := range topic.ConsumerGroups {
		lag, members, idle := notKnown, notKnown, notKnown
		if group.Lag != nil {
			lag = number(int(*group.Lag))
		}
		if group.State != "" {
			members, idle = number(len(group.Members)), cmp.Or(idleMembers(group), "-")
		}
		rows = append(rows, []string{group.Name, cmp.Or(group.State, notKnown), lag, members, idle})
	}
	return printColumns(out, rows)
}

func idleMembers(group client.ConsumerGroup) string {
	var names []string
	for _, member := range group.Members {
		if len(member.Partitions) == 0 {
			names = append(names, member.ClientID+" at "+member.Host)
		}
	}
	return strings.Join(names, ", ")
}
