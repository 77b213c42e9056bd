package console

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestOneInvalidRecordInAMillionStillShows(t *testing.T) {
	now := time.Date(2026, 3, 14, 9, 26, 53, 0, time.UTC)
	for _, p := range periods {
		c := newChart(p, now)
		c.add(now, 1_000_000, 1)
		c.add(p.start(now), 5, 0)
		if first, last := c.Bars[0], c.Bars[len(c.Bars)-1]; first.Accepted != 5 || last.Invalid != 1 || now.Sub(last.start) >= p.step {
			t.Errorf("%s: the bars run from %+v to %+v", p.Name, first, last)
		}
		if got := c.Counts(); !slices.Equal(got, []int64{2_000_000, 1_000_000, 0}) {
			t.Errorf("%s: the axis is %v", p.Name, got)
		}
		if path := c.Shapes().Invalid; !strings.Contains(path, " 100.00v-1.50h") || !strings.HasSuffix(path, "v1.50z") {
			t.Errorf("%s: the invalid record is drawn as %s", p.Name, path)
		}
	}
	if got := share(1, 1_000_001) + " " + share(999_999, 1_000_000) + " " + number(1_000_001); got != "<0.1% 99.9% 1,000,001" {
		t.Errorf("got %s", got)
	}
}
