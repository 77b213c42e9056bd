package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/createtopics"
	kmetadata "github.com/segmentio/kafka-go/protocol/metadata"
)

// Cluster describes the cluster, with brokers in order of id and topics in
// order of name. Kafka's internal topics are left out.
type Cluster struct {
	ID         string
	Controller int
	Brokers    []Broker
	Topics     []Topic
}

// Broker is one broker, as it advertises itself.
type Broker struct {
	ID   int
	Host string
	Port int
}

// TopicSpec describes a topic to create. Zero counts take the broker's defaults.
type TopicSpec struct {
	Name                          string
	Partitions, ReplicationFactor int
	Configs                       map[string]string
}

// Topic describes a topic from a cache that is refreshed every few seconds and
// kept through an outage. The caller must not change the slices. A topic that
// is not cached is asked for at once, and never created by the asking.
func (c *Client) Topic(ctx context.Context, name string) (Topic, error) {
	layout := c.metadata.cached(name)
	if layout == nil {
		ctx, cancel := context.WithTimeout(ctx, c.timeout)
		defer cancel()
		var err error
		if layout, err = c.metadata.refresh(ctx, name); err != nil {
			return Topic{}, err
		}
	}
	return layout.Topic, nil
}

// Cluster asks a broker about the whole cluster.
func (c *Client) Cluster(ctx context.Context) (Cluster, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	response, err := askAny[*kmetadata.Response](ctx, c.metadata, &kmetadata.Request{})
	if err != nil {
		return Cluster{}, err
	}
	cluster := Cluster{ID: response.ClusterID, Controller: int(response.ControllerID)}
	for _, b := range response.Brokers {
		cluster.Brokers = append(cluster.Brokers, Broker{ID: int(b.NodeID), Host: b.Host, Port: int(b.Port)})
	}
	for _, topic := range response.Topics {
		if !topic.IsInternal {
			cluster.Topics = append(cluster.Topics, topicOf(topic))
		}
	}
	slices.SortFunc(cluster.Brokers, func(a, b Broker) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortFunc(cluster.Topics, func(a, b Topic) int { return cmp.Compare(a.Name, b.Name) })
	return cluster, nil
}

// EnsureTopic creates a topic unless it exists, and waits until its leaders
// serve it. A topic that exists is left as it is, and needs no right to create.
func (c *Client) EnsureTopic(ctx context.Context, spec TopicSpec) error {
	if err := spec.check(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	if _, err := c.metadata.refresh(ctx, spec.Name); !errors.Is(err, ErrUnknownTopic) {
		return err
	}
	err := c.createTopic(ctx, spec)
	for err != nil && !isFinal(err) && Pause(ctx, roundPause) {
		err = c.createTopic(ctx, spec)
	}
	if isFinal(err) {
		return err
	} else if err != nil {
		return unavailable(err)
	}
	for {
		if _, err := c.Spans(ctx, spec.Name); !errors.Is(err, ErrUnknownTopic) {
			return err
		}
	}
}

func (spec TopicSpec) check() error {
	if !legalTopic.MatchString(spec.Name) {
		return &RefusedError{Reason: fmt.Sprintf(
			"%q cannot name a topic: use 1 to 249 ASCII letters, digits, dots, underscores and hyphens", spec.Name)}
	}
	if spec.Partitions < 0 || spec.Partitions > math.MaxInt32 || spec.ReplicationFactor < 0 || spec.ReplicationFactor > math.MaxInt16 {
		return &RefusedError{Reason: fmt.Sprintf(
			"a topic cannot have %d partitions with %d replicas each", spec.Partitions, spec.ReplicationFactor)}
	}
	return nil
}

func (c *Client) createTopic(ctx context.Context, spec TopicSpec) error {
	cluster, err := askAny[*kmetadata.Response](ctx, c.metadata, &kmetadata.Request{TopicNames: []string{spec.Name}})
	if err != nil {
		return err
	}
	controller, known := brokerAddresses(cluster)[int(cluster.ControllerID)]
	if !known {
		return errors.New("the cluster has no controller")
	}

	const brokerDefault = -1
	topic := createtopics.RequestTopic{
		Name:              spec.Name,
		NumPartitions:     int32(cmp.Or(spec.Partitions, brokerDefault)),
		ReplicationFactor: int16(cmp.Or(spec.ReplicationFactor, brokerDefault)),
	}
	for name, value := range spec.Configs {
		topic.Configs = append(topic.Configs, createtopics.RequestConfig{Name: name, Value: value})
	}
	request := &createtopics.Request{Topics: []createtopics.RequestTopic{topic}, TimeoutMs: milliseconds(c.timeout)}
	response, err := ask[*createtopics.Response](ctx, c.pool, controller, c.timeout, request)
	if err != nil {
		return err
	}
	for _, result := range response.Topics {
		if kafkago.Error(result.ErrorCode) != kafkago.TopicAlreadyExists {
			err = codeError(result.ErrorCode, result.ErrorMessage)
		}
	}
	return err
}
