package stats

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/kafka/state"
)

const keyPrefix = "counts"

// snapshot is a replica's running totals for one page of one bucket, as they are stored.
type snapshot struct {
	// Writer names the replica and the page. A reader that knows nothing of pages takes
	// each for a replica of its own, and so comes to the same sums.
	Writer string    `json:"replica"`
	Start  time.Time `json:"start"`
	// Final says that the writer will count no more in this bucket or an earlier one.
	Final bool `json:"final,omitzero"`
	Totals
}

func writerName(replica string, page int) string {
	if page == 0 {
		return replica
	}
	return replica + "." + strconv.Itoa(page)
}

// splitWriter undoes writerName.
func splitWriter(writer string) (replica string, page int) {
	const pageBits = 12 // more than a full bucket needs
	if replica, suffix, paged := strings.Cut(writer, "."); paged {
		if page, err := strconv.ParseUint(suffix, 10, pageBits); err == nil {
			return replica, int(page)
		}
	}
	return writer, 0
}

func (s snapshot) entry() state.Entry {
	// This cannot fail on a type that holds only text, integers and a recent time.
	value, _ := json.Marshal(s, jsontext.AllowInvalidUTF8(true))
	return state.Entry{Key: fmt.Sprintf("%s/%s/%d", keyPrefix, s.Writer, s.Start.Unix()), Value: value}
}

func entriesOf(snapshots []snapshot) []state.Entry {
	entries := make([]state.Entry, len(snapshots))
	for i, s := range snapshots {
		entries[i] = s.entry()
	}
	return entries
}
