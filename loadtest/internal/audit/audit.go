// Package audit checks, after a load, that what a server acknowledged reached the broker.
package audit

import (
	"cmp"
	"fmt"
	"slices"

	"schemagate/loadtest/internal/drive"
)

// Receipt is what a server says that it wrote to one topic.
type Receipt struct {
	Topic   string
	Records int64
	// places is by partition, in order of offset. It is empty if the server gives no offsets.
	places map[int32][]drive.Place
}

// Receipts sorts acknowledgements by the topic that they speak of.
func Receipts(written map[string]drive.Written, deadLetterTopic func(topic string) string) []Receipt {
	var receipts []Receipt
	for topic, w := range written {
		accepted := Receipt{Topic: topic, Records: w.Accepted, places: map[int32][]drive.Place{}}
		dead := Receipt{Topic: deadLetterTopic(topic), Records: w.DeadLettered, places: map[int32][]drive.Place{}}
		slices.SortFunc(w.Places, func(a, b drive.Place) int { return cmp.Compare(a.Offset, b.Offset) })
		for _, place := range w.Places {
			places := accepted.places
			if place.Dead {
				places = dead.places
			}
			places[place.Partition] = append(places[place.Partition], place)
		}
		receipts = append(receipts, accepted, dead)
	}
	return slices.DeleteFunc(receipts, func(receipt Receipt) bool { return receipt.Records == 0 })
}

// Finding is the outcome of a check.
type Finding struct {
	Acknowledged int64 `json:"acknowledged"`
	Lost         int64 `json:"lost"`
	// FirstLoss describes one of the losses.
	FirstLoss string `json:"first_loss,omitempty"`
}

// Add takes in another check's outcome.
func (f *Finding) Add(other Finding) {
	f.Acknowledged += other.Acknowledged
	f.Lost += other.Lost
	f.FirstLoss = cmp.Or(f.FirstLoss, other.FirstLoss)
}

func (f *Finding) lose(records int64, format string, args ...any) {
	if records > 0 && f.Lost == 0 {
		f.FirstLoss = fmt.Sprintf(format, args...)
	}
	f.Lost += max(0, records)
}

// ByCounts compares receipts with the number of records that a broker has taken
// for each topic and partition, all of them from this server. Every offset given
// must have been taken, and none given twice.
func ByCounts(receipts []Receipt, taken map[string]map[int32]int64) Finding {
	var finding Finding
	for _, receipt := range receipts {
		var total int64
		for _, count := range taken[receipt.Topic] {
			total += count
		}
		finding.Add(receipt.againstEnds(taken[receipt.Topic], total))
	}
	return finding
}

// againstEnds takes each partition's next offset, and how many records the topic has.
func (r Receipt) againstEnds(ends map[int32]int64, held int64) Finding {
	finding := Finding{Acknowledged: r.Records}
	var placed int64
	for partition, places := range r.places {
		var free int64 // the first offset that no earlier place has
		for _, place := range places {
			placed += int64(place.Count)
			end := place.Offset + int64(place.Count)
			shared := max(0, min(end, free)-place.Offset)
			finding.lose(shared, "%s, partition %d: offset %d was given to two records", r.Topic, partition, place.Offset)
			finding.lose(end-max(place.Offset+shared, ends[partition]),
				"%s, partition %d: offset %d was acknowledged, but the broker's next offset is %d", r.Topic, partition, end-1, ends[partition])
			free = max(free, end)
		}
	}
	if placed > 0 {
		finding.lose(r.Records-placed, "%s: %d records were acknowledged, but only %d with an offset", r.Topic, r.Records, placed)
	} else {
		finding.lose(r.Records-held, "%s: %d records were acknowledged, but the broker has %d", r.Topic, r.Records, held)
	}
	return finding
}
