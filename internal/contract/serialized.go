package contract

import (
	"context"
	"errors"

	"schemagate/registry"
	"schemagate/reject"
)

// checkSerialized checks bytes in Confluent's wire format against the schema that
// they name. That schema must be a version of the same subject as contract.
func (c *Check) checkSerialized(ctx context.Context, contract *Contract, sent []byte, headers []reject.Header) (checkedPart, error) {
	frame, ok := Split(contract.part, sent, headers)
	switch {
	case ok:
	case contract.encryptingRule != "":
		return checkedPart{}, contract.refusePlaintext()
	case frame.Header != nil:
		return invalidPart(badSchemaHeader), nil
	default:
		return invalidPart(notFramed), nil
	}
	if frame.SchemaName != (SchemaName{ID: contract.ID}) {
		chosen := c.choiceOf(contract.part) != (SchemaChoice{})
		if chosen && frame.GUID == "" {
			return invalidPart(otherVersion(frame.SchemaName, contract.SchemaVersion)), nil
		}
		c.endTurn()
		version, err := frame.version(ctx, c.judge.options.Registry, contract.Subject)
		switch {
		case errors.Is(err, registry.ErrNotFound):
			return invalidPart(foreignID(frame.SchemaName, contract.SchemaVersion)), nil
		case err != nil:
			return checkedPart{}, RegistryProblem(contract.Subject, err)
		case version.ID == contract.ID:
		case chosen:
			return invalidPart(otherVersion(frame.SchemaName, contract.SchemaVersion)), nil
		default:
			if contract, err = c.allowedContract(ctx, contract.part, version, false); err != nil {
				return checkedPart{}, err
			}
		}
	}
	payload, err := frame.payload(contract.Format)
	if err != nil {
		return invalidPart(badSchemaHeader), nil //nolint:nilerr // bad data is a verdict, not an error
	}
	if err := c.takeTurn(ctx, len(sent)); err != nil {
		return checkedPart{}, err
	}
	result, err := contract.compiled.Check(payload, c.optionsFor(contract))
	if !contract.framed {
		sent = payload
	}
	return checkedPart{contract: contract, result: result, encoded: sent, payload: payload}, err
}
