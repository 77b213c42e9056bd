package stats

import "unique"

// caps limit the size of a counter, because callers can invent any number of producer
// names, field names and map keys. What does not fit is still counted, under Other.
type caps struct {
	series, groups int
	// groupsOfSeries keeps one producer from using up all the groups.
	groupsOfSeries int
	// groupBytes limits the text of the groups: their paths, messages and hints.
	groupBytes int
	// shared limits each topic to half of the room that the other topics have left.
	shared bool
}

var (
	bucketCaps = caps{series: 8000, groups: 3000, groupsOfSeries: 60, groupBytes: 512 << 10, shared: true}
	sampleCaps = caps{series: 1500, groups: 300, groupsOfSeries: 60, groupBytes: 512 << 10}
	totalCaps  = caps{series: 20_000, groups: 10_000, groupsOfSeries: 500, groupBytes: 8 << 20}
)

// counter adds up counts and groups in bounded memory. Its keys are interned, which
// copies their text, so that a counter never keeps a request's buffer alive.
type counter struct {
	caps   caps
	counts map[unique.Handle[Series]]*seriesEntry
	groups map[groupID]*groupEntry
	// order has the series in the order in which they were first counted.
	order   []*seriesEntry
	named   used
	byTopic map[string]used // empty unless the caps are shared
}

// used is compared with the caps. It leaves out the entries under Other.
type used struct{ series, groups, groupBytes int }

func (u used) plus(other used) used {
	return used{u.series + other.series, u.groups + other.groups, u.groupBytes + other.groupBytes}
}

// usedFor counts a topic's own entries twice, which is what limits it to half of the room.
func (c *counter) usedFor(topic string) used { return c.named.plus(c.byTopic[topic]) }

func (c *counter) use(of *seriesEntry, more used) {
	c.named = c.named.plus(more)
	if topic := of.key.Value().Topic; c.caps.shared {
		c.byTopic[topic] = c.byTopic[topic].plus(more)
	}
}

type seriesEntry struct {
	Tally
	key      unique.Handle[Series]
	position int // in the counter's order
	groups   []*groupEntry
}

type groupID struct {
	series *seriesEntry
	hash   uint64
}

// sighting is a violation that is ready to be counted. Making it is most of the work, and needs no counter.
type sighting struct {
	group GroupKey // without its series
	hash  uint64
	wording
}

func newSighting(group GroupKey, words wording) sighting {
	group.Series = Series{}
	return sighting{group, hashOf(group), words}
}

type groupEntry struct {
	Tally
	key     unique.Handle[GroupKey]
	wording unique.Handle[wording]
}

func newCounter(caps caps) *counter {
	return &counter{caps: caps, counts: map[unique.Handle[Series]]*seriesEntry{}, groups: map[groupID]*groupEntry{}, byTopic: map[string]used{}}
}

// seriesEntry returns the entry in which a series is counted, under a vaguer name if need be.
func (c *counter) seriesEntry(series Series) *seriesEntry {
	for ; ; series = series.vaguer() {
		key := unique.Make(series)
		if entry := c.counts[key]; entry != nil {
			return entry
		}
		if c.hasRoomFor(series) {
			entry := &seriesEntry{key: key, position: len(c.order)}
			c.counts[key], c.order = entry, append(c.order, entry)
			if series.Producer != Other {
				c.use(entry, used{series: 1})
			}
			return entry
		}
	}
}

// hasRoomFor lets series without a producer go a quarter past the cap. Failures may go twice
// as far, because alerts and rollouts need their topic most.
func (c *counter) hasRoomFor(series Series) bool {
	switch {
	case series.Producer != Other:
		return c.usedFor(series.Topic).series < c.caps.series
	case series == series.vaguer():
		return true
	case series.Outcome.isFailure():
		return len(c.order) < c.caps.series+c.caps.series/2
	}
	return len(c.order) < c.caps.series+c.caps.series/4
}

var otherWording = wording{"other faults, of too many kinds to list", "the replies and dead letters list each record's faults"}

var otherSighting = newSighting(otherGroupOf(Series{}), otherWording)

// groupEntry returns the entry in which a group of a series is counted, and adds the
// wording to it. If there is no room, that is the entry of the series' other faults.
func (c *counter) groupEntry(of *seriesEntry, seen *sighting) *groupEntry {
	entry := c.groups[groupID{of, seen.hash}]
	if seen.group.Code == OtherCode || entry == nil && !c.hasRoomForGroup(of) {
		seen, entry = &otherSighting, c.groups[groupID{of, otherSighting.hash}]
	}
	if entry == nil {
		group := seen.group
		group.Series = of.key.Value()
		entry = &groupEntry{key: unique.Make(group), wording: unique.Make(seen.wording)}
		c.groups[groupID{of, seen.hash}], of.groups = entry, append(of.groups, entry)
		if group.Code != OtherCode {
			c.use(of, used{groups: 1, groupBytes: len(group.Path) + len(seen.message) + len(seen.hint)})
		}
	} else if earlier := entry.wording.Value(); earlier != seen.wording {
		entry.wording = unique.Make(earlier.with(seen.wording))
	}
	return entry
}

func (c *counter) hasRoomForGroup(of *seriesEntry) bool {
	taken := c.usedFor(of.key.Value().Topic)
	return len(of.groups) < c.caps.groupsOfSeries && taken.groups < c.caps.groups && taken.groupBytes < c.caps.groupBytes
}

func (c *counter) add(totals Totals) {
	for _, count := range totals.Counts {
		entry := c.seriesEntry(count.Series)
		entry.Tally = entry.Plus(count.Tally)
	}
	for _, group := range totals.Groups {
		entry := c.groupEntry(c.seriesEntry(group.Series), new(newSighting(group.GroupKey, wording{group.Message, group.Hint})))
		entry.Tally = entry.Plus(group.Tally)
	}
}

// totalsOf returns the counts and groups of some of a counter's series.
func totalsOf(entries []*seriesEntry) (totals Totals) {
	for _, entry := range entries {
		if entry.Count > 0 {
			totals.Counts = append(totals.Counts, Count{entry.key.Value(), entry.Tally})
		}
		for _, group := range entry.groups {
			words := group.wording.Value()
			totals.Groups = append(totals.Groups, Group{group.key.Value(), group.Tally, words.message, words.hint})
		}
	}
	return totals.sorted()
}
