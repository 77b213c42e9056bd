package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"schemagate/internal/access"
	"schemagate/internal/contract"
	"schemagate/internal/halt"
	"schemagate/internal/problem"
	"schemagate/validate"
)

// MaxLimit is how many letters one replay or discard deals with.
const MaxLimit = 100_000

const (
	// A call also ends, with a cursor, after this long or with this much to report.
	callTime        = 20 * time.Second
	callResultBytes = 32 << 20

	// A batch has one claim, and one resolution for each of its partitions.
	batchLetters   = 5000
	batchBytes     = 8 << 20
	batchScanBytes = 32 << 20

	maxIDs = 10_000
)

// Request says which dead letters to deal with: of those in Scope, the ones with
// these IDs, or the ones that match Filter.
type Request struct {
	Scope  access.Scope
	Topic  string
	IDs    []string
	Filter *Filter
	// Cursor carries on from an earlier Outcome of the same request.
	Cursor string
	// Limit ends the call after this many letters. Zero means MaxLimit.
	Limit int
	// By and Reason go into the letters' history.
	By, Reason string
	// DryRun gives the same outcome, and changes nothing.
	DryRun bool
}

// Status is what a replay or discard did with one letter.
type Status string

// The statuses. A letter that is still invalid or not replayable stays open.
const (
	StatusReplayed        Status = "replayed"
	StatusDiscarded       Status = "discarded"
	StatusStillInvalid    Status = "still_invalid"
	StatusAlreadyResolved Status = "already_resolved"
	StatusNotReplayable   Status = "not_replayable" // another program wrote it
	// These two come only with an error, and leave the letter open.
	StatusFailed  Status = "failed"  // surely not written
	StatusUnknown Status = "unknown" // perhaps written
)

// Result is what was done with one letter.
type Result struct {
	ID      string
	Status  Status
	Written *Place
	// Violations or Error say why a letter stays open.
	Violations []validate.Violation
	Error      string
}

// Outcome is what one call did, oldest letter first.
type Outcome struct {
	Counts  map[Status]int
	Results []Result
	// Cursor is empty if the request is finished. If not, at most Remaining letters are left.
	// Remaining counts every team's, so it is zero for a scope that lacks some.
	Cursor    string
	Remaining int64
}

// item is a letter on its way through a job. It is settled once it has a status.
type item struct {
	letter *Letter
	Result
	route  route
	record contract.Record
	// unwritten is how the last try at writing it went wrong, if it did.
	unwritten Status
}

// action is what a job does with open letters.
type action interface {
	// prepare comes before the lease, and may settle the item.
	prepare(context.Context, *item) error
	// apply settles items. It may leave some if ctx ends, and starts no write after that.
	apply(context.Context, []*item) error
}

// job is one call of Replay or Discard.
type job struct {
	*Service
	Request
	from   source
	action action
	// note is what the job's resolutions have in common.
	note resolution

	scan        *scan
	picks       func(*Letter) bool
	outcome     Outcome
	resultBytes int
}

func (s *Service) newJob(request Request, state State) (*job, error) {
	from, err := s.source(request.Topic)
	switch {
	case err != nil:
		return nil, err
	case len(request.IDs) == 0 && request.Filter == nil:
		return nil, problem.BadRequest.New(`say which dead letters: "ids", or a "filter" ({} is every open one)`)
	case request.IDs != nil && request.Filter != nil:
		return nil, problem.BadRequest.New("give ids or a filter, not both")
	case len(request.IDs) > maxIDs:
		return nil, problem.TooLarge.New("the request has more than %d ids; use a filter, or several requests", maxIDs)
	case request.Limit < 0 || request.Limit > MaxLimit:
		return nil, problem.BadRequest.New("limit must be from 1 to %d", MaxLimit)
	}
	if err := access.CheckReason(request.Reason); err != nil {
		return nil, err
	}
	note := resolution{Queue: from.queue, State: state, By: request.By, Reason: request.Reason}
	return &job{Service: s, Request: request, from: from, note: note, outcome: Outcome{Counts: map[Status]int{}}}, nil
}

