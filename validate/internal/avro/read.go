package avro

import (
	"bytes"
	"fmt"
	"slices"
	"sync"

	"schemagate/validate/internal/codec"
	"schemagate/validate/internal/fault"
)

// sink receives a payload's values in order. It receives nothing after a
// violation, so every value that it gets is valid.
type sink interface {
	scalar(n *node, value scalar)
	// open and close enclose a record, array or map, or a union's branch.
	open(n *node)
	close(n *node, branch int)
	// field and key come before each value of a record and of a map.
	field(f *field)
	key(key []byte)
	// full reports that the sink wants no more.
	full() bool
}

// reader walks Avro binary that cannot be trusted. It never allocates memory
// because of a length or a count in the payload.
type reader struct {
	run  *codec.Run
	rest []byte
	sink sink // nil to only check
	// lost means that reading cannot go on. After other violations it continues.
	lost  bool
	items int64 // in arrays and maps so far

	path    []segment
	keys    [][]byte // of each open map
	decimal decimalScratch
}

// segment is a step into a record, a map or else an array.
type segment struct {
	field *field
	key   []byte
	index int
}

var readers = sync.Pool{New: func() any { return new(reader) }}

// Check reads a payload in full.
func (s *schema) Check(payload []byte, run *codec.Run) error {
	picked, err := s.pick(run.Record)
	switch {
	case err != nil:
		return err
	case s.holdsOtherBranch(picked, payload):
		run.Faults.Add(otherBranch(fault.CodeSchemaID, run.Record))
	default:
		s.read(payload, run, nil)
	}
	return nil
}

func (s *schema) read(payload []byte, run *codec.Run, to sink) {
	r := readers.Get().(*reader)
	defer r.release()
	r.run, r.rest, r.sink = run, payload, to
	if r.value(s.root); !r.lost && len(r.rest) > 0 {
		r.abandon("is followed by " + fault.Count(len(r.rest), "extra byte"))
	}
}

func (r *reader) release() {
	const kept = 4096
	if cap(r.keys) <= kept {
		clear(r.path[:cap(r.path)]) // both point into the caller's payload
		r.run, r.rest, r.sink, r.lost, r.items = nil, nil, nil, false, 0
		readers.Put(r)
	}
}

func (r *reader) value(n *node) {
	if r.lost || !r.run.Spend(1) || r.sink != nil && r.sink.full() {
		r.lost, r.sink = true, nil
		return
	}
	switch n.kind {
	case kindUnion:
		r.union(n)
	case kindRecord, kindArray, kindMap:
		r.container(n)
	default:
		if value := r.scalar(n); r.sink != nil {
			r.sink.scalar(n, value)
		}
	}
}

func (r *reader) branch(u *union) (index int, ok bool) {
	branch := r.varint(maxIntBytes)
	if branch < 0 || branch >= int64(len(u.branches)) {
		r.abandon(fmt.Sprintf("picks a branch that its union of %s does not have", fault.Count(len(u.branches), "type")))
		return 0, false
	}
	return int(branch), true
}

func (r *reader) union(n *node) {
	branch, ok := r.branch(n.union)
	if !ok {
		return
	}
	if r.sink != nil {
		r.sink.open(n)
	}
	if r.value(n.union.branches[branch]); r.sink != nil {
		r.sink.close(n, branch)
	}
}

func (r *reader) container(n *node) {
	if len(r.path) >= r.run.Limits.Nesting {
		r.stop(fault.TooDeep("", r.run.Limits.Nesting))
		return
	}
	if r.sink != nil {
		r.sink.open(n)
	}
	if n.kind == kindRecord {
		r.record(n)
	} else {
		r.blocks(n)
	}
	if r.sink != nil {
		r.sink.close(n, 0)
	}
}

func (r *reader) record(n *node) {
	for _, f := range n.fields {
		if r.sink != nil {
			r.sink.field(f)
		}
		if r.inside(segment{field: f}, f.node); r.lost {
			return
		}
	}
}

func (r *reader) inside(step segment, n *node) {
	r.path = append(r.path, step)
	r.value(n)
	r.path = r.path[:len(r.path)-1]
}

// blocks reads an array or a map.
func (r *reader) blocks(n *node) {
	firstKey, index := len(r.keys), 0
	for !r.lost {
		count, size := r.blockHeader()
		if count == 0 {
			break
		}
		before := len(r.rest)
		for ; count > 0 && !r.lost; count, index = count-1, index+1 {
			if n.kind == kindMap {
				r.entry(n)
			} else {
				r.inside(segment{index: index}, n.element)
			}
		}
		// Readers that skip a block go by its size, so it must agree with the items.
		if size != unsized && size != int64(before-len(r.rest)) {
			r.abandon("has a block whose size does not match its items")
		}
	}
	r.repeatedKeys(r.keys[firstKey:])
	clear(r.keys[firstKey:])
	r.keys = r.keys[:firstKey]
}

const unsized = -1

func (r *reader) blockHeader() (count, size int64) {
	count, size = r.varint(maxLongBytes), unsized
	if count < 0 {
		if count, size = -count, r.varint(maxLongBytes); count < 0 || size < 0 {
			r.abandon("has a block with an impossible count or size")
		}
	}
	// Nulls and empty records take no bytes, so the payload's length does not
	// bound their number. Each is counted as if it took one.
	if limit := int64(r.run.Limits.RecordBytes); count > limit-r.items {
		r.stop(fault.OverLimit(fault.StageParse, r.pointer(), fmt.Sprintf("brings the record past %d items", limit), "record_bytes"))
	}
	if r.lost {
		return 0, unsized
	}
	r.items += count
	return count, size
}

func (r *reader) entry(n *node) {
	key := r.text("has a key that is not UTF-8 text")
	if r.lost {
		return
	}
	if r.keys = append(r.keys, key); r.sink != nil {
		r.sink.key(key)
	}
	r.inside(segment{key: key}, n.element)
}

// repeatedKeys refuses what JSON input would be refused for: consumers would
// not agree on which value counts.
func (r *reader) repeatedKeys(keys [][]byte) {
	slices.SortFunc(keys, bytes.Compare)
	for i := 1; i < len(keys) && !r.lost; i++ {
		if bytes.Equal(keys[i], keys[i-1]) && (i == 1 || !bytes.Equal(keys[i], keys[i-2])) {
			r.report(fault.DuplicateField(fault.Field(r.pointer(), string(keys[i]))))
		}
	}
}

func (r *reader) pointer() string {
	path := ""
	for _, step := range r.path {
		switch {
		case step.field != nil:
			path = fault.Field(path, step.field.name)
		case step.key != nil:
			path = fault.Field(path, fault.Clip(step.key, maxKeyInPath))
		default:
			path = fault.Index(path, step.index)
		}
	}
	return path
}

const maxKeyInPath = 1024

// report lists a fault that reading can go on after.
func (r *reader) report(v fault.Violation) {
	if !r.lost {
		r.run.Faults.Add(v)
	}
	r.sink, r.lost = nil, r.lost || r.run.Faults.Truncated
}

// stop lists a fault that leaves the rest of the payload unreadable.
func (r *reader) stop(v fault.Violation) {
	r.report(v)
	r.lost = true
}

func (r *reader) abandon(complaint string) { r.stop(fault.Malformed(r.pointer(), complaint)) }
