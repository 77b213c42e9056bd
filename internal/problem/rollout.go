package problem

import "net/http"

// The kinds that come of a topic's rollout.
var (
	VersionRetired     = Kind{"version-retired", http.StatusBadRequest, "The version is older than the topic allows", false}
	VersionNotActive   = Kind{"version-not-active", http.StatusConflict, "The version is ahead of the topic's rollout", false}
	CandidateFailing   = Kind{"candidate-failing", http.StatusConflict, "The candidate would refuse live records", false}
	UnusableProposal   = Kind{"unusable-proposal", http.StatusBadRequest, "The proposed schema cannot be used", false}
	RolloutConflict    = Kind{"rollout-conflict", http.StatusConflict, "The rollout cannot take that step", false}
	RolloutUnconfirmed = Kind{"rollout-unconfirmed", http.StatusServiceUnavailable, "The promotion or rollback may not have been stored", false}
)
