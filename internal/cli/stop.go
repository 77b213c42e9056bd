package cli

import (
	"cmp"
	"io"
	"strconv"
	"strings"

	"schemagate/client"
)

// stop says how far a run got that did not reach the end of its input.
type stop struct {
	Reason string `json:"reason"`
	// Done counts the records from the start of the input that need nothing
	// more, the last of them at LastDone.
	Done     int    `json:"done"`
	LastDone *place `json:"last_done,omitempty"`
	// Beyond lists the later records that were, or may have been, stored: a
	// failed request can succeed on some partitions. No other was written.
	Beyond []*span `json:"beyond,omitempty"`
}

// span is records in a row, by number, with one status.
type span struct {
	Status client.Status `json:"status"`
	First  int           `json:"first"`
	Last   int           `json:"last"`
	From   place         `json:"from"`
	To     place         `json:"to"`
}

func (s *stop) add(it *item) {
	at, status := place{File: it.file, Line: it.Line}, it.result.Status
	switch last := len(s.Beyond) - 1; {
	case it.heldUp:
	case it.settled() && it.number == s.Done+1:
		s.Done, s.LastDone = it.number, &at
	case it.needsFixing() || status == client.Valid:
	case last >= 0 && s.Beyond[last].Status == status && s.Beyond[last].Last == it.number-1:
		s.Beyond[last].Last, s.Beyond[last].To = it.number, at
	default:
		s.Beyond = append(s.Beyond, &span{status, it.number, it.number, at, at})
	}
}

func (s *stop) print(out io.Writer, dryRun bool) {
	if s.LastDone == nil && len(s.Beyond) == 0 {
		printLine(out, "Nothing was written.")
		return
	}
	if s.LastDone != nil {
		printLine(out, "Stopped after record %s, at %s.", number(s.Done), s.LastDone)
	}
	if dryRun {
		return // --skip, carried over to the real run, would lose records
	}
	if len(s.Beyond) == 0 {
		printLine(out, "No later record was written. To go on from there, add --skip %d.", s.Done)
		return
	}
	for _, status := range []client.Status{client.Accepted, client.DeadLettered, client.Unknown} {
		printSpans(out, s.Beyond, status)
	}
	printLine(out, "No other record was written. --skip %d goes on without loss, but may write these twice.", s.Done)
}

// printSpans lists the records with one status. They are all of one request.
func printSpans(out io.Writer, spans []*span, status client.Status) {
	var ranges []string
	var from, to place
	for _, span := range spans {
		if span.Status != status {
			continue
		}
		numbers := strconv.Itoa(span.First)
		if span.Last > span.First {
			numbers += "-" + strconv.Itoa(span.Last)
		}
		ranges, from, to = append(ranges, numbers), cmp.Or(from, span.From), span.To
	}
	if len(ranges) > 0 {
		printLine(out, "Records %s (from %s to %s): %s.", strings.Join(ranges, ", "), from, to, statusWords[status])
	}
}
