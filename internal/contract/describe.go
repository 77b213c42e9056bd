package contract

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/config"
	"schemagate/internal/example"
	"schemagate/internal/problem"
	"schemagate/internal/schemadoc"
	"schemagate/validate"
)

// Description tells a producer what to send. Its slices are shared, and must not be changed.
type Description struct {
	Value PartDescription
	// Key is nil if the topic has no key schema.
	Key *PartDescription
}

// PartDescription describes the values or the keys of a topic.
type PartDescription struct {
	SchemaVersion
	// JSONSchema describes the JSON that the topic takes, and Example is such JSON. Both are indented.
	JSONSchema, Example []byte
	// Document is JSONSchema, parsed. It is shared, and must not be changed.
	Document *schemadoc.Schema
	// Rules has the registry's and then the config's rules that run on records of this name.
	Rules []validate.Rule
	// Violations is empty if the example is valid. Otherwise it names each field whose pattern or rule could not be met.
	Violations []validate.Violation
}

// exampleTime bounds the search for one example. Only a hostile schema gets near it.
const exampleTime = 5 * time.Second

// Describe describes the active version, with the topic's options and rules. The first call for a version
// may take seconds, and waits for the search of any other. If ctx ends first, the error is problem.Overloaded.
// Later calls only check that the examples are still valid, since a rule may read the time.
func (j *Judge) Describe(ctx context.Context, settings *config.Config, target Target) (*Description, error) {
	topic, _, err := target.Find(settings)
	if err != nil {
		return nil, err
	}
	var (
		check       Check
		description *Description
	)
	check.Start(j, Request{Settings: settings, Topic: topic, Target: target})
	err = check.Run(ctx, func() (err error) {
		description, err = check.describe(ctx)
		return err
	})
	return description, err
}

func (c *Check) describe(ctx context.Context) (*Description, error) {
	// This refuses an unknown record name, and a version that takes no JSON, before anything is cached.
	if _, err := c.exampleVerdict(ctx, Value, []byte("{}"), nil); err != nil {
		return nil, err
	}
	// The search is for all callers, and may outlive this one. So it has its own Check and its own deadline.
	searcher := &Check{judge: c.judge, request: c.request, limits: c.limits, resolved: c.resolved, key: c.key}
	return c.judge.contracts.descriptions.get(ctx, descriptionKey{c.value, c.key, c.value.fullName(c.name)},
		func(cached *search) bool { return c.isCurrent(ctx, cached) },
		func() (*Description, error) {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), exampleTime)
			defer cancel()
			return searcher.newDescription(ctx)
		})
}

// isCurrent keeps a valid example for as long as it stays valid. It keeps a
// failure only for a minute, since the machine may have been too busy for the search.
func (c *Check) isCurrent(ctx context.Context, cached *search) bool {
	failed := cached.err != nil
	for part, described := range cached.description.parts() {
		if len(described.Violations) > 0 {
			failed = true
		} else if verdict, err := c.exampleVerdict(ctx, part, described.Example, nil); err != nil || len(verdict.Violations) > 0 {
			return false
		}
	}
	return !failed || time.Since(cached.ended) < time.Minute
}

// parts returns nothing for nil.
func (d *Description) parts() map[Part]*PartDescription {
	switch {
	case d == nil:
		return nil
	case d.Key == nil:
		return map[Part]*PartDescription{Value: &d.Value}
	}
	return map[Part]*PartDescription{Value: &d.Value, Key: d.Key}
}

func (c *Check) newDescription(ctx context.Context) (description *Description, err error) {
	description = new(Description)
	var keyExample []byte
	if c.key != nil {
		key, err := c.describePart(ctx, c.key, nil)
		if err != nil {
			return nil, err
		}
		if description.Key = &key; len(key.Violations) == 0 {
			keyExample = key.Example
		}
	}
	if description.Value, err = c.describePart(ctx, c.value, keyExample); err != nil {
		return nil, err
	}
	if c.key == nil || c.request.Topic.Key == "" {
		return description, nil
	}
	// The two examples are sent together, so the key must be the one that the value has.
	if key := c.keyInText(description.Value.Example); key.Encoding != Absent {
		if verdict, err := c.exampleVerdict(ctx, Key, key.Bytes, nil); err == nil && len(verdict.Violations) == 0 {
			description.Key.Example, description.Key.Violations = indented(key.Bytes), nil
		}
	}
	return description, nil
}

