package restproxy

import (
	"net/http"
	"slices"

	"schemagate/internal/kafka"
	"schemagate/internal/problem"
	"schemagate/internal/web"
)

// openCluster describes the cluster with only the topics that the config opens and the caller is granted.
func (h *Handlers) openCluster(c *web.Context) (kafka.Cluster, error) {
	cluster, err := h.Kafka.Cluster(c.Request().Context())
	if err != nil {
		return cluster, kafka.Problem("", err)
	}
	caller := c.Caller
	cluster.Topics = slices.DeleteFunc(cluster.Topics, func(topic kafka.Topic) bool {
		_, err := c.Settings.Topic(topic.Name)
		return err != nil || !caller.MayUse(topic.Name)
	})
	return cluster, nil
}

func (h *Handlers) openTopic(c *web.Context) (kafka.Topic, error) {
	name := c.Param("topic")
	if _, err := c.Settings.Topic(name); err != nil {
		return kafka.Topic{}, err
	}
	topic, err := h.Kafka.Topic(c.Request().Context(), name)
	if err != nil {
		return topic, kafka.Problem(name, err)
	}
	return topic, nil
}

func (h *Handlers) openPartition(c *web.Context) (kafka.Partition, error) {
	topic, err := h.openTopic(c)
	if err != nil {
		return kafka.Partition{}, err
	}
	id, err := pathPartition(c)
	if err != nil {
		return kafka.Partition{}, err
	}
	if id >= len(topic.Partitions) {
		return kafka.Partition{}, problem.UnknownPartition.New("topic %s has partitions 0 to %d, not %d", topic.Name, len(topic.Partitions)-1, id)
	}
	return topic.Partitions[id], nil
}

func describeEach[Item, Description any](items []Item, describe func(Item) Description) []Description {
	described := make([]Description, len(items))
	for i, item := range items {
		described[i] = describe(item)
	}
	return described
}

type v2Topic struct {
	Name string `json:"name"`
	// Configs is always empty: a topic's settings are not for producers.
	Configs    struct{}      `json:"configs"`
	Partitions []v2Partition `json:"partitions"`
}

type v2Partition struct {
	Partition int         `json:"partition"`
	Leader    int         `json:"leader"`
	Replicas  []v2Replica `json:"replicas"`
}

type v2Replica struct {
	Broker int  `json:"broker"`
	Leader bool `json:"leader"`
	InSync bool `json:"in_sync"`
}

type v2Brokers struct {
	Brokers []int `json:"brokers"`
}

func newV2Partition(partition kafka.Partition) v2Partition {
	return v2Partition{partition.ID, partition.Leader, describeEach(partition.Replicas, func(id int) v2Replica {
		return v2Replica{id, id == partition.Leader, slices.Contains(partition.InSync, id)}
	})}
}

func (h *Handlers) topicsV2(c *web.Context) error {
	cluster, err := h.openCluster(c)
	if err != nil {
		return err
	}
	return reply(c, v2, http.StatusOK, describeEach(cluster.Topics, func(topic kafka.Topic) string { return topic.Name }))
}

func (h *Handlers) topicV2(c *web.Context) error {
	topic, err := h.openTopic(c)
	if err != nil {
		return err
	}
	return reply(c, v2, http.StatusOK, v2Topic{Name: topic.Name, Partitions: describeEach(topic.Partitions, newV2Partition)})
}

func (h *Handlers) partitionsV2(c *web.Context) error {
	topic, err := h.openTopic(c)
	if err != nil {
		return err
	}
	return reply(c, v2, http.StatusOK, describeEach(topic.Partitions, newV2Partition))
}

func (h *Handlers) partitionV2(c *web.Context) error {
	partition, err := h.openPartition(c)
	if err != nil {
		return err
	}
	return reply(c, v2, http.StatusOK, newV2Partition(partition))
}

func (h *Handlers) brokersV2(c *web.Context) error {
	cluster, err := h.openCluster(c)
	if err != nil {
		return err
	}
	return reply(c, v2, http.StatusOK, v2Brokers{describeEach(cluster.Brokers, func(b kafka.Broker) int { return b.ID })})
}
