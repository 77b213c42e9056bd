package contract

import (
	"fmt"
	"strconv"

	"schemagate/validate"
)

// The violations that package validate cannot find, because they are not in a record's content.
var (
	tombstoneNeedsKey = validate.Violation{
		Stage:   validate.StageSchema,
		Code:    validate.CodeRequired,
		Message: "a tombstone needs a key",
		Hint:    "give the key whose records are to be deleted",
	}
	notFramed = validate.Violation{
		Stage:    validate.StageParse,
		Code:     validate.CodeSchemaID,
		Expected: "a zero byte, then a 4-byte schema id",
		Message:  "the record is not in Confluent's wire format",
		Hint:     "serialize it with a Schema Registry client, or send JSON as application/json",
	}
	storedWithoutID = validate.Violation{
		Stage:   validate.StageParse,
		Code:    validate.CodeSchemaID,
		Message: "the record has no schema id, so a Schema Registry client cannot read it",
		Hint:    "write it with a Schema Registry serializer, or through the gateway",
	}
	storedWithPrefix = validate.Violation{
		Stage:   validate.StageParse,
		Code:    validate.CodeSchemaID,
		Message: "the record starts with a schema id, but the topic has plain JSON",
		Hint:    "write plain JSON, not through a Schema Registry serializer; in the gateway, set framing: none",
	}
	nativeWithoutID  = withHint(storedWithoutID, "give the producer a Schema Registry serializer; if the topic has plain JSON, set framing: none")
	nativeWithPrefix = withHint(storedWithPrefix, "give the producer a plain string or JSON serializer, and not one for Schema Registry")
	nativeNull       = validate.Violation{
		Stage:   validate.StageSchema,
		Code:    validate.CodeRequired,
		Message: "the record has no value, and the topic does not have tombstones: true",
		Hint:    "send a value; or, if the topic has tombstones on purpose, add that setting",
	}
	namesNoSchema = validate.Violation{
		Stage:   validate.StageParse,
		Code:    validate.CodeSchemaID,
		Message: "the record has no schema id, so it is not known which of the topic's subjects it belongs to",
		Hint:    "give the producer a Schema Registry serializer; under framing: none, it must put the id in a header",
	}
	namesNoRecord = validate.Violation{
		Stage:   validate.StageParse,
		Code:    validate.CodeSchemaID,
		Message: "the record's schema does not tell its name, so it is not known which of the topic's subjects it belongs to",
		Hint:    "a JSON Schema needs a title; in Protobuf or an Avro union, the start of the record is broken",
	}
	badSchemaHeader = validate.Violation{
		Stage:    validate.StageParse,
		Code:     validate.CodeSchemaID,
		Expected: "a zero byte and a 4-byte schema id, or a one and a 16-byte GUID; then, only for Protobuf, the message indexes",
		Message:  "the record has a schema header that is not in Confluent's wire format",
		Hint:     "pass the header on exactly as the serializer wrote it",
	}
	keyHasNoSubject = validate.Violation{
		Stage:   validate.StageSchema,
		Code:    validate.CodeSchemaID,
		Message: "the key names a schema in its header, but the topic has no key subject",
		Hint:    "register the key's schema as <topic>-key, or leave out the header " + KeyHeader,
	}
	keyNotJSON = validate.Violation{
		Stage:   validate.StageParse,
		Code:    validate.CodeSyntax,
		Message: "the key is not valid JSON in UTF-8",
		Hint:    "send the key as a plain string",
	}
	messageTypeIsGone = validate.Violation{Stage: validate.StageSchema, Code: validate.CodeConstraint, Message: "the schema no longer has the record's message type"}
	encodedTooLarge   = validate.Violation{Stage: validate.StageSchema, Code: validate.CodeLimit, Message: "once encoded, the record is over limits.record_bytes"}
)

func withHint(violation validate.Violation, hint string) validate.Violation {
	violation.Hint = hint
	return violation
}

func foreignID(id SchemaName, active SchemaVersion) validate.Violation {
	return validate.Violation{
		Stage:    validate.StageSchema,
		Code:     validate.CodeSchemaID,
		Expected: "an id of subject " + active.Subject,
		Got:      id.String(),
		Message:  "the record carries a schema id that is not a version of subject " + active.Subject,
		Hint:     fmt.Sprintf("check the serializer's topic and registry; the active version has id %d", active.ID),
	}
}

func storedForeignID(id SchemaName, subjects string) validate.Violation {
	return validate.Violation{
		Stage:   validate.StageSchema,
		Code:    validate.CodeSchemaID,
		Got:     id.String(),
		Message: "the record carries a schema id that is not a version of " + subjects,
		Hint:    "check the serializer's topic, subject strategy and registry, and whether the version was deleted",
	}
}

func foreignRecord(name string) validate.Violation {
	return validate.Violation{
		Stage:   validate.StageSchema,
		Code:    validate.CodeSchemaID,
		Message: fmt.Sprintf("the topic has no subject for records named %.255q", name),
		Hint:    "check the serializer's subject strategy, and the topic's subject_strategy and records",
	}
}

func otherVersion(id SchemaName, named SchemaVersion) validate.Violation {
	return validate.Violation{
		Stage:    validate.StageSchema,
		Code:     validate.CodeSchemaID,
		Expected: strconv.Itoa(named.ID),
		Got:      id.String(),
		Message:  fmt.Sprintf("the record carries a schema id other than that of version %d, which the request names", named.Version),
		Hint:     "name no version: a record in wire format carries its own",
	}
}

func missingKey(pointer string) validate.Violation {
	return validate.Violation{
		Stage:   validate.StageSchema,
		Path:    pointer,
		Code:    validate.CodeRequired,
		Message: "the record has nothing at " + pointer + ", where the topic takes its key from, so it has no key",
		Hint:    "fill that field in, or give a key with the request",
	}
}

func needsSerializer(rule string) validate.Violation {
	return validate.Violation{
		Stage: validate.StageRule, Code: validate.CodeRule, Rule: rule,
		Message: fmt.Sprintf("rule %q encrypts fields, so this version takes only records from a serializer that runs it, and no JSON", rule),
	}
}
