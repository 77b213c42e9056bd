package jsonschema

import "schemagate/validate/internal/jsontape"

func (w *walker) checkObject(n *node, v jsontape.Value, track bool) bool {
	rules := n.object
	if !w.run.Spend(v.Len()) {
		return false
	}
	if !rules.size.holds(v.Len()) && !w.refuse(miss{kind: missLength, value: v, name: "field", count: v.Len(), span: rules.size}) {
		return false
	}
	present, ordinal := 0, int32(0)
	for name, member := range v.Members() {
		if len(name) > bytesPerStep && !w.run.Spend(len(name)/bytesPerStep) {
			return false
		}
		var known field
		if number := rules.fields.numbers.Of(member); number >= 0 {
			known = rules.fields.list[number]
		}
		if known.required {
			present++
		}
		var covered, goOn bool
		if known.schema != nil && rules.patterns == nil && rules.propertyNames == nil {
			covered, goOn = true, w.check(known.schema, member, false)
		} else {
			covered, goOn = w.checkMember(n, v, member, known.schema)
		}
		if !goOn {
			return false
		}
		if track && covered {
			w.evaluated = append(w.evaluated, ordinal)
		}
		ordinal++
	}
	// The tape has no repeated names, so counting is enough.
	if present < len(rules.required) && (!w.listing || !w.listMissing(n, v)) {
		return false
	}
	return rules.dependencies == nil || w.checkDependencies(n, v, track)
}

// checkMember applies all that n says of one member; declared is its entry in "properties".
func (w *walker) checkMember(n *node, object, member jsontape.Value, declared *node) (covered, goOn bool) {
	rules := n.object
	if rules.propertyNames != nil && !w.fits(rules.propertyNames, member.Key(), false) && !w.refuseName(rules.propertyNames, member) {
		return false, false
	}
	if covered = declared != nil; !w.check(declared, member, false) {
		return false, false
	}
	for _, field := range rules.patterns {
		if w.matches(field.pattern, member.Key().Text()) {
			if covered = true; !w.check(field.schema, member, false) {
				return false, false
			}
		}
	}
	if covered || rules.additional == nil {
		return covered, true
	}
	return true, w.checkUndeclared(n, rules.additional, object, member)
}

// checkUndeclared applies additionalProperties or unevaluatedProperties to a member.
func (w *walker) checkUndeclared(n, applied *node, object, member jsontape.Value) bool {
	if applied.never {
		return w.refuse(miss{kind: missUnknownField, node: n, value: member, parent: object})
	}
	return w.check(applied, member, false)
}

// refuseName lists why propertyNames refuses a member's name.
func (w *walker) refuseName(names *node, member jsontape.Value) bool {
	if !w.listing {
		return false
	}
	first := len(w.misses)
	goOn := w.check(names, member.Key(), false)
	for i := range w.misses[first:] {
		w.misses[first+i].ofName = true
	}
	return goOn
}

// listMissing notes the required fields that v lacks. It reads v's names once,
// because a scan for each field would take quadratic time on a wide object.
func (w *walker) listMissing(n *node, v jsontape.Value) bool {
	fields := n.object.fields
	if !w.run.Spend(len(n.object.required)) {
		return false
	}
	given := make([]bool, len(fields.list))
	for _, member := range v.Members() {
		if number := fields.numbers.Of(member); number >= 0 {
			given[number] = true
		}
	}
	for _, name := range n.object.required {
		if !given[fields.byName[name].number] && !w.refuse(miss{kind: missRequired, node: n, value: v, name: name}) {
			return false
		}
	}
	return true
}

// checkPresent requires fields, because of the field called trigger.
func (w *walker) checkPresent(n *node, v jsontape.Value, names []string, trigger string) bool {
	for _, name := range names {
		if _, ok := w.member(v, name); !ok && !w.refuse(miss{kind: missRequired, node: n, value: v, name: name, trigger: trigger}) {
			return false
		}
	}
	return true
}

func (w *walker) checkDependencies(n *node, v jsontape.Value, track bool) bool {
	for _, dependency := range n.object.dependencies {
		if _, ok := w.member(v, dependency.trigger); !ok {
			continue
		}
		if !w.checkPresent(n, v, dependency.required, dependency.trigger) || !w.check(dependency.schema, v, track) {
			return false
		}
	}
	return true
}

// member looks a name up, and pays for the scan.
func (w *walker) member(object jsontape.Value, name string) (jsontape.Value, bool) {
	if !w.run.Spend(1 + object.Len()/8) {
		return jsontape.Value{}, false
	}
	return object.Member(name)
}
