package ingest

import (
	"context"
	"errors"
	"slices"

	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/kafka"
	"schemagate/internal/problem"
	"schemagate/internal/rollout"
	"schemagate/registry"
	"schemagate/validate"
)

// Warm loads the schemas of a topic, so that its first request does not wait
// for the registry and does not depend on it.
func (p *Pipeline) Warm(ctx context.Context, name string) error {
	settings := p.options.Config.Now()
	topic, err := findTopic(settings.Topics, name)
	if err != nil {
		return err
	}
	batch := newBatch(p, settings, topic, &Request{Topic: name}, nil)
	defer batch.release()
	if topic.SubjectStrategy != config.ByTopic {
		return batch.resolveKey(ctx)
	}
	return batch.check(ctx)
}

// resolve finds the contracts for the batch's values and keys.
func (b *batch) resolve(ctx context.Context) (err error) {
	if b.subject, err = (contract.Target{Topic: b.request.Topic, Record: b.request.RecordName}).Subject(b.topic); err != nil {
		return err
	}
	if b.standing, err = b.rollouts().Standing(ctx, b.topic, b.request.Topic, b.subject); errors.Is(err, registry.ErrNotFound) {
		return b.missingSubject(ctx)
	} else if err != nil {
		return rollout.RegistryProblem(b.subject, err)
	}
	if b.value, err = b.choose(ctx, b.standing.Active, b.request.ValueSchema, valueRole); err != nil {
		return err
	}
	if err := b.checkRecordName(); err != nil {
		return err
	}
	return b.resolveKey(ctx)
}

// resolveKey runs even for keyless records, so that whether the topic has a key
// schema is known before any outage of the registry.
func (b *batch) resolveKey(ctx context.Context) error {
	subject := b.request.Topic + "-key"
	active, err := b.registry().Optional(ctx, subject)
	if active == nil && err == nil && b.request.KeySchema != (contract.SchemaChoice{}) {
		// The caller knows of a key schema, so it may just have been registered.
		if active, err = b.registry().Latest(ctx, subject); errors.Is(err, registry.ErrNotFound) {
			return problem.UnknownSchema.New("the request names a key schema, but subject %q is not registered", subject)
		}
	}
	if active != nil || b.registry().Problem(subject) != nil {
		active, err = b.rollouts().KeyVersion(ctx, b.topic, subject)
	}
	switch {
	case err != nil:
		return rollout.RegistryProblem(subject, err)
	case active != nil:
		b.key, err = b.choose(ctx, active, b.request.KeySchema, keyRole)
	}
	return err
}

// choose returns the contract for the version that the caller asked for.
func (b *batch) choose(ctx context.Context, active *registry.Version, choice contract.SchemaChoice, role role) (*terms, error) {
	version, subject := active, active.Subject
	var err error
	switch {
	case choice.ID != 0 && choice.ID != active.ID:
		if version, err = b.registry().WithID(ctx, subject, choice.ID); errors.Is(err, registry.ErrNotFound) {
			return nil, problem.UnknownSchema.New("schema id %d is not a version of subject %q", choice.ID, subject)
		}
	case choice.Version != 0 && choice.Version != active.Number:
		if version, err = b.registry().Version(ctx, subject, choice.Version); errors.Is(err, registry.ErrNotFound) {
			return nil, problem.UnknownSchema.New("subject %q has no version %d; its active version is %d", subject, choice.Version, active.Number)
		}
	case choice.ID == 0 && choice.Text != "":
		if version, err = b.registry().Lookup(ctx, subject, choice.Format, choice.Text); errors.Is(err, registry.ErrNotFound) {
			return nil, problem.UnknownSchema.New("the inline schema is not a version of subject %q; the gateway never registers one, so register it first", subject)
		}
	}
	if err != nil {
		return nil, rollout.RegistryProblem(subject, err)
	}
	if choice.Version != 0 && choice.ID == 0 {
		err = b.admitExactly(ctx, version, role)
	} else {
		err = b.admit(ctx, version, role)
	}
	if err != nil {
		return nil, err
	}
	return b.contract(version, role)
}

func (b *batch) contract(version *registry.Version, role role) (*terms, error) {
	found, err := b.pipeline.contracts.get(contractKey{b.topic, version, role}, b.settings, b.pipeline.options.Logger)
	if err != nil {
		return nil, problem.SchemaUnusable.New("version %d of subject %q cannot be used: %v", version.Number, version.Subject, err)
	}
	return found, nil
}

// checkRecordName keeps ?record= from naming just any subject, such as another
// topic's laxer one, whose schema is not of that record.
func (b *batch) checkRecordName() error {
	if b.topic.SubjectStrategy == config.ByTopic {
		return nil
	}
	names := b.value.version.Compiled.RecordNames()
	untitled := len(names) == 0 && b.value.name.Format == validate.JSONSchema && b.topic.SubjectStrategy == config.ByTopicRecord
	if untitled || slices.Contains(names, b.request.RecordName) {
		return nil
	}
	return problem.UnknownSchema.New("the schema of subject %q does not describe a record named %q", b.subject, b.request.RecordName)
}

// missingSubject tells a caller's mistake from an operator's.
func (b *batch) missingSubject(ctx context.Context) error {
	if b.topic.SubjectStrategy != config.ByTopic {
		return problem.UnknownSchema.New("no record named %q is registered: there is no subject %q", b.request.RecordName, b.subject)
	}
	if b.topic.IsGlob() {
		if _, err := b.kafka().Topic(ctx, b.request.Topic); errors.Is(err, kafka.ErrUnknownTopic) {
			return problem.UnknownTopic.New("there is no topic %s, and no subject %s in the registry", b.request.Topic, b.subject)
		}
	}
	return problem.SchemaUnusable.New("subject %q is not registered, so topic %s has no schema to check against", b.subject, b.request.Topic)
}
