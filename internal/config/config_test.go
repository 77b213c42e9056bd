package config

import (
	"strings"
	"testing"
	"time"

	"schemagate/reject"
)

const open = "auth: {disabled: true}\n"

func parse(t *testing.T, text string) Config {
	t.Helper()
	config, err := Parse("gateway.yaml", []byte(text), Default())
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestTopicsStartFromTheDefaultsWhereverThoseStand(t *testing.T) {
	text := open + `
topics:
  - &orders {name: orders, tombstones: false, rules: []}
  - {<<: *orders, name: "logs.*", on_invalid: reject}
  - name: clicks

defaults:
  on_invalid: dead_letter
  tombstones: true
  rules: [{name: r, expr: "true"}]
`
	for _, text := range []string{text, "\uFEFF---\r\n" + strings.ReplaceAll(text, "\n", "\r\n") + "---\r\n"} {
		topics := parse(t, text).Topics
		orders, logs, clicks := topics[0], topics[1], topics[2]
		if orders.OnInvalid != reject.PolicyDeadLetter || orders.Tombstones || len(orders.Rules) != 0 || orders.Partitioner != "murmur2" ||
			logs.OnInvalid != reject.PolicyReject || logs.Tombstones || !clicks.Tombstones || len(clicks.Rules) != 1 {
			t.Errorf("got %+v", topics)
		}
	}
}

func TestVariablesAreValuesAndNeverYAML(t *testing.T) {
	t.Setenv("BROKER", "kafka:9092")
	t.Setenv("SECONDS", "3")
	t.Setenv("TRICKY", "null # \"x\": [")
	config := parse(t, open+`# ${UNSET} in a comment
kafka: {brokers: [${BROKER}], delivery_timeout: ${SECONDS}s, replication_factor: "${SECONDS}"}
topics:
  - name: t
    rules:
      - {name: ${TRICKY}, expr: "true", message: "$${BROKER} costs $5"}
`)
	kafka, rule := config.Kafka, config.Topics[0].Rules[0]
	if kafka.Brokers[0] != "kafka:9092" || kafka.DeliveryTimeout != 3*time.Second || kafka.ReplicationFactor != 3 ||
		rule.Name != "null # \"x\": [" || rule.Message != "${BROKER} costs $5" {
		t.Errorf("got %+v and %+v", kafka, rule)
	}
}

func TestMistakesGiveTheirLine(t *testing.T) {
	t.Setenv("EMPTY", "")
	for text, want := range map[string]string{
		"topics:\n  - name: a\n    on_invald: reject": `line 4: unknown key "topics[0].on_invald"; did you mean on_invalid?`,
		"colour: red": `line 2: unknown key "colour"; the keys here are alerts, auth, `,
		"topics:\n  - name: a\n    on_invalid: dlq":                               `line 4: topics[0].on_invalid must be one of`,
		"topics: [{name: a, halt_scope: key}]":                                    "line 2: topics[0].halt_scope must be one of",
		"topics: [{name: a, skip_formats: [date, duraton]}]":                      `topics[0].skip_formats[1] is wrong: "duraton" is not a format that is checked: did you mean duration?`,
		"defaults: {protovalidate: true}":                                         "defaults.protovalidate must be one of",
		"topics: [{name: a, ordered: true, on_invalid: drop}]":                    "line 2: topics[0].ordered cannot be true with on_invalid: drop",
		"defaults: {on_invalid: dead_letter}\ntopics: [{name: a, ordered: true}]": "line 3: topics[0].ordered cannot be true with on_invalid: dead_letter",
		"defaults: {ordered: true}\ntopics: [{name: a, on_invalid: dead_letter}]": "line 3: topics[0].ordered cannot be true",
		"topics: [{name: a, records: [shop.A]}]":                                  "topics[0].records needs subject_strategy",
		"topics: [{name: a, subject_strategy: record, records: ['[']}]":           "topics[0].records[0] must be",
		"topics: [orders]":                          "line 2: topics[0] must be a mapping",
		"topics: [{key: /id}]":                      "line 2: topics[0].name is required",
		"topics: [{name: a, key: id}]":              "line 2: topics[0].key must be a JSON Pointer",
		"topics: [{name: 'a b'}]":                   "line 2: topics[0].name must be a glob, or a Kafka topic name",
		"topics: [{name: 'a['}]":                    "line 2: topics[0].name is not a valid glob",
		"topics:\n  - name: 'a*'\n  - name: ab":     `line 4: topics[1].name is never used`,
		"topics: [{name: a}, {name: a.dlq}]":        "line 2: topics[1].name is a dead-letter topic",
		"topics: [{name: a, dead_letter_topic: a}]": "line 2: topics[0].name is a dead-letter topic",
		"defaults:\n  dead_letter_topic: '{topic}'": "line 3: defaults.dead_letter_topic must name a topic of its own",
		"defaults:\n  dead_letter_topic: {topic}":   "line 3: defaults.dead_letter_topic must be text (put it in quotes",
		"kafka:\n  delivery_timeout: 10":            "line 3: kafka.delivery_timeout must be a duration",
		"kafka:\n  brokers: a:1":                    "line 3: kafka.brokers must be a list",
		"kafka:\n  brokers: ['a:1,b:2']":            "line 3: kafka.brokers[0] must be one host:port",
		"limits: {records: 1.5}":                    "line 2: limits.records must be a whole number",
		"limits: {records: ${EMPTY}}":               "line 2: limits.records must be a whole number",
		"limits: {violations: 0}":                   "line 2: limits.violations must be from 1",
		"limits: {body_bytes: 100000000}":           "kafka.queue_bytes must be at least 200000000",
		"registry: {url: 'registry:8081'}":          "line 2: registry.url must be a URL",
		"\nlisten: ${SCHEMAGATE_NO_SUCH_VARIABLE}":  "line 3: the environment variable SCHEMAGATE_NO_SUCH_VARIABLE is not set",
		"listen: a:1\nlisten: a:2":                  "line 3",
		"kafka:\n\tbrokers: []":                     "line 3",
		"---\nlisten: a:1":                          "a second YAML document",
		"defaults: &d {<<: *d}":                     "itself",
	} {
		if _, err := Parse("gateway.yaml", []byte(open+text), Default()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestAuthMustBeDisabledInSoManyWords(t *testing.T) {
	for _, text := range []string{"", "auth: {disabled: false}", "auth:"} {
		if _, err := Parse("gateway.yaml", []byte(text), Default()); err == nil || !strings.Contains(err.Error(), "disabled: true") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestGlobsNeverMatchTheGatewaysOwnTopics(t *testing.T) {
	topics := parse(t, open+`topics: [{name: orders, dead_letter_topic: rejects}, {name: "pay*", dead_letter_topic: "dlq.{topic}"}, {name: "*"}]`).Topics
	for name, want := range map[string]string{
		"orders": "orders", "payments": "pay*", "other": "*", "dlq.other": "*",
		"rejects": "", "dlq.payments": "", "other.dlq": "", "__consumer_offsets": "", "_gateway.state": "", "a b": "", "..": "", "pay*": "",
	} {
		got := ""
		if topic, ok := topics.Find(name); ok {
			got = topic.Name
		}
		if got != want {
			t.Errorf("%q matches %q, want %q", name, got, want)
		}
	}
}

func TestTeamsGlobMatchesAProducerWithASlash(t *testing.T) {
	teams := Teams{{Name: "web", Producers: []string{"web/*"}}, {Name: "shops", Producers: []string{"till*"}}}
	if got := teams.Of("till/4.2") + " " + teams.Of("web/a/b"); got != "shops web" {
		t.Errorf("got %q", got)
	}
}
