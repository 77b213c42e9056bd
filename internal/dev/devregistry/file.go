package devregistry

import (
	"schemagate/validate"
)

// FileOutcome says what became of a schema file.
type FileOutcome struct {
	// Added is the version that the file has just become, or zero.
	Added int
	// First is the version that other files should refer to: the oldest live one
	// with the file's schema, so that they too can return to an earlier text. It
	// is the latest version if the file's own was deleted.
	First int
	// Misreadings are the values of the version before that a new schema reads as others.
	Misreadings []string
}

// RegisterFile is Register for a file that is offered again at every save and
// start. A file that has not changed since it was last taken leaves a subject
// alone, whatever was registered or deleted meanwhile, unless the subject is
// empty. One that returns to an earlier version's text makes that schema the
// latest again, under a new number and its old id; as a rollback, that is not
// held to the level.
func (s *Server) RegisterFile(subject string, r Registration) (outcome FileOutcome, err error) {
	err = s.change(subject, func(next *catalog) (changed bool, err error) {
		outcome, changed, err = next.registerFile(subject, r)
		return changed, err
	})
	if err != nil {
		return FileOutcome{}, err
	}
	return outcome, nil
}

func (c *catalog) registerFile(subject string, r Registration) (outcome FileOutcome, changed bool, err error) {
	candidate, err := c.prepare(r.content())
	if err != nil {
		return outcome, false, err
	}
	digest, before := candidate.fingerprint.guid(), c.Files[subject]
	unchanged := digest == before || c.hasGUID(candidate, before)
	newest, empty := c.version(subject, latest, false)
	own, missing := c.lookUp(subject, candidate, false)
	switch {
	case missing != nil && empty == nil && unchanged:
		return FileOutcome{First: newest.Number}, false, nil
	case missing != nil:
		own, _, err = c.register(subject, r.content(), r.Enforce)
		outcome.Added = own.Number
		if err == nil && empty == nil {
			outcome.Misreadings = c.misreadings(own, newest)
		}
	case own != newest && before != "" && !unchanged:
		outcome.Added, err = c.addVersion(subject, own.ID).Number, c.checkWritable(subject)
	}
	if err != nil {
		return outcome, false, err
	}
	c.Files[subject] = digest
	live, _ := c.versions(subject, false) // own is among them.
	outcome.First = c.withSchema(live, candidate.fingerprint)[0].Number
	return outcome, outcome.Added > 0 || digest != before, nil
}

// hasGUID reports whether a schema is stored under a GUID. That is its digest at
// the time, which an earlier release may have worked out differently.
func (c *catalog) hasGUID(candidate *schema, guid string) bool {
	for _, s := range c.Schemas {
		if s.GUID == guid && s.fingerprint == candidate.fingerprint {
			return true
		}
	}
	return false
}

func (c *catalog) misreadings(added, before version) []string {
	proposed, _ := c.source(c.Schemas[added.ID].content) // A live version's references cannot be deleted.
	earlier, _ := c.source(c.Schemas[before.ID].content)
	return validate.Misreadings(proposed, earlier, before.Number)
}

// Latest returns the number of a subject's newest live version, if it has one.
func (s *Server) Latest(subject string) (number int, ok bool) {
	v, err := s.store.read().version(subject, latest, false)
	return v.Number, err == nil
}
