package deadletter

import (
	"context"
	"slices"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/problem"
	"schemagate/reject"
	"schemagate/validate"
)

// Filter picks dead letters. The zero value picks every open one.
type Filter struct {
	State    State
	Producer string
	// Code picks letters that have a violation with this code.
	Code  validate.Code
	Since time.Time
}

// Codes lists every violation code, which are the values that Filter.Code may have.
var Codes = []validate.Code{
	validate.CodeSyntax, validate.CodeDuplicateField, validate.CodeType, validate.CodeRequired, validate.CodeUnknownField,
	validate.CodeEnum, validate.CodeRange, validate.CodeLength, validate.CodePattern, validate.CodeFormat, validate.CodeUnion,
	validate.CodeRule, validate.CodeLimit, validate.CodeSchemaID, validate.CodeConstraint,
}

func (f Filter) check() error {
	if !slices.Contains([]State{"", Open, Replayed, Discarded, All}, f.State) {
		return problem.BadRequest.New("state must be open, replayed, discarded or all")
	}
	if f.Code != "" && !slices.Contains(Codes, f.Code) {
		return problem.BadRequest.New("code must be one of %v", Codes)
	}
	return nil
}

// matches does not check the state. The scan does that, without fetching the letter.
func (f Filter) matches(letter *Letter) bool {
	hasCode := func(v validate.Violation) bool { return v.Code == f.Code }
	return (f.Producer == "" || letter.Producer == f.Producer) && !letter.Time.Before(f.Since) &&
		(f.Code == "" || slices.ContainsFunc(letter.Violations, hasCode))
}

// skipOlder moves a new scan past the letters that are surely older than since,
// with a binary search.
//
// Letters are only roughly in order of time, because replicas' clocks differ and a
// write can wait. So the search leaves a margin. Other programs' letters have their
// originals' timestamps, which can be of any age, so the search never skips because of one.
func (s *Store) skipOlder(ctx context.Context, settings *config.Config, sc *scan, since time.Time) error {
	const (
		clockSkew       = time.Minute
		fewEnoughToRead = 1000
	)
	surelyOlder := since.Add(-clockSkew - 4*settings.Kafka.DeliveryTimeout)
	for _, p := range sc.partitions {
		for high := p.end; high-p.next > fewEnoughToRead; {
			middle := p.next + (high-p.next)/2
			stored, err := s.recordAt(ctx, sc.dlq, position{p.partition, middle})
			if err != nil {
				return err
			}
			if stored != nil {
				if letter := readLetter(*stored); letter.Writer == reject.WriterGateway && letter.Time.Before(surelyOlder) {
					p.next = middle + 1
					continue
				}
			}
			high = middle
		}
	}
	return nil
}
