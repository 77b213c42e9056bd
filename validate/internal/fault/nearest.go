package fault

import (
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Bounds on the search, since callers choose the name and how often to send it.
const (
	maxComparedBytes = 64
	maxCandidates    = 500
)

var dropSeparators = strings.NewReplacer("_", "", "-", "", " ", "", `"`, "")

// Nearest returns the candidate that name is most likely a misspelling of.
// Case and word separators do not count, so orderId finds order_id.
func Nearest(name string, candidates []string) (string, bool) {
	if len(name) > maxComparedBytes {
		return "", false
	}
	name = dropSeparators.Replace(strings.ToLower(name))
	length := utf8.RuneCountInString(name)
	best, bestDistance := "", min((length+1)/3, 3)+1
	for _, candidate := range candidates[:min(len(candidates), maxCandidates)] {
		plain := dropSeparators.Replace(strings.ToLower(candidate))
		if gap := utf8.RuneCountInString(plain) - length; gap >= bestDistance || -gap >= bestDistance {
			continue
		}
		if distance := levenshtein.ComputeDistance(name, plain); distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	return best, best != ""
}
