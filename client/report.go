package client

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// ReportQuery picks records. A field that is empty picks all.
type ReportQuery struct {
	// Team picks what the team's producers sent, and the errant records of the
	// topics that it owns.
	Topic, Team, Producer string
	// Owner picks all that was sent, by anyone, to the topics that a team owns.
	Owner string
	// Since is a duration such as "90m" or "7d", or an RFC 3339 time. The default is an hour.
	Since string
}

// Report is what became of records, over all replicas. It holds none of their values.
type Report struct {
	Topic    string `json:"topic,omitempty"`
	Team     string `json:"team,omitempty"`
	Producer string `json:"producer,omitempty"`
	Owner    string `json:"owner,omitempty"`
	// Since and Until are the span really covered.
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	// Stale says that the gateway could not reach Kafka, so the newest records are missing.
	Stale bool `json:"stale,omitempty"`
	ReportCounts
	// Minutes, for the last day at most, and Hours are oldest first and have no gaps.
	Minutes   []ReportPeriod `json:"minutes"`
	Hours     []ReportPeriod `json:"hours"`
	Teams     []ReportRow    `json:"teams"`
	Producers []ReportRow    `json:"producers"`
	Topics    []ReportRow    `json:"topics"`
	// Groups come largest first, with those of trials after the rest.
	Groups []ReportGroup `json:"groups"`
	// AuditGroups are the faults that audits found, largest first.
	AuditGroups []ReportGroup `json:"audit_groups,omitempty"`
}

// ReportCounts are records by outcome.
type ReportCounts struct {
	Accepted int64 `json:"accepted"`
	// Invalid is the sum of Rejected, DeadLettered, Dropped and Observed.
	Invalid int64 `json:"invalid"`
	// InvalidShare is Invalid's part of Accepted and Invalid together, from 0 to 1.
	InvalidShare float64 `json:"invalid_share"`
	Rejected     int64   `json:"rejected"`
	DeadLettered int64   `json:"dead_lettered"`
	Dropped      int64   `json:"dropped"`
	// Observed records were written to their topic all the same, under on_invalid: observe.
	Observed int64 `json:"observed"`
	// Errant records were accepted, and a consumer then gave up on them.
	Errant int64 `json:"errant"`
	// Trials are dry runs that asked to be reported. They are in no other count.
	TrialValid   int64 `json:"trial_valid"`
	TrialInvalid int64 `json:"trial_invalid"`
	// Audited records were checked on their topic, whoever wrote them, and AuditedInvalid is a part
	// of them. AuditUnchecked ones got no verdict. None is in any other count.
	Audited        int64 `json:"audited"`
	AuditedInvalid int64 `json:"audited_invalid"`
	AuditUnchecked int64 `json:"audit_unchecked"`
}

// ReportPeriod is one minute or hour.
type ReportPeriod struct {
	Start    time.Time `json:"start"`
	Accepted int64     `json:"accepted"`
	Invalid  int64     `json:"invalid"`
}

// ReportRow is the records of one team, producer or topic.
type ReportRow struct {
	Name string `json:"name"`
	// Team is a producer's team, or a topic's owner.
	Team string `json:"team,omitempty"`
	ReportCounts
	// Share is the row's part of the report's accepted and invalid records.
	Share float64 `json:"share"`
}

// ReportGroup is the records of one producer on one topic that have one fault.
type ReportGroup struct {
	Team     string `json:"team"`
	Producer string `json:"producer"`
	Topic    string `json:"topic"`
	Part     string `json:"part,omitempty"`
	// Path has "*" for each array index.
	Path      string    `json:"path"`
	Code      string    `json:"code"`
	Rule      string    `json:"rule,omitempty"`
	Count     int64     `json:"count"`
	FirstSeen time.Time `json:"first_seen"`
	LastSeen  time.Time `json:"last_seen"`
	Message   string    `json:"message"`
	Hint      string    `json:"hint"`
	// Share is the group's part of what its producer sent to its topic.
	Share float64 `json:"share"`
	Trial bool    `json:"trial,omitempty"`
}

// Report returns what producers sent wrong, and how to fix it.
func (c *Client) Report(ctx context.Context, query ReportQuery) (Report, error) {
	values := url.Values{}
	for name, value := range map[string]string{"topic": query.Topic, "team": query.Team, "producer": query.Producer, "owner": query.Owner, "since": query.Since} {
		if value != "" {
			values.Set(name, value)
		}
	}
	report, err := do[Report](ctx, c, &call{method: http.MethodGet, path: "/v1/reports", query: values})
	if err == nil && report.Minutes == nil {
		err = errForeignReply
	}
	return report, err
}
