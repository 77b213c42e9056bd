package contract

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"schemagate/internal/config"
	"schemagate/registry"
)

// ForgetRemoved drops what is known for entries that are not among the config's topics any more.
func (f *VersionFinder) ForgetRemoved(topics config.Topics) {
	entries := byName(topics)
	for key := range f.slots.Range {
		if entries[key.(usageKey).entry] == nil {
			f.slots.Delete(key)
		}
	}
}

func byName(topics config.Topics) map[string]*config.Topic {
	entries := make(map[string]*config.Topic, len(topics))
	for i := range slices.Backward(topics) {
		entries[topics[i].Name] = &topics[i]
	}
	return entries
}

// CheckReload says which topics that work now could not use their active version
// under the next settings. activeOf returns nil where the newest version is the active one.
// It knows only the subjects that this replica has loaded, and never asks the registry.
func (f *VersionFinder) CheckReload(inForce, next config.Topics, activeOf func(topic, subject string) *registry.Version) error {
	before, after := byName(inForce), byName(next)
	var broken []string
	for key, stored := range f.slots.Range {
		used, last := key.(usageKey), stored.(*slot).last.Load()
		if last == nil || last.version == nil {
			continue
		}
		topic, was, is := used.entry, before[used.entry], after[used.entry]
		if name, known := used.topic(last.topic); known { // After the reload, the topic may match another entry.
			topic = name
			was, _ = inForce.Find(name)
			is, _ = next.Find(name)
		}
		if was == nil || is == nil || was.SubjectStrategy != is.SubjectStrategy || fitTheSameVersions(was, is) {
			continue
		}
		active := cmp.Or(activeOf(topic, used.subject), last.version)
		_, errBefore := compileVersion(was, active, used.part)
		if _, err := compileVersion(is, active, used.part); err != nil && errBefore == nil {
			broken = append(broken, fmt.Sprintf("topic %s could no longer use version %d of subject %q: %v", topic, active.Number, used.subject, err))
		}
	}
	if len(broken) == 0 {
		return nil
	}
	slices.Sort(broken)
	return errors.New(strings.Join(slices.Compact(broken), "\n"))
}

// topic names the topic that the subject is used for. Under a glob with a record strategy, that is not known.
func (k usageKey) topic(entry *config.Topic) (string, bool) {
	switch {
	case !entry.IsGlob():
		return k.entry, true
	case k.part == Key || entry.SubjectStrategy == config.ByTopic:
		return k.part.TopicOf(k.subject)
	}
	return "", false
}

func fitTheSameVersions(a, b *config.Topic) bool {
	return a.Framing == b.Framing && a.Protovalidate == b.Protovalidate && slices.Equal(a.Rules, b.Rules) && slices.Equal(a.SkipRules, b.SkipRules)
}
