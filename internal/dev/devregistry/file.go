package devregistry

import (
	"schemagate/validate"
)

// FileOutcome says what became of a schema file.
type FileOutcome struct {
	// Added is the version that the file has just become, or zero.
	Added int
	// First is the version that other files should refer to. It is the oldest live one with the
	// file's schema, so that a file which refers to it can also return to an earlier version. If
	// the file's own version was deleted, it is the latest.
	First int
	// Misreadings describe the values of the previous version that the new schema would read as other values.
	Misreadings []string
}

// RegisterFile is Register for a file that is offered again at every save and every start. If
// the file has not changed, its subject stays as it is, whatever was registered or deleted
// meanwhile, unless the subject is empty. If the file returns to the text of an earlier
// version, that schema becomes the latest again, with a new number and its old id. This is a
// rollback, so the compatibility level is not checked.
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

// hasGUID reports whether the candidate is stored under this GUID. The GUID is the digest that
// the schema had when it was stored, which an earlier release may have computed differently.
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
