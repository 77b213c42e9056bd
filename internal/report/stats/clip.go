package stats

import "strings"

const ellipsis = "…"

// Clip cuts text to at most limit bytes, between characters, and ends it with an
// ellipsis if it did. The limit must have room for that.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}
