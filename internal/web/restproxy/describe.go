package restproxy

import (
	"net/http"
	"slices"

	"schemagate/internal/kafka"
	"schemagate/internal/problem"
	"schemagate/internal/web"
)

// describing makes a handler that reads something from Kafka, and answers with describe's form of it.
func describing[Found, Reply any](v version, read func(*web.Context) (Found, error), describe func(*web.Context, Found) Reply) func(*web.Context) error {
	return func(c *web.Context) error {
		found, err := read(c)
		if err != nil {
			return err
		}
		return reply(c, v, http.StatusOK, describe(c, found))
	}
}

func (h *Handlers) readCluster(c *web.Context) (kafka.Cluster, error) {
	return h.Overview.Cluster(c.Request().Context(), c.Settings, c.Scope())
}

func (h *Handlers) readTopic(c *web.Context) (kafka.Topic, error) {
	return h.Overview.Partitions(c.Request().Context(), c.Settings, c.Param("topic"))
}

func (h *Handlers) readPartition(c *web.Context) (kafka.Partition, error) {
	topic, err := h.readTopic(c)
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

func topicsV2(_ *web.Context, cluster kafka.Cluster) []string {
	return describeEach(cluster.Topics, func(topic kafka.Topic) string { return topic.Name })
}

func topicV2(c *web.Context, topic kafka.Topic) v2Topic {
	return v2Topic{Name: topic.Name, Partitions: partitionsV2(c, topic)}
}

func partitionsV2(c *web.Context, topic kafka.Topic) []v2Partition {
	return describeEach(topic.Partitions, func(partition kafka.Partition) v2Partition { return partitionV2(c, partition) })
}

func partitionV2(_ *web.Context, partition kafka.Partition) v2Partition {
	return v2Partition{partition.ID, partition.Leader, describeEach(partition.Replicas, func(id int) v2Replica {
		return v2Replica{id, id == partition.Leader, slices.Contains(partition.InSync, id)}
	})}
}

func brokersV2(_ *web.Context, cluster kafka.Cluster) v2Brokers {
	return v2Brokers{describeEach(cluster.Brokers, func(b kafka.Broker) int { return b.ID })}
}
