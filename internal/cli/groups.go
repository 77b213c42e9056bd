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
	mostGroups     = 1000
	shownGroups    = 20
	placesPerGroup = 3
)

// findingGroups counts findings by kind. It keeps at most mostGroups kinds, so its memory is bounded.
type findingGroups struct {
	// Groups is in order of first appearance until sort is called.
	Groups []*findingGroup `json:"faults"`
	// Ungrouped counts the findings for which there was no room for a new group.
	Ungrouped int `json:"ungrouped_faults,omitempty"`
	byKind    map[findingKind]*findingGroup
}

type findingKind struct {
	part, path, code, rule, wording string
	warning                         bool
}

// findingGroup shows the first finding of its kind. The path has no array indexes, and the
// hint is true of every finding in the group.
type findingGroup struct {
	finding
	// Records counts each record once, however often it has this finding.
	Records    int     `json:"records"`
	Places     []place `json:"places"`
	lastRecord int
}

// add counts a finding of the record with this number. Numbers must come in order.
func (g *findingGroups) add(record int, f finding) {
	f.Path = jsonpointer.WithoutIndexes(f.Path)
	// A field's message can have an array index in it, so it is not part of the kind.
	kind := findingKind{f.Part, f.Path, f.Code, f.Rule, f.Expected, f.Warning}
	if f.Path == "" {
		kind.wording = f.Message
	}
	group := g.byKind[kind]
	switch {
	case group == nil && len(g.Groups) == mostGroups:
		g.Ungrouped++
		return
	case group == nil:
		group = &findingGroup{finding: f}
		g.byKind[kind], g.Groups = group, append(g.Groups, group)
	case group.Hint != f.Hint:
		group.Hint = stats.SharedHint(hintForAnyValue(group.Violation), hintForAnyValue(f.Violation))
	}
	if group.lastRecord == record {
		return
	}
	group.Records, group.lastRecord = group.Records+1, record
	if len(group.Places) < placesPerGroup {
		group.Places = append(group.Places, f.place())
	}
}

// hintForAnyValue turns "send 1 without quotes" into "send it without quotes". Package
// validate has both wordings, but a gateway's reply carries only the first. A test checks that
// this still matches what validate says.
func hintForAnyValue(v client.Violation) string {
	value := strings.Trim(v.Got, `"`)
	return strings.NewReplacer("send "+value+" without quotes", "send it without quotes", `send "`+value+`" in quotes`, "send it in quotes").Replace(v.Hint)
}

func (g *findingGroups) sort() {
	slices.SortStableFunc(g.Groups, func(a, b *findingGroup) int { return cmp.Compare(b.Records, a.Records) })
}

func (g *findingGroups) print(out io.Writer) {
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
