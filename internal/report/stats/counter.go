package stats

import "unique"

// caps limit the size of a counter, because callers can invent any number of producer
// names, field names and map keys. What does not fit is still counted, under Other.
type caps struct {
	series, groups int
	// groupsOfSeries keeps one producer from using up all the groups.
	groupsOfSeries int
}

var (
	periodCaps = caps{series: 1500, groups: 300, groupsOfSeries: 60}
	totalCaps  = caps{series: 10_000, groups: 5000, groupsOfSeries: 500}
)

// counter adds up counts and groups in bounded memory. Its keys are interned,
// because the counters of one day have mostly the same keys.
type counter struct {
	caps   caps
	counts map[unique.Handle[Series]]seriesEntry
	groups map[unique.Handle[GroupKey]]groupEntry
	// These are compared with the caps. They leave out the entries under Other, so
	// that a full counter can be added to an empty one without losing a name.
	namedSeries, namedGroups int
}

type seriesEntry struct {
	Tally
	groups int
}

type groupEntry struct {
	Tally
	wording unique.Handle[wording]
}

func newCounter(caps caps) *counter {
	return &counter{caps: caps, counts: map[unique.Handle[Series]]seriesEntry{}, groups: map[unique.Handle[GroupKey]]groupEntry{}}
}

// seriesKey returns the key under which a series is counted. Beyond the cap, the
// producer becomes Other. At twice the cap, the topic does too.
func (c *counter) seriesKey(series Series) unique.Handle[Series] {
	key := unique.Make(series)
	if _, known := c.counts[key]; known {
		return key
	} else if series.Producer != Other && c.namedSeries < c.caps.series {
		c.namedSeries++
		return key
	}
	series.Producer = Other
	key = unique.Make(series)
	if _, known := c.counts[key]; known || len(c.counts) < 2*c.caps.series {
		return key
	}
	return unique.Make(Series{Topic: Other, Producer: Other, Outcome: series.Outcome})
}

func (c *counter) addCount(series Series, tally Tally) {
	key := c.seriesKey(series)
	entry := c.counts[key]
	entry.Tally = entry.Plus(tally)
	c.counts[key] = entry
}

// groupKey returns the key under which a group is counted. fits is false if there
// is no room, and the key is that of Other. Count the group's series first.
func (c *counter) groupKey(group GroupKey) (key unique.Handle[GroupKey], fits bool) {
	ofSeries := c.seriesKey(group.Series)
	group.Series = ofSeries.Value()
	key = unique.Make(group)
	series := c.counts[ofSeries]
	if _, known := c.groups[key]; known {
		return key, true
	}
	if group.Code == OtherCode || c.namedGroups >= c.caps.groups || series.groups >= c.caps.groupsOfSeries {
		return unique.Make(GroupKey{Series: group.Series, Path: Other, Code: OtherCode}), false
	}
	series.groups++
	c.namedGroups++
	c.counts[ofSeries] = series
	return key, true
}

var otherWording = wording{"other faults, of too many kinds to list", "the replies and dead letters list each record's faults"}

func (c *counter) addGroup(key unique.Handle[GroupKey], fits bool, tally Tally, words wording) {
	if !fits || key.Value().Code == OtherCode {
		words = otherWording
	}
	entry, known := c.groups[key]
	if !known {
		entry.wording = unique.Make(words)
	} else if earlier := entry.wording.Value(); earlier != words {
		entry.wording = unique.Make(earlier.with(words))
	}
	entry.Tally = entry.Plus(tally)
	c.groups[key] = entry
}

func (c *counter) add(totals Totals) {
	for _, count := range totals.Counts {
		c.addCount(count.Series, count.Tally)
	}
	for _, group := range totals.Groups {
		key, fits := c.groupKey(group.GroupKey)
		c.addGroup(key, fits, group.Tally, wording{group.Message, group.Hint})
	}
}

// totals returns what the counter has for the series that match, unsorted.
func (c *counter) totals(match Filter, withGroups bool) (totals Totals) {
	for key, entry := range c.counts {
		if series := key.Value(); entry.Count > 0 && (match == nil || match(series)) {
			totals.Counts = append(totals.Counts, Count{series, entry.Tally})
		}
	}
	if !withGroups {
		return totals
	}
	for key, entry := range c.groups {
		if group, words := key.Value(), entry.wording.Value(); match == nil || match(group.Series) {
			totals.Groups = append(totals.Groups, Group{group, entry.Tally, words.message, words.hint})
		}
	}
	return totals
}