// run returns, with an error, what was done before it.
func (j *job) run(ctx context.Context) (Outcome, error) {
	if err := j.openScan(ctx); err != nil {
		return Outcome{}, err
	}
	deadline, limit := time.Now().Add(callTime), cmp.Or(j.Limit, MaxLimit)
	for {
		batch, err := j.gather(ctx, min(batchLetters, limit-len(j.outcome.Results)), deadline)
		if err == nil {
			err = j.settle(ctx, batch)
			j.record(batch)
		}
		if err != nil {
			return j.outcome, j.interrupted(err)
		}
		cursor := j.scan.cursor()
		if cursor == "" || len(j.outcome.Results) >= limit || j.resultBytes > callResultBytes || time.Now().After(deadline) {
			if j.outcome.Cursor = cursor; j.Scope.HasEveryone() {
				j.outcome.Remaining = j.scan.remaining()
			}
			return j.outcome, nil
		}
	}
}

func (j *job) openScan(ctx context.Context) (err error) {
	filter := Filter{State: All}
	if j.Filter != nil {
		filter = *j.Filter
	}
	if _, j.scan, err = j.open(ctx, j.Topic, filter, j.Cursor); err != nil {
		return err
	}
	if j.Filter != nil {
		j.picks = filter.matches
		return nil
	}
	ids := make(map[string]bool, len(j.IDs))
	for _, id := range j.IDs {
		ids[id] = true
	}
	j.scan.restrict(ids)
	j.picks = func(letter *Letter) bool { return ids[letter.ID] }
	if j.Cursor != "" {
		return nil
	}
	return j.checkIDs(ctx, ids)
}

// checkIDs refuses the whole request, before anything is done, for one wrong id.
func (j *job) checkIDs(ctx context.Context, ids map[string]bool) error {
	sc, err := j.newScan(ctx, j.from.queue, All, nil)
	if err != nil {
		return err
	}
	sc.restrict(ids)
	found := make(map[string]bool, len(ids))
	for {
		letter, err := sc.next(ctx)
		if err != nil {
			return err
		}
		if letter == nil {
			break
		}
		found[letter.ID] = j.from.shows(j.Scope, letter)
	}
	for _, id := range j.IDs {
		if !found[id] {
			return j.from.unknown(id)
		}
	}
	return nil
}

// gather reads the next batch. It passes at least one letter, if any is left.
func (j *job) gather(ctx context.Context, most int, deadline time.Time) (batch []*item, _ error) {
	size, scanEnd := 0, j.scan.spent+batchScanBytes
	for more := true; more; more = len(batch) < most && size < batchBytes && j.scan.spent < scanEnd && time.Now().Before(deadline) {
		letter, err := j.scan.next(ctx)
		if letter == nil {
			return batch, err
		}
		if !j.from.shows(j.Scope, letter) || !j.picks(letter) {
			continue
		}
		it := &item{letter: letter, Result: Result{ID: letter.ID}}
		if letter.State != Open {
			it.Status = StatusAlreadyResolved
		} else if err := j.action.prepare(ctx, it); err != nil {
			return nil, err
		}
		batch, size = append(batch, it), size+letter.size+len(it.record.Value.Bytes)
	}
	return batch, nil
}

func (j *job) record(batch []*item) {
	for _, it := range batch {
		if it.Status = cmp.Or(it.Status, it.unwritten); it.Status == "" {
			continue
		}
		j.outcome.Counts[it.Status]++
		j.outcome.Results = append(j.outcome.Results, it.Result)
		j.resultBytes += len(it.Error)
		for _, v := range it.Violations {
			const fixed = 64
			j.resultBytes += fixed + len(v.Path) + len(v.Expected) + len(v.Got) + len(v.Message) + len(v.Hint)
		}
	}
}

// interrupted adds to an error how far the job got.
func (j *job) interrupted(err error) error {
	done := j.outcome.Counts[Status(j.note.State)]
	if done == 0 || j.DryRun {
		return err
	}
	cause := *problem.Of(err)
	cause.Detail += fmt.Sprintf(" (after %d were %s; the same request again carries on)", done, j.note.State)
	if halted, ok := errors.AsType[*halt.Error](err); ok {
		return &halt.Error{Halt: halted.Halt, Problem: &cause}
	}
	return &cause
}

// audit leaves out the reason and the fix, which may quote values.
func (s *Service) audit(ctx context.Context, action access.Action, request Request, outcome Outcome, err error, more ...slog.Attr) {
	if request.DryRun {
		return
	}
	done := outcome.Counts[StatusReplayed] + outcome.Counts[StatusDiscarded]
	counts := []slog.Attr{slog.Int("count", done), slog.Int("passed_over", len(outcome.Results)-done)}
	access.AuditEvent{Action: action, Topic: request.Topic, By: request.By, Err: err}.Log(ctx, s.options.Logger, append(counts, more...)...)
}
