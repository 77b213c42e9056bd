package stats

import (
	"hash/maphash"
	"slices"

	"schemagate/validate"
)

// nameID is a name's index in names.all.
type nameID uint32

// name is a series, or a group with one of its wordings. The zero value is a free place.
type name struct {
	Series
	fault  *fault // nil for a series
	series nameID // of a group, its series; of a series, itself
	usage
}

type fault struct {
	part, path string
	code       validate.Code
	rule       string
	wording
}

func faultOf(g Group) fault {
	return fault{g.Part, g.Path, g.Code, g.Rule, wording{g.Message, g.Hint}}
}

func (n *name) group(tally Tally) Group {
	f := n.fault
	return Group{GroupKey{n.Series, f.part, f.path, f.code, f.rule}, tally, f.message, f.hint}
}

// usage says in how many buckets a name was counted, and when the first and last began.
type usage struct {
	buckets         int32
	firstMS, lastMS int64
}

func usageAt(startMS int64) usage { return usage{1, startMS, startMS} }

func (u *usage) include(other usage) {
	if u.buckets == 0 {
		*u = other
	} else if other.firstMS < u.firstMS || other.lastMS > u.lastMS {
		*u = usage{u.buckets + 1, min(u.firstMS, other.firstMS), max(u.lastMS, other.lastMS)}
	}
}

// bytes estimates what a name costs, with its share of the indexes.
func (n *name) bytes() int {
	const nameBytes, faultBytes = 240, 120
	if f := n.fault; f != nil {
		return nameBytes + faultBytes + (len(f.part)+len(f.path)+len(f.code)+len(f.rule)+len(f.message)+len(f.hint))*9/8
	}
	return nameBytes + (len(n.Topic)+len(n.Producer)+len(n.Outcome))*9/8
}

// hashSeed is random, so nobody can choose two names with the same hash. By chance that
// happens in fewer than one in a billion full tables, so a hash stands for its name.
var hashSeed = maphash.MakeSeed()

func hashOf[Key Series | GroupKey | groupName](key Key) uint64 {
	return maphash.Comparable(hashSeed, key)
}

type groupName struct {
	series nameID
	fault
}

// names gives each series and group a small number, so that periods need not hold their text.
type names struct {
	all     []name
	free    []nameID
	byHash  map[uint64]nameID
	byTopic map[string][]nameID
	bytes   int
}

func newNames() names { return names{byHash: map[uint64]nameID{}, byTopic: map[string][]nameID{}} }

// ofSeries returns the id of a series, and notes its use.
func (ns *names) ofSeries(series Series, used usage) nameID {
	id, known := ns.byHash[hashOf(series)]
	if !known {
		id = ns.insert(name{Series: series})
	}
	ns.all[id].include(used)
	return id
}

// ofGroup returns the id of a series' fault, and notes the use of both.
func (ns *names) ofGroup(series nameID, f fault, used usage) nameID {
	id, known := ns.byHash[hashOf(groupName{series, f})]
	if !known {
		id = ns.insert(name{Series: ns.all[series].Series, fault: new(f), series: series})
	}
	ns.all[id].include(used)
	ns.all[series].include(used)
	return id
}

func (ns *names) insert(n name) (id nameID) {
	if len(ns.free) > 0 {
		id, ns.free = ns.free[0], ns.free[1:]
	} else {
		id, ns.all = nameID(len(ns.all)), append(ns.all, name{})
	}
	if n.fault == nil {
		n.series = id
	}
	ns.all[id] = n
	ns.index(id)
	return id
}

func (ns *names) index(id nameID) {
	n := &ns.all[id]
	if n.fault == nil {
		ns.byHash[hashOf(n.Series)] = id
	} else {
		ns.byHash[hashOf(groupName{n.series, *n.fault})] = id
	}
	ns.byTopic[n.Topic] = append(ns.byTopic[n.Topic], id)
	ns.bytes += n.bytes()
}

// ids returns the ids of the names that pass a test, in order.
func (ns *names) ids(test func(*name) bool) (ids []nameID) {
	for id := range ns.all {
		if n := &ns.all[id]; n.buckets > 0 && test(n) {
			ids = append(ids, nameID(id))
		}
	}
	return ids
}

// remove frees ids, which no period and no other name may use any more.
func (ns *names) remove(ids []nameID) {
	if len(ids) == 0 {
		return
	}
	for _, id := range ids {
		ns.all[id] = name{}
	}
	all := ns.all
	*ns = newNames() // a map never shrinks, so the indexes are built again
	ns.all = all
	for id := range all {
		if all[id].buckets == 0 {
			ns.free = append(ns.free, nameID(id))
		} else {
			ns.index(nameID(id))
		}
	}
}

// matching returns the sorted ids of the series that match, and perhaps of their groups.
// The empty topic stands for all.
func (ns *names) matching(topic string, match Filter, withGroups bool) []nameID {
	picks := func(n *name) bool { return (withGroups || n.fault == nil) && (match == nil || match(n.Series)) }
	if topic == "" {
		return ns.ids(picks)
	}
	return slices.DeleteFunc(slices.Sorted(slices.Values(ns.byTopic[topic])), func(id nameID) bool { return !picks(&ns.all[id]) })
}
