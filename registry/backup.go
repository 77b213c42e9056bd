package registry

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/riferrei/srclient"

	"schemagate/validate"
)

// Backup keeps what caches have learned, for one that lacks it while the
// registry is away or its budget is short. Many caches may share it, if they read the same registry.
// Its methods are called concurrently and must not block. It may lose any fact,
// but should not keep one in place of a later one.
type Backup interface {
	// Save is called at every answer of the registry, whether or not it is news.
	Save(Fact)
	// Load returns the value saved under a name, or nil.
	Load(name string) []byte
	// Names lists the saved names that start with prefix.
	Names(prefix string) []string
}

// Fact is one thing that the registry said. Only a Cache can read its name and value.
type Fact struct {
	Name string
	// Value is nil if the name is to be forgotten.
	Value []byte
	// Asked is when the registry was asked, which orders the facts of one name.
	Asked time.Time
	// AbsentSubject is set if the fact is that this subject does not exist. A
	// caller may have made the name up, so a Backup should keep only those that
	// it has use for, and treat the others as if Value were nil.
	AbsentSubject string
}

// The names of a subject's facts, after "v1/<subject>/", are:
//
//	latest                  a savedLatest
//	versions                the numbers of its live versions
//	<number>/<id>           a savedVersion
//	<number>/<id>/<digest>  true: the registry takes a text with this digest for that version
//
// A release that changes the layout takes another prefix, and so can run beside this one.
const (
	layoutPrefix = "v1/"
	latestName   = "latest"
	versionsName = "versions"
	// spellingsKept is per version. Callers can spell one schema in endless ways.
	spellingsKept = 8
)

type savedLatest struct {
	Absent bool `json:"absent,omitzero"`
	Number int  `json:"version,omitzero"`
	ID     int  `json:"id,omitzero"`
}

// savedVersion holds all that compiling takes, so that it cannot be half there.
// Of an unusable version it holds only that it is so, and its rules.
type savedVersion struct {
	Unusable   bool                 `json:"unusable,omitzero"`
	GUID       string               `json:"guid,omitzero"`
	Context    string               `json:"context,omitzero"`
	Format     validate.Format      `json:"format,omitzero"`
	Text       string               `json:"schema,omitzero"`
	References []srclient.Reference `json:"references,omitempty"`
	Referenced []savedReference     `json:"referenced,omitempty"`
	Floating   bool                 `json:"floating,omitzero"`
	RuleSet    ruleSet              `json:"rule_set,omitzero"`
}

type savedReference struct {
	Name string `json:"name"`
	Text string `json:"schema"`
}

func savedVersionOf(s *Schema) savedVersion {
	saved := savedVersion{GUID: s.guid, Context: s.context, Format: s.Source.Format, Text: s.Source.Text, References: s.references, Floating: s.floating, RuleSet: s.ruleSet}
	for _, reference := range s.Source.References {
		saved.Referenced = append(saved.Referenced, savedReference{reference.Name, reference.Text})
	}
	return saved
}

func (v savedVersion) document(p pin) *document {
	return &document{id: p.id, number: p.number, guid: v.GUID, context: v.Context, format: v.Format, text: v.Text, references: v.References, ruleSet: v.RuleSet}
}

func (v savedVersion) resolution() resolution {
	resolved := resolution{floating: v.Floating}
	for _, reference := range v.Referenced {
		resolved.references = append(resolved.references, validate.Reference{Name: reference.Name, Text: reference.Text})
	}
	return resolved
}

func subjectPrefix(subject string) string { return layoutPrefix + url.PathEscape(subject) + "/" }

func versionName(subject string, p pin) string {
	return fmt.Sprintf("%s%d/%d", subjectPrefix(subject), p.number, p.id)
}

func (a alias) spelling() string { return fmt.Sprintf("%s-%x", a.format, a.digest) }

// savedName is a name taken apart. Its pin is zero for a fact about the whole subject.
type savedName struct {
	whole, subject string
	pin
	// last is latestName, versionsName, a spelling, or empty for a version itself.
	last string
}

// backup speaks to a Backup in subjects and versions. Without one it knows nothing.
type backup struct{ store Backup }

func (b backup) names(prefix string) (names []savedName) {
	if b.store == nil {
		return nil
	}
	for _, whole := range b.store.Names(prefix) {
		parts := append(strings.Split(strings.TrimPrefix(whole, layoutPrefix), "/"), "", "", "")
		name := savedName{whole: whole, last: parts[1]}
		name.subject, _ = url.PathUnescape(parts[0])
		if number, err := strconv.Atoi(parts[1]); err == nil {
			name.id, _ = strconv.Atoi(parts[2])
			name.number, name.last = number, parts[3]
		}
		if askable(name.subject) {
			names = append(names, name)
		}
	}
	return names
}

// find returns the name with the highest version number of those that match.
func (b backup) find(prefix string, matches func(savedName) bool) (found savedName, ok bool) {
	for _, name := range b.names(prefix) {
		if name.number > found.number && matches(name) {
			found, ok = name, true
		}
	}
	return found, ok
}

func loadSaved[T any](b backup, name string) (value T, ok bool) {
	ok = b.store != nil && json.Unmarshal(b.store.Load(name), &value) == nil
	return value, ok
}

