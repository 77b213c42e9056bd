package stats

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// MemoryBytes is the most that counts take of the heap. The history gets 40 MiB.
// The rest is for this replica's own buckets, and for reading the topic, which takes about
// 20 MiB during a start.
const MemoryBytes = 64 << 20

// budget limits the history, in bytes.
type budget struct {
	total int
	// These are parts of the total.
	names, openPages int
}

var defaultBudget = budget{total: 40 << 20, names: 12 << 20, openPages: 4 << 20}

const (
	// leastMinutesKept covers a report with the default span.
	leastMinutesKept = 2 * time.Hour
	// abandonedAfter is the age at which an open page may be taken for that of a killed replica.
	abandonedAfter = time.Hour
	// windowsInQuestion covers the windows that decide whether an alert fires or resolves.
	windowsInQuestion = 3

	namesFolded = "the rarest producers and faults are counted under " + Other
)

func (h *history) periodBytes() (bytes int) {
	for i := range h.tiers {
		bytes += h.tiers[i].bytes()
	}
	return bytes
}

// overBudget leaves the periods and names half of the total, however many writers there are.
func (h *history) overBudget() bool {
	return h.periodBytes()+h.names.bytes+min(h.writers.openBytes+h.writers.closedBytes, h.budget.total/2) > h.budget.total
}

// keepToBudget makes the history coarser until it fits, and loses no record. The oldest
// minutes go first, because the hours have the same records. Rare names go next.
func (h *history) keepToBudget(now time.Time) {
	for h.names.bytes > h.budget.names && h.foldRareNames() {
		h.warn(now, namesFolded)
	}
	for minutes := &h.tiers[Minutes]; h.overBudget(); {
		switch {
		case len(minutes.periods) > 0 && minutes.periods[0].startMS < h.newest.Add(-leastMinutesKept).UnixMilli():
			minutes.floor = time.UnixMilli(minutes.periods[0].startMS).Add(minutes.length).UTC()
			minutes.expire(now)
			h.warn(now, "reports have less than a day of minutes")
		case h.foldRareNames():
			h.warn(now, namesFolded)
		default:
			return
		}
	}
}

func (h *history) warn(now time.Time, effect string) {
	if now.Sub(h.lastWarning) >= time.Hour {
		h.lastWarning = now
		h.logger.Warn("the counts have filled their memory", "effect", effect)
	}
}

// foldRareNames moves the tallies of the rarest names to names with Other, and reports
// whether there were any.
func (h *history) foldRareNames() bool {
	rare := h.names.rarest(h.newest.Add(-windowsInQuestion * h.tiers[Windows].length))
	heirs, span := h.names.heirsOf(rare), usage{}
	for _, id := range rare {
		span.include(h.names.all[id].usage)
	}
	for i := range h.tiers {
		t := &h.tiers[i]
		for _, p := range t.periods[t.search(span.firstMS-t.length.Milliseconds()):t.search(span.lastMS+1)] {
			moved := map[int]Tally{}
			if p.each(rare, func(i int, tally Tally) { moved[i] = tally }); len(moved) > 0 {
				t.loosen(p, len(h.names.all))
			}
			for i, tally := range moved {
				p.loose[rare[i]] = Tally{}
				p.add(heirs[i], tally)
			}
		}
	}
	h.names.remove(rare)
	return len(rare) > 0
}

// rarest returns the sorted ids of about a quarter of the names, by their size. It picks
// those that were counted in the fewest buckets, and of these the oldest. So names that a
// caller makes up go before those that are in steady use. A name's buckets are divided by
// the number of names in its topic, and a group's also by the number of groups in its series.
// So a topic with countless producers, or a producer with countless kinds of fault, loses its
// own names first. A series takes its groups with it.
//
// Alerts and rollouts compare a topic's good records with its bad ones. So a topic is picked
// only as a whole, once none of its producers has a name.
func (ns *names) rarest(recent time.Time) []nameID {
	groupsOf := make([]int, len(ns.all))
	for i := range ns.all {
		if n := &ns.all[i]; n.fault != nil {
			groupsOf[n.series]++
		}
	}
	var candidates []candidate
	for topic, ids := range ns.byTopic {
		before := len(candidates)
		for i, id := range ids {
			n := &ns.all[id]
			worth := float64(n.buckets) / float64(len(ids))
			if n.fault == nil && n.Producer != Other {
				candidates = append(candidates, candidate{ids[i : i+1], worth, n.lastMS})
			} else if n.fault != nil && n.fault.code != OtherCode {
				candidates = append(candidates, candidate{ids[i : i+1], worth / float64(groupsOf[n.series]), n.lastMS})
			}
		}
		if len(candidates) == before && topic != Other {
			candidates = append(candidates, ns.wholeTopic(ids, recent))
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.worth, b.worth), cmp.Compare(a.lastMS, b.lastMS), cmp.Compare(a.ids[0], b.ids[0]))
	})
	picked, bytes := map[*name]bool{}, 0
	for _, c := range candidates {
		for _, id := range c.ids {
			picked[&ns.all[id]] = true
			bytes += ns.all[id].bytes()
		}
		if bytes >= ns.bytes/4 {
			break
		}
	}
	return ns.ids(func(n *name) bool { return picked[n] || picked[&ns.all[n.series]] })
}

// candidate is names that can be folded together.
type candidate struct {
	ids    []nameID
	worth  float64
	lastMS int64
}

// wholeTopic makes one candidate of a topic's names. It goes last if an alert or a rollout
// may depend on it: if it has recent records, or has failed a shadow check.
func (ns *names) wholeTopic(ids []nameID, recent time.Time) candidate {
	c := candidate{ids: ids}
	for _, id := range ids {
		n := &ns.all[id]
		c.worth, c.lastMS = max(c.worth, float64(n.buckets)), max(c.lastMS, n.lastMS)
		if n.lastMS >= recent.UnixMilli() || n.Outcome == ShadowFailed {
			c.worth = math.Inf(1)
		}
	}
	return c
}

// heirsOf returns, for each of the sorted ids, the name that takes over its tallies. No heir is one of them.
func (ns *names) heirsOf(ids []nameID) []nameID {
	heirs, otherFault := make([]nameID, len(ids)), fault{path: Other, code: OtherCode, wording: otherWording}
	leaves := func(id nameID) bool {
		_, found := slices.BinarySearch(ids, id)
		return found
	}
	for i, id := range ids {
		n := ns.all[id]
		heir := n.series
		for leaves(heir) {
			heir = ns.ofSeries(ns.all[heir].vaguer(), n.usage)
		}
		if heirs[i] = heir; n.fault != nil {
			heirs[i] = ns.ofGroup(heir, otherFault, n.usage)
		}
	}
	return heirs
}
