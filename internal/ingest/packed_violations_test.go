package ingest

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"schemagate/internal/contract"
	"schemagate/validate"
)

func TestPackedViolationsKeepEveryFieldThatAReplyShows(t *testing.T) {
	var full validate.Violation
	for field, value := range reflect.ValueOf(&full).Elem().Fields() {
		switch {
		case !field.IsExported():
		case value.CanInt():
			value.SetInt(int64(1000 * len(field.Name)))
		default:
			value.SetString(strings.Repeat(field.Name+"\xff", 50))
		}
	}
	want := []Result{
		{Status: Skipped},
		{Status: Rejected, Verdict: contract.Verdict{Violations: []validate.Violation{full, {Code: validate.CodeType}}}},
		{Status: Rejected, Verdict: contract.Verdict{Violations: []validate.Violation{{Path: "/a"}}}},
	}
	kept := slices.Clone(want)
	packed := takeViolations(kept)
	if got := packed.restoredTo(kept); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if slices.ContainsFunc(kept, func(r Result) bool { return r.Invalid() }) {
		t.Error("the kept results still point to violations")
	}
}
