package ingest

import (
	"cmp"
	"container/heap"
	"container/list"
	"time"
	"unique"
)

// keptAnswers holds the finished attempts of an idempotency window, and says which must go next.
// When memory is short, answers that wrote nothing go first, since a repeat of their request
// is harmless. Then goes the oldest answer of the producer that holds most.
type keptAnswers struct {
	bytes, mostBytes int
	// Each list is of *attempt, oldest first. An attempt is in byAge, and in either unwritten or a share.
	byAge, unwritten list.List
	shares           map[unique.Handle[string]]*share
	largest          sharesBySize
}

// share is one producer's answers that may have stored records.
type share struct {
	answers list.List
	bytes   int
	// spared is the part of bytes that does not count when shares are compared: the newest answer,
	// within a bound. Otherwise a large answer would make its share the largest, and go at once.
	spared int
	index  int // in keptAnswers.largest
}

// keeping is an attempt's place among the keptAnswers.
type keeping struct {
	expires        time.Time
	bytes          int
	stored         bool
	byAge, inGroup *list.Element
}

func (k *keptAnswers) add(a *attempt) {
	k.bytes += a.bytes
	a.byAge = k.byAge.PushBack(a)
	if !a.stored {
		a.inGroup = k.unwritten.PushBack(a)
		return
	}
	own := k.shares[a.producer]
	if own == nil {
		own = new(share)
		k.shares[a.producer] = own
		heap.Push(&k.largest, own)
	}
	a.inGroup, own.bytes = own.answers.PushBack(a), own.bytes+a.bytes
	own.spared = min(a.bytes, k.mostBytes/16)
	heap.Fix(&k.largest, own.index)
}

func (k *keptAnswers) remove(a *attempt) {
	k.bytes -= a.bytes
	k.byAge.Remove(a.byAge)
	if !a.stored {
		k.unwritten.Remove(a.inGroup)
		return
	}
	own := k.shares[a.producer]
	own.answers.Remove(a.inGroup)
	if own.bytes -= a.bytes; own.answers.Len() > 0 {
		heap.Fix(&k.largest, own.index)
		return
	}
	heap.Remove(&k.largest, own.index)
	delete(k.shares, a.producer)
}

// expired returns an answer whose time is over, or nil.
func (k *keptAnswers) expired(now time.Time) *attempt {
	if oldest := first(&k.byAge); oldest != nil && !now.Before(oldest.expires) {
		return oldest
	}
	return nil
}

// surplus returns the next answer that must go for the rest to fit, or nil. An answer that is alone always stays.
func (k *keptAnswers) surplus() *attempt {
	switch {
	case k.bytes <= k.mostBytes || k.byAge.Len() == 1:
		return nil
	case k.unwritten.Len() > 0:
		return first(&k.unwritten)
	}
	return first(&k.largest[0].answers)
}

func first(attempts *list.List) *attempt {
	if attempts.Len() == 0 {
		return nil
	}
	return attempts.Front().Value.(*attempt)
}

// sharesBySize is a heap with the largest share on top.
type sharesBySize []*share

func (s sharesBySize) Len() int { return len(s) }

func (s sharesBySize) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(s[i].bytes-s[i].spared, s[j].bytes-s[j].spared), cmp.Compare(s[i].bytes, s[j].bytes)) > 0
}

func (s sharesBySize) Swap(i, j int) {
	s[i], s[j] = s[j], s[i]
	s[i].index, s[j].index = i, j
}

func (s *sharesBySize) Push(added any) {
	added.(*share).index = len(*s)
	*s = append(*s, added.(*share))
}

func (s *sharesBySize) Pop() any {
	last := len(*s) - 1
	removed := (*s)[last]
	(*s)[last], *s = nil, (*s)[:last]
	return removed
}
