package contract

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/problem"
	"schemagate/registry"
)

// maxMisses bounds the names that a StoredCheck asks for in vain. Bytes that are not in wire format
// can look as if each record named another schema, and the registry cannot be asked millions of times.
const maxMisses = 32

var (
	errTooManyMisses = problem.UnknownSchema.New("they name more than %d different schemas that the topic does not have, so the rest were not looked up", maxMisses)
	errNameDenied    = problem.UnknownSchema.New("the registry denies access to the schema that they name")
	errNoRecordName  = problem.UnknownSchema.New("they carry no schema id, so it is not known which of the topic's subjects each belongs to")
)

// lookups is what a StoredCheck has learned from the registry. It is asked for each record, so it holds the answers that say "no" too.
type lookups struct {
	valueSubject, keySubject string
	contracts                map[namedIn]answer[*Contract]
	lastValue                *Contract // Most records name the same schema as the one before.
	writers                  map[SchemaName]answer[*registry.Schema]
	misses                   int
	// By subject: its latest version when it was last confirmed, and all its schema ids if they were needed.
	latest map[string]*registry.Version
	ids    map[string]map[int]bool
	recent
}

// recent is what holds only for the records that were fetched before some time.
type recent struct {
	fetched                time.Time
	confirmed              []string // subjects
	keySubjectExists       *bool
	activeValue, activeKey *activeAnswer
}

type namedIn struct {
	subject string
	name    SchemaName
}

type answer[Found any] struct {
	found Found
	err   error
}

type activeAnswer struct {
	answer[*Contract]
	isConfirmed bool
}

func newLookups(topic string) lookups {
	return lookups{
		valueSubject: Value.Subject(topic), keySubject: Key.Subject(topic), recent: recent{fetched: time.Now()},
		contracts: map[namedIn]answer[*Contract]{}, writers: map[SchemaName]answer[*registry.Schema]{},
		latest: map[string]*registry.Version{}, ids: map[string]map[int]bool{},
	}
}

// ExpectNewer says that the next records may have been written after the earlier ones were judged.
func (s *StoredCheck) ExpectNewer() { s.recent = recent{fetched: time.Now()} }

// IsOutage reports whether a record has no verdict only for now.
func IsOutage(err error) bool {
	return problem.Is(err, problem.RegistryUnavailable, problem.KafkaUnavailable)
}

// confirm comes before a record is blamed for what a subject lacks, since a producer may just have
// registered it. Unlike a request, a stored record can wait, so in an outage nothing is confirmed.
func (s *StoredCheck) confirm(ctx context.Context, subject string) error {
	if slices.Contains(s.confirmed, subject) {
		return nil
	}
	cache := s.check.judge.options.Registry
	_, err := cache.Confirm(ctx, registry.Refusal{Subject: subject, Judged: s.fetched, Faults: []string{"a stored record"}, Eager: true})
	if err == nil {
		err = cache.Ping(ctx)
	}
	if err != nil {
		return RegistryProblem(subject, err)
	}
	if latest, _ := cache.Latest(ctx, subject); latest != s.latest[subject] { // A subject that is missing has none.
		s.latest[subject] = latest
		delete(s.ids, subject)
		maps.DeleteFunc(s.contracts, func(in namedIn, known answer[*Contract]) bool { return in.subject == subject && known.found == nil })
	}
	s.confirmed = append(s.confirmed, subject)
	return nil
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
	if err = s.noteMiss(s.valueSubject, err); !IsOutage(err) {
		s.writers[name] = answer[*registry.Schema]{schema, err}
	}
	return schema, err
}

// noteMiss takes "not found" for an answer. Nor is a denial an outage: it is usual for another
// team's schema, and one such record must not hold up its partition for ever.
func (s *StoredCheck) noteMiss(subject string, err error) error {
	switch {
	case errors.Is(err, registry.ErrNotFound):
		s.misses++
	case errors.Is(err, registry.ErrDenied):
		s.misses++
		return errNameDenied
	case err != nil:
		return RegistryProblem(subject, err)
	}
	return nil
}

