// Package restproxy speaks the produce protocol of Confluent REST Proxy, v2 and
// v3, with the read-only routes that its clients call first. Records take the
// same pipeline as those of the gateway's own routes: what a caller says of
// formats and schemas only picks among the versions of the topic's subject.
package restproxy

import (
	"context"
	_ "embed"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"schemagate/internal/access"
	"schemagate/internal/ingest"
	"schemagate/internal/inspect/overview"
	"schemagate/internal/web"
	"schemagate/registry"
)

// OpenAPI describes these routes, as the paths and component schemas of an
// OpenAPI 3.1 document. It refers to a Violation schema that it does not define.
//
//go:embed openapi.json
var OpenAPI []byte

// Handlers are REST Proxy's handlers, with what they call.
type Handlers struct {
	Pipeline *ingest.Pipeline
	Overview *overview.Reader
	Registry *registry.Cache
	// Serving ends when the gateway drains. Open streams then end too.
	Serving context.Context
	Logger  *slog.Logger

	failureLog rate.Sometimes
}

// version is a version of REST Proxy's protocol.
type version int

const v2, v3 version = 2, 3

// Routes declares both versions. It must be called once, before any request is served.
func (h *Handlers) Routes() []web.Route {
	const get, post = http.MethodGet, http.MethodPost
	h.failureLog.Interval = 10 * time.Second

	// No route is below /consumers. It is a root so that a consumer is told so in its own protocol.
	route := h.protocol(v2, "/topics", "/brokers", "/consumers").Route
	routes := []web.Route{
		route(post, "/topics/:topic", access.Produce, h.produceV2),
		route(post, "/topics/:topic/partitions/:partition", access.Produce, h.produceV2),
		route(get, "/topics", access.SeeTopics, describing(v2, h.readCluster, topicsV2)),
		route(get, "/topics/:topic", access.SeeTopics, describing(v2, h.readTopic, topicV2)),
		route(get, "/topics/:topic/partitions", access.SeeTopics, describing(v2, h.readTopic, partitionsV2)),
		route(get, "/topics/:topic/partitions/:partition", access.SeeTopics, describing(v2, h.readPartition, partitionV2)),
		route(get, "/brokers", access.SeeTopics, describing(v2, h.readCluster, brokersV2)),
	}
	for _, root := range []string{"/v3", "/kafka/v3"} { // the second is Confluent Cloud's
		route, topic := h.protocol(v3, root).Route, root+"/clusters/:cluster/topics/:topic"
		routes = append(routes,
			route(post, topic+"/records", access.Produce, h.produceV3),
			route(post, topic+`/records\:batch`, access.Produce, h.produceBatch),
			route(get, root+"/clusters", access.SeeTopics, describing(v3, h.readCluster, clustersV3)),
			route(get, root+"/clusters/:cluster", access.SeeTopics, describing(v3, h.readCluster, clusterV3)),
			route(get, root+"/clusters/:cluster/topics", access.SeeTopics, describing(v3, h.readCluster, topicsV3)),
			route(get, topic, access.SeeTopics, describing(v3, h.readTopic, topicV3)),
			route(get, topic+"/partitions", access.SeeTopics, describing(v3, h.readTopic, partitionsV3)),
			route(get, topic+"/partitions/:partition", access.SeeTopics, describing(v3, h.readPartition, partitionV3)),
		)
	}
	return routes
}

func (h *Handlers) protocol(v version, roots ...string) *web.Protocol {
	return &web.Protocol{
		Origins: web.SameOrigin,
		SignIn:  web.ByCredentials,
		Errors:  func(c *web.Context, err error) { h.writeError(c, v, err) },
		Roots:   roots,
		// REST Proxy ignores a final slash, and takes records:batch with its colon escaped.
		Normalize:    func(address *url.URL) { address.Path, address.RawPath = strings.TrimSuffix(address.Path, "/"), "" },
		NotFoundHint: ": of REST Proxy's routes, the gateway has those that produce or describe topics",
	}
}
