package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestMistakesInTeamsAndAlertsGiveTheirLineAndNoSecret(t *testing.T) {
	for text, want := range map[string]string{
		"teams: [{producers: [a]}]":                                  "teams[0].name is required",
		"teams: [{name: a}, {name: a}]":                              "teams[1].name is the name of an earlier team",
		"teams: [{name: a, producers: ['[']}]":                       "teams[0].producers[0] must be",
		"teams: [{name: a, webhook: 'ftp://127.0.0.1/hush'}]":        "teams[0].webhook must be a URL",
		"teams: [{name: a, slack: 'hush'}]":                          "teams[0].slack must be a URL",
		"teams: [{name: a, webhook_secret: hush}]":                   "teams[0].webhook_secret must be at least 24",
		"teams: [{name: a, email: [a@example.test]}]":                "teams[0].email needs alerts.smtp",
		`teams: [{name: a, email: ["a@example.test\r\nBcc: b@c"]}]`:  "teams[0].email[0] must be one email address",
		"teams: [{name: a, digest: 90s}]":                            "teams[0].digest must be",
		"teams: [{name: a, digest: 169h}]":                           "teams[0].digest must be",
		"topics: [{name: a, team: nobody}]":                          "topics[0].team must name one of the teams",
		"defaults: {alert_share: 5}":                                 "defaults.alert_share must be from 0 to 1",
		"defaults: {alert_above: -1}":                                "defaults.alert_above must be at least 0",
		"topics: [{name: gateway.alerts}]":                           "topics[0].name is the alerts topic",
		"alerts: {always_notify: [nobody]}":                          "alerts.always_notify[0] must name one of the teams",
		"alerts: {watch: ['dlq*']}":                                  "alerts.watch[0] must be a Kafka topic's name",
		"alerts: {topic: _gateway.state}":                            "alerts.topic must name a topic of its own",
		"alerts: {window: 0s}":                                       "alerts.window must be",
		"alerts: {session_timeout: 1s}":                              "alerts.session_timeout must be",
		"alerts: {console_url: 'http://a:hush@127.0.0.1'}":           "alerts.console_url must be only",
		"alerts: {smtp: {address: localhost, password: hush}}":       "alerts.smtp.address must be one host:port",
		"alerts: {smtp: {username: a, password: hush, tls: 'none'}}": "alerts.smtp.tls cannot be none with a password",
	} {
		_, err := Parse("gateway.yaml", []byte(open+text), Default())
		if got := fmt.Sprint(err); !strings.Contains(got, "line 2: "+want) || strings.Contains(got, "hush") {
			t.Errorf("%s\ngot  %s\nwant %s", text, got, want)
		}
	}
}

func TestSecretsAreNotPrinted(t *testing.T) {
	config := parse(t, open+"teams: [{name: a, slack: 'http://127.0.0.1/hush'}]")
	if printed := fmt.Sprintf("%+v", config); strings.Contains(printed, "hush") || config.Teams[0].Slack != "http://127.0.0.1/hush" {
		t.Errorf("the config prints as %s", printed)
	}
}

func TestNoGlobOpensTheAlertsTopic(t *testing.T) {
	config := parse(t, open+"topics: [{name: 'ops.*'}]\nalerts: {topic: ops.alerts}")
	asInDev := Topics{{Name: "*", TopicSettings: config.Defaults}}
	for _, topics := range []Topics{config.Topics, asInDev} {
		_, alerts := topics.Find("ops.alerts")
		if _, other := topics.Find("ops.events"); alerts || !other {
			t.Errorf("under %s, the alerts topic is open: %v; another: %v", topics[0].Name, alerts, other)
		}
	}
}
