package replay

import (
	"context"
	"time"

	"schemagate/reject"
)

// skipOlder moves a new scan past letters from well before a time, by halving.
//
// Letters are in order of time only roughly: replicas' clocks differ, and a
// write can wait. Other programs' letters keep their originals' timestamps,
// which say nothing of their neighbours', so they are never a reason to skip.
func (s *Service) skipOlder(ctx context.Context, sc *scan, since time.Time) error {
	const (
		clockSkew = time.Minute
		fewEnough = 1000 // to read through
	)
	surelyOlder := since.Add(-clockSkew - 4*s.options.Config.Now().Kafka.DeliveryTimeout)
	for _, l := range sc.lanes {
		for high := l.end; high-l.next > fewEnough; {
			middle := l.next + (high-l.next)/2
			stored, err := s.recordAt(ctx, sc.queue, position{l.partition, middle})
			if err != nil {
				return err
			}
			if stored != nil {
				if letter := readLetter(*stored); letter.Writer == reject.WriterGateway && letter.Time.Before(surelyOlder) {
					l.next = middle + 1
					continue
				}
			}
			high = middle
		}
	}
	return nil
}
