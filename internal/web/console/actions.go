package console

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"schemagate/internal/contract"
	"schemagate/internal/halt"
	"schemagate/internal/problem"
	"schemagate/internal/rollout"
)

func (v *visit) command() halt.Command {
	return halt.Command{Topic: v.topic, Producer: v.form.Get("producer"), By: v.Caller.Name, Reason: v.form.Get("reason")}
}

func (h *Handlers) halt(v *visit) error {
	_, warning, err := h.Halts.Halt(v.Request().Context(), v.Settings, v.command())
	if err != nil {
		return err
	}
	if warning != "" {
		return v.redirect(topicURL(v.topic), notice{Warns: true, Text: "Halted, but " + warning + "."})
	}
	return v.done(topicURL(v.topic), "Halted.")
}

func (h *Handlers) resume(v *visit) error {
	lifted, left, err := h.Halts.Resume(v.Request().Context(), v.Settings, v.command())
	if err != nil {
		return err
	}
	return v.done(topicURL(v.topic), "Lifted %s; %d left in force.", count(int64(len(lifted)), "halt"), len(left))
}

func (v *visit) target() contract.Target {
	return contract.Target{Topic: v.topic, Record: strings.TrimSpace(v.form.Get("record"))}
}

var stalePage = problem.Kind{Name: "stale-page", Status: http.StatusConflict, Title: "The rollout has moved on"}

// shownCandidate returns the candidate version that the form's page showed, or 0. It refuses
// the form if the active version has changed since, as after a second click or a colleague's
// change. A version that was registered since makes no difference.
func (h *Handlers) shownCandidate(v *visit) (int, error) {
	status, err := h.Rollout.Status(v.Request().Context(), v.Settings, v.Scope(), v.target())
	if err != nil {
		return 0, err
	}
	active, shown, _ := strings.Cut(v.form.Get("shown"), "-")
	candidate, _ := strconv.Atoi(shown) // A page with no candidate gives 0.
	if active != strconv.Itoa(status.Active.Version) || candidate != 0 && (status.Candidate == nil || candidate > status.Candidate.Version.Version) {
		return 0, stalePage.New("Nothing was changed, because the versions are no longer those on the page. Version %d is active now.", status.Active.Version)
	}
	return candidate, nil
}

func versionsOf(status rollout.Status) string {
	versions := strconv.Itoa(status.Active.Version)
	if status.Candidate != nil {
		versions += "-" + strconv.Itoa(status.Candidate.Version.Version)
	}
	return versions
}

// unpromotedPage offers to force a promotion that was refused.
type unpromotedPage struct {
	Shown, Record string
	Version       int
}

func (h *Handlers) promote(v *visit) error {
	version, err := h.shownCandidate(v)
	if err != nil {
		return err
	} else if version < 1 {
		return stalePage.New("Nothing was changed, because the page showed no candidate.")
	}
	status, err := h.Rollout.Promote(v.Request().Context(), v.Settings, v.target(), rollout.Promotion{By: v.Caller.Name, Version: version, Force: v.form.Get("force") == "true"})
	if err != nil && problem.Of(err).Kind == problem.CandidateFailing {
		return render(v, "unpromoted.html", frame{Title: "Not promoted", Failure: err}, unpromotedPage{v.form.Get("shown"), v.target().Record, version})
	}
	return v.reportRollout(status, err)
}

func (h *Handlers) rollback(v *visit) error {
	if _, err := h.shownCandidate(v); err != nil {
		return err
	}
	return v.reportRollout(h.Rollout.Rollback(v.Request().Context(), v.Settings, v.target(), v.Caller.Name))
}

func (v *visit) reportRollout(status rollout.Status, err error) error {
	if err != nil {
		return err
	}
	location := topicURL(v.topic)
	if record := v.target().Record; record != "" {
		location += "?record=" + url.QueryEscape(record)
	}
	return v.done(location, "Version %d is now active.", status.Active.Version)
}
