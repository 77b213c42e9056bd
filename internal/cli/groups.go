package cli

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"schemagate/client"
	"schemagate/internal/jsonpointer"
	"schemagate/internal/report/stats"
)

const (
	mostGroups   = 1000
	shownGroups  = 20
	placesAGroup = 3
)

// faultGroups counts faults by kind, in memory that does not grow with them.
type faultGroups struct {
	// Groups is in order of first appearance until sort is called.
	Groups []*faultGroup `json:"faults"`
	// Ungrouped counts the faults of kinds that came after mostGroups others.
	Ungrouped int `json:"ungrouped_faults,omitempty"`
	byKind    map[faultKind]*faultGroup
}

type faultKind struct {
	part, path, code, rule, wording string
	warning                         bool
}

// faultGroup is the first fault of its kind, with its path folded and a hint
// that holds for the whole group.
type faultGroup struct {
	fault
	// Records counts those that have the fault, however often.
	Records int     `json:"records"`
	Places  []place `json:"places"`
	latest  int
}

// add counts a fault of the record with this number.
func (g *faultGroups) add(record int, f fault) {
	f.Path = jsonpointer.WithoutIndexes(f.Path)
	// A field's message can name an index, so it cannot tell kinds apart.
	kind := faultKind{f.Part, f.Path, f.Code, f.Rule, f.Expected, f.Warning}
	if f.Path == "" {
		kind.wording = f.Message
	}
	group := g.byKind[kind]
	switch {
	case group == nil && len(g.Groups) == mostGroups:
		g.Ungrouped++
		return
	case group == nil:
		group = &faultGroup{fault: f}
		g.byKind[kind], g.Groups = group, append(g.Groups, group)
	case group.Hint != f.Hint:
		group.Hint = stats.SharedHint(hintForAnyValue(group.Violation), hintForAnyValue(f.Violation))
	}
	if group.latest == record {
		return
	}
	group.Records, group.latest = group.Records+1, record
	if len(group.Places) < placesAGroup {
		group.Places = append(group.Places, f.place())
	}
}

// hintForAnyValue turns "send 1 without quotes" into "send it without quotes".
// It edits the text because a gateway's reply has only the hint that quotes the value.
func hintForAnyValue(v client.Violation) string {
	value := strings.Trim(v.Got, `"`)
	return strings.NewReplacer("send "+value+" without quotes", "send it without quotes", `send "`+value+`" in quotes`, "send it in quotes").Replace(v.Hint)
}

func (g *faultGroups) sort() {
	slices.SortStableFunc(g.Groups, func(a, b *faultGroup) int { return cmp.Compare(b.Records, a.Records) })
}

func (g *faultGroups) print(out io.Writer) {
	hidden := g.Ungrouped
	for i, group := range g.Groups {
		if i >= shownGroups {
			hidden += group.Records
			continue
		}
		places := make([]string, len(group.Places))
		for i, place := range group.Places {
			places[i] = place.String()
		}
		if more := group.Records - len(places); more > 0 {
			places[len(places)-1] += " and " + number(more) + " more"
		}
		printLine(out, "%s: %s", counted(group.Records, "record"), group.describe())
		printHint(out, "    ", group.Violation)
		printLine(out, "    at %s", strings.Join(places, ", "))
	}
	if hidden > 0 {
		printLine(out, "and %s of other kinds", counted(hidden, "fault"))
	}
}
