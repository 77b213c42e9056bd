package contract

import (
	"schemagate/internal/config"
	"schemagate/internal/problem"
)

// Target names a topic's subject. Record is for the record strategies.
type Target struct{ Topic, Record string }

// maxRecordName keeps callers from making up subjects of any length.
const maxRecordName = 255

// Subject names the subject that the target's values are held to.
func (t Target) Subject(topic *config.Topic) (string, error) {
	switch name := t.Record; {
	case len(name) > maxRecordName || name == "." || name == "..":
		return "", problem.BadRequest.New("the record name is not one that a schema can have")
	case topic.SubjectStrategy == config.ByTopic:
		return t.Topic + "-value", nil
	case name == "":
		return "", problem.BadRequest.New("topic %s has subject_strategy: %s, so name the record with ?record=FULL_NAME",
			t.Topic, topic.SubjectStrategy)
	case topic.SubjectStrategy == config.ByRecord:
		return name, nil
	default:
		return t.Topic + "-" + name, nil
	}
}

// Find returns the target's settings and subject.
func (t Target) Find(topics config.Topics) (*config.Topic, string, error) {
	topic, ok := topics.Find(t.Topic)
	if !ok {
		return nil, "", problem.UnknownTopic.New("the gateway's config does not open topic %.249q", t.Topic)
	}
	subject, err := t.Subject(topic)
	return topic, subject, err
}
