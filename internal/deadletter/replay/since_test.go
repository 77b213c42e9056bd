package replay

import (
	"testing"
	"time"

	"schemagate/internal/access"
	"schemagate/internal/kafka"
	"schemagate/reject"
	"schemagate/validate"
)

func TestSinceSkipsOldLettersAndMissesNone(t *testing.T) {
	t.Parallel()
	const old, recent = 8000, 9000
	f := newFleet(t, 1)
	s, since := f.replica(), time.Now().Add(-time.Hour)
	records := make([]kafka.Record, old+recent)
	for i := range records {
		letter := reject.DeadLetter{Topic: f.topic, Time: since.Add(-time.Hour), Violations: []validate.Violation{{}}}
		switch records[i].Time = letter.Time; {
		case i == old:
			letter.Time = since.Add(time.Second)
		case i > old+recent/2:
			continue // another program's, with its original's timestamp
		case i > old:
			letter.Time = since.Add(-30 * time.Second) // by a slow clock
		}
		records[i].Headers = letter.AppendHeaders(nil)
	}
	_, err := s.options.Kafka.Produce(t.Context(), f.queue, kafka.Murmur2, records)
	check(t, err)

	_, sc, err := s.open(t.Context(), f.topic, Filter{Since: since}, "")
	if check(t, err); sc.lanes[0].next < old-1000 {
		t.Errorf("the scan starts at offset %d", sc.lanes[0].next)
	}
	page, err := s.List(t.Context(), access.Everything(), f.topic, Filter{Since: since}, "", 10)
	if check(t, err); len(page.Letters) != 1 || page.Letters[0].at.offset != old {
		t.Errorf("the page is %+v", page)
	}
}
