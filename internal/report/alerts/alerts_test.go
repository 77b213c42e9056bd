package alerts

import (
	"context"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"schemagate/internal/config"
	"schemagate/internal/kafka/state"
	"schemagate/internal/report"
	"schemagate/internal/report/stats"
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

func TestAShareIsJudgedOnlyWhenItsWindowIsComplete(t *testing.T) {
	start := time.Unix(600, 0)
	service := &Service{options: Options{Stats: stats.New(stats.Config{Window: time.Minute})}}
	for _, c := range []struct {
		share float64
		after time.Duration
		want  int
	}{{0, time.Second, 1}, {0.5, time.Second, 0}, {0.5, time.Minute, 0}, {0.5, time.Minute + service.countDelay(), 1}} {
		r := evaluation{evaluator: &evaluator{Service: service}, window: time.Minute, now: start.Add(c.after)}
		if got := r.confirmed(config.AlertSettings{AlertShare: c.share}, []windowCount{{Start: start}}); len(got) != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestFiringListsWhatHasNotResolvedNewestFirst(t *testing.T) {
	var s Service
	s.register(state.New(state.Config{}))
	at := func(id string, second int64) *fullAlert {
		return &fullAlert{Alert: Alert{ID: id, Time: time.Unix(second, 0)}}
	}
	for _, n := range []*notice{
		{ID: "old", Firing: at("old", 1)}, {ID: "new", Firing: at("new", 2)},
		{ID: "resolved", Firing: at("resolved", 3), Resolved: at("resolved", 4)}, {ID: "swept"}, {ID: "digest", Digest: &digest{}},
	} {
		s.notices.Apply(s.notices.Set(n.ID, n))
	}
	if got := s.Firing(); len(got) != 2 || got[0].ID != "new" || got[1].ID != "old" {
		t.Errorf("got %+v", got)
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
		r := evaluation{evaluator: &evaluator{healthySince: minute(c.steady)}, window: time.Minute}
		n := &notice{Firing: &fullAlert{Alert: Alert{WindowStart: minute(10)}}}
		if got := r.canResolve(minute(c.until), n, []windowCount{{Start: minute(c.over)}}); got != c.want {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}

func TestWatchedGrowthOfALongAbsenceIsAveraged(t *testing.T) {
	now := time.Unix(1e9, 0)
	for absence, want := range map[time.Duration]int64{20 * time.Second: 120, time.Hour: 2} {
		if got := (watchProgress{End: 5, Time: now.Add(-absence)}).grown(125, now, time.Minute).Windows[0].Invalid; got != want {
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
