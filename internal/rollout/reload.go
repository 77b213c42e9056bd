package rollout

import (
	"schemagate/internal/config"
	"schemagate/registry"
)

// trackerAfterReload returns a tracker for another entry of the config. It starts
// from the versions that t has in memory, so it does not need the registry. If the
// entry is from a request that began before the reload, the tracker is not kept.
func (m *Manager) trackerAfterReload(t *tracker, entry *config.Topic) *tracker {
	next := &tracker{place: t.place, entry: entry, syncing: t.syncing}
	next.previous.Store(t.previous.Load())
	if serving := t.serving.Load(); serving != nil {
		next.serving.Store(serving)
		active := serving.Active
		if next.followsRegistry(serving.decision, serving.newest) {
			active = serving.newest
		}
		next.serve(serving, serving.decision, active, serving.newest)
	}
	if inForce, _ := m.options.Config.Now().Topics.Find(t.topic); inForce == entry {
		m.trackers.CompareAndSwap(t.place, t, next)
	}
	return next
}

// trackerUnder returns a tracker for the given config, or nil if that does not give the topic this subject.
func (m *Manager) trackerUnder(settings *config.Config, t *tracker) *tracker {
	entry, open := settings.Topics.Find(t.topic)
	if !open || entry.SubjectStrategy != t.entry.SubjectStrategy {
		m.trackers.CompareAndDelete(t.place, t)
		return nil
	}
	return m.tracker(entry, t.place)
}

// CheckTopics says, in a plain error, which topics could not use their active version after a reload.
func (m *Manager) CheckTopics(next config.Topics) error {
	return m.options.Finder.CheckReload(m.options.Config.Now().Topics, next, func(topic, subject string) *registry.Version {
		if t, tracked := m.trackers.Load(place{topic, subject}); tracked {
			if serving := t.(*tracker).serving.Load(); serving != nil {
				return serving.Active
			}
		}
		return nil
	})
}
