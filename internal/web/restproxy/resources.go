package restproxy

import (
	"net/url"
	"strconv"
	"strings"

	"schemagate/internal/kafka"
	"schemagate/internal/web"
)

// v3's resources have every link that REST Proxy's own description requires,
// since generated clients refuse a reply without them. The gateway serves only
// those to topics and partitions.

type link struct {
	Related string `json:"related"`
}

type resource struct {
	Kind     string `json:"kind"`
	Metadata struct {
		Self string `json:"self"`
		Name string `json:"resource_name"`
	} `json:"metadata"`
	ClusterID string `json:"cluster_id"`
}

type resourceList[Item any] struct {
	Kind     string `json:"kind"`
	Metadata struct {
		Self string  `json:"self"`
		Next *string `json:"next"`
	} `json:"metadata"`
	Data []Item `json:"data"`
}

type v3Cluster struct {
	resource
	Controller     link `json:"controller,omitzero"`
	ACLs           link `json:"acls"`
	Brokers        link `json:"brokers"`
	BrokerConfigs  link `json:"broker_configs"`
	ConsumerGroups link `json:"consumer_groups"`
	Topics         link `json:"topics"`
	Reassignments  link `json:"partition_reassignments"`
}

type v3Topic struct {
	resource
	Name              string   `json:"topic_name"`
	Internal          bool     `json:"is_internal"`
	ReplicationFactor int      `json:"replication_factor"`
	PartitionsCount   int      `json:"partitions_count"`
	Partitions        link     `json:"partitions"`
	Configs           link     `json:"configs"`
	Reassignments     link     `json:"partition_reassignments"`
	Operations        []string `json:"authorized_operations"`
}

type v3Partition struct {
	resource
	Topic        string `json:"topic_name"`
	ID           int    `json:"partition_id"`
	Leader       link   `json:"leader,omitzero"`
	Replicas     link   `json:"replicas"`
	Reassignment link   `json:"reassignment"`
}

// location is where a resource is, as a URL and as a Confluent resource name.
type location struct{ cluster, url, name string }

// clustersURL is /v3/clusters as the caller reached it.
func clustersURL(c *web.Context) string {
	prefix, _, _ := strings.Cut(c.Path(), "/v3")
	return c.Origin() + prefix + "/v3/clusters"
}

func clusterLocation(c *web.Context, id string) location {
	return location{id, clustersURL(c) + "/" + url.PathEscape(id), "crn:///kafka=" + id}
}

// askedCluster accepts any id in the path, since the gateway has only one cluster.
func askedCluster(c *web.Context) location {
	return clusterLocation(c, c.Param("cluster"))
}

func (l location) child(kind, id string) location {
	return location{l.cluster, l.url + "/" + kind + "s/" + id, l.name + "/" + kind + "=" + id}
}

func (l location) link(path string) link { return link{l.url + "/" + path} }

// brokerLink is empty if the id is negative, as when there is no leader or controller.
func (l location) brokerLink(path string, id int) link {
	if id < 0 {
		return link{}
	}
	return l.link(path + strconv.Itoa(id))
}

func (l location) resource(kind string) resource {
	r := resource{Kind: kind, ClusterID: l.cluster}
	r.Metadata.Self, r.Metadata.Name = l.url, l.name
	return r
}

func newList[Item any](kind, self string, items []Item) resourceList[Item] {
	list := resourceList[Item]{Kind: kind, Data: items}
	list.Metadata.Self = self
	return list
}

func newV3Cluster(at location, cluster kafka.Cluster) v3Cluster {
	return v3Cluster{
		resource:       at.resource("KafkaCluster"),
		Controller:     at.brokerLink("brokers/", cluster.Controller),
		ACLs:           at.link("acls"),
		Brokers:        at.link("brokers"),
		BrokerConfigs:  at.link("broker-configs"),
		ConsumerGroups: at.link("consumer-groups"),
		Topics:         at.link("topics"),
		Reassignments:  at.link("topics/-/partitions/-/reassignment"),
	}
}

func topicV3(c *web.Context, topic kafka.Topic) v3Topic {
	at := askedCluster(c).child("topic", topic.Name)
	described := v3Topic{
		resource:        at.resource("KafkaTopic"),
		Name:            topic.Name,
		PartitionsCount: len(topic.Partitions),
		Partitions:      at.link("partitions"),
		Configs:         at.link("configs"),
		Reassignments:   at.link("partitions/-/reassignment"),
	}
	if len(topic.Partitions) > 0 {
		described.ReplicationFactor = len(topic.Partitions[0].Replicas)
	}
	return described
}

func partitionV3(c *web.Context, partition kafka.Partition) v3Partition {
	topic := c.Param("topic")
	at := askedCluster(c).child("topic", topic).child("partition", strconv.Itoa(partition.ID))
	return v3Partition{
		resource:     at.resource("KafkaPartition"),
		Topic:        topic,
		ID:           partition.ID,
		Leader:       at.brokerLink("replicas/", partition.Leader),
		Replicas:     at.link("replicas"),
		Reassignment: at.link("reassignment"),
	}
}

func clustersV3(c *web.Context, cluster kafka.Cluster) resourceList[v3Cluster] {
	return newList("KafkaClusterList", clustersURL(c), []v3Cluster{newV3Cluster(clusterLocation(c, cluster.ID), cluster)})
}

func clusterV3(c *web.Context, cluster kafka.Cluster) v3Cluster {
	return newV3Cluster(askedCluster(c), cluster)
}

func topicsV3(c *web.Context, cluster kafka.Cluster) resourceList[v3Topic] {
	topics := describeEach(cluster.Topics, func(topic kafka.Topic) v3Topic { return topicV3(c, topic) })
	return newList("KafkaTopicList", askedCluster(c).link("topics").Related, topics)
}

func partitionsV3(c *web.Context, topic kafka.Topic) resourceList[v3Partition] {
	partitions := describeEach(topic.Partitions, func(partition kafka.Partition) v3Partition { return partitionV3(c, partition) })
	return newList("KafkaPartitionList", askedCluster(c).child("topic", topic.Name).link("partitions").Related, partitions)
}
