package stats

import "unique"

// caps bound a sheet, since callers choose producer names, field names and map
// keys. What does not fit is still counted, under Other.
type caps struct {
	series, groups int
	// groupsOfSeries keeps one producer from crowding out the rest.
	groupsOfSeries int
}

var (
	periodCaps = caps{series: 1500, groups: 300, groupsOfSeries: 60}
	totalCaps  = caps{series: 10_000, groups: 5000, groupsOfSeries: 500}
)

// sheet accumulates totals in bounded memory. Its keys are interned, because a
// day of sheets has mostly the same ones.
type sheet struct {
	caps   caps
	counts map[unique.Handle[Series]]seriesEntry
	groups map[unique.Handle[Fault]]groupEntry
	// Entries under Other take no room from these, so that all of a full
	// sheet fits into another.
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

func newSheet(caps caps) *sheet {
	return &sheet{caps: caps, counts: map[unique.Handle[Series]]seriesEntry{}, groups: map[unique.Handle[Fault]]groupEntry{}}
}

// place returns the key under which a series is counted. Past the cap it gives
// up the producer first, and at twice the cap the topic too.
func (s *sheet) place(series Series) unique.Handle[Series] {
	key := unique.Make(series)
	if _, known := s.counts[key]; known {
		return key
	} else if series.Producer != Other && s.namedSeries < s.caps.series {
		s.namedSeries++
		return key
	}
	series.Producer = Other
	key = unique.Make(series)
	if _, known := s.counts[key]; known || len(s.counts) < 2*s.caps.series {
		return key
	}
	return unique.Make(Series{Topic: Other, Producer: Other, Outcome: series.Outcome})
}

func (s *sheet) addCount(series Series, tally Tally) {
	key := s.place(series)
	entry := s.counts[key]
	entry.Tally = entry.Plus(tally)
	s.counts[key] = entry
}

// placeFault returns the key under which a fault is counted, and whether that
// is the fault's own. Its series must have been counted.
func (s *sheet) placeFault(fault Fault) (key unique.Handle[Fault], own bool) {
	seriesKey := s.place(fault.Series)
	fault.Series = seriesKey.Value()
	key = unique.Make(fault)
	series := s.counts[seriesKey]
	if _, known := s.groups[key]; known {
		return key, true
	}
	if fault.Code == OtherCode || s.namedGroups >= s.caps.groups || series.groups >= s.caps.groupsOfSeries {
		return unique.Make(Fault{Series: fault.Series, Path: Other, Code: OtherCode}), false
	}
	series.groups++
	s.namedGroups++
	s.counts[seriesKey] = series
	return key, true
}

var otherWording = wording{"other faults, of too many kinds to list", "the replies and dead letters list each record's faults"}

func (s *sheet) addGroup(key unique.Handle[Fault], own bool, tally Tally, words wording) {
	if !own || key.Value().Code == OtherCode {
		words = otherWording
	}
	entry, known := s.groups[key]
	if !known {
		entry.wording = unique.Make(words)
	} else if earlier := entry.wording.Value(); earlier != words {
		entry.wording = unique.Make(earlier.with(words))
	}
	entry.Tally = entry.Plus(tally)
	s.groups[key] = entry
}

func (s *sheet) add(totals Totals) {
	for _, count := range totals.Counts {
		s.addCount(count.Series, count.Tally)
	}
	for _, group := range totals.Groups {
		key, own := s.placeFault(group.Fault)
		s.addGroup(key, own, group.Tally, wording{group.Message, group.Hint})
	}
}

// totals returns what the sheet has for the series that match, in no order.
func (s *sheet) totals(match Filter, withGroups bool) (totals Totals) {
	for key, entry := range s.counts {
		if series := key.Value(); entry.Count > 0 && (match == nil || match(series)) {
			totals.Counts = append(totals.Counts, Count{series, entry.Tally})
		}
	}
	if !withGroups {
		return totals
	}
	for key, entry := range s.groups {
		if fault, words := key.Value(), entry.wording.Value(); match == nil || match(fault.Series) {
			totals.Groups = append(totals.Groups, Group{fault, entry.Tally, words.message, words.hint})
		}
	}
	return totals
}
