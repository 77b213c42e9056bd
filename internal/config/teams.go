package config

import (
	"path"
	"slices"
	"time"
)

// Team is the people who answer for some producers, or own some topics.
type Team struct {
	Name string `yaml:"name"`
	// Producers are names or globs.
	Producers []string      `yaml:"producers"`
	Webhook   string        `yaml:"webhook"`
	Slack     string        `yaml:"slack"`
	Email     []string      `yaml:"email"`
	Digest    time.Duration `yaml:"digest"`
}

// Teams is the list of teams. The first that lists a producer has it.
type Teams []Team

// Of returns the name of a producer's team, or "" if it has none.
func (teams Teams) Of(producer string) string {
	lists := func(pattern string) bool {
		matched, _ := path.Match(pattern, producer) // the pattern was checked at load
		return matched || pattern == producer
	}
	for i := range teams {
		if slices.ContainsFunc(teams[i].Producers, lists) {
			return teams[i].Name
		}
	}
	return ""
}

// Alerts says how invalid records are counted, and who hears of them.
type Alerts struct {
	Window time.Duration `yaml:"window"`
	Topic  string        `yaml:"topic"`
}

// AlertSettings say who owns a topic, and when it is worth an alert.
type AlertSettings struct {
	Team       string  `yaml:"team"`
	AlertAbove int     `yaml:"alert_above"`
	AlertShare float64 `yaml:"alert_share"`
}

func defaultAlerts() Alerts { return Alerts{Window: time.Minute, Topic: "gateway.alerts"} }

func defaultAlertSettings() AlertSettings { return AlertSettings{AlertAbove: 5} }

func (f *file) checkAlerts(c *Config) {
	if window := c.Alerts.Window; window < time.Second || window%time.Second != 0 {
		f.report("alerts.window", "must be a whole number of seconds, from 1s")
	}
}
