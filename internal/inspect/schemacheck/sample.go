package schemacheck

import (
	"context"
	"errors"
	"slices"

	"schemagate/internal/config"
	"schemagate/internal/contract/wire"
	"schemagate/internal/inspect/tail"
	"schemagate/internal/kafka"
	"schemagate/internal/problem"
	"schemagate/internal/report"
	"schemagate/internal/report/stats"
	"schemagate/internal/rollout"
	"schemagate/registry"
	"schemagate/validate"
)

const (
	sampleSize = 1000
	// unknownProducer stands in groups, since a stored record does not say who sent it.
	unknownProducer = "(unknown)"
)

// unreadable is why stored records cannot be tried, and what to do about it. It quotes nothing of a record.
type unreadable string

func (u unreadable) Error() string { return string(u) }

const (
	noSchemaID     unreadable = "they carry no schema id, although the topic has framing: confluent. If its records are plain JSON, set framing: none"
	noRecordName   unreadable = "they carry no schema id, so it is not known which of the topic's subjects each belongs to. Try a file of them with gateway validate"
	foreignID      unreadable = "the registry does not have their schema ids. Check that registry.url names the registry, and the context, that their producer uses"
	unusableWriter unreadable = "the schema that they were written with cannot be compiled. The gateway's log says why"
	undecodable    unreadable = "they cannot be decoded with the schema that their id names, within the gateway's limits. Look at them with gateway tail, and check that their producer uses the same registry"
)

// Sampler implements rollout.Sampler, for schema checks and for promotions.
type Sampler struct {
	Config   *config.Live
	Registry *registry.Cache
	Browser  *tail.Browser
}

// TryRecent tries the topic's newest records. A topic that Kafka does not have yet has none.
func (s *Sampler) TryRecent(ctx context.Context, request rollout.SampleRequest) (result rollout.SampleResult, _ error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	records, err := s.Browser.Sample(ctx, request.Target.Topic, sampleSize)
	if err != nil && problem.Of(err).Kind != problem.UnknownTopic {
		return result, err
	}
	faults, causes := stats.NewGrouper(), map[unreadable]int{}
	for _, record := range records {
		if ctx.Err() != nil {
			return result, errTooSlow
		}
		violations, tried, err := s.try(ctx, request, record)
		if cause, ok := errors.AsType[unreadable](err); ok {
			result.Unreadable++
			if causes[cause]++; causes[cause] > causes[unreadable(result.UnreadableCause)] {
				result.UnreadableCause = string(cause)
			}
		} else if err != nil {
			return result, err
		} else if tried {
			result.Sampled++
		}
		if len(violations) > 0 {
			result.WouldReject++
			faults.Add(stats.Series{Topic: request.Target.Topic, Producer: unknownProducer, Outcome: stats.ShadowFailed}, record.Time, violations)
		}
	}
	result.Groups = report.Groups(s.Config.Now().Teams, faults.Totals())
	return result, nil
}

// try passes over a tombstone, and a record of another of the topic's subjects.
func (s *Sampler) try(ctx context.Context, request rollout.SampleRequest, record kafka.Stored) (_ []validate.Violation, tried bool, _ error) {
	if record.Value == nil {
		return nil, false, nil
	}
	writer, payload, err := s.writerOf(ctx, record)
	if err != nil {
		return nil, false, err
	}
	value, schemaID := rollout.Value{Bytes: payload, RecordName: request.Target.Record}, 0
	if writer != nil {
		value.Writer, schemaID = writer.Compiled, writer.ID
		value.Serialized = rollout.EncryptingRule(request.Settings, writer) != ""
	}
	switch oneSubject := request.Settings.SubjectStrategy == config.ByTopic; {
	case writer == nil && request.Settings.Framing != config.FramingNone:
		return nil, false, noSchemaID
	case writer == nil && !oneSubject:
		return nil, false, noRecordName
	case !oneSubject && s.isOtherRecord(value),
		request.Skip != nil && request.Skip(schemaID, record.Time):
		return nil, false, nil
	}
	violations, err := request.Trial.Try(value)
	if err != nil {
		return nil, false, undecodable
	}
	return violations, true, nil
}

// isOtherRecord reports whether a stored value belongs to another subject. One
// Avro union can be the schema of several.
func (s *Sampler) isOtherRecord(value rollout.Value) bool {
	if !slices.Contains(value.Writer.RecordNames(), value.RecordName) {
		return true
	}
	if value.Writer.Format() != validate.Avro {
		return false
	}
	name := wire.RecordName(value.Writer, value.Bytes, s.Config.Now().Limits.PerRecord())
	return name != "" && name != value.RecordName
}

// writerOf returns the schema that a stored record's value names, or nil if it names none, and the value's payload.
func (s *Sampler) writerOf(ctx context.Context, record kafka.Stored) (*registry.Schema, []byte, error) {
	frame, framed := wire.Split(record.Value, wire.Header(record.Headers, wire.ValueHeader))
	if !framed {
		return nil, record.Value, nil
	}
	switch writer, payload, err := frame.Open(ctx, s.Registry); {
	case err == nil:
		return writer, payload, nil
	case errors.Is(err, registry.ErrUnavailable):
		return nil, nil, refusal(err)
	case errors.Is(err, registry.ErrNotFound):
		return nil, nil, foreignID
	case errors.Is(err, wire.ErrHeaderEnd):
		return nil, nil, undecodable
	default:
		return nil, nil, unusableWriter
	}
}
