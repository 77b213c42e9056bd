package jsonschema

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"schemagate/validate/internal/fault"
	"schemagate/validate/internal/jsontape"
)

// miss is a fault as the walker notes it. Only those that are listed get worded.
type miss struct {
	kind   missKind
	value  jsontape.Value
	ofName bool // value is a member's name

	// The rest is set as each kind needs.
	node     *node
	parent   jsontape.Value
	name     string
	trigger  string
	count    int
	span     span
	sets     []*valueSet
	branches []*node
	format   *format
}

type missKind uint8

const (
	missForbidden    missKind = iota
	missType                  // node
	missEnum                  // sets
	missRange                 // name: the bound in words
	missMultiple              // name: the divisor
	missLength                // name: the unit; count, span
	missPattern               // name: the pattern
	missFormat                // format
	missRequired              // node, name, trigger
	missUnknownField          // node, parent
	missRepeat                // count: the index of the first
	missContains              // node, count, span
	missNot                   // node
	missBranchType            // branches
	missNoBranch              // branches
	missManyBranches          // branches
)

// report words the misses, leaving out repeats. complete is false if the walk stopped early.
func (w *walker) report(record jsontape.Value, complete bool) {
	faults := &w.run.Faults
	type place struct {
		position int
		message  string
	}
	listed := make(map[place]bool, len(w.misses))
	objects := closedObjects{}
	faults.Items = slices.Grow(faults.Items, min(len(w.misses), faults.Limit))
	for i := range w.misses {
		m := &w.misses[i]
		var violation fault.Violation
		if m.kind == missUnknownField {
			violation = objects.unknownField(m, faults)
		} else {
			violation = m.violation(faults)
		}
		if m.ofName {
			violation.Message = "the name " + violation.Message
		}
		if at := (place{m.value.Position(), violation.Message}); !listed[at] {
			listed[at] = true
			if faults.Add(violation); faults.Truncated {
				return
			}
		}
	}
	faults.Truncated = !complete
	if !faults.Any() {
		// The verdict is read from the faults, so a refusal must leave one.
		faults.Add(fault.New(fault.CodeConstraint, "", "does not fit the schema", "", record.Raw()))
	}
}

func (m *miss) violation(faults *fault.List) fault.Violation {
	path, got := m.value.Pointer(), m.value.Raw()
	switch m.kind {
	case missType:
		return fault.WrongType(path, got, m.node.types.names()...)
	case missEnum:
		return faults.NotInEnum(path, got, allowedNames(m.sets))
	case missRange:
		return fault.OutOfRange(path, got, m.name)
	case missMultiple:
		expected := "a multiple of " + m.name
		return fault.Hinted(fault.New(fault.CodeRange, path, "must be "+expected, expected, got), "round it to "+expected)
	case missLength:
		if m.count < m.span.least {
			return fault.TooShort(path, got, m.name, m.count, m.span.least)
		}
		return fault.TooLong(path, got, m.name, m.count, m.span.most)
	case missPattern:
		v := fault.New(fault.CodePattern, path, "must match the pattern "+m.name, m.name, got)
		return fault.Hinted(v, "check its spelling, case and any spaces against the pattern")
	case missFormat:
		return m.format.violation(m.value)
	case missRequired:
		return m.missingField(fault.Field(path, m.name))
	case missRepeat:
		v := fault.New(fault.CodeConstraint, path, fmt.Sprintf("repeats item %d", m.count), "unique items", got)
		return fault.Hinted(v, "send each item once")
	case missContains:
		return m.wrongMatches(path, got)
	case missNot:
		return ruledOut(m.node.shape, path, got)
	case missBranchType, missNoBranch, missManyBranches:
		return m.unionFault(path, got)
	}
	return fault.Hinted(fault.New(fault.CodeConstraint, path, "is not allowed here", "", got), "leave it out")
}

func (m *miss) missingField(path string) fault.Violation {
	expected := ""
	if declared := m.node.shape.fields[m.name]; declared != nil && declared.shape.types != anyType {
		expected = strings.Join(declared.shape.types.names(), " or ")
	}
	v := fault.Required(path, expected)
	if m.trigger != "" {
		v.Message += " when " + fault.Name(fault.Field("", m.trigger)) + " is given"
	}
	return v
}

func (m *miss) wrongMatches(path string, got []byte) fault.Violation {
	amount, hint := "at least "+fault.Count(m.span.least, "item"), "add such an item"
	if m.count >= m.span.least {
		amount, hint = "at most "+fault.Count(m.span.most, "item"), "remove some of those items"
	}
	expected := amount + " of this kind: " + describe(m.node)
	return fault.Hinted(fault.New(fault.CodeConstraint, path, "must contain "+expected, expected, got), hint)
}

func ruledOut(s *shape, path string, got []byte) fault.Violation {
	complaint, hint := `is ruled out by the schema's "not"`, "send a different value"
	// Naming the values that are ruled out would give away the one that was sent.
	if len(s.required) > 0 && len(s.fields) == 0 && bytes.HasPrefix(got, []byte("{")) {
		complaint, hint = "must not have "+strings.Join(s.required, " together with "), "leave out "+fault.Either(s.required)
	}
	return fault.Hinted(fault.New(fault.CodeConstraint, path, complaint, "", got), hint)
}

func (m *miss) unionFault(path string, got []byte) fault.Violation {
	const listed = 6
	var types typeSet
	for _, branch := range m.branches {
		types |= branch.shape.types
	}
	forms := describeApart(m.branches[:min(len(m.branches), listed)])
	if more := len(m.branches) - len(forms); more > 0 {
		forms = append(forms, fault.Count(more, "other"))
	}
	switch {
	case m.kind == missManyBranches:
		v := fault.New(fault.CodeUnion, path, "fits more than one of its alternatives, and must fit exactly one", "", got)
		return fault.HintedWithValue(v, "it fits both "+strings.Join(forms, " and ")+": change it so that only one applies",
			"change it so that only one applies")
	case m.kind == missBranchType && types != 0:
		v := fault.WrongType(path, got, types.names()...)
		v.Code = fault.CodeUnion
		return v
	}
	expected := strings.Join(forms, "; or ")
	return fault.Hinted(fault.New(fault.CodeUnion, path, "fits none of its alternatives", expected, got), "send "+expected)
}
