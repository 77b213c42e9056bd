package console

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"schemagate/internal/ingest"
	"schemagate/internal/problem"
	"schemagate/internal/rollout"
)

func (v *visit) order() ingest.Order {
	return ingest.Order{Topic: v.topic, Producer: v.form.Get("producer"), By: v.caller.Name, Reason: v.form.Get("reason")}
}

func (s *server) halt(v *visit) error {
	if _, err := s.Pipeline.Halt(v.Request().Context(), v.order()); err != nil {
		return err
	}
	return v.done(topicURL(v.topic), "Halted.")
}

func (s *server) resume(v *visit) error {
	lifted, left, err := s.Pipeline.Resume(v.Request().Context(), v.order())
	if err != nil {
		return err
	}
	return v.done(topicURL(v.topic), "Lifted %s; %d left in force.", count(int64(len(lifted)), "halt"), len(left))
}

func (v *visit) target() rollout.Target {
	return rollout.Target{Topic: v.topic, Record: strings.TrimSpace(v.form.Get("record"))}
}

var stalePage = problem.Kind{Name: "stale-page", Status: http.StatusConflict, Title: "The rollout has moved on"}

// rolloutAsShown refuses a form that was drawn for other versions than today's,
// as after a second click, or a colleague's change.
func (s *server) rolloutAsShown(v *visit) error {
	status, err := s.Rollout.Status(v.Request().Context(), s.scope(v), v.target())
	if err != nil {
		return err
	}
	if v.form.Get("shown") != versionsOf(status) {
		return stalePage.New("Nothing was changed, because the versions are no longer those on the page. Version %d is active now.", status.Active.Version)
	}
	return nil
}

func versionsOf(status rollout.Status) string {
	versions := strconv.Itoa(status.Active.Version)
	if status.Candidate != nil {
		versions += "-" + strconv.Itoa(status.Candidate.Version.Version)
	}
	return versions
}

func (s *server) promote(v *visit) error {
	if err := s.rolloutAsShown(v); err != nil {
		return err
	}
	return v.reportRollout(s.Rollout.Promote(v.Request().Context(), v.target(), v.caller.Name, v.form.Get("force") == "true"))
}

func (s *server) rollback(v *visit) error {
	if err := s.rolloutAsShown(v); err != nil {
		return err
	}
	return v.reportRollout(s.Rollout.Rollback(v.Request().Context(), v.target(), v.caller.Name))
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
