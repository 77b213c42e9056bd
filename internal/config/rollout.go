package config

import "time"

// RolloutSettings say how a topic takes up new versions of its subject.
type RolloutSettings struct {
	Rollout             Rollout       `yaml:"rollout"`               // When a new version becomes active: by itself (`auto`), or when promoted (`staged`).
	MinVersion          int           `yaml:"min_version"`           // The oldest version that a producer may name. The active one is always allowed.
	PromoteAfterRecords int           `yaml:"promote_after_records"` // Promotes a candidate once this many records have passed with no failure. 0 is off.
	PromoteAfter        time.Duration `yaml:"promote_after"`         // Promotes it after this long with no failure. 0 is off. If both are set, both must hold.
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
