package config

import "schemagate/internal/problem"

// Topic returns the entry of a topic that is open to producers, or else a problem.UnknownTopic.
func (c *Config) Topic(name string) (*Topic, error) {
	if topic, ok := c.Topics.Find(name); ok {
		return topic, nil
	}
	if c.Topics.IsDeadLetterTopic(name) {
		return nil, problem.UnknownTopic.New("%.249q is a dead-letter topic, which only the gateway writes to", name)
	}
	return nil, NotOpen(name)
}

// NotOpen is the problem of a topic that has no entry in the config.
func NotOpen(name string) error {
	return problem.UnknownTopic.New("the gateway's config does not open topic %.249q", name)
}
