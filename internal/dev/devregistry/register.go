package devregistry

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"schemagate/validate"
)

const subjectLengthLimit = 1024

// register returns the version that has the content, and adds one if none has.
func (c *catalog) register(subject string, asked content, enforce bool) (registered version, added bool, err error) {
	if err := cmp.Or(checkSubject(subject), c.checkWritable(subject)); err != nil {
		return version{}, false, err
	}
	var previous content
	if v, err := c.version(subject, latest, false); err == nil {
		previous = c.Schemas[v.ID].content
		// This is how Confluent's clients change the contract alone.
		if asked.Text == "" && (given(asked.Metadata) || given(asked.RuleSet)) {
			asked.Format, asked.Text, asked.References = previous.Format, previous.Text, previous.References
		}
	}
	candidate, err := c.prepare(asked)
	if err != nil {
		return version{}, false, err
	}
	if existing, err := c.lookUp(subject, candidate, false); err == nil {
		return existing, false, nil
	}
	if enforce {
		if err := c.enforce(subject, candidate.content); err != nil {
			return version{}, false, err
		}
	}
	candidate.inherit(previous)
	return c.addVersion(subject, c.idOf(candidate)), true, nil
}

func (c *catalog) addVersion(subject string, id int) version {
	added := version{Number: 1, ID: id}
	if last, err := c.version(subject, latest, true); err == nil {
		added.Number = last.Number + 1
	}
	c.Subjects[subject] = append(slices.Clone(c.Subjects[subject]), added)
	return added
}

func checkSubject(subject string) error {
	if subject == "" || subject == "." || subject == ".." || len(subject) > subjectLengthLimit ||
		!utf8.ValidString(subject) || strings.ContainsFunc(subject, unicode.IsControl) {
		return refuse(codeInvalidSubject, "a subject must be 1 to %d bytes of text without control characters, and not . or ..", subjectLengthLimit)
	}
	if strings.HasPrefix(subject, ":.") {
		return refuse(codeInvalidSubject, "the embedded registry has only the default context")
	}
	return nil
}

// idOf returns the id that a schema has under any subject, or gives it one.
func (c *catalog) idOf(candidate *schema) int {
	wanted, respelledID := candidate.fingerprint, 0
	for id, known := range c.Schemas {
		switch stored := known.fingerprint; {
		case stored == wanted:
			return id
		case stored.matches(wanted) && wanted.matches(stored):
			respelledID = max(respelledID, id)
		}
	}
	if respelledID != 0 {
		return respelledID
	}
	c.LastID++
	candidate.GUID = candidate.fingerprint.guid()
	c.Schemas[c.LastID] = candidate
	return c.LastID
}

// lookUp finds a subject's newest version with the candidate's schema.
func (c *catalog) lookUp(subject string, candidate *schema, withDeleted bool) (version, error) {
	versions, err := c.versions(subject, withDeleted)
	if err != nil {
		return version{}, err
	}
	if found := c.withSchema(versions, candidate.fingerprint); len(found) > 0 {
		return found[len(found)-1], nil
	}
	return version{}, refuse(codeSchemaNotFound, "Schema not found")
}

// prepare checks what a client sent, and puts it in the form in which it is kept.
func (c *catalog) prepare(asked content) (*schema, error) { return c.prepareWith(asked, false) }

// prepareWith is prepare, and can allow references to soft-deleted versions. As in Confluent's
// registry, a schema that is looked up may have such references, and a new one may not.
func (c *catalog) prepareWith(asked content, deletedReferences bool) (*schema, error) {
	asked.Format = cmp.Or(asked.Format, validate.Avro)
	asked.Text = strings.TrimPrefix(asked.Text, "\uFEFF")
	if !utf8.ValidString(asked.Text) {
		return nil, refuse(codeInvalidSchema, "Invalid schema: it is not UTF-8 text")
	}
	if err := asked.checkContract(); err != nil {
		return nil, err
	}
	asked.References = slices.Clone(asked.References)
	for i, reference := range asked.References {
		v, err := c.version(reference.Subject, reference.Version, deletedReferences && reference.Version != latest)
		if err != nil {
			return nil, refuse(codeInvalidSchema, "Invalid schema: reference %q names version %d of subject %q, which is not registered", reference.Name, reference.Version, reference.Subject)
		}
		asked.References[i].Version = v.Number
	}
	compiled, err := c.compile(asked)
	if err != nil {
		return nil, refuse(codeInvalidSchema, "Invalid schema: %v", err)
	}
	return &schema{content: asked, fingerprint: fingerprintOf(asked, compiled)}, nil
}

func (c *catalog) compile(root content) (*validate.Schema, error) {
	source, err := c.source(root)
	if err != nil {
		return nil, err
	}
	return validate.Compile(source)
}

// source returns a schema with the texts of all that it refers to.
func (c *catalog) source(root content) (validate.Source, error) {
	source := validate.Source{Format: root.Format, Text: root.Text}
	seen := map[Reference]bool{}
	var add func([]Reference) error
	add = func(references []Reference) error {
		for _, reference := range references {
			if seen[reference] {
				continue
			}
			seen[reference] = true
			v, err := c.version(reference.Subject, reference.Version, true)
			if err != nil {
				return err
			}
			if err := add(c.Schemas[v.ID].References); err != nil {
				return err
			}
			// The first of two versions with one name wins, as it does in the gateway.
			if !slices.ContainsFunc(source.References, func(r validate.Reference) bool { return r.Name == reference.Name }) {
				source.References = append(source.References, validate.Reference{Name: reference.Name, Text: c.Schemas[v.ID].Text})
			}
		}
		return nil
	}
	err := add(root.References)
	return source, err
}
