package report

import (
	"schemagate/internal/config"
	"schemagate/internal/stats"
)

// Reporter builds reports from the fleet's counts.
type Reporter struct {
	Config config.Config
	Stats  *stats.Stats
}
