package contract

import (
	"context"
	"errors"
	"strings"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/problem"
	"schemagate/validate"
)

const (
	// maxViolationBytes bounds the violations of a whole request, because 10,000
	// tiny records could cause a reply of hundreds of megabytes. Past this size,
	// each invalid record lists only its first violation.
	maxViolationBytes = 24 << 20
	// maxPasses bounds how often a request is checked again because a schema has changed.
	maxPasses = 5
)

// Request says how the records of one request are to be checked.
type Request struct {
	// Settings is the config as it was when the request came, and Topic is the target's entry in it.
	Settings *config.Config
	Topic    *config.Topic
	Target   Target

	ValueSchema, KeySchema SchemaChoice
	// DecimalStringsAreBytes reads Avro decimals as REST Proxy does.
	DecimalStringsAreBytes bool
	// DryRun and Replay say that a person is at work, who may just have changed
	// the schema. A dry run may also name a version that is not active yet.
	DryRun, Replay bool
	// KeepKeys leaves a record without a key as it is, even if the topic takes keys from values.
	KeepKeys bool
	// Native says that the records are from Record.SetNative, and will not be converted in any way. Their verdicts may lack sizes and warnings.
	Native bool
	// Turns, if it is set, says when the check may use the processor.
	Turns Turns
}

// Check judges the records of one request. Call Start and then Run. It is for
// one goroutine. It can be used again, so that its buffers need not be allocated.
type Check struct {
	judge   *Judge
	request Request
	limits  validate.Limits

	passStarted time.Time
	resolved
	key   *Contract // nil if the topic has no key schema
	named namedSubjects
	usual usualValue
	// lastNamed is the version, other than the chosen one, that a record named last.
	lastNamed namedVersion

	invalid        []invalidRecord
	violationBytes int
	encoded        arena
	hasBorrowed    bool // from request.Turns, for the record that is being checked
}

// resolved is what values of one record name are checked against.
type resolved struct {
	name     string
	subject  string
	versions Versions
	value    *Contract
}

type invalidRecord struct {
	*Record
	verdict *Verdict
}

// Start readies a new or reset Check for a request.
func (c *Check) Start(judge *Judge, request Request) {
	c.judge, c.request, c.limits = judge, request, request.Settings.Limits.PerRecord()
}

// Reset forgets the request. The keys and values that Record returned must not be used after it.
func (c *Check) Reset() { *c = Check{encoded: c.encoded.reused()} }

// Run finds the request's schemas and calls checkAll, which calls Record for
// each record. If anything was refused, Run asks the registry whether the cached
// schemas were out of date, and if so starts again. The last pass is the one that counts.
func (c *Check) Run(ctx context.Context, checkAll func() error) error {
	for range maxPasses {
		refusal := c.pass(ctx, checkAll)
		if refusal == nil && c.Invalid() == 0 || refusal != nil && !newSchemaMayCure(refusal) {
			return refusal
		}
		var (
			confirmed bool
			err       error
		)
		if refusal == nil && c.named.byName != nil {
			confirmed, err = c.confirmEachName(ctx)
		} else {
			confirmed, err = c.confirm(ctx, refusal)
		}
		if err != nil {
			return err
		}
		if confirmed {
			if refusal == nil {
				c.hintAtCandidate()
			}
			return refusal
		}
	}
	return problem.RegistryUnavailable.New("the schemas of topic %s kept changing while the request was checked", c.request.Target.Topic)
}

// pass checks the request against the cached schemas. It does not look for newer ones.
func (c *Check) pass(ctx context.Context, checkAll func() error) error {
	c.passStarted, c.key, c.invalid, c.violationBytes = time.Now(), nil, nil, 0
	c.usual, c.lastNamed = usualValue{}, namedVersion{}
	c.encoded.clear()
	if err := c.resolve(ctx); err != nil {
		return err
	}
	defer c.endTurn()
	return checkAll()
}

// Record checks one record, and fills in verdict, which must be empty. If the verdict is
// Writable, it returns the key and value as they are to be written. index is only for
// error messages. Run reads record and may change verdict, so keep both until it returns.
// Record may wait for a turn at the processor, and for a schema that the record names.
func (c *Check) Record(ctx context.Context, index int, record *Record, verdict *Verdict) (key, value []byte, err error) {
	sentBytes := record.sentBytes()
	if err := c.takeTurn(ctx, sentBytes); err != nil {
		return nil, nil, err
	}
	if c.passesAsUsual(record, verdict) {
		c.repay()
		return record.Key.Bytes, record.Value.Bytes, nil
	}
	var checkedKey, checkedValue checkedPart
	if c.request.Native {
		checkedKey, checkedValue, err = c.checkNative(ctx, record, verdict)
	} else {
		c.encoded.makeRoom(sentBytes)
		err = c.encodeParts(ctx, record, verdict, &checkedKey, &checkedValue)
	}
	c.repay()
	c.addToVerdict(verdict, Value, &checkedValue)
	c.addToVerdict(verdict, Key, &checkedKey)
	key, value = checkedKey.encoded, checkedValue.encoded
	verdict.Observable = verdict.Invalid() && c.observes() && checkedKey.writable() && checkedValue.writable()
	verdict.Key.Size, verdict.Value.Size = sizeOrNull(key), sizeOrNull(value)
	switch {
	case err != nil:
		return nil, nil, c.noVerdict(index, err)
	case verdict.Writable() && Size(key, value, record.Headers) > c.request.Settings.Limits.RecordBytes:
		return nil, nil, c.noVerdict(index, validate.ErrTooLarge)
	case verdict.Invalid():
		c.invalid = append(c.invalid, invalidRecord{record, verdict})
	}
	return key, value, nil
}

