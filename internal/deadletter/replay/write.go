package replay

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/ingest"
	"schemagate/internal/jsonpointer"
	"schemagate/internal/problem"
)

// route is what the records of one request to the pipeline have in common.
type route struct {
	producer, recordName, group string
	decimalsAreBytes            bool
}

// apply sends items through the pipeline, one request after another.
func (r *replayer) apply(ctx context.Context, items []*item) error {
	for _, request := range intoRequests(items, r.requestSize, r.from.settings.Key) {
		if err := r.checkHalts(ctx, r.By, request[0].route.producer); err != nil && ctx.Err() == nil {
			return err
		}
		if err := r.send(ctx, request); err != nil {
			return err
		}
	}
	return nil
}

// intoRequests groups items by route, so that producers who took turns do not
// cost a round trip a letter. No item goes ahead of an earlier one with its key.
func intoRequests(items []*item, size int, keyPointer string) (requests [][]*item) {
	if len(items) == 0 || !slices.ContainsFunc(items, func(it *item) bool { return it.route != items[0].route }) {
		return slices.Collect(slices.Chunk(items, size))
	}
	var (
		ofRoute = map[route]int{} // the last request of each route, and of each key
		ofKey   = map[string]int{}
		floor   int // the last request with an item whose key is not known
	)
	for _, it := range items {
		key, known := orderKey(it.record, keyPointer)
		earliest := max(floor, ofKey[key])
		if !known {
			earliest = len(requests) - 1
		}
		at, started := ofRoute[it.route]
		if !started || at < earliest || len(requests[at]) == size {
			at, requests = len(requests), append(requests, nil)
		}
		requests[at], ofRoute[it.route] = append(requests[at], it), at
		if !known {
			floor = at
		} else if key != "" {
			ofKey[key] = at
		}
	}
	return requests
}

// orderKey is the same for records that will get the same key, and empty for
// those that will get none.
func orderKey(record contract.Record, pointer string) (key string, known bool) {
	text := jsontext.Value(record.Key.Bytes)
	if record.Key.Encoding == contract.Absent {
		if pointer == "" {
			return "", true
		}
		if text = jsonpointer.Find(record.Value.Bytes, jsontext.Pointer(pointer)); text == nil {
			return "", false
		}
	}
	if unquoted, err := jsontext.AppendUnquote(nil, text); err == nil {
		text = unquoted
	}
	if canonical := text.Clone(); canonical.Canonicalize() == nil {
		text = canonical
	}
	return "=" + string(text), true
}

// send settles items of one route. If one of them gets the whole request
// refused, halving finds it.
func (r *replayer) send(ctx context.Context, items []*item) error {
	if len(items) == 0 || ctx.Err() != nil {
		return nil //nolint:nilerr // the items stay unsettled, for the next lease
	}
	results, err := r.options.Pipeline.Ingest(ctx, r.options.Config.Now(), r.request(items))
	for i := range results {
		r.take(items[i], &results[i])
	}
	left := unsettled(items)
	if len(left) == 0 {
		return nil
	}
	switch cause := problem.Of(err); {
	case ingest.Counts(results)[ingest.Unknown] > 0:
		return problem.OutcomeUnknown.New("Kafka did not confirm some records; their dead letters stay open, and a second replay may store them twice, with the same gateway.id: %v", err)
	case ctx.Err() != nil:
		r.requestSize = max(min(r.requestSize, len(items))/4, 1) // so that the next lease is enough
		return nil                                               //nolint:nilerr // as above
	case !slices.Contains(recordFaults, cause.Kind):
		return err
	case len(items) == 1 || cause.Kind == problem.UnknownSchema:
		for _, it := range left {
			it.Status, it.Error = StatusStillInvalid, cause.Detail
		}
		return nil
	}
	if err := r.send(ctx, left[:len(left)/2]); err != nil {
		return err
	}
	return r.send(ctx, left[len(left)/2:])
}

// recordFaults are the refusals that one record can bring on a whole request.
var recordFaults = []problem.Kind{
	problem.BadRequest, problem.ReservedHeader, problem.UnknownSchema, problem.UnknownPartition, problem.KafkaRefused, problem.TooLarge,
}

func (r *replayer) request(items []*item) *ingest.Request {
	route := items[0].route
	request := &ingest.Request{
		Topic: r.Topic, Producer: route.producer, RecordName: route.recordName, DecimalStringsAreBytes: route.decimalsAreBytes,
		Replay: true, RetryGroup: route.group, Partial: true, DryRun: r.DryRun, Charge: &r.charge,
		Records: make([]contract.Record, len(items)),
	}
	for i, it := range items {
		request.Records[i] = it.record
	}
	return request
}

func (r *replayer) take(it *item, result *ingest.Result) {
	switch {
	case result.Invalid():
		it.Status, it.Violations = StatusStillInvalid, result.Violations
	case result.Status == ingest.Failed:
		it.unwritten = StatusFailed
	case result.Status == ingest.Unknown:
		it.unwritten = StatusUnknown
	case result.Status == ingest.Valid:
		it.Status = StatusReplayed
	case result.Status == ingest.Accepted:
		it.Status, it.Written = StatusReplayed, &Place{Topic: r.Topic, Partition: result.Partition, Offset: result.Offset}
		if it.route.group != "" {
			it.Written.Topic = config.RetryTopic(r.Topic, it.route.group)
		}
	}
}
