package rollout_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"schemagate/internal/access"
	"schemagate/internal/contract"
	"schemagate/internal/problem"
	"schemagate/internal/report/stats"
	"schemagate/internal/rollout"
	"schemagate/internal/test/backendtest"
	"schemagate/internal/test/pipelinetest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

func TestMain(m *testing.M) {
	testenv.RaiseParallel()
	m.Run()
}

// fleet is the Kafka, registry and topic that some replicas share.
type fleet struct {
	*backendtest.Backend
	t        *testing.T
	settings string
}

// newFleet takes the inside of the topic's YAML mapping, and registers the first versions.
func newFleet(t *testing.T, topicSettings string, versions ...int) *fleet {
	t.Parallel()
	f := &fleet{backendtest.New(t), t, "topics: [{name: TOPIC, " + topicSettings + "}]"}
	f.CreateTopic(f.Topic, 1, nil)
	f.register(versions...)
	return f
}

// register adds versions. Version n takes a number up to 100-n, so each is stricter than the last.
func (f *fleet) register(versions ...int) {
	for _, n := range versions {
		f.Register(f.Topic+"-value", validate.JSONSchema, fmt.Sprintf(`{"maximum":%d}`, 100-n))
	}
}

func (f *fleet) deleteVersion(number int) {
	f.t.Helper()
	request, err := http.NewRequestWithContext(f.t.Context(), http.MethodDelete, fmt.Sprintf("%s/subjects/%s-value/versions/%d", f.RegistryURL, f.Topic, number), nil)
	f.must(err)
	response, err := http.DefaultClient.Do(request)
	f.must(err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		f.t.Fatalf("deleting version %d gave %s", number, response.Status)
	}
}

func (f *fleet) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

type replica struct {
	*fleet
	parts *pipelinetest.Replica
}

func (f *fleet) start() *replica {
	return &replica{f, pipelinetest.Start(f.t, f.Config(f.settings))}
}

func (r *replica) target() contract.Target { return contract.Target{Topic: r.Topic} }

// status does not wait for the cache to notice what has changed in the registry.
func (r *replica) status() (rollout.Status, error) {
	r.parts.Registry.Invalidate(r.Topic + "-value")
	return r.parts.Rollout.Status(r.t.Context(), r.parts.Config.Now(), access.Everything(), r.target())
}

func (r *replica) promote(wanted rollout.Promotion) (rollout.Status, error) {
	return r.parts.Rollout.Promote(r.t.Context(), r.parts.Config.Now(), r.target(), wanted)
}

func (r *replica) rollback() (rollout.Status, error) {
	return r.parts.Rollout.Rollback(r.t.Context(), r.parts.Config.Now(), r.target(), "ops", nil)
}

// send writes a record, and returns the version that it was checked against.
func (r *replica) send(producer, value string) int {
	r.t.Helper()
	results, err := r.parts.Pipeline.Ingest(r.t.Context(), r.parts.Config.Now(), pipelinetest.Request(r.Topic, producer, value))
	r.must(err)
	return results[0].Value.Schema.Version
}

// spell gives the kind of problem, or else the active version, why it is active, and the candidate.
func spell(status rollout.Status, err error) string {
	if err != nil {
		return problem.Of(err).Kind.Name
	}
	text := fmt.Sprint(status.Active.Version)
	if status.Change != nil {
		text += " by " + string(status.Change.Action)
	}
	if candidate := status.Candidate; candidate != nil && candidate.RolledBack {
		text += fmt.Sprintf(", %d is held", candidate.Version.Version)
	} else if candidate != nil {
		text += fmt.Sprintf(", %d waits", candidate.Version.Version)
	}
	return text
}

func (f *fleet) want(got, want string) {
	f.t.Helper()
	if got != want {
		f.t.Fatalf("got %q, want %q", got, want)
	}
}

func TestAStagedTopicStaysOnItsFirstVersionUntilAPromotion(t *testing.T) {
	f := newFleet(t, "rollout: staged", 1, 2)
	r := f.start()
	f.want(spell(r.status()), "2 by first_use")
	f.want(spell(r.promote(rollout.Promotion{})), "rollout-conflict")
	f.register(3, 4, 5)
	f.want(spell(r.status()), "2 by first_use, 5 waits")
	f.want(spell(f.start().status()), "2 by first_use, 5 waits")

	for _, step := range []struct {
		version int
		want    string
	}{{2, "rollout-conflict"}, {6, "rollout-conflict"}, {3, "3 by promote, 5 waits"}, {0, "5 by promote"}} {
		f.want(spell(r.promote(rollout.Promotion{Version: step.version})), step.want)
	}
	// A rollback goes to the version that was active before, and not to the next older one.
	f.want(spell(r.rollback()), "3 by rollback, 5 is held")
	f.want(fmt.Sprint(r.send("p", "1"), f.start().send("p", "1")), "3 3")
}

func TestAFailedCheckThatLostItsTopicBlocksAPromotion(t *testing.T) {
	f := newFleet(t, "rollout: staged", 1)
	r := f.start()
	f.want(spell(r.status()), "1 by first_use")
	f.register(2)
	f.want(spell(r.status()), "1 by first_use, 2 waits")
	r.parts.Stats.Add(stats.Series{Topic: stats.Other, Producer: stats.Other, Outcome: stats.ShadowFailed}, 1)
	f.want(spell(r.promote(rollout.Promotion{})), "candidate-failing")
	f.want(spell(r.promote(rollout.Promotion{Force: true})), "2 by promote")
}

