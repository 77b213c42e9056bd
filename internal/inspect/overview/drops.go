package overview

import (
	"sync"

	"schemagate/internal/report/stats"
	"schemagate/validate"
)

// maxDropCounts bounds the counts, because under a glob callers choose the names of topics.
const maxDropCounts = 10_000

// Drops counts, for each topic, the records that this replica has thrown away
// since it started. It is one of the pipeline's counters. The zero value is ready.
type Drops struct {
	mu      sync.Mutex
	byTopic map[string]int64
}

// Add ignores valid records.
func (d *Drops) Add(stats.Series, int) {}

// AddInvalid counts a record if it was dropped.
func (d *Drops) AddInvalid(series stats.Series, _ []validate.Violation) {
	if series.Outcome != stats.Dropped {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byTopic == nil {
		d.byTopic = map[string]int64{}
	}
	if d.byTopic[series.Topic] > 0 || len(d.byTopic) < maxDropCounts {
		d.byTopic[series.Topic]++
	}
}

func (d *Drops) of(topic string) int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.byTopic[topic]
}
