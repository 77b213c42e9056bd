package restproxy

import (
	"context"
	"strconv"

	"github.com/labstack/echo/v4"

	"schemagate/internal/httpreq"
	"schemagate/internal/ingest"
	"schemagate/internal/problem"
)

// longestRun is how many records go to Kafka in one round trip.
const longestRun = 1000

var errNotSent = problem.KafkaUnavailable.New("not written, so as not to overtake an earlier record that failed; send it again")

// sequence produces the records of one v3 request, in order. Each has a verdict
// of its own, but neighbours that claim the same schemas go to Kafka together.
type sequence struct {
	*destination
	cluster string
	// emit gets one reply for each entry, in order.
	emit     func(v3Reply)
	answered int
	// stopped is set by a failure that the caller may mend by sending the record
	// again, and on an ordered topic by any. Later records would overtake it, so they are not sent.
	stopped bool
}

func (p *proxy) newSequence(c echo.Context) (*sequence, error) {
	to, err := p.destination(c)
	if err != nil {
		return nil, err
	}
	if mediaType := httpreq.MediaType(c.Request()); mediaType != "" && mediaType != echo.MIMEApplicationJSON {
		return nil, problem.UnsupportedMedia.New("Content-Type %.80q is not supported here: use application/json", mediaType)
	}
	to.common.Partial = !to.topic.Ordered
	return &sequence{destination: to, cluster: httpreq.PathParam(c, "cluster")}, nil
}

// produce blocks until every entry is answered.
func (s *sequence) produce(ctx context.Context, entries []entry) {
	for len(entries) > 0 {
		length := s.runLength(entries)
		s.produceRun(ctx, entries[:length])
		entries = entries[length:]
	}
}

func (s *sequence) runLength(entries []entry) int {
	first := &entries[0]
	// Where runs end depends on timing, and a repeat must meet the same ones.
	if first.err != nil || s.common.IdempotencyKey != "" {
		return 1
	}
	length, most := 1, min(len(entries), longestRun, s.Limits.Records)
	for ; length < most; length++ {
		next := &entries[length]
		if next.err != nil || next.key.claim != first.key.claim || next.value.claim != first.value.claim ||
			s.namingID(&next.record) != s.namingID(&first.record) {
			break
		}
	}
	return length
}

func (s *sequence) produceRun(ctx context.Context, run []entry) {
	results, err := s.ingest(ctx, run)
	if results == nil && len(run) > 1 && mayBeOneRecords(err) {
		// Nothing was written, so halving finds the record at fault and spares the others.
		s.produceRun(ctx, run[:len(run)/2])
		s.produceRun(ctx, run[len(run)/2:])
		return
	}
	if !s.stopped {
		s.logFailure(err)
	}
	for i := range run {
		result := &ingest.Result{Status: ingest.Failed, Err: err}
		if results != nil {
			result = &results[i]
		}
		s.stopped = s.stopped || stopsSequence(result) || s.topic.Ordered && result.Status != ingest.Accepted
		s.emit(s.newReply(&run[i], result))
		s.answered++
	}
}

func (s *sequence) ingest(ctx context.Context, run []entry) ([]ingest.Result, error) {
	switch {
	case run[0].err != nil:
		return nil, run[0].err
	case s.stopped:
		return nil, errNotSent
	}
	records := make([]ingest.Record, len(run))
	for i := range run {
		records[i] = run[i].record
	}
	request, err := s.request(ctx, run[0].key.claim, run[0].value.claim, records)
	if err != nil {
		return nil, err
	}
	if request.IdempotencyKey != "" {
		// No header can hold a zero byte, so this is nobody else's key.
		request.IdempotencyKey += "\x00" + strconv.Itoa(s.answered)
	}
	return s.Pipeline.Ingest(ctx, request)
}

// mayBeOneRecords reports whether a single record can have caused the refusal of a whole run.
func mayBeOneRecords(err error) bool {
	switch problem.Of(err).Kind {
	case problem.TooLarge, problem.BadRequest, problem.ReservedHeader, problem.UnknownPartition:
		return true
	}
	return false
}

func stopsSequence(result *ingest.Result) bool {
	if result.Err == nil {
		return false
	}
	kind := problem.Of(result.Err).Kind
	return result.Status == ingest.Unknown || kind.Retriable || kind == problem.Internal || kind == problem.IdempotencyConflict
}
