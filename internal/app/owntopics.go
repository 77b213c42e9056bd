package app

import (
	"slices"

	"schemagate/internal/config"
	"schemagate/internal/deadletter"
	"schemagate/internal/kafka"
	"schemagate/internal/kafka/lastgood"
	"schemagate/internal/kafka/state"
	"schemagate/internal/report/alerts"
	"schemagate/internal/report/stats"
)

// OwnTopic is a topic that the gateway creates unless kafka.create_topics is off.
type OwnTopic struct {
	kafka.TopicSpec
	Purpose string
	// Template says that the name holds TOPIC or GROUP, for which the config has no value.
	Template bool
}

// OwnTopics lists the topics that a gateway with these settings may write to, other than producers'.
func OwnTopics(settings *config.Config) []OwnTopic {
	kafka := settings.Kafka
	own := []OwnTopic{
		{TopicSpec: state.TopicSpec(kafka.StateTopic(), kafka.ReplicationFactor), Purpose: "What replicas share. None is ready without it."},
		{TopicSpec: stats.TopicSpec(kafka.StatsTopic(), kafka.ReplicationFactor), Purpose: "Counts, for reports, alerts and staged rollouts."},
		{TopicSpec: lastgood.TopicSpec(kafka.SchemasTopic(), kafka.ReplicationFactor), Purpose: "The last good schemas, for a start while the registry is away."},
		{TopicSpec: alerts.TopicSpec(settings), Purpose: "Alerts."},
	}
	var templates []OwnTopic
	for i := range settings.Topics {
		letters := deadLetterTopicOf(settings, &settings.Topics[i])
		if letters.Template {
			templates = append(templates, letters)
		} else if earlier := slices.IndexFunc(own, func(t OwnTopic) bool { return t.Name == letters.Name }); earlier >= 0 {
			own[earlier].Purpose = "Dead letters and errant records of several topics."
		} else {
			own = append(own, letters)
		}
	}
	if len(settings.Topics) > 0 {
		retry := deadletter.TopicSpec(settings, config.RetryTopic("TOPIC", "GROUP"))
		templates = append(templates, OwnTopic{retry, "Before a consumer GROUP's errant records of a TOPIC are replayed to it.", true})
	}
	return append(own, templates...)
}

func deadLetterTopicOf(settings *config.Config, topic *config.Topic) OwnTopic {
	name, whose := topic.Name, topic.Name
	if topic.IsGlob() {
		name, whose = "TOPIC", "each TOPIC that matches "+topic.Name
	}
	own := OwnTopic{TopicSpec: deadletter.TopicSpec(settings, topic.DeadLetterTopicOf(name)), Purpose: "Dead letters and errant records of " + whose + "."}
	if !topic.Handling().DeadLetters {
		own.Purpose = "Errant records of " + whose + ", if consumers report any."
	}
	own.Template = topic.IsGlob() && own.Name != topic.DeadLetterTopic
	return own
}
