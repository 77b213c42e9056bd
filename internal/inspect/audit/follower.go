package audit

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/kafka"
	"schemagate/internal/report/stats"
)

// listEvery is how soon a new topic is followed.
const listEvery = 5 * time.Second

// Follower keeps judging what lands on the topics that have audit: true. Replicas share
// the partitions in a consumer group. It does nothing while no topic has the setting.
type Follower struct {
	Config   *config.Live
	Kafka    *kafka.Client
	Judge    *contract.Judge
	Counters []stats.Counter
	// Flush stores the counts, so that they outlive a crash.
	Flush func(context.Context) error
	// HasRequests reports whether the gateway is serving producers.
	HasRequests func() bool
	Logger      *slog.Logger
}

// Run blocks until ctx ends.
func (f *Follower) Run(ctx context.Context) {
	var (
		followed []string
		existed  map[string]bool // the cluster's topics at the last look, or nil
		starts   = kafka.Offsets{}
		stop     = func() {}
		warnings = warnings{logger: f.Logger}
	)
	defer func() { stop() }()
	for ctx.Err() == nil {
		settings, replaced := f.Config.Watch()
		wanted, exists, err := f.list(ctx, settings)
		if err == nil && !slices.Equal(wanted, followed) {
			group := settings.Kafka.AuditGroup()
			if starts, err = f.startsOf(ctx, group, wanted, followed, existed, starts); err == nil {
				stop()
				followed, stop = wanted, f.start(ctx, kafka.Subscription{Group: group, Topics: wanted, Starts: starts})
			}
		}
		if err == nil {
			existed = exists
		} else if ctx.Err() == nil {
			warnings.log("the audit cannot begin", "", err)
		}
		select {
		case <-replaced:
		case <-time.After(listEvery):
		case <-ctx.Done():
		}
	}
}

// list returns the topics to follow, and all that the cluster has.
func (f *Follower) list(ctx context.Context, settings *config.Config) (wanted []string, exists map[string]bool, _ error) {
	if !slices.ContainsFunc(settings.Topics, func(topic config.Topic) bool { return topic.Audit }) {
		return nil, nil, nil
	}
	cluster, err := f.Kafka.Cluster(ctx)
	exists = map[string]bool{}
	for _, topic := range cluster.Topics {
		exists[topic.Name] = true
		if entry, open := settings.Topics.Find(topic.Name); open && entry.Audit {
			wanted = append(wanted, topic.Name)
		}
	}
	return wanted, exists, err
}

// startsOf lets a topic start at its end when its audit is turned on. One that has just been
// created gets no entry, so that its first records are not missed. After an error it returns earlier.
func (f *Follower) startsOf(ctx context.Context, group string, wanted, followed []string, existed map[string]bool, earlier kafka.Offsets) (kafka.Offsets, error) {
	isFollowed := func(topic string) bool {
		_, found := slices.BinarySearch(followed, topic)
		return found
	}
	turnedOn := slices.DeleteFunc(slices.Clone(wanted), func(topic string) bool { return isFollowed(topic) || existed != nil && !existed[topic] })
	starts, err := f.Kafka.StartsAtEnd(ctx, group, turnedOn)
	if err != nil {
		return earlier, err
	}
	for _, topic := range wanted {
		if isFollowed(topic) {
			starts[topic] = earlier[topic]
		}
	}
	return starts, nil
}

// start joins the group. stop blocks until it has left.
func (f *Follower) start(ctx context.Context, subscription kafka.Subscription) (stop func()) {
	if len(subscription.Topics) == 0 {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	m := &member{Follower: f, checks: map[string]*contract.StoredCheck{}, warnings: warnings{logger: f.Logger}}
	subscription.Visit = func(topic string, records []kafka.Stored) int { return m.visit(ctx, topic, records) }
	subscription.BeforeCommit = m.flushFaults
	subscription.Failed = func(err error) { m.warnings.log("the audit cannot read", "", err) }
	f.Logger.Info("auditing", "topics", len(subscription.Topics), "group", subscription.Group)
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := f.Kafka.Follow(ctx, subscription); err != nil {
			subscription.Failed(err)
		}
	}()
	return func() {
		cancel()
		<-done
	}
}
