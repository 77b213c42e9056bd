package report

import (
	"time"

	"schemagate/internal/report/stats"
)

// Report is what became of the records that a Query picks.
type Report struct {
	Topic    string `json:"topic,omitzero"`
	Team     string `json:"team,omitzero"`
	Producer string `json:"producer,omitzero"`
	Owner    string `json:"owner,omitzero"`
	// Since and Until are the time that the report covers. It starts on a whole minute,
	// or on a whole hour if it goes back further than minutes are kept, and is a week at most.
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	// Stale says that Kafka could not be reached, so the newest records are missing.
	Stale bool `json:"stale,omitzero"`
	Counts
	// Minutes, for the last day at most, and Hours are oldest first and have no gaps.
	Minutes []Period `json:"minutes"`
	Hours   []Period `json:"hours"`
	// Rows come with the most invalid records first.
	Teams     []Row `json:"teams"`
	Producers []Row `json:"producers"`
	Topics    []Row `json:"topics"`
	// Groups come largest first, with those of trials after the rest.
	Groups []Finding `json:"groups"`
	// AuditGroups are the faults that audits found, largest first.
	AuditGroups []Finding `json:"audit_groups,omitempty"`
}

// Counts are records by outcome.
type Counts struct {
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

// Sent is how many records producers sent. It leaves out trials.
func (c Counts) Sent() int64 { return c.Accepted + c.Invalid }

func (c *Counts) add(outcome stats.Outcome, records int64) {
	switch outcome {
	case stats.Accepted:
		c.Accepted += records
	case stats.Rejected:
		c.Rejected += records
	case stats.DeadLettered:
		c.DeadLettered += records
	case stats.Dropped:
		c.Dropped += records
	case stats.Observed:
		c.Observed += records
	case stats.Errant:
		c.Errant += records
	case stats.TrialValid:
		c.TrialValid += records
	case stats.TrialInvalid:
		c.TrialInvalid += records
	case stats.AuditValid:
		c.Audited += records
	case stats.AuditInvalid:
		c.Audited, c.AuditedInvalid = c.Audited+records, c.AuditedInvalid+records
	case stats.AuditUnchecked:
		c.AuditUnchecked += records
	default: // the records of shadow checks are already counted as accepted
	}
	c.Invalid = c.Rejected + c.DeadLettered + c.Dropped + c.Observed
	c.InvalidShare = share(c.Invalid, c.Sent())
}

// Row is the records of one team, producer or topic.
type Row struct {
	// Name is empty for the producers that have no team.
	Name string `json:"name"`
	// Team is a producer's team, or a topic's owner.
	Team string `json:"team,omitzero"`
	Counts
	// Share is the row's part of all that the report counts as sent.
	Share float64 `json:"share"`
}

// Finding is a group with its share of the records.
type Finding struct {
	Group
	// Share is the group's part of what its producer sent to its topic. For
	// trials it is the part of that producer's trials. For errant records it is the
	// part of all that the topic accepted, and for an audit of all that it checked there.
	Share float64 `json:"share"`
	Trial bool    `json:"trial,omitzero"`
}

// Period is one minute or hour.
type Period struct {
	Start    time.Time `json:"start"`
	Accepted int64     `json:"accepted"`
	Invalid  int64     `json:"invalid"`
}

func share(part, whole int64) float64 {
	if whole == 0 {
		return 0
	}
	return min(1, float64(part)/float64(whole))
}
