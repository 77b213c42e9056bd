package audit

import (
	"context"
	"log/slog"
	"runtime"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/kafka"
	"schemagate/internal/report/stats"
)

const (
	// While requests come, the follower works in slices, and takes one part in cpuShare of the processors.
	workSlice, cpuShare = 2 * time.Millisecond, 20
	// longestVisit keeps one partition of costly records from holding up the others.
	longestVisit = time.Second
)

// member judges one replica's share. It is for one goroutine.
type member struct {
	*Follower
	warnings warnings
	// The checks remember the registry's answers, so they are dropped when those or the config may have changed.
	checks      map[string]*contract.StoredCheck
	checksUnder *config.Config
	checksMade  time.Time
	// hasNewFaults says that invalid records were counted since the last flush.
	hasNewFaults bool
	worked       time.Duration // since the last rest
}

// visit returns how many records it has counted. It stops early while the registry is away, since
// a record must not pass or fail for that.
func (m *member) visit(ctx context.Context, topic string, records []kafka.Stored) (done int) {
	settings := m.Config.Now()
	entry, open := settings.Topics.Find(topic)
	if !open {
		return 0 // The subscription is about to change.
	}
	check, runs := m.checkOf(settings, entry, topic), map[stats.Series]int{}
	defer func() {
		for series, length := range runs {
			for _, counter := range m.Counters {
				counter.Add(series, length)
			}
		}
	}()
	var verdict contract.Verdict
	for started := time.Now(); done < len(records) && ctx.Err() == nil; done++ {
		record, began := &records[done], time.Now()
		if record.Value == nil {
			continue
		} else if began.Sub(started) > longestVisit {
			return done
		}
		err := judge(ctx, check, record, &verdict)
		if contract.IsOutage(err) {
			m.warnings.log("the audit waits for the registry", topic, err)
			return done
		} else if err != nil {
			m.warnings.log("the audit cannot check some records", topic, err)
		}
		if series := seriesOf(topic, entry, record, &verdict, err); series.Outcome != stats.AuditInvalid {
			runs[series]++
		} else {
			m.hasNewFaults = true
			for _, counter := range m.Counters {
				counter.AddInvalid(series, verdict.Violations)
			}
		}
		m.rest(ctx, time.Since(began))
	}
	return done
}

func seriesOf(topic string, entry *config.Topic, record *kafka.Stored, verdict *contract.Verdict, noVerdict error) stats.Series {
	series := stats.Series{Topic: topic, Producer: stats.UnknownWriter, Outcome: stats.AuditValid}
	switch {
	case noVerdict != nil:
		series.Outcome = stats.AuditUnchecked
	case verdict.Invalid():
		// Anyone can write the mark, so it excuses a record only where the gateway would have written it.
		if series.Outcome = stats.AuditInvalid; entry.Handling().Observes && contract.IsMarkedInvalid(record.Headers) {
			series.Producer = stats.ObservingGateway
		}
	}
	return series
}

func (m *member) checkOf(settings *config.Config, entry *config.Topic, topic string) *contract.StoredCheck {
	if settings != m.checksUnder || time.Since(m.checksMade) > settings.Registry.Refresh {
		clear(m.checks)
		m.checksUnder, m.checksMade = settings, time.Now()
	}
	if m.checks[topic] == nil {
		m.checks[topic] = m.Judge.NewStoredCheck(settings, entry, topic, nil)
	}
	m.checks[topic].ExpectNewer()
	return m.checks[topic]
}

// rest lets the audit fall behind, rather than slow the producers down.
func (m *member) rest(ctx context.Context, worked time.Duration) {
	// More than this was probably a wait for the registry.
	const longestWork = 500 * time.Millisecond
	if m.worked += min(worked, longestWork); m.worked < workSlice {
		return
	}
	if m.HasRequests() {
		kafka.Pause(ctx, m.worked*cpuShare/time.Duration(runtime.GOMAXPROCS(0))-m.worked)
	}
	m.worked = 0
}

// flushFaults comes before each commit, so that a crash can make an invalid record count twice, but never not at all.
func (m *member) flushFaults(ctx context.Context) (err error) {
	if m.hasNewFaults {
		err = m.Flush(ctx)
		m.hasNewFaults = err != nil
	}
	return err
}

// warnings logs each message once a minute at most for a topic.
type warnings struct {
	logger *slog.Logger
	logged map[[2]string]bool
	since  time.Time
}

func (w *warnings) log(message, topic string, cause error) {
	if time.Since(w.since) > time.Minute {
		w.logged, w.since = map[[2]string]bool{}, time.Now()
	}
	if key := [2]string{message, topic}; !w.logged[key] {
		w.logged[key] = true
		about := w.logger
		if topic != "" {
			about = about.With("topic", topic)
		}
		about.Warn(message, "cause", cause)
	}
}
