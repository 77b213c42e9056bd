package schemacheck

import (
	"context"
	"errors"
	"slices"

	"schemagate/internal/config"
	"schemagate/internal/ingest"
	"schemagate/internal/problem"
	"schemagate/internal/replay"
	"schemagate/internal/report"
	"schemagate/internal/rollout"
	"schemagate/internal/stats"
	"schemagate/registry"
	"schemagate/validate"
)

const (
	sampleSize = 1000
	// unknownProducer stands in groups, since a stored record does not say who sent it.
	unknownProducer = "(unknown)"
)

// Cures is how open dead letters would fare.
type Cures struct {
	Sampled   int `json:"sampled"`
	WouldCure int `json:"would_cure"`
	// More says that there may be open dead letters that were not tried.
	More bool `json:"more"`
}

var errTooSlow = problem.Overloaded.New("the check took over %v", timeout)

// tryRecords leaves others' records alone, since a schema can be written so that its counts spell out their values.
func (c *check) tryRecords(ctx context.Context) error {
	if !c.scope.HasRecordsOf(c.target.Topic, c.settings.Team) {
		c.Unavailable["records"] = "they may be other teams', so only an operator or the topic's owner (team, in its config) can have them tried"
		return nil
	}
	records, err := c.Browser.Sample(ctx, c.target.Topic, sampleSize)
	// A topic that Kafka does not have yet has no records to break.
	if err != nil && problem.Of(err).Kind != problem.UnknownTopic {
		return err
	}
	faults := stats.NewGrouper()
	for _, record := range records {
		if ctx.Err() != nil {
			return errTooSlow
		}
		value, mine, err := c.storedValue(ctx, record.Value)
		if errors.Is(err, registry.ErrUnavailable) {
			return refusal(err)
		}
		var violations []validate.Violation
		if err == nil && mine {
			violations, err = c.trial.Try(value)
		}
		switch {
		case err != nil:
			c.Unreadable++
		case mine:
			c.Sampled++
		}
		if len(violations) > 0 {
			c.WouldReject++
			faults.Add(stats.Series{Topic: c.target.Topic, Producer: unknownProducer, Outcome: stats.ShadowFailed}, record.Time, violations)
		}
	}
	c.Groups = report.Groups(c.Config.Now().Teams, faults.Totals())
	return nil
}

var errNotFramed = errors.New("the record names no schema")

// storedValue reports false for a tombstone, and for a record of another of the topic's subjects.
func (c *check) storedValue(ctx context.Context, stored []byte) (_ rollout.Value, mine bool, _ error) {
	value, oneSubject := rollout.Value{Bytes: stored, RecordName: c.target.Record}, c.settings.SubjectStrategy == config.ByTopic
	id, payload, framed := validate.SplitFrame(stored)
	switch {
	case stored == nil:
		return value, false, nil
	case !framed && c.settings.Framing == config.FramingNone && oneSubject:
		return value, true, nil
	case !framed:
		return value, false, errNotFramed
	}
	writer, err := c.Registry.ByID(ctx, id)
	if err != nil {
		return value, false, err
	}
	value.Bytes, value.Writer = payload, writer.Compiled
	return value, oneSubject || slices.Contains(writer.Compiled.RecordNames(), c.target.Record), nil
}

func (c *check) tryDeadLetters(ctx context.Context) error {
	page, err := c.Options.DeadLetters.List(ctx, c.scope, c.target.Topic, replay.Filter{}, "", sampleSize)
	if err != nil {
		return err
	}
	c.Result.DeadLetters.More = page.Cursor != ""
	for _, letter := range page.Letters {
		if ctx.Err() != nil {
			return errTooSlow
		}
		if letter.Subject != c.Subject {
			continue
		}
		c.Result.DeadLetters.Sampled++
		if c.cures(letter) {
			c.Result.DeadLetters.WouldCure++
		}
	}
	return nil
}

// cures is false where a value's schema is not the cause: a consumer gave up,
// the key is at fault, or the bytes name a schema of their own.
func (c *check) cures(letter *replay.Letter) bool {
	inKey := func(v validate.Violation) bool { return v.Part != "" }
	if letter.Consumed != nil || letter.ContentType != string(ingest.JSON) || slices.ContainsFunc(letter.Violations, inKey) {
		return false
	}
	violations, err := c.trial.Try(rollout.Value{Bytes: letter.Value, RecordName: letter.RecordName, DecimalStringsAreBytes: letter.DecimalStringsAreBytes})
	return err == nil && len(violations) == 0
}
