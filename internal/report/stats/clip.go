package stats

import "strings"

const ellipsis = "…"

// Clip cuts text to at most limit bytes, and never inside a character. Text that
// was cut ends with an ellipsis, so limit must be at least 3.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}
