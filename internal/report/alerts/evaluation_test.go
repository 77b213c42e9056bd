package alerts

import (
	"context"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/halt"
	"schemagate/internal/report/stats"
)

const (
	second, minute, hour = time.Second, time.Minute, time.Hour

	ownerOnly = `{topics: [{name: orders, team: data}], teams: [{name: data, webhook: HOOKS/data}]}`
)

func TestARateFiresAboveItsLimitAndResolvesAfterAWholeQuietWindow(t *testing.T) {
	s := startSender(t, ownerOnly)
	s.count(10*second, "checkout", stats.Rejected, 5)
	s.wantAt(12 * second)
	s.count(20*second, "checkout", stats.Rejected, 1)
	fired := s.wantAt(22*second, "/data invalid_rate firing 6")[0]

	// The second window is over the limit too. The third is not, and other replicas get 5 s to report it.
	s.count(minute, "checkout", stats.Rejected, 6)
	s.count(2*minute, "checkout", stats.Rejected, 5)
	s.wantAt(2*minute + 5*second)
	s.wantAt(3*minute + 4*second)
	resolved := s.wantAt(3*minute+5*second, "/data invalid_rate resolved 17")[0]
	if resolved.ID != fired.ID || !resolved.WindowStart.Equal(s.start) {
		t.Errorf("fired as %+v, and resolved as %+v", fired, resolved)
	}

	// The old windows do not fire again, but a new one does.
	s.wantAt(4 * minute)
	s.wantAt(5 * minute)
	s.count(6*minute, "checkout", stats.Rejected, 7)
	if again := s.wantAt(6*minute, "/data invalid_rate firing 7")[0]; again.ID == fired.ID {
		t.Error("a new trouble has the id of the old one")
	}
}

func TestOnlyOneWindowsInvalidAndErrantRecordsCountTowardsTheLimit(t *testing.T) {
	s := startSender(t, ownerOnly)
	s.count(59*second, "checkout", stats.Rejected, 5)
	for outcome, records := range map[stats.Outcome]int{
		stats.Accepted: 9, stats.TrialInvalid: 9, stats.ShadowFailed: 9, stats.Rejected: 2, stats.DeadLettered: 2, stats.Dropped: 1,
	} {
		s.count(minute, "checkout", outcome, records)
	}
	s.wantAt(minute + 10*second)
	s.count(minute+20*second, "billing", stats.Errant, 1)
	s.wantAt(minute+20*second, "/data invalid_rate firing 6")
}

func TestAShareFiresOnlyIfItHoldsForTheWholeWindow(t *testing.T) {
	s := startSender(t, `{topics: [{name: orders, team: data, alert_share: 0.5}], teams: [{name: data, webhook: HOOKS/data}]}`)
	s.count(0, "checkout", stats.Rejected, 10)
	s.wantAt(30 * second)
	s.count(59*second, "checkout", stats.Accepted, 11)
	s.count(minute, "checkout", stats.Rejected, 10)
	s.count(minute, "checkout", stats.Accepted, 10)
	s.wantAt(2*minute + 4*second)
	s.wantAt(2*minute+5*second, "/data invalid_rate firing 10")
}

func TestOwnersGetTheWholeAlertAndProducingTeamsTheirPart(t *testing.T) {
	s := startSender(t, `
topics: [{name: orders, team: data}]
alerts: {always_notify: [oncall]}
teams:
  - {name: data, webhook: HOOKS/data}
  - {name: oncall, webhook: HOOKS/oncall}
  - {name: shop, producers: [checkout], webhook: HOOKS/shared}
  - {name: till, producers: [till], webhook: HOOKS/shared}
  - {name: ads, producers: [banner], webhook: HOOKS/ads}
  - {name: clean, producers: [clean], webhook: HOOKS/clean}`)
	s.count(0, "clean", stats.Accepted, 50)
	for producer, records := range map[string]int{"checkout": 4, "till": 2, "of-no-team": 1} {
		s.count(0, producer, stats.Rejected, records)
	}
	got := s.wantAt(2*second, "/data invalid_rate firing 7", "/oncall invalid_rate firing 7", "/shared invalid_rate firing 6")
	if len(got[0].Groups) != 3 || len(got[2].Groups) != 2 {
		t.Errorf("the owner got %+v, and the two producing teams %+v", got[0].Groups, got[2].Groups)
	}
	s.count(30*second, "banner", stats.Rejected, 3)
	s.wantAt(32*second, "/ads invalid_rate firing 3")
	s.wantAt(3*minute, "/ads invalid_rate resolved 3", "/data invalid_rate resolved 10", "/oncall invalid_rate resolved 10", "/shared invalid_rate resolved 6")
}

