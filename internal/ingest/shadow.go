package ingest

import (
	"math/rand/v2"

	"schemagate/internal/contract"
	"schemagate/internal/contract/wire"
	"schemagate/internal/rollout"
)

// shadow hands the records that this attempt wrote to the candidate's checks.
// A producer that names a version by number has said that it stays there.
func (b *batch) shadow() {
	request := b.request
	if !b.standing.Shadowed() || request.Replay || request.ValueSchema.Version != 0 || len(b.sources) == 0 {
		return
	}
	// Only some may fit, and those must not always be a request's first.
	first := rand.IntN(len(b.sources)) //nolint:gosec // a sample, not a secret
	for n := range b.sources {
		index := b.sources[(first+n)%len(b.sources)]
		result, sent := &b.results[index], request.Records[index].Value
		if result.Status != Accepted || result.Value.Schema == nil {
			continue
		}
		value := rollout.Value{Bytes: sent.Bytes, RecordName: request.RecordName, DecimalStringsAreBytes: request.DecimalStringsAreBytes}
		switch sent.Encoding {
		case contract.Absent:
			value.Bytes = []byte("null")
		case contract.Binary:
			// The record was accepted, so neither step can fail.
			frame, _ := wire.Split(sent.Bytes, wire.Header(request.Records[index].Headers, wire.ValueHeader))
			value.Bytes, _ = frame.Payload(result.Value.Schema.Format)
			value.Writer, value.Serialized = result.Value.Schema.Compiled, true
		default:
		}
		if !b.rollouts().Shadow(b.standing, request.Topic, request.Producer, value) {
			return
		}
	}
}
