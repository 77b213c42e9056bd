package report

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// CSV has a header, and a line for each group.
func (r Report) CSV() []byte {
	lines := [][]string{{"team", "producer", "topic", "part", "path", "code", "rule", "count", "share", "trial", "first_seen", "last_seen", "message", "hint"}}
	for _, g := range slices.Concat(r.Groups, r.AuditGroups) {
		lines = append(lines, []string{
			cell(g.Team), cell(g.Producer), cell(g.Topic), g.Part, cell(g.Path), string(g.Code), cell(g.Rule),
			strconv.FormatInt(g.Count, 10), strconv.FormatFloat(g.Share, 'f', 6, 64), strconv.FormatBool(g.Trial),
			g.FirstSeen.Format(time.RFC3339), g.LastSeen.Format(time.RFC3339), cell(g.Message), cell(g.Hint),
		})
	}
	var out bytes.Buffer
	_ = csv.NewWriter(&out).WriteAll(lines) // writing to a buffer cannot fail
	return out.Bytes()
}

// cell puts an apostrophe before text that a spreadsheet would run as a formula. It does
// the same after each semicolon, because spreadsheets in many locales split cells there.
func cell(text string) string {
	parts := strings.Split(oneLine(text), ";")
	for i, part := range parts {
		if strings.IndexAny(strings.TrimLeft(part, ` "`), "=+-@＝＋－＠") == 0 {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}

// oneLine escapes, as \uXXXX, each character that could break a line or reorder it.
func oneLine(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
