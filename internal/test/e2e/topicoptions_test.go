package e2e

import (
	"testing"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

const constrainedItem = `syntax = "proto3"; import "buf/validate/validate.proto";
message Item { int32 count = 1 [(buf.validate.field).int32.gt = 1]; }`

func TestProtovalidateSetting(t *testing.T) {
	const one = `{"count":1}`
	g := gatewaytest.Start(t, validate.Protobuf, constrainedItem, "")
	equal(t, "the warning by default", g.Post(records, one).Reply.Results[0].Warnings[0].Rule, "int32.gt")
	wantPayloads(t, g, "\x00\x08\x01")

	g = gatewaytest.Start(t, validate.Protobuf, constrainedItem, "protovalidate: off")
	equal(t, "warnings when off", len(g.Post(records, one).Reply.Results[0].Warnings), 0)

	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.Protobuf, constrainedItem)
	b.Register(b.Topic+"-key", validate.Protobuf, constrainedItem)
	g = b.Start("topics: [{name: TOPIC, protovalidate: enforce}]")
	g.Want(g.Post(batch, `{"records":[{"key":{"count":2},"value":{"count":2}}]}`), 200, "accepted")
	ofKey := g.Post(batch, `{"records":[{"key":`+one+`,"value":{"count":2}}]}`).Reply.Results[0].Violations[0]
	equal(t, "a key's violation", ofKey.Part+" "+ofKey.Rule, "key int32.gt")
	equal(t, "a binary value's violation", g.Post(records, framed(1, "\x00\x08\x01"), binary).Reply.Results[0].Violations[0].Path, "/count")
}

func TestABrokenConstraintStopsOnlyATopicThatEnforces(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	const broken = `syntax = "proto3"; message Item { int32 count = 1 [(buf.validate.field).string.min_len = 1]; }`
	g := gatewaytest.Start(t, validate.Protobuf, broken, "")
	g.Want(g.Post(records, `{}`), 200, "accepted")
	g = gatewaytest.Start(t, validate.Protobuf, broken, "protovalidate: enforce")
	wantProblem(t, g.Post(records, `{}`), 503, "schema-unusable", "Item.count")
}

func TestSkipFormatsSetting(t *testing.T) {
	testenv.SkipOnApacheKafka(t)
	b := newBackend(t)
	b.Register(b.Topic+"-value", validate.JSONSchema, `{"properties":{"took":{"format":"duration"},"day":{"format":"date"}}}`)
	g := b.Start("defaults: {skip_formats: [duration]}\ntopics: [{name: TOPIC}]")
	g.Want(g.Post(records, `{"took":"01:30:00"}`), 200, "accepted")
	g.Want(g.Post(records, `{"day":"today"}`), 422, "rejected")
}