// namedContract returns nil if the name is not that of a live version of the subject.
func (s *StoredCheck) namedContract(ctx context.Context, part Part, subject string, name SchemaName) (*Contract, error) {
	if last := s.lastValue; last != nil && last.ID == name.ID && name.GUID == "" && last.Subject == subject {
		return last, nil
	}
	in := namedIn{subject, name}
	if known := s.contracts[in]; known.found != nil {
		if part == Value {
			s.lastValue = known.found
		}
		return known.found, nil
	}
	if _, lacked := s.contracts[in]; lacked || s.misses >= maxMisses {
		if err := s.confirm(ctx, subject); err != nil {
			return nil, err
		}
	}
	if known, ok := s.contracts[in]; ok {
		return nil, known.err
	}
	if s.misses >= maxMisses {
		if name.GUID != "" {
			return nil, errTooManyMisses
		} else if ids, err := s.idsOf(ctx, subject); !ids[name.ID] {
			return nil, err
		}
	}
	contract, err := s.lookUp(ctx, part, in)
	if !IsOutage(err) {
		s.contracts[in] = answer[*Contract]{contract, err}
	}
	return contract, err
}

func (s *StoredCheck) lookUp(ctx context.Context, part Part, in namedIn) (*Contract, error) {
	version, err := in.name.version(ctx, s.check.judge.options.Registry, in.subject)
	if version != nil {
		return s.check.contractOf(part, version)
	}
	if err = s.noteMiss(in.subject, err); errors.Is(err, errNameDenied) && in.name.GUID == "" {
		if ids, listingErr := s.idsOf(ctx, in.subject); !ids[in.name.ID] {
			return nil, listingErr
		}
	}
	return nil, err
}

// idsOf costs a request for each version, and then settles any number of ids.
func (s *StoredCheck) idsOf(ctx context.Context, subject string) (map[int]bool, error) {
	if ids, listed := s.ids[subject]; listed {
		return ids, nil
	}
	cache, ids := s.check.judge.options.Registry, map[int]bool{}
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
	s.ids[subject] = ids
	return ids, nil
}

// hasKeySubject confirms a "no" if a key has shown that its producer knows of one.
func (s *StoredCheck) hasKeySubject(ctx context.Context, expected bool) (bool, error) {
	if s.keySubjectExists == nil {
		latest, err := s.check.judge.options.Registry.Optional(ctx, s.keySubject)
		if errors.Is(err, registry.ErrUnavailable) {
			return false, RegistryProblem(s.keySubject, err)
		}
		s.keySubjectExists = new(latest != nil || err != nil)
	}
	if expected && !*s.keySubjectExists {
		if err := s.confirm(ctx, s.keySubject); err != nil {
			return false, err
		}
		*s.keySubjectExists = s.latest[s.keySubject] != nil
	}
	return *s.keySubjectExists, nil
}

// activeContract returns the contract for data that names no version. With confirmed, it first
// looks for a version that has just been registered or promoted.
func (s *StoredCheck) activeContract(ctx context.Context, part Part, confirmed bool) (contract *Contract, _ error) {
	known, subject := &s.activeValue, s.valueSubject
	if part == Key {
		known, subject = &s.activeKey, s.keySubject
	}
	if *known != nil && ((*known).isConfirmed || !confirmed) {
		return (*known).found, (*known).err
	}
	if confirmed {
		if err := s.confirm(ctx, subject); err != nil {
			return nil, err
		}
	}
	version, err := s.activeVersion(ctx, part, subject, confirmed)
	switch request := &s.check.request; {
	case errors.Is(err, registry.ErrNotFound):
		err = request.Target.NotRegistered(request.Topic, subject)
	case err != nil:
		err = RegistryProblem(subject, err)
	default:
		contract, err = s.check.contractOf(part, version)
	}
	if !IsOutage(err) {
		*known = &activeAnswer{answer[*Contract]{contract, err}, confirmed}
	}
	return contract, err
}

func (s *StoredCheck) activeVersion(ctx context.Context, part Part, subject string, fresh bool) (*registry.Version, error) {
	options, request := &s.check.judge.options, &s.check.request
	find := options.Rollouts.Versions
	switch {
	case part == Key: // Keys have no rollout.
		return options.Finder.Newest(ctx, Usage{request.Topic, subject, Key})
	case request.Topic.SubjectStrategy != config.ByTopic:
		return nil, errNoRecordName
	case fresh:
		find = options.Rollouts.FreshVersions
	}
	versions, err := find(ctx, request.Topic, request.Target.Topic, subject)
	return versions.Active, err
}
