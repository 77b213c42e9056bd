package ingest

import "sync"

// maxDropCounts bounds the counts, since under a glob callers choose topics' names.
const maxDropCounts = 10_000

// dropCounts is how many records this replica has dropped, by topic.
type dropCounts struct {
	mu      sync.Mutex
	byTopic map[string]int64
}

// Dropped returns how many of a topic's records this replica has thrown away
// since it started.
func (p *Pipeline) Dropped(topic string) int64 {
	p.drops.mu.Lock()
	defer p.drops.mu.Unlock()
	return p.drops.byTopic[topic]
}

// drop throws the invalid records away.
func (b *batch) drop() {
	b.mark(Failed, Dropped)
	drops := &b.pipeline.drops
	drops.mu.Lock()
	defer drops.mu.Unlock()
	if _, counted := drops.byTopic[b.request.Topic]; counted || len(drops.byTopic) < maxDropCounts {
		drops.byTopic[b.request.Topic] += int64(b.invalid)
	}
}