func TestAWriterThatLostItsNameIsTriedOnStoredRecords(t *testing.T) {
	for _, lost := range []string{"producer", "topic"} {
		t.Run(lost, func(t *testing.T) {
			f := newFleet(t, "rollout: staged", 1)
			r := f.start()
			if lost == "producer" {
				r.send(stats.Other, "99")
			} else {
				folded := stats.Series{Topic: stats.Other, Producer: stats.Other, Outcome: stats.Accepted}
				r.parts.Stats.Add(folded, 1)
				r.send("checked", "99")
				r.parts.Stats.Add(folded, 1)
			}
			f.register(2)
			status, err := r.status()
			f.must(err)
			for _, producer := range []string{"checked", stats.Other} {
				r.parts.Stats.Add(stats.Series{Topic: f.Topic, Producer: producer, Outcome: stats.ShadowPassed, SchemaID: status.Candidate.ID}, 1)
			}
			f.want(spell(r.promote(rollout.Promotion{})), "candidate-failing")
		})
	}
}

func TestARollbackHoldsUnderAutoUntilANewerVersion(t *testing.T) {
	f := newFleet(t, "min_version: 2", 1, 2, 3, 4)
	r := f.start()
	f.want(spell(r.status()), "4")
	f.want(spell(r.rollback()), "3 by rollback, 4 is held")
	f.want(spell(r.rollback()), "2 by rollback, 4 is held")
	f.want(spell(r.rollback()), "rollout-conflict")
	f.want(spell(f.start().status()), "2 by rollback, 4 is held")
	f.register(5)
	f.want(spell(r.status()), "5")
}

func TestRepeatedClicksOnOnePageRollBackOnce(t *testing.T) {
	f := newFleet(t, "rollout: auto", 1, 2, 3)
	r := f.start()
	f.want(spell(r.status()), "3")
	var clicks sync.WaitGroup
	for range 8 {
		clicks.Go(func() {
			for range 10 {
				_, _ = r.parts.Rollout.Rollback(t.Context(), r.parts.Config.Now(), r.target(), "ops", &rollout.Seen{Active: 3})
			}
		})
	}
	clicks.Wait()
	f.want(spell(r.status()), "2 by rollback, 3 is held")
}

func TestADeletedActiveVersionIsReplacedByAnOlderOneIfThereIsAny(t *testing.T) {
	f := newFleet(t, "rollout: staged", 1, 2)
	r := f.start()
	f.want(spell(r.status()), "2 by first_use")
	f.register(3, 4)
	for _, step := range []struct {
		deleted int
		want    string
	}{{2, "1 by replace, 4 waits"}, {1, "3 by replace, 4 waits"}} {
		f.deleteVersion(step.deleted)
		testenv.Eventually(t, "the status is "+step.want, func() bool { return spell(r.status()) == step.want })
	}
}

// meeting is a Sampler that lets a promotion go on only when the other has come as far.
// So both have read the same state before either stores its decision.
type meeting chan struct{}

func (m meeting) TryRecent(context.Context, rollout.SampleRequest) (none rollout.SampleResult, _ error) {
	select {
	case m <- struct{}{}:
	case <-m:
	case <-time.After(time.Minute):
		return none, errors.New("the other promotion never came")
	}
	return none, nil
}

func TestOfTwoRacingPromotionsOnlyOneCounts(t *testing.T) {
	f := newFleet(t, "rollout: staged", 1)
	replicas, both := []*replica{f.start(), f.start()}, make(meeting)
	f.want(spell(replicas[0].status()), "1 by first_use")
	f.register(2, 3)
	answers := make([]string, len(replicas))
	var promoting sync.WaitGroup
	for i, r := range replicas {
		f.want(spell(r.status()), "1 by first_use, 3 waits")
		r.parts.Sampler = both
		promoting.Go(func() { answers[i] = spell(r.promote(rollout.Promotion{Version: 2 + i})) })
	}
	promoting.Wait()

	winner, loser := answers[0], answers[1]
	if winner == "rollout-conflict" {
		winner, loser = loser, winner
	}
	if loser != "rollout-conflict" || !strings.Contains(winner, "by promote") {
		t.Fatalf("the promotions gave %q", answers)
	}
	for _, r := range append(replicas, f.start()) {
		f.want(spell(r.status()), winner)
	}
}

func TestAPromotionThatWouldRefuseRecordsNeedsForce(t *testing.T) {
	for name, test := range map[string]struct {
		// The values are sent before and after version 2 is registered. It refuses 99.
		before, after []string
		refusal       string
	}{
		"shadow checks fail":  {after: []string{"1", "99"}, refusal: "version 2 would refuse records from checkout"},
		"recent records fail": {before: []string{"1", "99"}, refusal: "would refuse 1 of the topic's 2 recent records"},
		"shadow checks pass":  {after: []string{"1"}},
		"recent records pass": {before: []string{"1"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, "rollout: staged", 1)
			r := f.start()
			f.want(spell(r.status()), "1 by first_use")
			for _, value := range test.before {
				r.send("checkout", value)
			}
			f.register(2)
			f.want(spell(r.status()), "1 by first_use, 2 waits")
			for _, value := range test.after {
				r.send("checkout", value)
			}
			// The other replica has checked nothing itself.
			other := f.start()
			testenv.Eventually(t, "the shadow checks reach the other replica", func() bool {
				status, err := other.status()
				return err == nil && status.Candidate.Checked == int64(len(test.after))
			})

			status, err := other.promote(rollout.Promotion{})
			if test.refusal != "" {
				if spell(status, err) != "candidate-failing" || !strings.Contains(err.Error(), test.refusal) {
					t.Fatalf("got %s (error: %v), want a refusal that says %q", spell(status, err), err, test.refusal)
				}
				f.want(spell(r.status()), "1 by first_use, 2 waits")
				status, err = other.promote(rollout.Promotion{Force: true})
			}
			f.want(spell(status, err), "2 by promote")
		})
	}
}
