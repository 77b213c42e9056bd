package restproxy

import (
	"context"
	"slices"

	"github.com/labstack/echo/v4"

	"schemagate/internal/contract"
	"schemagate/internal/ingest"
	"schemagate/internal/ingest/inflight"
	"schemagate/internal/problem"
	"schemagate/internal/web"
)

// longestRun is how many records go to Kafka in one round trip.
const longestRun = 1000

var errNotSent = problem.KafkaUnavailable.New("not written, so as not to overtake an earlier record that failed; send it again")

// sequence produces the records of one v3 request, in order. Each record gets its own reply,
// but neighbours that name the same schemas go to Kafka together, as a run.
type sequence struct {
	*destination
	cluster string
	// emit gets one reply for each entry, in order.
	emit     func(v3Reply)
	answered int
	// stopped is the error for all later records, which must not overtake one that failed. It is
	// set by a failure that a retry may cure, and on an ordered topic by any failure.
	stopped error

	// refusal is set if a quota or overload refuses the first record before the reply has begun.
	// The request then fails with that HTTP status, and no record gets a reply.
	refusal error
	// memory is reserved for each run. It is released once the run is answered, unless keepsReplies is set.
	memory       *inflight.Reservation
	keepsReplies bool
}

func (h *Handlers) newSequence(c *web.Context) (*sequence, error) {
	to, err := h.destination(c)
	if err != nil {
		return nil, err
	}
	if mediaType := c.MediaType(); mediaType != "" && mediaType != echo.MIMEApplicationJSON {
		return nil, problem.UnsupportedMedia.New("Content-Type %.80q is not supported here: use application/json", mediaType)
	}
	return &sequence{destination: to, cluster: c.Param("cluster")}, nil
}

// produce blocks until every entry is answered, or refusal is set. The entries are charged to
// the quota as one request.
func (s *sequence) produce(ctx context.Context, entries []entry) {
	// A stream renews its config between calls. If the topic has been removed, the pipeline refuses the records.
	if topic, err := s.c.Settings.Topic(s.common.Topic); err == nil {
		s.topic = topic
	}
	s.common.Partial = s.topic.AllowsPartial()
	s.common.Charge = &ingest.SharedCharge{Payer: s.common.Producer}
	for len(entries) > 0 && s.refusal == nil {
		length := s.runLength(entries)
		if length > 1 && !s.common.Partial {
			length = s.validLength(ctx, entries[:length])
		}
		s.produceRun(ctx, entries[:length])
		entries = entries[length:]
	}
}

func (s *sequence) runLength(entries []entry) int {
	first := &entries[0]
	// The length of a run depends on timing. A retry with an idempotency key must have the same
	// runs as the first try, so each record goes alone.
	if first.err != nil || s.common.IdempotencyKey != "" {
		return 1
	}
	length, most := 1, min(len(entries), longestRun, s.c.Settings.Limits.Records)
	for ; length < most; length++ {
		next := &entries[length]
		if next.err != nil || next.key.schema != first.key.schema || next.value.schema != first.value.schema ||
			s.namingID(&next.record) != s.namingID(&first.record) {
			break
		}
	}
	return length
}

// validLength ends a run before the first record that the topic would not take, which then goes alone.
// Without partial writes, that record would fail its whole run, and which records are in a run depends
// on timing.
func (s *sequence) validLength(ctx context.Context, run []entry) int {
	results, release, err := s.ingest(ctx, run, true)
	release()
	if first := slices.IndexFunc(results, func(r ingest.Result) bool { return !r.Writable() }); first >= 0 {
		return max(first, 1)
	}
	if ingest.TurnedAway(err) {
		if problem.Is(err, problem.OverQuota) {
			run[0].err = err // alone it might be admitted, and the others would then follow it past the quota
		}
		return 1 // nothing is known of the others
	}
	if len(run) > 1 && mayComeFromOneRecord(err) {
		return s.validLength(ctx, run[:len(run)/2])
	}
	return len(run)
}

func (s *sequence) produceRun(ctx context.Context, run []entry) {
	if s.refusal != nil {
		return
	}
	results, release, err := s.ingest(ctx, run, false)
	if !s.keepsReplies {
		defer release()
	}
	if results == nil && ingest.TurnedAway(err) && s.answered == 0 && !s.c.Response().Committed {
		s.refusal = err
		return
	}
	if results == nil && len(run) > 1 && mayComeFromOneRecord(err) {
		// Nothing was written, so each half can be tried alone. That finds the record that is the
		// cause, and lets the others through.
		s.produceRun(ctx, run[:len(run)/2])
		s.produceRun(ctx, run[len(run)/2:])
		return
	}
	if s.stopped == nil {
		s.logFailure(ctx, err)
	}
	for i := range run {
		result := &ingest.Result{Status: ingest.Failed, Err: err}
		if results != nil && !problem.Is(err, problem.HaltUnconfirmed) {
			result = &results[i]
		}
		if s.stopped == nil {
			s.stopped = s.stopAfter(result)
		}
		s.emit(s.newReply(&run[i], result))
		s.answered++
	}
}

// ingest sends one run through the pipeline. release frees the memory that is reserved for the results.
func (s *sequence) ingest(ctx context.Context, run []entry, dryRun bool) (_ []ingest.Result, release func(), _ error) {
	release = func() {}
	switch {
	case run[0].err != nil:
		return nil, release, run[0].err
	case s.stopped != nil:
		return nil, release, s.stopped
	}
	records := make([]contract.Record, len(run))
	for i := range run {
		records[i] = run[i].record
	}
	request, err := s.request(ctx, run[0].key.schema, run[0].value.schema, records)
	if err != nil {
		return nil, release, err
	}
	request.DryRun, request.Unmetered, request.Memory = dryRun, dryRun, s.memory
	if request.IdempotencyKey != "" {
		request.IdempotencyKey = ingest.PartKey(request.IdempotencyKey, s.answered)
	}
	results, err := s.Pipeline.Ingest(ctx, s.c.Settings, request)
	return results, request.ReleaseResults, err
}

// mayComeFromOneRecord reports whether a single record can have caused the refusal of a whole run.
func mayComeFromOneRecord(err error) bool {
	return problem.Is(err, problem.TooLarge, problem.BadRequest, problem.ReservedHeader, problem.UnknownPartition)
}

// stopAfter returns the answer to all the records that follow this one, or nil if they may go.
func (s *sequence) stopAfter(result *ingest.Result) error {
	switch {
	case problem.Is(result.Err, problem.Halted, problem.OverQuota):
		return result.Err
	case stopsSequence(result), s.topic.Ordered && !result.Status.OnTopic():
		return errNotSent
	}
	return nil
}

func stopsSequence(result *ingest.Result) bool {
	if result.Err == nil {
		return false
	}
	kind := problem.Of(result.Err).Kind
	return result.Status == ingest.Unknown || kind.Retriable || kind == problem.Internal || kind == problem.IdempotencyConflict
}
