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
		`teams: [{name: a, email: ["a@example.test\r\nBcc: b@c"]}]`:  "teams[0].email[0] must be one email address",
		"teams: [{name: a, digest: 90s}]":                            "teams[0].digest must be",
		"teams: [{name: a, digest: 169h}]":                           "teams[0].digest must be",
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

func TestWhatLeavesATeamUntoldIsAWarning(t *testing.T) {
	config := parse(t, open+"topics: [{name: orders, team: data}]\nteams: [{name: shop, email: [a@example.test], webhook: 'http://127.0.0.1/hush'}]")
	want := "[team shop has no webhook_secret, so its webhooks are not signed team shop gets no email, because alerts.smtp is not set " +
		"team data owns orders but is not under teams, so it hears of no alert]"
	if got := fmt.Sprint(config.AlertWarnings()); got != want {
		t.Errorf("got %s", got)
	}
	if _, err := Parse("gateway.yaml", []byte(open+"topics: [{name: a, team: Shop}]\nteams: [{name: shop}]"), Default()); !strings.Contains(fmt.Sprint(err), `spelled "shop"`) {
		t.Errorf("a name in the wrong case gives %v", err)
	}
}

func TestASharedWebhookHasOneSecret(t *testing.T) {
	const hook = "webhook: 'http://127.0.0.1/hook'"
	signed := func(letter string) string { return hook + ", webhook_secret: " + strings.Repeat(letter, 32) }
	teams := parse(t, open+"teams: [{name: a, "+hook+"}, {name: b, "+signed("x")+"}]").Teams
	if len(teams.SigningKeyOf(teams[0].Webhook)) != 24 {
		t.Error("the second team's secret is not used")
	}
	_, err := Parse("gateway.yaml", []byte(open+"teams: [{name: a, "+signed("y")+"}, {name: b, "+signed("x")+"}]"), Default())
	if !strings.Contains(fmt.Sprint(err), "teams[1].webhook_secret differs") {
		t.Errorf("two secrets give %v", err)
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
