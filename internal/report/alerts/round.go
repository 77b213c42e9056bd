package alerts

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"schemagate/internal/kafka"
	"schemagate/internal/kafka/state"
	"schemagate/internal/report/stats"
)

// judge decides, for one term, what fires and resolves. It alone writes notices.
type judge struct {
	*Service
	survey *survey
	// steady is since when Kafka has answered without a break. Before that,
	// a lack of invalid records proves nothing.
	steady time.Time
	// watchFailing keeps a watched topic that cannot be read from filling the log.
	watchFailing bool
}

func (j *judge) run(term context.Context) {
	j.steady = time.Now()
	for failing := false; kafka.Pause(term, j.options.Stats.FlushInterval()); {
		err := j.judgeOnce(term)
		if err != nil {
			j.steady = time.Now()
			if !failing && term.Err() == nil {
				j.options.Logger.Warn("alerts neither fire nor resolve until Kafka answers", "cause", err)
			}
		}
		failing = err != nil
	}
}

func (j *judge) judgeOnce(ctx context.Context) error {
	// What the clock says before the counts are read, the counts cover.
	now := time.Now().UTC().Truncate(time.Millisecond)
	if err := j.options.Stats.Sync(ctx); err != nil {
		return err
	}
	if err := j.options.State.Sync(ctx); err != nil {
		return err
	}
	j.noteDelay(now)
	r := j.newRound(now)
	r.judgeRates()
	r.judgeWatched(ctx)
	if err := r.judgeHalts(ctx); err != nil {
		return err
	}
	for _, found := range j.survey.take() {
		r.judgeFinding(found)
	}
	r.writeDigests()
	defer j.noteDelay(time.Now())
	if err := j.options.State.Put(ctx, r.changes...); err != nil {
		return err
	}
	for _, alert := range r.news {
		j.options.Logger.Info("alert", "state", alert.State, "kind", alert.Kind, "topic", alert.Topic, "id", alert.ID)
	}
	return j.options.State.Put(ctx, j.sweep(now)...)
}

// noteDelay takes a slow answer as a break, since other replicas' counts are then late too.
func (j *judge) noteDelay(asked time.Time) {
	if time.Since(asked) > j.lag() {
		j.steady = time.Now()
	}
}

// lag is how long other replicas' counts may take to arrive.
func (s *Service) lag() time.Duration { return 2*s.options.Stats.FlushInterval() + time.Second }

// lookback is how old a window can be and still fire, after a time without a sender.
func (s *Service) lookback() time.Duration {
	window := s.options.Config.Now().Alerts.Window
	return min(max(15*time.Minute, 3*window), (stats.WindowsKept-2)*window)
}

// round gathers the changes of one look at the fleet.
type round struct {
	*judge
	now    time.Time
	window time.Duration
	// open has the alerts that fire, and accounted the end of the last that resolved, by cause.
	open      map[string]*notice
	accounted map[string]time.Time
	changes   []state.Entry
	news      []Alert
}

func (j *judge) newRound(now time.Time) *round {
	r := &round{judge: j, now: now, window: j.options.Config.Now().Alerts.Window, open: map[string]*notice{}, accounted: map[string]time.Time{}}
	for _, n := range j.notices.all() {
		if n.firing() {
			r.open[n.Cause] = n
		} else if n.Until.After(r.accounted[n.Cause]) {
			r.accounted[n.Cause] = n.Until
		}
	}
	return r
}

// causeOf joins a kind, a topic and whatever tells two troubles of that topic apart.
func causeOf(kind Kind, topic, detail string) string {
	return string(kind) + "/" + topic + "/" + detail
}

// settled reports whether every replica has had time to report what it counted in an outage.
func (r *round) settled() bool { return r.now.Sub(r.steady) >= r.lag() }

// fire does nothing if the cause is firing, or has already fired in the same window.
func (r *round) fire(cause string, e edition) {
	e.ID = nameOf(r.options.Config.Now().Kafka.Prefix, cause, strconv.FormatInt(e.WindowStart.Unix(), 10))
	if _, known := r.notices.get(e.ID); known || r.open[cause] != nil {
		return
	}
	e.State, e.Time, e.Message = Firing, r.now, stats.Clip(e.Message, 2*maxText)
	if topic, open := r.options.Config.Now().Topics.Find(e.Topic); open && !strings.HasSuffix(cause, "/"+watchedDetail) {
		e.Team, e.URL = topic.Team, r.link("topics", e.Topic)
	}
	r.store(notice{ID: e.ID, Cause: cause, Firing: &e})
	r.news = append(r.news, e.Alert)
}

// resolve takes the last figures, which are the firing ones unless there are better.
func (r *round) resolve(n notice, last edition, message string, until time.Time) {
	last.State, last.Time, last.Message = Resolved, r.now, message
	n.Resolved, n.Until = &last, until
	r.store(n)
	r.news = append(r.news, last.Alert)
}

func (r *round) store(n notice) { r.changes = append(r.changes, r.notices.set(n.ID, &n)) }

// sweep clears away what has been delivered. A notice goes before its
// receipts, so that a sweep that is cut short sends nothing again.
func (s *Service) sweep(now time.Time) (changes []state.Entry) {
	notices := s.notices.all()
	destinations := sync.OnceValue(func() []*destination { return destinationsOf(s.options.Config.Now(), s.options) })
	for _, id := range slices.Sorted(maps.Keys(notices)) {
		n := notices[id]
		awaited := func(to *destination) bool { return len(s.owed(n, to)) > 0 }
		switch {
		case n.delivered() && now.Sub(n.Until) > s.lookback()+s.options.Config.Now().Alerts.Window:
			changes = append(changes, s.notices.remove(id))
		case n.delivered() || n.firing() || slices.ContainsFunc(destinations(), awaited):
		case n.Digest != nil:
			changes = append(changes, s.notices.remove(id))
		default:
			changes = append(changes, s.notices.set(id, &notice{ID: id, Cause: n.Cause, Until: n.Until}))
		}
	}
	for key := range s.receipts.all() {
		id, _, _ := strings.Cut(key, "/")
		if n := notices[id]; n == nil || n.delivered() {
			changes = append(changes, s.receipts.remove(key))
		}
	}
	return changes
}
