package audit

import (
	"cmp"
	"maps"
	"math/big"
	"slices"
	"time"

	"schemagate/internal/contract"
	"schemagate/internal/kafka"
	"schemagate/internal/report/stats"
	"schemagate/validate"
)

// Map keys and unknown fields can give each record a path of its own, so the kinds that are listed are bounded.
const mostGroups, mostCauses = 1000, 20

var otherFaults = stats.Group{
	GroupKey: stats.GroupKey{Path: stats.Other, Code: stats.OtherCode},
	Message:  "other faults, of too many kinds to list", Hint: "audit a shorter period to see them",
}

// tally adds up the verdicts on one topic, in bounded memory.
type tally struct {
	topic          string
	keepsValues    bool
	survey         *survey
	valid, invalid int64
	groups         map[groupKey]*groupTally
	versions       map[*contract.SchemaVersion]*stats.Tally
	keyVersions    map[*contract.SchemaVersion]*stats.Tally
	unchecked      map[string]int64
	timeline       timeline
}

// groupKey keeps apart the faults of a whole record, such as a missing id and a foreign one, by their message.
type groupKey struct {
	stats.GroupKey
	message string
}

type groupTally struct {
	stats.Group
	first      Place
	firstTime  time.Time
	got        string
	partitions big.Int // a bit for each that has a record in the group
	lastRecord int64   // its number among the invalid ones
}

func newTally(topic string, keepsValues bool) *tally {
	return &tally{
		topic: topic, keepsValues: keepsValues, survey: newSurvey(), groups: map[groupKey]*groupTally{}, unchecked: map[string]int64{},
		versions: map[*contract.SchemaVersion]*stats.Tally{}, keyVersions: map[*contract.SchemaVersion]*stats.Tally{},
	}
}

// add counts a record that is not a tombstone. noVerdict says why it could not be judged, or is nil.
func (t *tally) add(record *kafka.Stored, verdict *contract.Verdict, noVerdict error) {
	if noVerdict != nil {
		reason := noVerdict.Error()
		if t.unchecked[reason] == 0 && len(t.unchecked) >= mostCauses {
			reason = "other reasons"
		}
		t.unchecked[reason]++
		return
	}
	// Kafka stores times that RFC 3339 cannot spell, and records that have none.
	const latestMillis = 253_402_300_799_000
	millis := min(max(record.Time.UnixMilli(), 0), latestMillis)
	one := stats.Tally{Count: 1, FirstMS: millis, LastMS: millis}
	countVersion(t.versions, verdict.Value.Schema, one)
	countVersion(t.keyVersions, verdict.Key.Schema, one)
	if t.timeline.add(millis, verdict.Invalid()); !verdict.Invalid() {
		t.valid++
		return
	}
	t.invalid++
	for _, violation := range verdict.Violations {
		t.addViolation(record, violation, one)
	}
}

func countVersion(counts map[*contract.SchemaVersion]*stats.Tally, version *contract.SchemaVersion, one stats.Tally) {
	if count := counts[version]; count != nil {
		*count = count.Plus(one)
	} else if version != nil {
		counts[version] = new(one)
	}
}

func (t *tally) addViolation(record *kafka.Stored, violation validate.Violation, one stats.Tally) {
	seen := stats.GroupOf(violation)
	key := groupKey{GroupKey: seen.GroupKey}
	if seen.Code == validate.CodeSchemaID {
		key.message = seen.Message
	}
	if t.groups[key] == nil && len(t.groups) >= mostGroups {
		seen, key, violation = otherFaults, groupKey{GroupKey: otherFaults.GroupKey}, validate.Violation{}
	}
	group := t.groups[key]
	if group == nil {
		group = &groupTally{Group: seen}
		t.groups[key] = group
	}
	// Of the partitions' first records in the group, the one with the earliest timestamp is kept.
	isFirst := group.Count == 0 || group.partitions.Bit(record.Partition) == 0 &&
		cmp.Or(record.Time.Compare(group.firstTime), cmp.Compare(record.Partition, group.first.Partition)) < 0
	if group.partitions.SetBit(&group.partitions, record.Partition, 1); isFirst {
		group.first, group.firstTime, group.got = Place{record.Partition, record.Offset}, record.Time, ""
		if t.keepsValues || violation.Code == validate.CodeSchemaID {
			group.got = violation.Got
		}
	}
	if group.lastRecord != t.invalid {
		seen.Tally, group.lastRecord = one, t.invalid
	}
	group.Group = group.Merge(seen)
}

func (t *tally) result() Result {
	result := Result{Topic: t.topic, Valid: t.valid, Invalid: t.invalid, Tombstones: t.survey.tombstones, Timeline: t.timeline.result()}
	for _, g := range t.groups {
		result.Groups = append(result.Groups, Group{g.Part, g.Path, g.Code, g.Rule, g.Count, g.Message, g.Hint, g.first, g.got, seenIn(g.Tally)})
	}
	slices.SortFunc(result.Groups, func(a, b Group) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Part, b.Part), cmp.Compare(a.Path, b.Path),
			cmp.Compare(a.Code, b.Code), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Message, b.Message))
	})
	result.Versions = append(versionsOf(contract.Value, t.versions), versionsOf(contract.Key, t.keyVersions)...)
	for _, reason := range slices.Sorted(maps.Keys(t.unchecked)) {
		result.Unchecked += t.unchecked[reason]
		result.WhyUnchecked = append(result.WhyUnchecked, Cause{t.unchecked[reason], reason})
	}
	slices.SortStableFunc(result.WhyUnchecked, func(a, b Cause) int { return cmp.Compare(b.Count, a.Count) })
	result.Records = result.Valid + result.Invalid + result.Unchecked
	return result
}

// versionsOf adds up the counts of a version that was compiled twice, as when it is named by both id and GUID.
func versionsOf(part contract.Part, counts map[*contract.SchemaVersion]*stats.Tally) (versions []Version) {
	sums := map[Version]stats.Tally{}
	for v, count := range counts {
		version := Version{Part: part, Subject: v.Subject, Version: v.Version, ID: v.ID, Format: v.Format}
		sums[version] = sums[version].Plus(*count)
	}
	for version, sum := range sums {
		version.Count, version.Seen = sum.Count, seenIn(sum)
		versions = append(versions, version)
	}
	slices.SortFunc(versions, func(a, b Version) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Version, b.Version))
	})
	return versions
}

func seenIn(t stats.Tally) Seen {
	if t.LastMS == 0 {
		return Seen{}
	}
	return Seen{t.First(), t.Last()}
}
