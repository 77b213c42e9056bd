package console

import (
	"strings"

	"schemagate/internal/deadletter"
	"schemagate/internal/deadletter/replay"
	"schemagate/internal/problem"
)

const (
	// lettersPerReview limits one confirmation, whose form lists the id of each letter that it covers.
	lettersPerReview = 1000
	refusalsShown    = 5
)

// reviewPage says what a replay or discard of several letters will do. Its form holds their
// ids, so that a letter that arrives in the meantime is not included without being seen.
type reviewPage struct {
	Discard bool
	IDs     []string
	Patch   string
	// Ready letters would be replayed or discarded, and Refused ones stay open.
	Ready, Refused, Resolved int64
	Refusals                 []deadletter.Result
	// More says that the filter matches letters beyond these.
	More bool
}

func (v *visit) selection() deadletter.Request {
	return deadletter.Request{Scope: v.Scope(), Topic: v.topic, IDs: v.form["id"], By: v.Caller.Name, Reason: v.form.Get("reason"), Limit: lettersPerReview}
}

func (v *visit) patch() (fix replay.Fix) {
	if patch := strings.TrimSpace(v.textarea("patch")); patch != "" {
		fix.Patch = []byte(patch)
	}
	return fix
}

func (h *Handlers) review(v *visit) (err error) {
	action, all := strings.CutSuffix(v.form.Get("action"), "-all")
	request := v.selection()
	request.DryRun = true
	if all {
		filter, err := filterOf(v.form).parse()
		if err != nil {
			return err
		}
		request.IDs, request.Filter = nil, &filter
	} else if len(request.IDs) == 0 {
		return v.done(filterOf(v.form).url(v.topic, ""), "Nothing was selected. Tick the dead letters to %.10s first.", action)
	}
	page := reviewPage{Discard: action == "discard", IDs: request.IDs, Patch: v.textarea("patch")}
	var outcome deadletter.Outcome
	if page.Discard {
		outcome, err = h.DeadLetters.Discard(v.Request().Context(), v.Settings, request)
	} else {
		outcome, err = h.Replayer.Replay(v.Request().Context(), v.Settings, request, v.patch())
	}
	if err == nil {
		page.describe(outcome)
	} else if all {
		return err
	}
	return render(v, "review.html", frame{Title: "Review", Tab: "dead-letters", Failure: err}, page)
}

func (p *reviewPage) describe(outcome deadletter.Outcome) {
	p.IDs, p.More = nil, outcome.Cursor != ""
	for _, result := range outcome.Results {
		p.IDs = append(p.IDs, result.ID)
		switch result.Status {
		case deadletter.StatusReplayed, deadletter.StatusDiscarded:
			p.Ready++
		case deadletter.StatusAlreadyResolved:
			p.Resolved++
		default:
			if p.Refused++; p.Refused <= refusalsShown {
				p.Refusals = append(p.Refusals, result)
			}
		}
	}
}

func (h *Handlers) replayLetters(v *visit) error {
	outcome, err := h.Replayer.Replay(v.Request().Context(), v.Settings, v.selection(), v.patch())
	return v.reportOutcome("Replayed", outcome, err)
}

func (h *Handlers) discardLetters(v *visit) error {
	request := v.selection()
	if strings.TrimSpace(request.Reason) == "" {
		return problem.BadRequest.New("Nothing was discarded: give a reason, for the history.")
	}
	outcome, err := h.DeadLetters.Discard(v.Request().Context(), v.Settings, request)
	return v.reportOutcome("Discarded", outcome, err)
}

func (v *visit) reportOutcome(verb string, outcome deadletter.Outcome, err error) error {
	var tally reviewPage
	tally.describe(outcome)
	notice := verb + " " + count(tally.Ready, "dead letter") + "."
	if tally.Refused > 0 {
		notice += " Left open: " + number(tally.Refused) + "."
	}
	if tally.Resolved > 0 {
		notice += " Dealt with already: " + number(tally.Resolved) + "."
	}
	if err != nil {
		return problem.Of(err).Kind.New("%s Then it stopped: %s", notice, whyMissing(err))
	}
	if tally.More {
		notice += " The rest were not reached."
	}
	return v.done(lettersURL(v.topic), "%s", notice)
}
