package contract

import (
	"context"
	"errors"

	"schemagate/registry"
	"schemagate/reject"
	"schemagate/validate"
)

// checkedPart is the outcome of checking a key or a value.
type checkedPart struct {
	contract *Contract // nil if no schema was applied
	result   validate.Result
	encoded  []byte // as it is to be written
	payload  []byte // encoded, without Confluent's prefix
}

func invalidPart(violation validate.Violation) checkedPart {
	return checkedPart{result: validate.Result{Violations: []validate.Violation{violation}}}
}

// encode checks JSON text and, if it is valid, encodes it into the arena.
func (c *Check) encode(contract *Contract, text []byte) (checked checkedPart, err error) {
	err = c.encodeInto(&checked, contract, text)
	return checked, err
}

func (c *Check) encodeInto(checked *checkedPart, contract *Contract, text []byte) (err error) {
	if contract.encryptingRule != "" {
		return contract.refusePlaintext()
	}
	start, buffer := len(c.encoded.chunk), contract.appendPrefix(c.encoded.chunk)
	payloadStart := len(buffer)
	checked.contract = contract
	buffer, checked.result, err = contract.compiled.Encode(buffer, text, c.optionsFor(contract))
	switch {
	case err != nil:
	case checked.result.Valid():
		c.encoded.chunk, checked.encoded, checked.payload = buffer, buffer[start:], buffer[payloadStart:]
	case c.observes():
		*checked, err = c.encodeInvalid(contract, text, checked.result)
	}
	return err
}

func (c *Contract) appendPrefix(dst []byte) []byte {
	if c.framed {
		return validate.AppendFrame(dst, c.ID)
	}
	return dst
}

// optionsFor adds what the request says to what the topic says.
func (c *Check) optionsFor(contract *Contract) validate.Options {
	options := contract.options
	options.Limits, options.DecimalStringsAreBytes = c.limits, c.request.DecimalStringsAreBytes
	if contract.part == Value {
		options.Record = c.name
	}
	if c.violationBytes > maxViolationBytes {
		options.Limits.Violations = 1
	}
	return options
}

// namedVersion says which contract a schema's name led to, in place of another.
type namedVersion struct {
	name              SchemaName
	instead, contract *Contract
}

// checkSerialized checks bytes in Confluent's wire format against the schema that
// they name. That schema must be a version of the same subject as contract.
func (c *Check) checkSerialized(ctx context.Context, contract *Contract, sent []byte, headers []reject.Header) (checkedPart, error) {
	frame, ok := Split(contract.part, sent, headers)
	switch {
	case ok:
	case contract.encryptingRule != "":
		return checkedPart{}, contract.refusePlaintext()
	case frame.Header != nil:
		return c.badFrame(contract, sent, headers, badSchemaHeader), nil
	default:
		return c.badFrame(contract, sent, headers, notFramed), nil
	}
	if last := &c.lastNamed; last.name == frame.SchemaName && last.instead == contract {
		contract = last.contract
	} else if instead := contract; frame.SchemaName != (SchemaName{ID: contract.ID}) {
		chosen := c.choiceOf(contract.part) != (SchemaChoice{})
		if chosen && frame.GUID == "" {
			return c.badFrame(contract, sent, headers, otherVersion(frame.SchemaName, contract.SchemaVersion)), nil
		}
		c.endTurn()
		version, err := frame.version(ctx, c.judge.options.Registry, contract.Subject)
		switch {
		case errors.Is(err, registry.ErrNotFound):
			return c.badFrame(contract, sent, headers, foreignID(frame.SchemaName, contract.SchemaVersion)), nil
		case err != nil:
			return checkedPart{}, namedSchemaProblem(frame.SchemaName, contract.Subject, err)
		case version.ID == contract.ID:
		case chosen:
			return c.badFrame(contract, sent, headers, otherVersion(frame.SchemaName, contract.SchemaVersion)), nil
		default:
			if contract, err = c.allowedContract(ctx, contract.part, version, false); err != nil {
				return checkedPart{}, err
			}
		}
		c.lastNamed = namedVersion{frame.SchemaName, instead, contract}
		if err := c.takeTurn(ctx, len(sent)); err != nil {
			return checkedPart{}, err
		}
	}
	payload, err := frame.payload(contract.Format)
	if err != nil {
		return c.badFrame(contract, sent, headers, badSchemaHeader), nil //nolint:nilerr // bad data is a verdict, not an error
	}
	result, err := contract.compiled.Check(payload, c.optionsFor(contract))
	if !contract.framed {
		sent = payload
	}
	return checkedPart{contract: contract, result: result, encoded: sent, payload: payload}, err
}
