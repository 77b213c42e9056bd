package alerts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"schemagate/internal/access"
	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/deadletter/replay"
	"schemagate/internal/kafka"
	"schemagate/internal/problem"
	"schemagate/internal/rollout"
)

const (
	surveyEvery = 15 * time.Second
	// betweenTopics bounds the survey's share of Kafka and of the registry's request budget.
	betweenTopics = 100 * time.Millisecond
	// lettersCounted bounds what is read of a dead-letter topic that is about to lose some.
	lettersCounted = 1000
)

// survey looks at the things that take requests to learn, one topic at a time,
// apart from the rounds so that it never delays them.
type survey struct {
	*Service

	mu       sync.Mutex
	cluster  []string
	findings map[string]finding // the latest of each kind and topic
}

// finding is how one topic stands as to one kind of alert. What could not be learned makes none.
type finding struct {
	kind  Kind
	topic string
	// trouble is nil if all is well. detail tells one trouble from the next.
	trouble *edition
	detail  string
}

var allClear = map[Kind]string{
	DeadLettersExpiring: "No open dead letter is near the end of its retention any more.",
	CandidateFailing:    "That version no longer fails live records, or is no longer the candidate.",
	SchemaUnusable:      "The topic's schema can be used again.",
}

func (r *round) judgeFinding(found finding) {
	current := ""
	if found.trouble != nil {
		current = causeOf(found.kind, found.topic, found.detail)
		e := *found.trouble
		e.Kind, e.Topic, e.WindowStart = found.kind, found.topic, floor(r.now, r.window)
		r.fire(current, e)
	}
	for cause, n := range r.open {
		if n.Firing.Kind == found.kind && n.Firing.Topic == found.topic && cause != current && r.settled() {
			r.resolve(*n, *n.Firing, allClear[found.kind], r.now)
		}
	}
}

func (s *survey) run(term context.Context) {
	for kafka.Pause(term, min(s.options.Config.Now().Alerts.Window, surveyEvery)) {
		s.list(term)
		for _, topic := range s.topicsKnown(s.listed()) {
			s.visit(term, topic)
			if !kafka.Pause(term, betweenTopics) {
				return
			}
		}
	}
}

// list finds the topics that a glob may stand for. Through an outage the last list stands.
func (s *survey) list(ctx context.Context) {
	if !slices.ContainsFunc(s.options.Config.Now().Topics, func(topic config.Topic) bool { return topic.IsGlob() }) {
		return
	}
	cluster, err := s.options.Kafka.Cluster(ctx)
	if err != nil {
		return
	}
	var names []string
	for _, topic := range cluster.Topics {
		names = append(names, topic.Name)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cluster = names
}

func (s *survey) listed() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.cluster
}

func (s *survey) note(found finding) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.findings == nil {
		s.findings = map[string]finding{}
	}
	s.findings[causeOf(found.kind, found.topic, "")] = found
}

func (s *survey) take() map[string]finding {
	s.mu.Lock()
	defer s.mu.Unlock()
	findings := s.findings
	s.findings = nil
	return findings
}

func (s *survey) visit(ctx context.Context, topic string) {
	settings, open := s.options.Config.Now().Topics.Find(topic)
	if !open {
		for kind := range allClear {
			s.note(finding{kind: kind, topic: topic})
		}
		return
	}
	if trouble, err := s.expiring(ctx, topic, settings.DeadLetterTopicOf(topic)); err == nil {
		s.note(finding{kind: DeadLettersExpiring, topic: topic, trouble: trouble})
	}
	s.visitSchema(ctx, topic, settings)
}

func (s *survey) visitSchema(ctx context.Context, topic string, settings *config.Topic) {
	// A replica's cache may be older than that of the sender before it, so an
	// alert ends only on what the registry says now.
	if slices.ContainsFunc(s.Firing(), func(a Alert) bool {
		return a.Topic == topic && (a.Kind == SchemaUnusable || a.Kind == CandidateFailing)
	}) {
		if s.options.Registry.Ping(ctx) != nil {
			return
		}
		_, _ = s.options.Registry.Recheck(ctx, topic+"-value") // Warm meets the same error
	}
	var status rollout.Status
	err := s.options.Pipeline.Warm(ctx, topic)
	if err == nil && settings.SubjectStrategy == config.ByTopic {
		status, err = s.options.Rollout.Status(ctx, access.Everything(), contract.Target{Topic: topic})
	}
	schema := finding{kind: SchemaUnusable, topic: topic}
	switch {
	case err != nil && problem.Of(err).Kind == problem.SchemaUnusable:
		schema.trouble = &edition{Alert: Alert{Message: "The topic answers 503 until its schema is mended: " + err.Error()}}
		s.note(schema)
		return
	case err != nil && problem.Of(err).Kind != problem.UnknownTopic:
		return
	case status.Problem != "":
		schema.trouble = &edition{Alert: Alert{Message: fmt.Sprintf("Version %d stays active, because a newer one is unusable: %s", status.Active.Version, status.Problem)}}
	}
	s.note(schema)
	s.note(candidateFinding(topic, status.Candidate))
}

func candidateFinding(topic string, candidate *rollout.Candidate) finding {
	found := finding{kind: CandidateFailing, topic: topic}
	if candidate == nil || !candidate.Failing {
		return found
	}
	found.detail = strconv.Itoa(candidate.ID)
	found.trouble = &edition{Teams: map[string]int64{}, Alert: Alert{
		Count: candidate.Failed, Groups: largest(candidate.Groups),
		Message: fmt.Sprintf("Version %d of the schema would refuse records that are being sent now. They are accepted until it is promoted.", candidate.Version.Version),
	}}
	// A record can be in several groups, so a team's largest is the least that it sent.
	for _, group := range candidate.Groups {
		if group.Team != "" {
			found.trouble.Teams[group.Team] = max(found.trouble.Teams[group.Team], group.Count)
		}
	}
	return found
}

// expiring finds open dead letters in the last quarter of their retention, or its last two days if that is less.
func (s *survey) expiring(ctx context.Context, topic, queue string) (*edition, error) {
	retention, err := s.options.Kafka.Retention(ctx, queue)
	const forEver = 100 * 365 * 24 * time.Hour
	if errors.Is(err, kafka.ErrUnknownTopic) || err == nil && (retention.Milliseconds < 0 || retention.Milliseconds > forEver.Milliseconds()) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	kept := time.Duration(retention.Milliseconds) * time.Millisecond
	threshold := time.Now().Add(min(kept/4, 48*time.Hour) - kept)

	ctx, cancel := context.WithTimeout(ctx, s.options.Config.Now().Kafka.DeliveryTimeout)
	defer cancel()
	e := &edition{Teams: map[string]int64{}}
	for letter, err := range s.options.DeadLetters.Letters(ctx, topic, replay.Filter{State: replay.Open}) {
		if err != nil {
			return nil, err
		}
		if letter.Time.After(threshold) || e.Count == lettersCounted {
			break
		}
		if e.Count++; e.Count == 1 {
			e.Message = fmt.Sprintf("Kafka may delete open dead letters from %s on, since %s keeps them for %s. Replay or discard them, or raise its retention.ms.",
				letter.Time.Add(kept).UTC().Format(timeLayout), queue, spell(kept))
		}
		if team := s.options.Config.Now().Teams.Of(letter.Producer); team != "" {
			e.Teams[team]++
		}
	}
	if e.Count == 0 {
		return nil, nil
	}
	return e, nil
}
