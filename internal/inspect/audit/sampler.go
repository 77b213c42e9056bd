package audit

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"schemagate/internal/config"
	"schemagate/internal/kafka"
)

const (
	sampleSize = 100
	// A topic is sampled again after resampleAfter. One that gave no records is tried at each round.
	roundEvery, resampleAfter = 10 * time.Minute, time.Hour
	// Samples are no reason to load Kafka or the registry, so with thousands of topics the first round is slow.
	samplesAtOnce, samplesASecond = 20, 2
)

// Sampler warns where a topic's entry would change how the topic is written. It keeps what it found
// and not the warnings, so they follow a reload at once. It is safe for concurrent use.
type Sampler struct {
	Auditor *Auditor
	Logger  *slog.Logger

	samples sync.Map // from a topic's name to its *sample
}

type sample struct {
	survey *survey
	found  Settings
	taken  time.Time
	logged []string // only Run uses it
}

// Warnings returns nil for a topic that has not been sampled.
func (s *Sampler) Warnings(topic string, entry *config.Topic) []string {
	if last := s.last(topic); last != nil {
		return last.survey.differences(last.found, entry)
	}
	return nil
}

func (s *Sampler) last(topic string) *sample {
	stored, _ := s.samples.Load(topic)
	last, _ := stored.(*sample)
	return last
}

// Run samples the topics that a config opens, and logs each new warning, until ctx ends. Runs must not overlap.
func (s *Sampler) Run(ctx context.Context, settings *config.Config) {
	pace := rate.NewLimiter(samplesASecond, samplesAtOnce)
	for pause := time.Duration(0); kafka.Pause(ctx, pause); {
		cluster, err := s.Auditor.Kafka.Cluster(ctx)
		if pause = roundEvery; err != nil {
			pause = listEvery // The Kafka client logs outages.
		}
		for _, topic := range cluster.Topics {
			entry, open := settings.Topics.Find(topic.Name)
			if !open {
				continue
			}
			if last := s.last(topic.Name); last == nil || time.Since(last.taken) > resampleAfter {
				if pace.Wait(ctx) != nil {
					return
				}
				if err := s.take(ctx, &Request{Settings: settings, Topic: topic.Name}, entry, last); err != nil {
					s.Logger.Debug("a topic could not be sampled", "topic", topic.Name, "cause", err)
				}
			}
			s.logNew(topic.Name, entry)
		}
	}
}

func (s *Sampler) take(ctx context.Context, request *Request, entry *config.Topic, last *sample) error {
	spans, err := s.Auditor.Kafka.Spans(ctx, request.Topic)
	if err != nil || offsetsIn(spans) == 0 {
		return err
	}
	next := &sample{taken: time.Now()}
	if next.survey, err = s.Auditor.surveyNewest(ctx, request.Topic, spans, sampleSize); err != nil {
		return err
	}
	// Asking about a subject keeps it in the cache for good. So under a glob, where most topics
	// may never be used, the registry is asked only before a warning about the framing.
	if next.found = next.survey.settings(); !entry.IsGlob() || next.found.Framing != entry.Framing {
		if next.found, err = s.Auditor.conclude(ctx, request, entry, next.survey); err != nil {
			return err
		}
	}
	if next.survey.schemas, next.survey.lastUse = nil, nil; last != nil {
		next.logged = last.logged
	}
	s.samples.Store(request.Topic, next)
	return nil
}

func (s *Sampler) logNew(topic string, entry *config.Topic) {
	last := s.last(topic)
	if last == nil {
		return
	}
	warnings := s.Warnings(topic, entry)
	for _, warning := range warnings {
		if !slices.Contains(last.logged, warning) {
			s.Logger.Warn("the config does not match what the topic holds", "topic", topic, "cause", warning)
		}
	}
	last.logged = warnings
}
