package devregistry

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"schemagate/validate"
)

// latest stands for a subject's newest version where a number is expected.
const latest = -1

// catalog is all that the registry holds, in the shape of its file. Readers share a stored
// catalog without a lock, so neither it nor its schemas and lists of versions may be changed.
type catalog struct {
	Format int `json:"format"`
	// LastID only grows, so that a deleted schema's id is not given out again.
	LastID   int                  `json:"last_id"`
	Schemas  map[int]*schema      `json:"schemas"`
	Subjects map[string][]version `json:"subjects"`
	// Levels and Modes are keyed by subject. The empty subject stands for the whole registry.
	Levels map[string]validate.Level `json:"compatibility"`
	Modes  map[string]string         `json:"modes"`
	// Files has, by subject, a digest of the schema file that RegisterFile last accepted for it.
	Files map[string]string `json:"files,omitempty"`
}

// content is what a client registers.
type content struct {
	Format     validate.Format `json:"schemaType"`
	Text       string          `json:"schema"`
	References []Reference     `json:"references,omitempty"`
	Metadata   json.RawMessage `json:"metadata,omitempty"`
	RuleSet    json.RawMessage `json:"ruleSet,omitempty"`
}

type schema struct {
	content
	GUID string `json:"guid"`
	// fingerprint is not stored, so that a later release may compute it differently.
	fingerprint fingerprint
	// served caches the result of servedText.
	served struct {
		once sync.Once
		text string
	}
}

type version struct {
	Number  int  `json:"version"`
	ID      int  `json:"id"`
	Deleted bool `json:"deleted,omitempty"`
}

// subjectVersion is a version together with its subject.
type subjectVersion struct {
	Subject string `json:"subject"`
	version
}

func newCatalog() *catalog {
	return &catalog{
		Format: fileFormat, Schemas: map[int]*schema{}, Subjects: map[string][]version{},
		Levels: map[string]validate.Level{}, Modes: map[string]string{}, Files: map[string]string{},
	}
}

func (c *catalog) clone() *catalog {
	next := newCatalog()
	next.LastID = c.LastID
	maps.Copy(next.Schemas, c.Schemas)
	maps.Copy(next.Subjects, c.Subjects)
	maps.Copy(next.Levels, c.Levels)
	maps.Copy(next.Modes, c.Modes)
	maps.Copy(next.Files, c.Files)
	return next
}

// verify checks, in a catalog that was loaded from disk, what the rest of the package assumes.
func (c *catalog) verify() error {
	if c.Format != fileFormat || c.Schemas == nil || c.Subjects == nil {
		return errors.New("its format, schemas or subjects are missing")
	}
	for id, s := range c.Schemas {
		if s == nil || s.Text == "" || id < 1 || id > c.LastID {
			return fmt.Errorf("schema %d is empty or its id is out of range", id)
		}
	}
	for subject, l := range c.Levels {
		if !slices.Contains(levels, l) {
			return fmt.Errorf("the compatibility level of %q is unknown", subject)
		}
	}
	for subject, versions := range c.Subjects {
		previous := 0
		for _, v := range versions {
			if v.Number <= previous || c.Schemas[v.ID] == nil {
				return fmt.Errorf("version %d of subject %q is out of order or has no schema", v.Number, subject)
			}
			previous = v.Number
		}
	}
	return nil
}

func (c *catalog) subjectNames(withDeleted bool) []string {
	names := []string{}
	for subject := range c.Subjects {
		if _, err := c.versions(subject, withDeleted); err == nil {
			names = append(names, subject)
		}
	}
	slices.Sort(names)
	return names
}

// versions returns a copy of at least one version, oldest first.
func (c *catalog) versions(subject string, withDeleted bool) ([]version, error) {
	versions := slices.DeleteFunc(slices.Clone(c.Subjects[subject]), func(v version) bool { return v.Deleted && !withDeleted })
	if len(versions) == 0 {
		return nil, refuse(codeSubjectNotFound, "Subject '%s' not found.", subject)
	}
	return versions, nil
}

func (c *catalog) version(subject string, number int, withDeleted bool) (version, error) {
	versions, err := c.versions(subject, withDeleted)
	if err != nil {
		return version{}, err
	}
	for _, v := range slices.Backward(versions) {
		if number == latest || v.Number == number {
			return v, nil
		}
	}
	return version{}, refuse(codeVersionNotFound, "Version %d not found.", number)
}

// allVersions lists every version, by subject and then by number.
func (c *catalog) allVersions(withDeleted bool) []subjectVersion {
	var all []subjectVersion
	for _, subject := range c.subjectNames(withDeleted) {
		for _, v := range c.Subjects[subject] {
			if withDeleted || !v.Deleted {
				all = append(all, subjectVersion{subject, v})
			}
		}
	}
	return all
}

// referrers lists the versions whose schemas refer to the given one.
func (c *catalog) referrers(subject string, number int, withDeleted bool) []subjectVersion {
	return slices.DeleteFunc(c.allVersions(withDeleted), func(u subjectVersion) bool {
		return !slices.ContainsFunc(c.Schemas[u.ID].References, func(r Reference) bool {
			return r.Subject == subject && r.Version == number
		})
	})
}
