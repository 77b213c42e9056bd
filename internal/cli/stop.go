package cli

import (
	"cmp"
	"io"
	"strconv"
	"strings"

	"schemagate/client"
)

// stopPoint says how far a run got, if it did not reach the end of its input.
type stopPoint struct {
	Reason string `json:"reason"`
	// Done counts the records at the start of the input that need not be sent again. LastDone is
	// where the last of them is.
	Done     int    `json:"done"`
	LastDone *place `json:"last_done,omitempty"`
	// Beyond lists the later records that were stored, or may have been. There can be some,
	// because a failed request can succeed on some partitions.
	Beyond []*recordRange `json:"beyond,omitempty"`
}

// recordRange is consecutive records that have the same status. First and Last are their numbers.
type recordRange struct {
	Status client.Status `json:"status"`
	First  int           `json:"first"`
	Last   int           `json:"last"`
	From   place         `json:"from"`
	To     place         `json:"to"`
}

func (s *stopPoint) add(it *item) {
	at, status := place{File: it.file, Line: it.Line}, it.result.Status
	switch last := len(s.Beyond) - 1; {
	case it.requestRefused:
	case it.final() && it.number == s.Done+1:
		s.Done, s.LastDone = it.number, &at
	case it.needsFixing() || status == client.Valid:
	case last >= 0 && s.Beyond[last].Status == status && s.Beyond[last].Last == it.number-1:
		s.Beyond[last].Last, s.Beyond[last].To = it.number, at
	default:
		s.Beyond = append(s.Beyond, &recordRange{status, it.number, it.number, at, at})
	}
}

func (s *stopPoint) print(out io.Writer, dryRun bool) {
	if s.LastDone == nil && len(s.Beyond) == 0 {
		printLine(out, "Nothing was written.")
		return
	}
	if s.LastDone != nil {
		printLine(out, "Stopped after record %s, at %s.", number(s.Done), s.LastDone)
	}
	if dryRun {
		return // if --skip were suggested and then used for the real run, records would be lost
	}
	if len(s.Beyond) == 0 {
		printLine(out, "No later record was written. To go on from there, add --skip %d.", s.Done)
		return
	}
	for _, status := range []client.Status{client.Accepted, client.Observed, client.DeadLettered, client.Unknown} {
		printRanges(out, s.Beyond, status)
	}
	printLine(out, "No other record was written. --skip %d goes on without loss, but may write these twice.", s.Done)
}

// printRanges lists the records with one status. All ranges come from one request, so the list is bounded.
func printRanges(out io.Writer, ranges []*recordRange, status client.Status) {
	var texts []string
	var from, to place
	for _, r := range ranges {
		if r.Status != status {
			continue
		}
		numbers := strconv.Itoa(r.First)
		if r.Last > r.First {
			numbers += "-" + strconv.Itoa(r.Last)
		}
		texts, from, to = append(texts, numbers), cmp.Or(from, r.From), r.To
	}
	if len(texts) > 0 {
		printLine(out, "Records %s (from %s to %s): %s.", strings.Join(texts, ", "), from, to, statusWords[status])
	}
}
