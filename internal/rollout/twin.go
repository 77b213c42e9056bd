package rollout

import (
	"context"
	"errors"
	"slices"

	"schemagate/internal/config"
	"schemagate/registry"
)

// maxTwinSearch is how many versions, from the active one down, are searched for an id.
const maxTwinSearch = 20

type twinKey struct{ id, active int }

// HasTwin reports whether the topic takes a version with the same schema id as
// one that it refuses. A schema that is registered again keeps its id, and an
// id does not say which of its versions the producer means.
func (m *Manager) HasTwin(ctx context.Context, settings *config.Topic, standing Standing, refused *registry.Version) bool {
	if refused.ID == standing.Active.ID {
		return true
	}
	found, _ := m.newest(ctx, usage{settings: settings, subject: refused.Subject}) // only its memory is needed
	key := twinKey{refused.ID, standing.Active.Number}
	number, known := found.twins.Load(key)
	if !known {
		searched, err := m.searchTwin(ctx, settings, standing, refused)
		if err != nil {
			return false
		}
		number, _ = found.twins.LoadOrStore(key, searched)
	}
	twin, err := m.options.Registry.Version(ctx, refused.Subject, number.(int))
	return err == nil && twin.ID == refused.ID
}

func (m *Manager) searchTwin(ctx context.Context, settings *config.Topic, standing Standing, refused *registry.Version) (int, error) {
	numbers, err := m.options.Registry.Versions(ctx, refused.Subject)
	if err != nil {
		return 0, err
	}
	numbers = olderThan(numbers, standing.Active.Number, settings.MinVersion)
	for _, number := range numbers[:min(len(numbers), maxTwinSearch)] {
		version, err := m.options.Registry.Version(ctx, refused.Subject, number)
		if errors.Is(err, registry.ErrUnavailable) {
			return 0, err
		}
		if err == nil && version.ID == refused.ID {
			return number, nil
		}
	}
	return 0, nil
}

// olderThan returns the numbers below one and no lower than oldest, the nearest first.
func olderThan(numbers []int, number, oldest int) []int {
	older := slices.DeleteFunc(slices.Clone(numbers), func(n int) bool { return n >= number || n < oldest })
	slices.Reverse(older)
	return older
}
