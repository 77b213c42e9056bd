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
}

var (
	bucketCaps = caps{series: 8000, groups: 3000, groupsOfSeries: 60, groupBytes: 512 << 10}
	sampleCaps = caps{series: 1500, groups: 300, groupsOfSeries: 60, groupBytes: 512 << 10}
	totalCaps  = caps{series: 20_000, groups: 10_000, groupsOfSeries: 500, groupBytes: 8 << 20}
)

// counter adds up counts and groups in bounded memory. Its keys are interned, which
// copies their text, so that a counter never keeps a request's buffer alive.
type counter struct {
	caps   caps
	counts map[unique.Handle[Series]]*seriesEntry
	groups map[unique.Handle[GroupKey]]*groupEntry
	// order has the series in the order in which they were first counted.
	order []*seriesEntry
	// These are compared with the caps. They leave out the entries under Other.
	namedSeries, namedGroups, groupBytes int
}

type seriesEntry struct {
	Tally
	key      unique.Handle[Series]
	position int // in the counter's order
	groups   []*groupEntry
}

type groupEntry struct {
	Tally
	key     unique.Handle[GroupKey]
	wording unique.Handle[wording]
}

func newCounter(caps caps) *counter {
	return &counter{caps: caps, counts: map[unique.Handle[Series]]*seriesEntry{}, groups: map[unique.Handle[GroupKey]]*groupEntry{}}
}

// seriesEntry returns the entry in which a series is counted. Beyond the cap, the
// producer becomes Other. A quarter further, the topic does too.
func (c *counter) seriesEntry(series Series) *seriesEntry {
	for {
		key := unique.Make(series)
		if entry := c.counts[key]; entry != nil {
			return entry
		}
		switch {
		case series.Producer != Other && c.namedSeries < c.caps.series:
			c.namedSeries++
		case series.Producer == Other && (series == series.vaguer() || len(c.order) < c.caps.series+c.caps.series/4):
		default:
			series = series.vaguer()
			continue
		}
		entry := &seriesEntry{key: key, position: len(c.order)}
		c.counts[key], c.order = entry, append(c.order, entry)
		return entry
	}
}

var otherWording = wording{"other faults, of too many kinds to list", "the replies and dead letters list each record's faults"}

// groupEntry returns the entry in which a group of a series is counted, and adds the
// wording to it. If there is no room, that is the entry of the series' other faults.
func (c *counter) groupEntry(of *seriesEntry, group GroupKey, words wording) *groupEntry {
	group.Series = of.key.Value()
	key := unique.Make(group)
	entry := c.groups[key]
	full := c.namedGroups >= c.caps.groups || c.groupBytes >= c.caps.groupBytes || len(of.groups) >= c.caps.groupsOfSeries
	if group.Code == OtherCode || entry == nil && full {
		group, words = otherGroupOf(group.Series), otherWording
		key = unique.Make(group)
		entry = c.groups[key]
	}
	if entry == nil {
		entry = &groupEntry{key: key, wording: unique.Make(words)}
		c.groups[key], of.groups = entry, append(of.groups, entry)
		if group.Code != OtherCode {
			c.namedGroups++
			c.groupBytes += len(group.Path) + len(words.message) + len(words.hint)
		}
	} else if earlier := entry.wording.Value(); earlier != words {
		entry.wording = unique.Make(earlier.with(words))
	}
	return entry
}

func (c *counter) add(totals Totals) {
	for _, count := range totals.Counts {
		entry := c.seriesEntry(count.Series)
		entry.Tally = entry.Plus(count.Tally)
	}
	for _, group := range totals.Groups {
		entry := c.groupEntry(c.seriesEntry(group.Series), group.GroupKey, wording{group.Message, group.Hint})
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