func (b backup) latest(subject string) (savedLatest, bool) {
	return loadSaved[savedLatest](b, subjectPrefix(subject)+latestName)
}

// contextOf returns the context of a saved version's id. An alias's name does not show it.
func (b backup) contextOf(name savedName) string {
	saved, _ := loadSaved[savedVersion](b, versionName(name.subject, name.pin))
	return cmp.Or(saved.Context, contextOf(name.subject))
}

// hasVersionOf reports whether some cache has found the subject registered.
func (b backup) hasVersionOf(subject string) bool {
	latest, _ := b.latest(subject)
	return latest.Number != 0
}

// pin finds the version that an id or a text was last known to stand for.
func (b backup) pin(a alias) (pin, bool) {
	spelling := a.spelling()
	name, ok := b.find(subjectPrefix(a.subject), func(name savedName) bool {
		return name.last == spelling || name.last == "" && name.id == a.id
	})
	return name.pin, ok
}

// conflictsWith reports whether the version's number is saved with another id or text. A saved
// version with a higher number is no conflict: it was deleted, or another cache has just saved it.
func (b backup) conflictsWith(v *Version) bool {
	_, found := b.find(subjectPrefix(v.Subject), func(name savedName) bool {
		if name.last != "" || name.number != v.Number {
			return false
		}
		saved, ok := loadSaved[savedVersion](b, name.whole)
		return name.id != v.ID || ok && !saved.Unusable && saved.Text != v.Source.Text
	})
	return found
}

func save[T any](b backup, fact Fact, value T) {
	if b.store != nil {
		fact.Value, _ = json.Marshal(value) // Strings and numbers always encode.
		b.store.Save(fact)
	}
}

func (b backup) forget(prefix string, asked time.Time, matches func(savedName) bool) {
	for _, name := range b.names(prefix) {
		if matches(name) {
			b.store.Save(Fact{Name: name.whole, Asked: asked})
		}
	}
}

// note saves what the registry answered for a key.
func (b backup) note(k key, version *Version, err error, asked time.Time) {
	if b.store == nil || k.isID() {
		return
	}
	unusable, isUnusable := errors.AsType[*UnusableError](err)
	switch {
	case isUnusable:
		b.noteVersion(k, pin{unusable.Version, unusable.ID}, savedVersion{Unusable: true, RuleSet: *unusable.ruleSet}, asked)
	case err == nil:
		b.noteVersion(k, pin{version.Number, version.ID}, savedVersionOf(version.Schema), asked)
	case !errors.Is(err, ErrNotFound):
	case k.isLatest():
		if _, saved := b.latest(k.subject); saved {
			b.noteAbsent(k.subject, asked)
			b.forget(subjectPrefix(k.subject), asked, func(name savedName) bool { return name.last != latestName })
		}
	default:
		b.forget(subjectPrefix(k.subject), asked, func(name savedName) bool { return name.number == k.number })
	}
}

func (b backup) noteVersion(k key, p pin, version savedVersion, asked time.Time) {
	b.forget(subjectPrefix(k.subject), asked, func(name savedName) bool {
		return name.number == p.number && name.id != p.id || k.isLatest() && name.number > p.number
	})
	// A registry that was filled anew can give the same number and id to another schema.
	if spellings := versionName(k.subject, p) + "/"; len(b.names(spellings)) > 0 {
		if earlier, ok := loadSaved[savedVersion](b, versionName(k.subject, p)); ok && earlier.Text != version.Text {
			b.forget(spellings, asked, func(savedName) bool { return true })
		}
	}
	save(b, Fact{Name: versionName(k.subject, p), Asked: asked}, version)
	if k.isLatest() {
		save(b, Fact{Name: subjectPrefix(k.subject) + latestName, Asked: asked}, savedLatest{Number: p.number, ID: p.id})
	}
}

func (b backup) noteAbsent(subject string, asked time.Time) {
	save(b, Fact{Name: subjectPrefix(subject) + latestName, Asked: asked, AbsentSubject: subject}, savedLatest{Absent: true})
}

// notePresent withdraws a saved "no" for a subject whose schema is not at hand
// yet. That "no" would let records through unchecked.
func (b backup) notePresent(subject string, asked time.Time) {
	if latest, _ := b.latest(subject); latest.Absent {
		b.store.Save(Fact{Name: subjectPrefix(subject) + latestName, Asked: asked})
	}
}

func (b backup) noteListing(listed *listing, asked time.Time) {
	for _, name := range b.names(layoutPrefix) {
		if name.last == latestName && listed.names[name.subject] {
			b.notePresent(name.subject, asked)
		}
	}
}

func (b backup) noteSpelling(a alias, p pin) {
	if prefix := versionName(a.subject, p) + "/"; a.format != "" && len(b.names(prefix)) < spellingsKept {
		save(b, Fact{Name: prefix + a.spelling(), Asked: time.Now()}, true)
	}
}

// versions returns a saved list only if it ends at the saved latest version.
func (b backup) versions(subject string) ([]int, bool) {
	numbers, _ := loadSaved[[]int](b, subjectPrefix(subject)+versionsName)
	latest, _ := b.latest(subject)
	return numbers, len(numbers) > 0 && slices.Max(numbers) == latest.Number
}
