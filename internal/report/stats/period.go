package stats

import (
	"encoding/binary"
	"slices"
	"sort"
	"unsafe"
)

// period has the tallies of one window, minute or hour, by the id of their name. They are
// either loose, so that they can be added to, or packed into a few bytes each.
//
// Packed tallies are varints in the order of their ids. The first has the count and two
// flags. With hasGap, the number of ids that were skipped follows. With hasTimes, the first
// time follows as its distance from the period's start, and the last as that from the first.
type period struct {
	startMS int64
	loose   []Tally // nil while the period is packed
	packed  []byte
	marks   []mark
}

const (
	hasGap = 1 << iota
	hasTimes
	flagBits = iota
)

// mark is a place between packed tallies, from which reading can begin.
type mark struct {
	next   nameID // one more than the id before it
	offset uint32
}

const talliesPerMark = 64

func (p *period) bytes() int {
	return int(unsafe.Sizeof(*p)) + cap(p.packed) + cap(p.marks)*int(unsafe.Sizeof(mark{})) + cap(p.loose)*int(unsafe.Sizeof(Tally{}))
}

// add needs a loose period.
func (p *period) add(id nameID, tally Tally) {
	if missing := int(id) + 1 - len(p.loose); missing > 0 {
		p.loose = append(p.loose, make([]Tally, missing)...)
	}
	p.loose[id] = p.loose[id].Plus(tally)
}

// unpack makes room for ids below size.
func (p *period) unpack(size int) {
	p.loose = make([]Tally, size)
	for at := (mark{}); int(at.offset) < len(p.packed); {
		tally := p.read(&at)
		p.add(at.next-1, tally)
	}
	p.packed, p.marks = nil, nil
}

func (p *period) pack() {
	var (
		packed  = make([]byte, 0, 4*len(p.loose))
		marks   []mark
		next    nameID
		written int
	)
	for i, tally := range p.loose {
		if tally.Count == 0 {
			continue
		}
		if written++; written%talliesPerMark == 0 {
			marks = append(marks, mark{next, uint32(len(packed))})
		}
		id, head := nameID(i), uint64(tally.Count)<<flagBits
		if id != next {
			head |= hasGap
		}
		if tally.FirstMS != p.startMS || tally.LastMS != p.startMS {
			head |= hasTimes
		}
		if packed = binary.AppendUvarint(packed, head); head&hasGap != 0 {
			packed = binary.AppendUvarint(packed, uint64(id-next))
		}
		if head&hasTimes != 0 { // a negative distance wraps around, and wraps back when it is read
			packed = binary.AppendUvarint(binary.AppendUvarint(packed, uint64(tally.FirstMS-p.startMS)), uint64(tally.LastMS-tally.FirstMS))
		}
		next = id + 1
	}
	p.loose, p.packed, p.marks = nil, slices.Clone(packed), slices.Clone(marks)
}

// read returns the packed tally at a place, and moves the place past it. Its id is then at.next-1.
func (p *period) read(at *mark) Tally {
	head := p.varint(at)
	tally := Tally{int64(head >> flagBits), p.startMS, p.startMS}
	if at.next++; head&hasGap != 0 {
		at.next += nameID(p.varint(at))
	}
	if head&hasTimes != 0 {
		tally.FirstMS += int64(p.varint(at))
		tally.LastMS = tally.FirstMS + int64(p.varint(at))
	}
	return tally
}

func (p *period) varint(at *mark) uint64 {
	value, length := binary.Uvarint(p.packed[at.offset:])
	at.offset += uint32(length)
	return value
}

// each calls visit for the wanted ids that have a tally, with their index in wanted, which
// must be sorted. It jumps over the tallies in between.
func (p *period) each(wanted []nameID, visit func(i int, tally Tally)) {
	if p.loose != nil {
		for i, id := range wanted {
			if int(id) < len(p.loose) && p.loose[id].Count > 0 {
				visit(i, p.loose[id])
			}
		}
		return
	}
	var (
		at    mark
		tally Tally
		marks = p.marks
	)
	for i, id := range wanted {
		if len(marks) > 0 && marks[0].next <= id {
			passed := sort.Search(len(marks), func(m int) bool { return marks[m].next > id })
			if nearest := marks[passed-1]; nearest.offset > at.offset {
				at = nearest
			}
			marks = marks[passed:]
		}
		for at.next <= id {
			if int(at.offset) == len(p.packed) {
				return
			}
			tally = p.read(&at)
		}
		if at.next-1 == id {
			visit(i, tally)
		}
	}
}
