// Package clip shortens text that others chose, so that what holds it stays bounded.
package clip

import "strings"

const mark = "…"

// To cuts text to at most limit bytes, between characters, and ends it with an
// ellipsis if it did. The limit must have room for that.
func To(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(mark)], "") + mark
}
