package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"schemagate/client"
	"schemagate/internal/inspect/audit"
	"schemagate/internal/test/clocktest"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/inbox"
	"schemagate/internal/test/testenv"
	"schemagate/internal/test/workload"
	"schemagate/validate"
)

// produceWithPython writes an order for each word, as produce.py explains, and returns their places.
func produceWithPython(t *testing.T, b *gatewaytest.Backend, format validate.Format, words []string) []audit.Place {
	t.Helper()
	var input []string
	for i, order := range workload.Orders()[:len(words)] {
		if words[i] == "unknown currency" {
			input = append(input, "header "+inUnknownCurrency(order))
		} else {
			input = append(input, words[i]+" "+string(order))
		}
	}
	places := make([]audit.Place, len(words))
	for i, line := range runPython(t, []byte(lines(input...)), "produce.py", strings.Join(b.Brokers, ","), b.Registry.URL(), b.Topic, string(format), orderSchemas[format]) {
		if _, err := fmt.Sscan(line, &places[i].Partition, &places[i].Offset); err != nil {
			t.Fatal(err)
		}
	}
	return places
}

func inUnknownCurrency(order []byte) string {
	before, after, _ := strings.Cut(string(order), `"currency":"`)
	return before + `"currency":"XXX` + after[len("XXX"):]
}

// This follows docs/guides/adopt-a-cluster.md, on topics that Confluent's Python client fills.
func TestFromAnUnknownTopicToAnEnforcedOne(t *testing.T) {
	testenv.Python(t)
	for format := range orderSchemas {
		t.Run(string(format), func(t *testing.T) {
			b := newBackend(t)
			words := slices.Repeat([]string{"prefix", "header"}, 100)
			for word, indexes := range map[string][]int{
				"cut": {5, 20, 21, 60, 90, 150, 199}, "foreign": {7, 70, 71, 72, 140}, "unknown currency": {11, 12, 100, 180},
				"plain": {30, 31, 130}, "tombstone": {40, 41}, "aborted": {0, 1, 2, 3, 50, 51, 52, 53, 54, 55},
			} {
				for _, i := range indexes {
					words[i] = word
				}
			}
			places := produceWithPython(t, b, format, words)
			wantFirst := func(group audit.Group, word string) {
				t.Helper()
				i := slices.Index(places, group.First)
				for earlier := range max(i, 0) {
					if words[earlier] == word && places[earlier].Partition == group.First.Partition {
						i = -1
					}
				}
				if i < 0 || words[i] != word {
					t.Errorf("%+v is not the first place of a record that is %s", group, word)
				}
			}

			// Step 1: audit it with no config.
			found := awaitAudit(t, b, "{}", 188)
			equal(t, "the counts", countsOf(found), "173 valid, 15 invalid, 0 unchecked, 2 tombstones")
			equal(t, "the suggestion", fmt.Sprint(found.Suggested), "{confluent crc32 topic [] true}")
			equal(t, "the versions", versionsOf(found), "TOPIC-value 1: 180")
			// Where a cut value ends differs from record to record, so those may be in several groups.
			var cut int64
			for _, group := range found.Groups {
				switch {
				case group.Code != validate.CodeSchemaID:
					cut += group.Count
					equal(t, "what the first of a group is", words[slices.Index(places, group.First)], "cut")
				case group.Count == 5:
					wantFirst(group, "foreign")
				default:
					equal(t, "the plain records", group.Count, 3)
					wantFirst(group, "plain")
				}
			}
			equal(t, "the cut records", cut, 7)

			// Step 2: audit it by a config, with a rule.
			entry := func(settings string) string {
				return `{name: TOPIC, team: data, key: /order_id, rules: [{name: known, expr: "message.currency != 'XXX'"}], ` + settings + "}"
			}
			found = awaitAudit(t, b, "topics: ["+entry("")+"]", 188)
			equal(t, "the counts with the rule", countsOf(found), "169 valid, 19 invalid, 0 unchecked, 2 tombstones")
			rule := slices.IndexFunc(found.Groups, func(g audit.Group) bool { return g.Rule == "known" && g.Count == 4 })
			wantFirst(found.Groups[rule], "unknown currency")
			wantWarnings(t, found.Warnings, "set partitioner: crc32", "set tombstones: true")

			// Steps 3 and 4: keep auditing, and observe.
			mail := inbox.New(t, clocktest.New(t))
			settings := func(policy string) string {
				return fmt.Sprintf(`{topics: [%s], teams: [{name: data, webhook: "%s/data"}], alerts: {window: 1s}}`,
					entry("partitioner: crc32, tombstones: true, audit: true, on_invalid: "+policy), mail.URL)
			}
			g := b.Start(settings("observe"))
			awaitAuditLag(t, g, 0)
			orders := workload.Orders()
			var sent []string
			for _, order := range orders[60:66] {
				sent = append(sent, string(order))
			}
			reply := g.Want(g.Post(records, lines(append(sent, inUnknownCurrency(orders[66]))...), ndjson, fromProducer("shop")), 202,
				strings.Repeat("accepted ", 6)+"observed")
			for i, result := range reply.Reply.Results {
				equal(t, "the partition of a key", int(result.Partition), places[60+i].Partition)
			}
			awaitAudited(t, g, 7, 1)
			status := bodyOf[client.Topic](t, g.Get("/v1/topics/TOPIC"), 200)
			equal(t, "who would be refused", fmt.Sprint(status.WouldRefuse.Producers[0].Name, status.WouldRefuse.Invalid, status.Warnings), "shop1 []")

			// Step 5: enforce it. A producer that goes round the gateway raises an alert.
			equal(t, "enforcing", g.Reload(settings("reject")), nil)
			g.Want(g.Post(records, inUnknownCurrency(orders[0])), 422, "rejected")
			produceWithPython(t, b, format, []string{"aborted", "prefix", "unknown currency"})
			awaitAudited(t, g, 9, 2)
			testenv.Eventually(t, "the owner is alerted", func() bool { return len(mail.Got("/data")) > 0 })
			equal(t, "the alert", alertsIn(mail.Got("/data")[:1]), "audit_invalid firing 1")
			awaitAuditLag(t, g, 0)
		})
	}
}
