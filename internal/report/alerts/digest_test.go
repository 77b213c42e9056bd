package alerts

import (
	"strings"
	"testing"

	"schemagate/internal/report/stats"
)

func startDigests(t *testing.T, every string) *sender {
	t.Helper()
	s := startSender(t, `{topics: [{name: orders, alert_above: 1000}], teams: [{name: shop, producers: [checkout], webhook: HOOKS/shop, digest: `+every+`}]}`)
	s.wantAt(10 * second)
	return s
}

func TestADigestCoversOnePeriodAndAQuietPeriodSendsNone(t *testing.T) {
	s := startDigests(t, "24h")
	s.count(hour, "checkout", stats.Accepted, 7)
	s.count(hour, "banner", stats.Rejected, 100)
	s.count(24*hour-second, "checkout", stats.Rejected, 2)
	s.count(24*hour, "checkout", stats.Dropped, 3)
	s.wantAt(24*hour + 4*second) // other replicas get 5 s to report
	s.wantAt(24*hour+5*second, "/shop digest 0s to 24h0m0s: 2 invalid, 7 accepted")
	s.wantAt(30 * hour)

	group := s.wantAt(49*hour, "/shop digest 24h0m0s to 48h0m0s: 3 invalid, 0 accepted")[0].Groups[0]
	if group.Count != 3 || !group.FirstSeen.Equal(s.start.Add(24*hour-second)) {
		t.Errorf("a violation that began the day before is %+v", group)
	}
	s.count(50*hour, "checkout", stats.Accepted, 1)
	s.wantAt(73 * hour)
	s.count(74*hour, "checkout", stats.Rejected, 1)
	s.wantAt(97*hour, "/shop digest 72h0m0s to 96h0m0s: 1 invalid, 0 accepted")
}

func TestOneDigestCoversAllThePeriodsWithoutASender(t *testing.T) {
	s := startDigests(t, "5m")
	s.count(minute, "checkout", stats.Rejected, 1)
	s.count(3*hour+4*minute, "checkout", stats.Rejected, 2)
	s.count(3*hour+6*minute, "checkout", stats.Rejected, 4)
	s.takeOver(s.Service)
	s.wantAt(3*hour + 6*minute) // replicas may still be writing what they counted meanwhile
	s.wantAt(3*hour+7*minute, "/shop digest 0s to 3h5m0s: 3 invalid, 0 accepted")
	s.wantAt(3*hour+11*minute, "/shop digest 3h5m0s to 3h10m0s: 4 invalid, 0 accepted")
}

func TestADigestIsNotRepeatedIfItsSenderStoppedBeforeStoringTheCursor(t *testing.T) {
	s := startDigests(t, "1h")
	s.count(minute, "checkout", stats.Rejected, 1)
	s.wantAt(hour+minute, "/shop digest 0s to 1h0m0s: 1 invalid, 0 accepted")
	s.check(s.options.State.Put(t.Context(), s.digests.Set("shop", digestCursor{s.start})))
	s.count(hour+2*minute, "checkout", stats.Rejected, 2)
	s.wantAt(2*hour + minute)
	s.wantAt(2*hour+2*minute, "/shop digest 1h0m0s to 2h0m0s: 2 invalid, 0 accepted")
}

func TestAlertsAndDigestsSayThatObservedRecordsWereWritten(t *testing.T) {
	s := startSender(t, `{topics: [{name: orders, on_invalid: observe, alert_above: 1}], teams: [{name: shop, producers: [checkout], webhook: HOOKS/shop, digest: 1h}]}`)
	s.wantAt(10 * second)
	s.count(minute, "checkout", stats.Observed, 2)
	s.check(s.evaluate(t.Context()))
	s.setClock(hour + minute)
	s.check(s.evaluate(t.Context()))
	var said string
	for _, to := range s.destinations(s.options.Config.Now()) {
		for _, m := range s.queueOf(to) {
			said += strings.Join(m.text().paragraphs, "\n")
		}
	}
	for _, want := range []string{"so invalid records are written to it.\nCounted: 2 records", "2 invalid, 0 accepted.\nInvalid, and written all the same under on_invalid: observe: 2 records."} {
		if !strings.Contains(said, want) {
			t.Errorf("want %q in:\n%s", want, said)
		}
	}
}
