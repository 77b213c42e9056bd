package config

import "time"

// RolloutSettings say how a topic takes up new versions of its subject.
type RolloutSettings struct {
	Rollout Rollout `yaml:"rollout"`
	// MinVersion is the oldest version that a producer may ask for.
	MinVersion int `yaml:"min_version"`
	// A staged candidate is promoted by itself once PromoteAfterRecords have
	// passed and PromoteAfter has gone by with no failure. With both zero, it never is.
	PromoteAfterRecords int           `yaml:"promote_after_records"`
	PromoteAfter        time.Duration `yaml:"promote_after"`
}

// Rollout says when a newly registered version becomes active.
type Rollout string

// The rollouts.
const (
	AutoRollout   Rollout = "auto"
	StagedRollout Rollout = "staged"
)

func defaultRolloutSettings() RolloutSettings {
	return RolloutSettings{Rollout: AutoRollout, MinVersion: 1}
}

func (f *file) checkRollout(section string, s TopicSettings) {
	oneOf(f, section+".rollout", s.Rollout, AutoRollout, StagedRollout)
	atLeast(f, section+".min_version", s.MinVersion, 1)
	atLeast(f, section+".promote_after_records", s.PromoteAfterRecords, 0)
	atLeast(f, section+".promote_after", s.PromoteAfter, 0)
}
