package replay

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"schemagate/internal/contract"
	"schemagate/internal/deadletter"
	"schemagate/reject"
)

func itemOf(producer int) *deadletter.Item {
	return &deadletter.Item{Letter: &deadletter.Letter{DeadLetter: reject.DeadLetter{Producer: fmt.Sprint(producer)}}}
}

func TestRequestsKeepEachKeysOrder(t *testing.T) {
	const size, unknown = 7, -1
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		var items []*deadletter.Item
		keys := map[*deadletter.Item]int{}
		for range 40 {
			it, key := itemOf(random.IntN(3)), random.IntN(9)-1
			if key != unknown && random.IntN(2) == 0 {
				it.Record.Key = contract.Datum{Encoding: contract.Text, Bytes: fmt.Append(nil, "k", key)}
			} else if key != unknown {
				it.Record.Value.Bytes = fmt.Appendf(nil, `{"id":"\u006b%d"}`, key)
			}
			items, keys[it] = append(items, it), key
		}
		requests := intoRequests(items, size, "/id")
		for _, request := range requests {
			if len(request) > size || slices.ContainsFunc(request, func(it *deadletter.Item) bool { return fieldsOf(it) != fieldsOf(request[0]) }) {
				t.Fatalf("a request of %d is too long, or mixes producers", len(request))
			}
		}
		sent := slices.Concat(requests...)
		for i, earlier := range items {
			for _, later := range items[i+1:] {
				related := keys[earlier] == keys[later] || keys[earlier] == unknown || keys[later] == unknown
				if len(sent) != len(items) || related && slices.Index(sent, earlier) > slices.Index(sent, later) {
					t.Fatalf("item %d was overtaken or lost", i)
				}
			}
		}
	}
}

func TestProducersWhoTookTurnsShareRequests(t *testing.T) {
	var items []*deadletter.Item
	for n := range 1000 {
		items = append(items, itemOf(n%2))
		items[n].Record.Key = contract.Datum{Encoding: contract.Text, Bytes: fmt.Append(nil, n)}
	}
	if requests := intoRequests(items, 1000, ""); len(requests) != 2 {
		t.Errorf("they took %d requests", len(requests))
	}
}
