package rollout

import (
	"context"
	"slices"
)

// PassesOver reports whether the latest version of a topic's value or key subject
// does not compile, or does not fit the topic's rules. It loads no subject that
// this replica has not used.
func (m *Manager) PassesOver(ctx context.Context, topic string) bool {
	settings, open := m.options.Config.Now().Topics.Find(topic)
	if !open {
		return false
	}
	usages := []usage{{settings: settings, subject: topic + "-value"}, {settings: settings, subject: topic + "-key", keys: true}}
	return slices.ContainsFunc(usages, func(u usage) bool {
		if m.options.Registry.Problem(u.subject) != nil {
			return true
		}
		if _, used := m.newests.Load(u.key()); !used {
			return false
		}
		found, _ := m.newest(ctx, u) // A subject that is missing has no problem of this kind.
		return found.problem != nil
	})
}
