package stats

import (
	"regexp"
	"slices"
	"strings"
	"time"
	"unique"

	"schemagate/internal/jsonpointer"
	"schemagate/validate"
)

const maxPathBytes, maxWordingBytes = 200, 500

// addRecords counts records, and each of their kinds of fault once.
func (s *sheet) addRecords(series Series, tally Tally, violations []validate.Violation) {
	s.addCount(series, tally)
	var counted []unique.Handle[Fault]
	for _, violation := range violations {
		key, own := s.placeFault(faultOf(series, violation))
		var added Tally
		if !slices.Contains(counted, key) {
			counted, added = append(counted, key), tally
		}
		s.addGroup(key, own, added, wordingOf(violation))
	}
}

// faultOf returns the kind of fault that a violation is counted as.
func faultOf(series Series, violation validate.Violation) Fault {
	if violation.Stage == validate.StageConsumer {
		return Fault{Series: series, Code: ErrantCode, Rule: violation.Rule} // the consumer group
	}
	path := jsonpointer.WithoutIndexes(violation.Path)
	return Fault{Series: series, Part: violation.Part, Path: Clip(path, maxPathBytes), Code: violation.Code, Rule: violation.Rule}
}

var (
	indexInName = regexp.MustCompile(`\[\d+\]`)
	position    = regexp.MustCompile(` \(line \d+, column \d+\)$`)
)

// wordingOf takes out what is true of only one record.
func wordingOf(violation validate.Violation) wording {
	if violation.Stage == validate.StageConsumer { // its message is the consumer's own, and may quote the record
		return wording{strings.TrimSpace("consumer group "+violation.Rule) + " gave up on the record", "the dead letters have the consumer's error"}
	}
	general := violation.WithoutValues()
	if strings.Contains(general.Message, "[") && general.Path != faultOf(Series{}, general).Path {
		general.Message = indexInName.ReplaceAllString(general.Message, "[*]")
	}
	if strings.HasSuffix(general.Message, ")") {
		general.Message = position.ReplaceAllString(general.Message, "")
	}
	return wording{Clip(general.Message, maxWordingBytes), Clip(general.Hint, maxWordingBytes)}
}

// Grouper groups violations as reports do, for records that are not to be
// counted, such as a sample that is tried against a proposed schema.
type Grouper struct{ sheet *sheet }

// NewGrouper returns an empty Grouper. It is not safe for concurrent use.
func NewGrouper() *Grouper { return &Grouper{newSheet(periodCaps)} }

// Add takes one invalid record, which was produced at the given time.
func (g *Grouper) Add(series Series, at time.Time, violations []validate.Violation) {
	g.sheet.addRecords(series, Tally{1, at.UnixMilli(), at.UnixMilli()}, violations)
}

// Totals returns what was added.
func (g *Grouper) Totals() Totals { return g.sheet.totals(nil, true).sorted() }
