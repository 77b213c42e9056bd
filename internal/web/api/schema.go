package api

import (
	"github.com/go-json-experiment/json"

	"schemagate/internal/contract"
	"schemagate/internal/inspect/schemacheck"
	"schemagate/internal/problem"
	"schemagate/internal/rollout"
	"schemagate/internal/web"
)

func schemaTarget(c *web.Context) (contract.Target, error) {
	q := parseQuery(c.Request(), "record")
	return contract.Target{Topic: c.Param("topic"), Record: q.values.Get("record")}, q.err
}

func (h *Handlers) showSchema(c *web.Context) error {
	target, err := schemaTarget(c)
	if err != nil {
		return err
	}
	status, err := h.Rollout.Status(c.Request().Context(), c.Settings, c.Scope(), target)
	if err != nil {
		return err
	}
	return writeOK(c, status)
}

func (h *Handlers) checkSchema(c *web.Context) error {
	const bodyBytes = 4 << 20
	target, err := schemaTarget(c)
	if err != nil {
		return err
	}
	// Unknown members are ignored, since a body that was made for a registry may have metadata and rules too.
	proposal, err := readOptional[schemacheck.Proposal](c, bodyBytes, `{"schema":"…"}, with schemaType and references as a registry takes them`)
	if err != nil {
		return err
	}
	result, err := h.SchemaChecker.Check(c.Request().Context(), c.Settings, c.Scope(), target, proposal)
	if err != nil {
		return err
	}
	return writeOK(c, result)
}

func (h *Handlers) promote(c *web.Context) error {
	type promotion struct {
		Force   bool `json:"force"`
		Version *int `json:"version"`
	}
	return takeRolloutStep(c, `empty, or {"version":2,"force":true} with both optional`, func(target contract.Target, by string, sent promotion) (rollout.Status, error) {
		wanted := rollout.Promotion{By: by, Force: sent.Force}
		if sent.Version != nil {
			if wanted.Version = *sent.Version; wanted.Version < 1 {
				return rollout.Status{}, problem.BadRequest.New("version must be 1 or more; leave it out to promote the newest")
			}
		}
		return h.Rollout.Promote(c.Request().Context(), c.Settings, target, wanted)
	})
}

func (h *Handlers) rollback(c *web.Context) error {
	return takeRolloutStep(c, "empty, or {}", func(target contract.Target, by string, _ struct{}) (rollout.Status, error) {
		return h.Rollout.Rollback(c.Request().Context(), c.Settings, target, by, nil)
	})
}

func takeRolloutStep[Body any](c *web.Context, shape string, step func(contract.Target, string, Body) (rollout.Status, error)) error {
	const bodyBytes = 16 << 10
	target, err := schemaTarget(c)
	if err != nil {
		return err
	}
	sent, err := readOptional[Body](c, bodyBytes, shape, json.RejectUnknownMembers(true))
	if err != nil {
		return err
	}
	status, err := step(target, c.Caller.Name, sent)
	if err != nil {
		return err
	}
	return writeOK(c, status)
}
