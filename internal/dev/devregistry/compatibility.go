package devregistry

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"schemagate/validate"
)

var levels = []validate.Level{
	validate.LevelNone, validate.LevelBackward, validate.LevelBackwardTransitive,
	validate.LevelForward, validate.LevelForwardTransitive, validate.LevelFull, validate.LevelFullTransitive,
}

func (c *catalog) level(subject string) validate.Level {
	return cmp.Or(c.Levels[subject], c.Levels[wholeRegistry], validate.LevelBackward)
}

// IncompatibleError says that a schema breaks its subject's compatibility level.
type IncompatibleError struct {
	Subject string
	Level   validate.Level
	Reasons []string
}

// Error starts as Confluent's message does, which clients and people search for.
func (e *IncompatibleError) Error() string {
	return fmt.Sprintf("Schema being registered is incompatible with an earlier schema for subject %q under %s, details: [%s]",
		e.Subject, e.Level, strings.Join(e.Reasons, "; "))
}

func (c *catalog) enforce(subject string, candidate content) error {
	if reasons := c.incompatibilities(subject, candidate, c.versionsToFit(subject)); len(reasons) > 0 {
		return &IncompatibleError{Subject: subject, Level: c.level(subject), Reasons: reasons}
	}
	return nil
}

// versionsToFit returns the live versions that a new one must be compatible with.
func (c *catalog) versionsToFit(subject string) []version {
	versions, err := c.versions(subject, false)
	if err != nil || c.level(subject).Transitive() {
		return versions
	}
	return versions[len(versions)-1:]
}

// incompatibilities returns why the candidate is not compatible with the newest version that
// it does not fit. A comparison that fails counts as a reason, so that nothing passes
// unchecked. The user can set the level to NONE to get past it.
func (c *catalog) incompatibilities(subject string, candidate content, versions []version) []string {
	proposed, proposedErr := c.source(candidate)
	for _, v := range slices.Backward(versions) {
		earlier, earlierErr := c.source(c.Schemas[v.ID].content)
		reasons, err := c.level(subject).Breaches(proposed, earlier, v.Number)
		if err := cmp.Or(proposedErr, earlierErr, err); err != nil {
			return []string{fmt.Sprintf("the new schema could not be compared with version %d: %v", v.Number, err)}
		}
		if len(reasons) > 0 {
			return reasons
		}
	}
	return nil
}

type verdictReply struct {
	Compatible bool `json:"is_compatible"`
	// Messages is nil, and so left out, unless the request is verbose.
	Messages []string `json:"messages,omitzero"`
}

func checkCompatibility(c *catalog, r *http.Request) (verdictReply, error) {
	request, err := readSchemaRequest(r)
	if err != nil {
		return verdictReply{}, err
	}
	versions, err := versionsToCheck(c, r)
	if err != nil {
		return verdictReply{}, err
	}
	candidate, err := c.prepare(request.content)
	if err != nil {
		return verdictReply{}, err
	}
	reasons := c.incompatibilities(r.PathValue("subject"), candidate.content, versions)
	reply := verdictReply{Compatible: len(reasons) == 0}
	if flag(r, "verbose") {
		reply.Messages = append([]string{}, reasons...)
	}
	return reply, nil
}

// versionsToCheck returns no versions for a subject that is not registered. That is an error
// only if the request names a version number.
func versionsToCheck(c *catalog, r *http.Request) ([]version, error) {
	subject := r.PathValue("subject")
	if r.PathValue("version") == "" {
		return c.versionsToFit(subject), nil
	}
	number, err := versionNumber(r)
	if err != nil {
		return nil, err
	}
	if number == latest && len(c.versionsToFit(subject)) == 0 {
		return nil, nil
	}
	v, err := c.version(subject, number, false)
	return []version{v}, err
}
