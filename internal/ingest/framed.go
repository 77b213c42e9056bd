package ingest

import (
	"context"
	"errors"

	"schemagate/internal/contract"
	"schemagate/internal/contract/wire"
	"schemagate/internal/rollout"
	"schemagate/registry"
)

// checkFramed checks bytes in Confluent's wire format against the schema that
// they name, which must be a version of the same subject as c. header is the
// value of their schema header, or nil if the name is in a prefix.
func (b *batch) checkFramed(ctx context.Context, c *terms, role role, sent, header []byte) (checked, error) {
	frame, ok := wire.Split(sent, header)
	switch {
	case ok:
	case c.refusesPlaintext != nil:
		return checked{}, c.refusesPlaintext
	case header != nil:
		return refused(badSchemaHeader), nil
	default:
		return refused(notFramed), nil
	}
	choice, recordName := b.request.ValueSchema, b.request.RecordName
	if role == keyRole {
		choice, recordName = b.request.KeySchema, ""
	}
	if frame.Name != (wire.Name{ID: c.name.ID}) {
		chosen := choice != (contract.SchemaChoice{})
		if chosen && frame.GUID == "" {
			return refused(otherVersion(frame.Name, c.name)), nil
		}
		b.endTurn()
		version, err := frame.Version(ctx, b.registry(), c.name.Subject)
		switch {
		case errors.Is(err, registry.ErrNotFound):
			return refused(foreignID(frame.Name, c.name)), nil
		case err != nil:
			return checked{}, rollout.RegistryProblem(c.name.Subject, err)
		case version.ID == c.name.ID:
		case chosen:
			return refused(otherVersion(frame.Name, c.name)), nil
		default:
			if err := b.admit(ctx, version, role); err != nil {
				return checked{}, err
			}
			if c, err = b.contract(version, role); err != nil {
				return checked{}, err
			}
		}
	}
	payload, err := frame.Payload(c.name.Format)
	if err != nil {
		return refused(badSchemaHeader), nil //nolint:nilerr // bad data is a verdict, not an error
	}
	if err := b.takeTurn(ctx, len(sent)); err != nil {
		return checked{}, err
	}
	verdict, err := c.version.Compiled.Check(payload, b.optionsFor(c, recordName))
	if !c.framed {
		sent = payload
	}
	return checked{contract: c, verdict: verdict, encoded: sent, payload: payload}, err
}
