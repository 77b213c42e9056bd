package constraint

import (
	"errors"
	"fmt"
	"time"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"schemagate/validate/internal/codec"
	"schemagate/validate/internal/fault"
)

// listingShare is the part of the budget with which more violations than the
// first are looked for. The library keeps every one, at about 1 kB each.
const listingShare = 25

var errOverBudget = errors.New("the budget is spent")

// Run adds a violation to found for each constraint that message breaks, among
// those that compile. An error means that there is no verdict.
func (s *Set) Run(message proto.Message, steps int, locate codec.PointerTo, found *fault.List) error {
	if _ = s.Compile(); s.validator == nil {
		return nil
	}
	outcome := s.validate(message, steps, steps, protovalidate.WithFailFast())
	first, isInvalid := errors.AsType[*protovalidate.ValidationError](outcome)
	if !isInvalid {
		return s.reportFailure(outcome, found)
	}
	all, isComplete := errors.AsType[*protovalidate.ValidationError](s.validate(message, steps/listingShare, steps))
	if !isComplete {
		all = first
	}
	for _, violation := range all.Violations {
		if found.Add(s.violation(violation, locate)); found.Truncated {
			break
		}
	}
	found.Truncated = found.Truncated || !isComplete
	return nil
}

// reportFailure takes an outcome of validate that lists no violations.
func (s *Set) reportFailure(outcome error, found *fault.List) error {
	if failed, ok := errors.AsType[*protovalidate.RuntimeError](outcome); ok {
		found.Add(s.unevaluated(failed))
	} else if errors.Is(outcome, errOverBudget) {
		found.Add(TooCostly())
	} else {
		return outcome
	}
	return nil
}

// validate spends at most steps, which is some or all of the record's limit.
func (s *Set) validate(message proto.Message, steps, limit int, options ...protovalidate.ValidationOption) (outcome error) {
	budget := &meter{prices: s.prices, steps: steps, started: time.Now()}
	defer func() {
		// CEL may have caught the meter's panic, and made an error of it.
		if cause := recover(); budget.exhausted() {
			outcome = errOverBudget
		} else if budget.failure != nil {
			outcome = budget.failure
		} else if cause != nil { // its text could quote the record, and errors are logged
			outcome = fmt.Errorf("running the constraints failed with an internal %T", cause)
		}
	}()
	if len(s.broken) > 0 || len(s.costly) > 0 {
		// The library asks this just before it runs a part's rules, and for some parts several times in a row.
		var lastHolder protoreflect.Message
		var lastPart protoreflect.Descriptor
		mayRun := func(holder protoreflect.Message, part protoreflect.Descriptor) bool {
			if s.broken[part] {
				return false
			}
			if holder != lastHolder || part != lastPart {
				lastHolder, lastPart = holder, part
				s.rehearse(holder, part, budget, limit)
			}
			return true
		}
		options = append(options, protovalidate.WithFilter(protovalidate.FilterFunc(mayRun)))
	}
	return s.validator.Validate(&meteredMessage{message.ProtoReflect(), budget}, options...)
}
