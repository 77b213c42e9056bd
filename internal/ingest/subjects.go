package ingest

import (
	"context"
	"errors"
	"slices"

	"schemagate/internal/broker"
	"schemagate/internal/config"
	"schemagate/internal/problem"
	"schemagate/registry"
	"schemagate/validate"
)

// maxRecordName keeps callers from making up subjects of any length.
const maxRecordName = 255

// valueSubject names the subject that a request's values are held to.
func valueSubject(topic *config.Topic, request *Request) (string, error) {
	switch name := request.RecordName; {
	case len(name) > maxRecordName || name == "." || name == "..":
		return "", problem.BadRequest.New("the record name is not one that a schema can have")
	case topic.SubjectStrategy == config.ByTopic:
		return request.Topic + "-value", nil
	case name == "":
		return "", problem.BadRequest.New("topic %s has subject_strategy: %s, so name the record with ?record=FULL_NAME",
			request.Topic, topic.SubjectStrategy)
	case topic.SubjectStrategy == config.ByRecord:
		return name, nil
	default:
		return request.Topic + "-" + name, nil
	}
}

// Warm loads the schemas of a topic, so that its first request does not wait
// for the registry and does not depend on it.
func (p *Pipeline) Warm(ctx context.Context, name string) error {
	topic, err := p.Topic(name)
	if err != nil {
		return err
	}
	batch := newBatch(p, topic, &Request{Topic: name}, nil)
	defer batch.release()
	if topic.SubjectStrategy != config.ByTopic {
		return batch.resolveKey(ctx)
	}
	return batch.resolve(ctx)
}

// resolve finds the contracts for the batch's values and keys.
func (b *batch) resolve(ctx context.Context) (err error) {
	if b.subject, err = valueSubject(b.topic, b.request); err != nil {
		return err
	}
	active, err := b.registry().Latest(ctx, b.subject)
	if errors.Is(err, registry.ErrNotFound) {
		return b.missingSubject(ctx)
	} else if err != nil {
		return registryProblem(b.subject, err)
	}
	if b.value, err = b.choose(ctx, active, b.request.ValueSchema, valueRole); err != nil {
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
	if active == nil && err == nil && b.request.KeySchema != (SchemaChoice{}) {
		// The caller knows of a key schema, so it may just have been registered.
		if active, err = b.registry().Latest(ctx, subject); errors.Is(err, registry.ErrNotFound) {
			return problem.UnknownSchema.New("the request names a key schema, but subject %q is not registered", subject)
		}
	}
	switch {
	case err != nil:
		return registryProblem(subject, err)
	case active != nil:
		b.key, err = b.choose(ctx, active, b.request.KeySchema, keyRole)
	}
	return err
}

// choose returns the contract for the version that the caller asked for.
func (b *batch) choose(ctx context.Context, active *registry.Version, choice SchemaChoice, role role) (*contract, error) {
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
		return nil, registryProblem(subject, err)
	}
	return b.contract(version, role)
}

func (b *batch) contract(version *registry.Version, role role) (*contract, error) {
	found, err := b.pipeline.contracts.get(contractKey{b.topic, version, role}, b.limits())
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
		if _, err := b.kafka().Topic(ctx, b.request.Topic); errors.Is(err, broker.ErrUnknownTopic) {
			return problem.UnknownTopic.New("there is no topic %s, and no subject %s in the registry", b.request.Topic, b.subject)
		}
	}
	return problem.SchemaUnusable.New("subject %q is not registered, so topic %s has no schema to check against", b.subject, b.request.Topic)
}

// refreshed looks for versions registered since the last refresh, so that a
// producer that registers and then ships is not refused meanwhile. It reports
// whether the batch now has another contract.
func (b *batch) refreshed(ctx context.Context) bool {
	newer := func(current **contract, choice SchemaChoice, role role) bool {
		if *current == nil || choice != (SchemaChoice{}) {
			return false
		}
		version, err := b.registry().Recheck(ctx, (*current).name.Subject)
		if err != nil || version.ID == (*current).name.ID {
			return false
		}
		next, err := b.contract(version, role)
		if err == nil {
			*current = next
		}
		return err == nil
	}
	newerValue := newer(&b.value, b.request.ValueSchema, valueRole)
	return newer(&b.key, b.request.KeySchema, keyRole) || newerValue
}

func registryProblem(subject string, err error) error {
	if unusable, ok := errors.AsType[*registry.UnusableError](err); ok {
		return problem.SchemaUnusable.New("%v", unusable)
	}
	return problem.RegistryUnavailable.New("subject %q is not in the gateway's cache: %v", subject, err)
}
