package replay

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"schemagate/internal/access"
	"schemagate/internal/ingest"
	"schemagate/internal/kafka"
	"schemagate/internal/report/stats"
	"schemagate/validate"
)

// countLog has a line for each thing that was counted, worded as a report would.
type countLog []string

func (c *countLog) Add(series stats.Series, _ int) { *c = append(*c, string(series.Outcome)) }

func (c *countLog) AddInvalid(series stats.Series, violations []validate.Violation) {
	*c = append(*c, fmt.Sprintf("%s by %s: %s", series.Outcome, series.Producer, violations[0].WithoutValues().Message))
}

func TestErrantRecordCountsOnceAndWithoutTheConsumersWords(t *testing.T) {
	t.Parallel()
	f, counted := newFleet(t, 1), new(countLog)
	f.counters = []ingest.Counter{counted}
	s, ctx := f.replica(), t.Context()
	_, err := s.options.Kafka.Produce(ctx, f.topic, kafka.Murmur2, []kafka.Record{{Value: []byte("{}")}})
	check(t, err)
	errant := Errant{Error: "card 4111 was declined", By: "biller"}
	errant.Topic, errant.Group, errant.ExceptionClass = f.topic, "billing", "Declined4111"
	for range 2 {
		_, err = s.Report(ctx, errant)
		check(t, err)
	}
	if !slices.Equal(*counted, countLog{"errant by biller: consumer group billing gave up on the record"}) {
		t.Errorf("counted %q", *counted)
	}

	_, err = s.options.Kafka.Produce(ctx, f.queue, kafka.Murmur2, []kafka.Record{{Headers: []kafka.Header{
		{Key: "__connect.errors.topic", Value: []byte(f.topic)}, {Key: "__connect.errors.exception.message", Value: []byte(errant.Error)},
	}}})
	check(t, err)
	page, err := s.List(ctx, access.Everything(), f.topic, Filter{}, "", 10)
	if check(t, err); len(page.Letters) != 2 {
		t.Fatalf("the page has %d letters", len(page.Letters))
	}
	for _, letter := range page.Letters {
		if v := letter.Violations[0]; v.Message != errant.Error || strings.Contains(fmt.Sprint(v.WithoutValues()), "4111") {
			t.Errorf("%s's violation is %+v, and without values %+v", letter.Writer, v, v.WithoutValues())
		}
	}
}
