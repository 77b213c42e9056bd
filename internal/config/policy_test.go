package config

import (
	"fmt"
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

func TestOneWarningNamesTheObservedTopics(t *testing.T) {
	topics := "defaults: {on_invalid: observe}\ntopics:\n- {name: safe, on_invalid: reject}\n- {name: inorder, ordered: true}\n"
	for i := range 11 {
		topics += fmt.Sprintf("- {name: t%d}\n", i)
	}
	settings, err := Parse("gateway.yaml", []byte(open+topics), Default())
	if err != nil {
		t.Fatal(err)
	}
	want := "on_invalid is observe, so invalid records are written to: inorder, t0, t1, t2, t3, t4, t5, t6, t7, t8, and 2 more"
	if got := settings.PolicyWarnings(); !slices.Equal(got, []string{want}) {
		t.Errorf("got %q, want %q", got, want)
	}
}
