package config

// RolloutSettings say how a topic takes up new versions of its subject.
type RolloutSettings struct {
	Rollout Rollout `yaml:"rollout"`
	// MinVersion is the oldest version that a producer may ask for.
	MinVersion int `yaml:"min_version"`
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
}