// describePart takes a valid key, if there is one. It is sent with the value, or tried in the field that the topic takes its keys from.
func (c *Check) describePart(ctx context.Context, contract *Contract, keyExample []byte) (PartDescription, error) {
	options := c.optionsFor(contract)
	described := PartDescription{SchemaVersion: contract.SchemaVersion, Rules: contract.rulesFor(options.Record)}
	var err error
	if described.JSONSchema, err = contract.compiled.JSONSchema(options); err == nil {
		described.Document, err = schemadoc.Parse(described.JSONSchema)
	}
	if err == nil {
		described.Example, _, err = example.Make(ctx, described.JSONSchema, example.Options{
			Now: time.Now(),
			Judge: func(record []byte) ([]validate.Violation, error) {
				verdict, err := c.exampleVerdict(ctx, contract.part, indented(record), keyExample)
				// A warning is worth avoiding too, such as for a constraint that only warns, or for a missing key.
				faults := append(verdict.Violations, verdict.Warnings...)
				for i, fault := range faults {
					if fault.Part == string(Key) && contract.part == Value {
						faults[i].Path, faults[i].Expected = c.request.Topic.Key+fault.Path, string(keyExample)
					}
				}
				return faults, err
			},
		})
	}
	if err == nil {
		var verdict Verdict
		verdict, err = c.exampleVerdict(ctx, contract.part, described.Example, keyExample)
		described.Violations = verdict.Violations
	}
	if _, known := errors.AsType[*problem.Error](err); err != nil && !known {
		err = problem.SchemaUnusable.New("version %d of subject %q cannot be described: %v", contract.Version, contract.Subject, err)
	}
	return described, err
}

// fullName returns the full name of the record that a name picks, if the schema takes that name.
// It returns "" if the name does not narrow the schema, so that callers cannot make up any number of names.
func (c *Contract) fullName(name string) (full string) {
	names := c.compiled.RecordNames()
	if c.Format == validate.Protobuf {
		name = strings.TrimPrefix(name, ".")
	}
	switch {
	case slices.Contains(names, name):
		return name
	case c.Format != validate.Protobuf || len(names) == 0:
		return ""
	case name == "":
		return names[0]
	}
	for _, other := range names { // The name lacks its package. A longer match is a message inside another.
		if strings.HasSuffix(other, "."+name) && (full == "" || len(other) < len(full)) {
			full = other
		}
	}
	return full
}

// rulesFor returns the rules that run on the records that a name picks.
func (c *Contract) rulesFor(name string) []validate.Rule {
	names := c.compiled.RecordNames()
	if full := c.fullName(name); full != "" {
		names = []string{full}
	}
	return slices.DeleteFunc(slices.Clone(c.rules), func(rule validate.Rule) bool {
		return rule.Record != "" && !slices.Contains(names, rule.Record)
	})
}

var sentTooLarge = validate.Violation{Stage: validate.StageSchema, Code: validate.CodeLimit, Message: "as it is sent, the record is over limits.record_bytes"}

// exampleVerdict judges a key, or a value with its key: the one that the topic takes from it, or else sentKey. Unlike
// Record, it leaves no trace in the Check, so an invalid example does not make Run ask the registry for a newer version.
func (c *Check) exampleVerdict(ctx context.Context, part Part, text, sentKey []byte) (verdict Verdict, err error) {
	c.encoded.clear()
	c.violationBytes = 0
	record := Record{Value: Datum{Encoding: JSON, Bytes: text}}
	if sentKey != nil && c.request.Topic.Key == "" {
		record.Key = Datum{Encoding: JSON, Bytes: sentKey}
	}
	var key, value checkedPart
	if part == Key {
		key, err = c.encode(c.key, text)
	} else {
		err = c.encodeParts(ctx, &record, &verdict, &key, &value)
	}
	switch {
	case err != nil && !errors.Is(err, validate.ErrTooLarge):
		return Verdict{}, c.noVerdict(0, err)
	case record.sentBytes()+len("\n") > c.limits.RecordBytes: // A file or a shell's here-document ends with a line break.
		verdict.Violations = append(verdict.Violations, sentTooLarge)
	case err != nil || Size(key.encoded, value.encoded, nil) > c.limits.RecordBytes:
		verdict.Violations = append(verdict.Violations, encodedTooLarge)
	}
	c.addToVerdict(&verdict, Value, &value)
	c.addToVerdict(&verdict, Key, &key)
	return verdict, nil
}

func indented(valid jsontext.Value) []byte {
	text := valid.Clone()
	_ = text.Indent(jsontext.WithIndent("  ")) // It fails only for text that is not JSON.
	return text
}
