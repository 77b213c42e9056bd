package contract

import (
	"errors"
	"fmt"
	"slices"

	"schemagate/internal/config"
	"schemagate/internal/problem"
	"schemagate/registry"
)

// encryptingRule names a rule that encrypts fields and that the topic does not
// skip, or returns "". The gateway has no keys, so it cannot write JSON under such a rule.
func encryptingRule(topic *config.Topic, schema *registry.Schema) string {
	return firstNotSkipped(topic, schema.EncryptionRules())
}

func firstNotSkipped(topic *config.Topic, names []string) string {
	for _, name := range names {
		if !slices.Contains(topic.SkipRules, name) {
			return name
		}
	}
	return ""
}

// refusePlaintext is the answer to anything but wire format under a version that
// encrypts. It ends the whole request, because a dead letter would be plaintext too.
func (c *Contract) refusePlaintext() error {
	return problem.SchemaUnusable.New("version %d of subject %q takes no JSON, because its rule %q encrypts fields and the gateway has no keys. "+
		"Nothing was stored. Send each %s in Confluent's wire format, from a serializer that runs the rule",
		c.Version, c.Subject, c.encryptingRule, c.part)
}

// transforming picks out the error of a version that does not compile and that has
// a rule which changes records, such as encryption. For any other error it returns nil.
func (u Usage) transforming(err error) *registry.UnusableError {
	if unusable, ok := errors.AsType[*registry.UnusableError](err); ok && firstNotSkipped(u.Topic, unusable.Transforms()) != "" {
		return unusable
	}
	return nil
}

// NoFallbackError says that a version does not compile, and that no older one may
// be used in its place, because that would write in plaintext what this one encrypts.
type NoFallbackError struct{ *registry.UnusableError }

func (e NoFallbackError) Unwrap() error { return e.UnusableError }

// checkFallback returns a NoFallbackError or nil. An older version that encrypts
// too takes no JSON, so it is safe to fall back to.
func (u Usage) checkFallback(fallback *registry.Version, skipped *registry.UnusableError) error {
	if skipped == nil || fallback != nil && (fallback.Number >= skipped.Version || encryptingRule(u.Topic, fallback.Schema) != "") {
		return nil
	}
	explained := *skipped
	explained.Cause = fmt.Errorf("%w; no older version stands in, since it would write records without rule %q, which may encrypt them",
		skipped.Cause, firstNotSkipped(u.Topic, skipped.Transforms()))
	return NoFallbackError{&explained}
}
