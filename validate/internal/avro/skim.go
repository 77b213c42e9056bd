package avro

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode/utf8"

	"schemagate/validate/internal/codec"
)

// A skim reads a payload without keeping its place for a violation, which is half of the
// reader's work. Each function returns the offset after its value, or refused unless the
// value is surely valid. It spends the steps that the reader would.
const refused = -1

// CheckAtOnce implements codec.Skimmer.
func (s *schema) CheckAtOnce(payload []byte, run *codec.Run) (valid bool, _ error) {
	if run.Record != "" {
		return false, nil
	}
	r := readers.Get().(*reader)
	defer r.release()
	r.run = run
	end := r.skim(s.root, payload, 0, run.Limits.Nesting)
	clear(r.keys)
	r.keys = r.keys[:0]
	return end == len(payload), nil
}

func (r *reader) skim(n *node, data []byte, at, nestingLeft int) int {
	if !r.run.Spend(1) {
		return refused
	}
	switch n.kind {
	case kindRecord:
		if nestingLeft == 0 {
			return refused
		}
		for _, f := range n.fields {
			if at = r.skim(f.node, data, at, nestingLeft-1); at == refused {
				break
			}
		}
		return at
	case kindArray, kindMap:
		if nestingLeft == 0 {
			return refused
		}
		return r.skimBlocks(n, data, at, nestingLeft-1)
	case kindUnion:
		branch, next := skimVarint(data, at, maxIntBytes)
		if next == refused || branch < 0 || branch >= int64(len(n.union.branches)) {
			return refused
		}
		return r.skim(n.union.branches[branch], data, next, nestingLeft)
	case kindLong:
		if value, next := skimVarint(data, at, maxLongBytes); n.usual.has(value) {
			return next
		}
		return refused
	case kindInt:
		if value, next := skimVarint(data, at, maxIntBytes); n.usual.has(value) {
			return next
		}
		return refused
	case kindDouble:
		if at += 8; at <= len(data) {
			return at
		}
		return refused
	case kindString:
		if n.logical != logicalUUID {
			_, next := skimText(data, at)
			return next
		}
	}
	r.rest = data[at:]
	if r.scalar(n); r.lost || r.run.Faults.Any() {
		return refused
	}
	return len(data) - len(r.rest)
}

// skimBlocks leaves blocks that state their size to the reader, since few writers make them.
func (r *reader) skimBlocks(n *node, data []byte, at, nestingLeft int) int {
	firstKey := len(r.keys)
	for {
		var count int64
		if count, at = skimVarint(data, at, maxLongBytes); at == refused || count < 0 || count > int64(r.run.Limits.RecordBytes)-r.items {
			return refused
		} else if count == 0 {
			break
		}
		for r.items += count; count > 0; count-- {
			if n.kind == kindMap {
				var key []byte
				if key, at = skimText(data, at); at == refused {
					return refused
				}
				r.keys = append(r.keys, key)
			}
			if at = r.skim(n.element, data, at, nestingLeft); at == refused {
				return refused
			}
		}
	}
	keys := r.keys[firstKey:]
	slices.SortFunc(keys, bytes.Compare)
	if len(slices.CompactFunc(keys, bytes.Equal)) < len(keys) {
		return refused
	}
	clear(keys)
	r.keys = r.keys[:firstKey]
	return at
}

func skimVarint(data []byte, at, longest int) (value int64, next int) {
	if at < len(data) && data[at] < 0x80 {
		return int64(data[at]>>1) ^ -int64(data[at]&1), at + 1
	}
	value, size := binary.Varint(data[at:])
	if size <= 0 || size > longest {
		return 0, refused
	}
	return value, at + size
}

func skimText(data []byte, at int) (text []byte, next int) {
	length, at := skimVarint(data, at, maxLongBytes)
	if at == refused || length < 0 || length > int64(len(data)-at) {
		return nil, refused
	}
	if text = data[at : at+int(length)]; !utf8.Valid(text) {
		return nil, refused
	}
	return text, at + len(text)
}
