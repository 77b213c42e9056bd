package contract

import (
	"context"
	"errors"

	"schemagate/internal/config"
	"schemagate/internal/problem"
	"schemagate/registry"
)

// maxMisses bounds the names that a StoredCheck asks for in vain. Bytes that are not in wire format
// can look as if each record named another schema, and the registry cannot be asked millions of times.
const maxMisses = 32

var errTooManyMisses = problem.UnknownSchema.New("they name more than %d different schemas that the topic does not have, so the rest were not looked up", maxMisses)

// lookups is what a StoredCheck has learned from the registry. It is asked for each record, so it holds the answers that say "no" too.
type lookups struct {
	valueSubject, keySubject string
	contracts                map[namedIn]answer[*Contract]
	writers                  map[SchemaName]answer[*registry.Schema]
	misses                   int
	lastValue                *Contract          // Most records name the same schema as the one before.
	listings                 map[string]listing // by subject
	recent
}

// recent is what may be out of date for records that were fetched after it was learned.
type recent struct {
	keySubjectExists *bool
	active           *answer[*Contract]
	activeConfirmed  bool
	// rechecked is the subject whose listing is known to be up to date.
	rechecked string
}

// listing has all the schema ids that a subject had while its latest version was this one.
type listing struct {
	latest *registry.Version
	ids    map[int]bool
}

type namedIn struct {
	subject string
	name    SchemaName
}

type answer[Found any] struct {
	found Found
	err   error
}

func newLookups(topic string) lookups {
	return lookups{
		valueSubject: Value.Subject(topic), keySubject: Key.Subject(topic),
		contracts: map[namedIn]answer[*Contract]{}, writers: map[SchemaName]answer[*registry.Schema]{}, listings: map[string]listing{},
	}
}

// ExpectNewer says that the next records may have been written after the earlier ones were judged.
func (s *StoredCheck) ExpectNewer() { s.recent = recent{} }

// IsOutage reports whether a record has no verdict only for now.
func IsOutage(err error) bool {
	return problem.Is(err, problem.RegistryUnavailable, problem.KafkaUnavailable)
}

// subjectOf returns the subject that a framed value must belong to, or "" if it can belong to none.
func (s *StoredCheck) subjectOf(ctx context.Context, frame Frame) (string, error) {
	request := &s.check.request
	if request.Topic.SubjectStrategy == config.ByTopic {
		return s.valueSubject, nil
	}
	writer, err := s.writerOf(ctx, frame.SchemaName)
	if writer == nil {
		return "", err
	}
	payload, _ := frame.payload(writer.Compiled.Format()) // If the header is bad, so is the record.
	subject, _ := Target{request.Target.Topic, recordName(writer.Compiled, payload, s.check.limits)}.Subject(request.Topic)
	return subject, nil
}

// writerOf returns the named schema whatever its subject, or nil if the registry has none.
func (s *StoredCheck) writerOf(ctx context.Context, name SchemaName) (*registry.Schema, error) {
	if known, ok := s.writers[name]; ok {
		return known.found, known.err
	} else if s.misses >= maxMisses {
		return nil, errTooManyMisses
	}
	schema, err := name.schema(ctx, s.check.judge.options.Registry)
	if err = s.settle(s.valueSubject, err); !IsOutage(err) {
		s.writers[name] = answer[*registry.Schema]{schema, err}
	}
	return schema, err
}

// settle counts a "not found" as a miss and not as an error.
func (s *StoredCheck) settle(subject string, err error) error {
	if errors.Is(err, registry.ErrNotFound) {
		s.misses++
	} else if err != nil {
		return RegistryProblem(subject, err)
	}
	return nil
}

// namedContract returns nil if the name is not that of a live version of the subject.
func (s *StoredCheck) namedContract(ctx context.Context, part Part, subject string, name SchemaName) (contract *Contract, _ error) {
	if last := s.lastValue; last != nil && last.ID == name.ID && name.GUID == "" && last.Subject == subject {
		return last, nil
	}
	if known, ok := s.contracts[namedIn{subject, name}]; ok {
		if part == Value {
			s.lastValue = known.found
		}
		return known.found, known.err
	}
	if s.misses >= maxMisses {
		if name.GUID != "" {
			return nil, errTooManyMisses
		} else if ids, err := s.idsOf(ctx, subject); !ids[name.ID] {
			return nil, err
		}
	}
	version, err := name.version(ctx, s.check.judge.options.Registry, subject)
	if err = s.settle(subject, err); version != nil {
		contract, err = s.check.contractOf(part, version)
	}
	if !IsOutage(err) {
		s.contracts[namedIn{subject, name}] = answer[*Contract]{contract, err}
	}
	return contract, err
}

// idsOf costs a request for each version, and then settles any number of ids.
func (s *StoredCheck) idsOf(ctx context.Context, subject string) (map[int]bool, error) {
	cache, ids := s.check.judge.options.Registry, map[int]bool{}
	last, listed := s.listings[subject]
	if listed && s.rechecked == subject {
		return last.ids, nil
	}
	latest, _ := cache.Recheck(ctx, subject) // A subject that is missing has no ids.
	if listed && latest == last.latest {
		s.rechecked = subject
		return last.ids, nil
	}
	numbers, err := cache.Versions(ctx, subject)
	for i := 0; i < len(numbers) && !errors.Is(err, registry.ErrUnavailable); i++ {
		var version *registry.Version
		if version, err = cache.Version(ctx, subject, numbers[i]); err == nil {
			ids[version.ID] = true
		} else if unusable, ok := errors.AsType[*registry.UnusableError](err); ok {
			ids[unusable.ID] = true
		}
	}
	if errors.Is(err, registry.ErrUnavailable) {
		return nil, RegistryProblem(subject, err)
	}
	s.listings[subject], s.rechecked = listing{latest, ids}, subject
	return ids, nil
}

func (s *StoredCheck) hasKeySubject(ctx context.Context) (bool, error) {
	if s.keySubjectExists == nil {
		latest, err := s.check.judge.options.Registry.Optional(ctx, s.keySubject)
		if errors.Is(err, registry.ErrUnavailable) {
			return false, RegistryProblem(s.keySubject, err)
		}
		s.keySubjectExists = new(latest != nil || err != nil)
	}
	return *s.keySubjectExists, nil
}

// activeContract returns the contract for values that name no version. With confirm, it first
// looks once for a version that has just been registered or promoted.
func (s *StoredCheck) activeContract(ctx context.Context, confirm bool) (contract *Contract, _ error) {
	if s.active != nil && (s.activeConfirmed || !confirm) {
		return s.active.found, s.active.err
	}
	options, request := &s.check.judge.options, &s.check.request
	find := options.Rollouts.Versions
	if confirm {
		_, _ = options.Registry.Recheck(ctx, s.valueSubject) // If that fails, what is cached holds.
		find = options.Rollouts.FreshVersions
	}
	var versions Versions
	err := problem.UnknownSchema.New("they carry no schema id, so it is not known which of the topic's subjects each belongs to")
	if request.Topic.SubjectStrategy == config.ByTopic {
		versions, err = find(ctx, request.Topic, request.Target.Topic, s.valueSubject)
	}
	switch {
	case errors.Is(err, registry.ErrNotFound):
		err = request.Target.NotRegistered(request.Topic, s.valueSubject)
	case err != nil:
		err = RegistryProblem(s.valueSubject, err)
	default:
		contract, err = s.check.contractOf(Value, versions.Active)
	}
	if !IsOutage(err) {
		s.active, s.activeConfirmed = &answer[*Contract]{contract, err}, confirm
	}
	return contract, err
}
