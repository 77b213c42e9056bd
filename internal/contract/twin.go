package contract

import (
	"context"

	"schemagate/internal/config"
	"schemagate/registry"
)

// maxTwinSearch is how many versions, from the active one down, are searched for an id.
const maxTwinSearch = 20

type twinKey struct{ id, active int }

// hasAllowedTwin reports whether the topic allows another version with the same
// schema id as one that it refuses. A schema that is registered again keeps its
// id, and an id does not say which of those versions the producer means.
func (f *VersionFinder) hasAllowedTwin(ctx context.Context, topic *config.Topic, active, refused *registry.Version) bool {
	if refused.ID == active.ID {
		return true
	}
	// Results are kept with the newest version, so that they are forgotten when the subject changes.
	found, _ := f.newest(ctx, Usage{topic, refused.Subject, Value})
	key := twinKey{refused.ID, active.Number}
	number, known := found.twins.Load(key)
	if !known {
		searched, err := f.searchTwin(ctx, topic, active, refused)
		if err != nil {
			return false
		}
		number, _ = found.twins.LoadOrStore(key, searched)
	}
	twin, err := f.registry.Version(ctx, refused.Subject, number.(int))
	return err == nil && twin.ID == refused.ID
}

// searchTwin returns 0 if there is no such version.
func (f *VersionFinder) searchTwin(ctx context.Context, topic *config.Topic, active, refused *registry.Version) (int, error) {
	numbers, err := f.registry.Versions(ctx, refused.Subject)
	if err != nil {
		return 0, err
	}
	numbers = OlderThan(numbers, active.Number, topic.MinVersion)
	twin, err := f.first(ctx, refused.Subject, numbers[:min(len(numbers), maxTwinSearch)], func(version *registry.Version, err error) bool {
		return err == nil && version.ID == refused.ID
	})
	if twin == nil {
		return 0, err
	}
	return twin.Number, nil
}
