package avro

import (
	"slices"

	"schemagate/validate/internal/fault"
	"schemagate/validate/internal/jsontape"
)

func (e *encoder) record(n *node, v jsontape.Value) {
	// Wide records cost a little even where they are left out or do not match.
	e.run.Spend((len(n.fields) + v.Len()) / 8)
	base := len(e.members)
	e.members = slices.Grow(e.members, len(n.fields))[:base+len(n.fields)]
	members := e.members[base:]
	clear(members)

	known := placeMembers(n, v, members)
	if known < v.Len() && e.trying && !e.run.DropUnknownFields {
		e.failed = true
	}
	for i, f := range n.fields {
		if e.stopped() {
			break
		}
		if members[i].Exists() {
			e.value(f.node, members[i])
		} else {
			e.absent(f, v)
		}
	}
	if known < v.Len() {
		e.loss += int64(v.Len()-known) * lossOfField
		e.unknownFields(n, v, members)
	}
	e.members = e.members[:base]
}

// placeMembers puts v's members in the order of n's fields, and counts those that have a place.
func placeMembers(n *node, v jsontape.Value, members []jsontape.Value) (known int) {
	for _, member := range v.Members() {
		if i := n.numbers.Of(member); i >= 0 {
			members[i] = member
			known++
		}
	}
	return known
}

func (e *encoder) absent(f *field, record jsontape.Value) {
	if e.defaulter != nil {
		e.defaulter.encode(f)
	}
	switch {
	case !e.run.Spend(1):
		e.failed = true
	case f.defaultState != defaultUsable:
		if e.fail() {
			e.run.Faults.Add(required(f, fault.Field(record.Pointer(), f.name)))
		}
	case e.hasRoom(len(f.defaultEncoded)):
		e.out = append(e.out, f.defaultEncoded...)
	}
}

func (e *encoder) unknownFields(n *node, v jsontape.Value, members []jsontape.Value) {
	list := &e.run.Warnings
	if !e.run.DropUnknownFields {
		list, e.failed = &e.run.Faults, true
	}
	if !e.wants(list) {
		return
	}
	path, absent := v.Pointer(), n.names.Candidates()
	for i, member := range members {
		if member.Exists() {
			absent.RemoveAt(i)
		}
	}
	for _, member := range v.Members() {
		if !list.Truncated && n.numbers.Of(member) < 0 {
			list.Add(unknownField(list, n, path, v, member, absent))
		}
	}
}
