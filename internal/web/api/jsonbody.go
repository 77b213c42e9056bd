package api

import (
	"bytes"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/problem"
	"schemagate/internal/web"
)

// readFields decodes a JSON object. It refuses unknown fields and any query. Otherwise a
// dry_run in the wrong place, or a misspelt filter, would act on every dead letter.
func readFields[Body any](c *web.Context, into *Body, fields string) error {
	if c.Request().URL.RawQuery != "" {
		return problem.BadRequest.New("this route takes no query; its body must have %s", fields)
	}
	body, err := c.ReadBody(c.Settings.Limits.BodyBytes)
	if err != nil {
		return err
	}
	defer body.Release()
	if err := body.ReserveDecoded(); err != nil {
		return err
	}
	err = json.Unmarshal(bytes.TrimPrefix(body.Bytes(), []byte("\uFEFF")), into, json.RejectUnknownMembers(true))
	if err == nil {
		return nil
	}
	// The decoder's own message is not used, because it may quote values.
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok && wrong.JSONPointer != "" {
		mistake := "has the wrong type"
		if errors.Is(err, json.ErrUnknownName) {
			mistake = "is not a field of this route"
		}
		return problem.BadRequest.New("%.80q %s; the body must have %s", wrong.JSONPointer, mistake, fields)
	}
	if broken, ok := errors.AsType[*jsontext.SyntacticError](err); ok && len(body.Bytes()) > 0 {
		return problem.BadRequest.New("the body is not well-formed JSON, at byte %d", broken.ByteOffset)
	}
	return problem.BadRequest.New("the body must be a JSON object with %s", fields)
}

// readOptional decodes a body of at most limit bytes. An empty body gives the zero value.
// shape tells the caller of a wrong body what it must be.
func readOptional[Body any](c *web.Context, limit int, shape string, options ...json.Options) (sent Body, _ error) {
	bodyBytes := c.Settings.Limits.BodyBytes
	body, err := c.ReadBody(min(limit, bodyBytes))
	if problem.Is(err, problem.TooLarge) && limit < bodyBytes {
		return sent, problem.TooLarge.New("the body is over %d bytes", limit)
	} else if err != nil {
		return sent, err
	}
	defer body.Release()
	if err := body.ReserveDecoded(); err != nil {
		return sent, err
	}
	if text := bytes.TrimSpace(bytes.TrimPrefix(body.Bytes(), []byte("\uFEFF"))); len(text) > 0 && json.Unmarshal(text, &sent, options...) != nil {
		return sent, problem.BadRequest.New("the body must be %s", shape)
	}
	return sent, nil
}
