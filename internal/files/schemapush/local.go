package schemapush

import (
	"context"
	"errors"
	"slices"

	"schemagate/registry"
)

// checkLocally checks the compatibility of an entry that refers to schemas which are not
// registered yet. The registry cannot check such an entry. Without this check, the references
// would be registered for a schema that the registry then refuses.
func (p *pusher) checkLocally(ctx context.Context, entry *Entry, result *Result) error {
	result.Status = New
	numbers, err := p.registry.Versions(ctx, entry.Subject)
	if errors.Is(err, registry.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	level, err := p.registry.Level(ctx, entry.Subject)
	if err != nil {
		return err
	}
	result.Unchecked = true
	if !level.Transitive() {
		numbers = numbers[len(numbers)-1:]
	}
	for _, number := range slices.Backward(numbers) {
		version, err := p.registry.Version(ctx, entry.Subject, number)
		if _, unusable := errors.AsType[*registry.UnusableError](err); unusable {
			continue // The registry may know what to make of it.
		}
		if err != nil {
			return err
		}
		// If the comparison fails, that is left to the registry too.
		reasons, _ := level.Breaches(entry.Source, version.Source, number)
		if len(reasons) > 0 {
			result.fail(Incompatible, reasons...)
			break
		}
	}
	return nil
}