// encodeParts checks a record, and gives its key and value the form in which they are written.
// It fills in key and value, which must be empty. They are too large to be returned for each record.
func (c *Check) encodeParts(ctx context.Context, record *Record, verdict *Verdict, key, value *checkedPart) (err error) {
	topic, sentKey := c.request.Topic, record.Key
	tombstone := topic.Tombstones && record.Value.isNull()
	if verdict.RecordName, err = c.nameRecord(ctx, record, tombstone); err != nil {
		return err
	}
	switch {
	case tombstone:
	case record.Value.Encoding == Binary:
		*value, err = c.checkSerialized(ctx, c.value, record.Value.Bytes, record.Headers)
	default:
		err = c.encodeInto(value, c.value, record.Value.json())
	}
	if err == nil && !tombstone && topic.Key != "" && sentKey.isNull() && !c.request.KeepKeys {
		sentKey, err = c.keyFromValue(ctx, record, value)
	}
	switch {
	case err != nil:
	case !sentKey.isNull():
		*key, err = c.checkKey(ctx, sentKey, record.Headers)
	case tombstone:
		*key = invalidPart(tombstoneNeedsKey)
	}
	return err
}

func (c *Check) addToVerdict(verdict *Verdict, part Part, checked *checkedPart) {
	info := &verdict.Value
	if part == Key {
		info = &verdict.Key
	}
	if checked.contract != nil {
		info.Schema = &checked.contract.SchemaVersion
	}
	verdict.Truncated = verdict.Truncated || checked.result.Truncated
	if found := checked.result.Violations; len(found) > 0 {
		if room := c.request.Settings.Limits.Violations - len(verdict.Violations); len(found) > room {
			found, verdict.Truncated = found[:room], true
		}
		verdict.Violations = c.appendViolations(verdict.Violations, part, found)
	}
	if found := checked.result.Warnings; len(found) > 0 {
		verdict.Warnings = c.appendViolations(verdict.Warnings, part, found)
	}
}

// appendViolations takes found over, and may change it.
func (c *Check) appendViolations(list []validate.Violation, part Part, found []validate.Violation) []validate.Violation {
	for i := range found {
		violation := &found[i]
		if part == Key {
			violation.Part = string(Key)
			if rest, aboutWhole := strings.CutPrefix(violation.Message, "the record "); aboutWhole {
				violation.Message = "the key " + rest
			}
		}
		c.violationBytes += ViolationBytes(violation)
	}
	if list == nil {
		return found
	}
	return append(list, found...)
}

// noVerdict turns the reason why a record could not be checked into the problem of the whole request.
func (c *Check) noVerdict(index int, err error) error {
	switch {
	case errors.Is(err, validate.ErrTooLarge):
		return problem.TooLarge.New("once encoded, record %d is over limits.record_bytes, which is %d with its key and headers",
			index, c.request.Settings.Limits.RecordBytes)
	case errors.Is(err, validate.ErrUnknownRecord):
		return problem.UnknownSchema.New("subject %q: %v", c.subject, err)
	case errors.Is(err, validate.ErrTimeout):
		return problem.Overloaded.New("record %d: %v", index, err)
	}
	if _, known := errors.AsType[*problem.Error](err); known {
		return err
	}
	return problem.SchemaUnusable.New("subject %q could not check record %d: %v", c.subject, index, err)
}

// Invalid returns how many records are invalid.
func (c *Check) Invalid() int { return len(c.invalid) }

// Memory returns the bytes that the encoded records and the violations hold so far.
func (c *Check) Memory() (encoded, violations int) { return c.encoded.size(), c.violationBytes }

// ValueSchema returns the version that the request chose for its values, or else the active
// one. It is nil if no subject was named, as by tombstones alone under a record strategy.
func (c *Check) ValueSchema() *SchemaVersion {
	if c.value == nil {
		return nil
	}
	return &c.value.SchemaVersion
}

// Candidate returns the newer version that waits to become active for a record's subject, or nil.
func (c *Check) Candidate(verdict *Verdict) *Contract {
	return c.resolvedFor(verdict.RecordName).versions.Candidate
}

// HasCandidate reports whether Candidate may return one for some record.
func (c *Check) HasCandidate() bool {
	for _, named := range c.named.byName {
		if named.found.versions.Candidate != nil {
			return true
		}
	}
	return c.versions.Candidate != nil
}
