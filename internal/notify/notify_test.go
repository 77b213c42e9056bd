package notify

import (
	"context"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"schemagate/internal/config"
	"schemagate/internal/report"
)

func TestLimitNeedsBothTheCountAndTheShare(t *testing.T) {
	for _, c := range []struct {
		invalid, sent int64
		share         float64
		want          bool
	}{{5, 5, 0, false}, {6, 1e6, 0, true}, {7, 100, 0.07, true}, {7, 101, 0.07, false}, {6, 0, 1, true}} {
		if got := (windowCount{Invalid: c.invalid, sent: c.sent}).exceeds(config.AlertSettings{AlertAbove: 5, AlertShare: c.share}); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestOnlyAWholeWatchedWindowIsQuiet(t *testing.T) {
	minute := func(m int) time.Time { return time.Unix(int64(m)*60, 0) }
	for _, c := range []struct {
		name                string
		until, steady, over int
		want                bool
	}{
		{"the first window has just ended", 11, 0, 10, false},
		{"the next has", 12, 0, 10, true},
		{"it was over the limit too", 12, 0, 11, false},
		{"the current one is", 12, 0, 12, false},
		{"Kafka came back after it began", 14, 14, 10, false},
		{"Kafka came back before", 15, 14, 10, true},
	} {
		r := round{judge: &judge{steady: minute(c.steady)}, window: time.Minute}
		n := &notice{Firing: &edition{Alert: Alert{WindowStart: minute(10)}}}
		if got := r.quietBefore(minute(c.until), n, []windowCount{{Start: minute(c.over)}}); got != c.want {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}

func TestWatchedGrowthOfALongAbsenceIsAveraged(t *testing.T) {
	now := time.Unix(1e9, 0)
	for absence, want := range map[time.Duration]int64{20 * time.Second: 120, time.Hour: 2} {
		if got := (watchMark{End: 5, Time: now.Add(-absence)}).grown(125, now, time.Minute).Windows[0].Invalid; got != want {
			t.Errorf("after %v the window has %d, want %d", absence, got, want)
		}
	}
}

func TestSlackMessagesKeepToItsLimits(t *testing.T) {
	long := strings.Repeat("é<&\x00", 2000)
	alert := &Alert{Kind: Halted, State: Firing, Topic: long, Message: long}
	for range groupsOfAlert {
		alert.Groups = append(alert.Groups, report.Group{Producer: long, Path: long, Message: long, Hint: long})
	}
	blocks := slackMessageOf(message{alert: alert}.text()).Blocks
	for _, block := range blocks {
		text, limit := block.Text.Text, map[string]int{"header": 150, "section": 3000}[block.Type]
		if len(blocks) > 50 || !utf8.ValidString(text) || utf8.RuneCountInString(text) > limit || strings.Count(text, "&") != strings.Count(text, ";") {
			t.Fatalf("of %d blocks, a %s is %q", len(blocks), block.Type, text)
		}
	}
}

func TestFailuresDoNotShowTheURL(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	err = post(ctx, newHTTPClient(), config.Secret("http://"+listener.Addr().String()+"/hush"), http.Header{}, nil)
	if err == nil || strings.Contains(err.Error(), "hush") || strings.Contains(err.Error(), "127.0.0.1") {
		t.Errorf("got %v", err)
	}
}
