package stats

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"schemagate/internal/jsonpointer"
	"schemagate/validate"
)

const maxPathBytes, maxWordingBytes = 200, 500

// addRecords counts records, and returns the entry of their series. They count once in
// each group, even if several of their violations belong to it.
func (c *counter) addRecords(series Series, tally Tally, violations []sighting) *seriesEntry {
	entry := c.seriesEntry(series)
	entry.Tally = entry.Plus(tally)
	counted := make([]*groupEntry, 0, 64) // on the stack
	for i := range violations {
		if group := c.groupEntry(entry, &violations[i]); !slices.Contains(counted, group) {
			counted, group.Tally = append(counted, group), group.Plus(tally)
		}
	}
	return entry
}

func appendSightings(sightings []sighting, violations []validate.Violation) []sighting {
	for _, violation := range violations {
		general := generalOf(violation)
		sightings = append(sightings, newSighting(groupOf(general), wordingOf(general)))
	}
	return sightings
}

// GroupOf returns the group of one violation as reports word it, without a series or a tally.
func GroupOf(violation validate.Violation) Group {
	general := generalOf(violation)
	words := wordingOf(general)
	return Group{GroupKey: groupOf(general), Message: words.message, Hint: words.hint}
}

// generalOf returns a violation without the producer's values and map keys. Nothing else may be counted.
func generalOf(violation validate.Violation) validate.Violation {
	general := violation.WithoutValues()
	if violation.Code == validate.CodeSchemaID { // The judge's own hints, which quote nothing, have no general form.
		general.Hint = violation.Hint
	}
	return general
}

// groupOf returns the group that a general violation is counted in, without its series.
func groupOf(violation validate.Violation) GroupKey {
	if violation.Stage == validate.StageConsumer {
		return GroupKey{Code: ErrantCode, Rule: violation.Rule} // Rule is the consumer group
	}
	path := jsonpointer.WithoutIndexes(violation.Path)
	return GroupKey{Part: violation.Part, Path: Clip(path, maxPathBytes), Code: violation.Code, Rule: violation.Rule}
}

var (
	indexInName = regexp.MustCompile(`\[\d+\]`)
	position    = regexp.MustCompile(`^ \(line \d+, column \d+\)$`)
)

// wordingOf returns a general violation's message and hint, without the parts that are
// true of only one record: array indexes, lines and columns.
func wordingOf(general validate.Violation) wording {
	if general.Stage == validate.StageConsumer {
		return wording{strings.TrimSpace("consumer group "+general.Rule) + " gave up on the record", "the dead letters have the consumer's error"}
	}
	if strings.Contains(general.Message, "[") && general.Path != groupOf(general).Path {
		general.Message = indexInName.ReplaceAllString(general.Message, "[*]")
	}
	if at := strings.LastIndex(general.Message, " (line "); at >= 0 && position.MatchString(general.Message[at:]) {
		general.Message = general.Message[:at]
	}
	return wording{Clip(general.Message, maxWordingBytes), Clip(general.Hint, maxWordingBytes)}
}

// Grouper groups violations as reports do, but adds nothing to the stats. It is for
// records such as a sample that is tried against a proposed schema.
type Grouper struct{ counter *counter }

// NewGrouper returns an empty Grouper. It is not safe for concurrent use.
func NewGrouper() *Grouper { return &Grouper{newCounter(sampleCaps)} }

// Add takes one invalid record, which was produced at the given time.
func (g *Grouper) Add(series Series, at time.Time, violations []validate.Violation) {
	g.counter.addRecords(series, Tally{1, at.UnixMilli(), at.UnixMilli()}, appendSightings(nil, violations))
}

// Totals returns what was added.
func (g *Grouper) Totals() Totals { return totalsOf(g.counter.order) }