func TestANewSenderLooksBackAQuarterOfAnHour(t *testing.T) {
	s := startSender(t, ownerOnly)
	s.count(0, "checkout", stats.Rejected, 100)
	s.count(minute, "checkout", stats.Rejected, 6)
	s.setClock(16 * minute)
	s.takeOver(s.Service)
	s.wantAt(16*minute, "/data invalid_rate firing 6")
}

func TestAWindowWithABreakCannotResolveAnAlert(t *testing.T) {
	for name, interrupt := range map[string]func(*sender){
		"another sender": func(s *sender) { s.takeOver(s.Service) },
		"a failure": func(s *sender) {
			failing, cancel := context.WithCancel(s.t.Context())
			cancel()
			s.tick(failing)
		},
		"a slow answer": func(s *sender) {
			s.cluster.ControlKey(kmsg.ListOffsets.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
				s.cluster.DropControl()
				s.mock.Advance(6 * second)
				return nil, nil, false
			})
			s.tick(s.t.Context())
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := startSender(t, ownerOnly)
			s.count(0, "checkout", stats.Rejected, 6)
			s.wantAt(2*second, "/data invalid_rate firing 6")
			s.setClock(minute + 30*second)
			interrupt(s)
			s.wantAt(2*minute + 5*second)
			s.wantAt(3*minute+5*second, "/data invalid_rate resolved 6")
		})
	}
}

func TestARateResolvesWhenItsTopicLeavesTheConfig(t *testing.T) {
	s := startSender(t, ownerOnly)
	s.count(0, "checkout", stats.Rejected, 6)
	s.wantAt(2*second, "/data invalid_rate firing 6")
	s.count(minute, "checkout", stats.Rejected, 6)
	s.options.Config.Replace(s.parse(`{topics: [{name: views}], teams: [{name: data, webhook: HOOKS/data}]}`))
	s.wantAt(2*minute+5*second, "/data invalid_rate resolved 12")
}

func TestEachHaltFiresUntilItIsLifted(t *testing.T) {
	s := startSender(t, `{topics: [{name: orders, team: data}], teams: [{name: data, webhook: HOOKS/data}, {name: shop, producers: [checkout], webhook: HOOKS/shop}]}`)
	for _, producer := range []string{"checkout", "banner"} {
		_, _, err := s.options.Halts.Add(t.Context(), "orders", halt.Halt{Producer: producer})
		s.check(err)
	}
	s.wantAt(0, "/data halted firing 0", "/data halted firing 0", "/shop halted firing 0")
	s.wantAt(hour)
	_, err := s.options.Halts.Lift(t.Context(), "orders", "banner")
	s.check(err)
	s.wantAt(hour, "/data halted resolved 0")
	if firing := s.Firing(); len(firing) != 1 || firing[0].Producer != "checkout" {
		t.Errorf("these still fire: %+v", firing)
	}
}

func TestAPolledTroubleChangesOnlyWithAResultAndFiresOnceAWindow(t *testing.T) {
	s := startSender(t, ownerOnly)
	failing := func(version string, records int64) {
		s.poller.addResult(pollResult{kind: CandidateFailing, topic: "orders", detail: version, trouble: &fullAlert{Alert: Alert{Count: records}}})
	}
	failing("2", 20)
	s.wantAt(10*second, "/data candidate_failing firing 20")
	s.wantAt(10 * minute) // no result, as in an outage of the registry
	s.poller.addResult(pollResult{kind: CandidateFailing, topic: "orders"})
	s.wantAt(10*minute, "/data candidate_failing resolved 20")

	failing("3", 30)
	s.wantAt(11*minute, "/data candidate_failing firing 30")
	failing("4", 40)
	s.wantAt(11*minute+10*second, "/data candidate_failing firing 40", "/data candidate_failing resolved 30")
	failing("3", 31)
	s.wantAt(11*minute+20*second, "/data candidate_failing resolved 40")
	failing("3", 32)
	s.wantAt(12*minute, "/data candidate_failing firing 32")
}

func TestADeliveredAlertLeavesNothingInTheStateTopic(t *testing.T) {
	s := startSender(t, ownerOnly)
	s.count(0, "checkout", stats.Rejected, 6)
	s.wantAt(2*second, "/data invalid_rate firing 6")
	s.wantAt(3*minute, "/data invalid_rate resolved 6")
	for at := 4 * minute; at < 21*minute; at += minute {
		s.wantAt(at)
	}
	if notices, receipts := s.notices.All(), s.receipts.All(); len(notices)+len(receipts) > 0 {
		t.Errorf("left are %+v and %+v", notices, receipts)
	}
}
