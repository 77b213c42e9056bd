package config

import (
	"maps"
	"regexp"
	"slices"
	"testing"

	"schemagate/reject"
)

// A policy without a row would silently act as reject.
func TestEveryPolicyThatIsAcceptedHasARow(t *testing.T) {
	_, err := Parse("gateway.yaml", []byte(open+"topics: [{name: a, on_invalid: '?'}]"), Default())
	if err == nil {
		t.Fatal("an unknown policy was accepted")
	}
	var accepted []reject.Policy
	for _, quoted := range regexp.MustCompile(`"(\w+)"`).FindAllStringSubmatch(err.Error(), -1) {
		accepted = append(accepted, reject.Policy(quoted[1]))
	}
	slices.Sort(accepted)
	if rows := slices.Sorted(maps.Keys(policies)); !slices.Equal(rows, accepted) {
		t.Errorf("the table has rows for %q, and the config accepts %q", rows, accepted)
	}
}
