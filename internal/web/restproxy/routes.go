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
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"golang.org/x/time/rate"

	"schemagate/internal/access"
	"schemagate/internal/config"
	"schemagate/internal/ingest"
	"schemagate/internal/kafka"
	"schemagate/internal/web"
	"schemagate/registry"
)

// OpenAPI describes these routes, as the paths and component schemas of an
// OpenAPI 3.1 document. It refers to a Violation schema that it does not define.
//
//go:embed openapi.json
var OpenAPI []byte

// Options are what the handlers call.
type Options struct {
	Guard    *access.Guard
	Pipeline *ingest.Pipeline
	Kafka    *kafka.Client
	Registry *registry.Cache
	Config   *config.Live
	Bodies   *web.Bodies
	// Serving ends when the gateway drains. Open streams then end too.
	Serving context.Context
	Logger  *slog.Logger
}

type proxy struct {
	Options
	failureLog rate.Sometimes
}

// cloudPrefix is what Confluent Cloud puts before /v3.
const cloudPrefix = "/kafka"

type route struct {
	method, path string
	handle       echo.HandlerFunc
}

func (p *proxy) routes() []route {
	const v3Topic = "/v3/clusters/:cluster/topics/:topic"
	return []route{
		{http.MethodPost, "/topics/:topic", p.produceV2},
		{http.MethodPost, "/topics/:topic/partitions/:partition", p.produceV2},
		{http.MethodGet, "/topics", p.topicsV2},
		{http.MethodGet, "/topics/:topic", p.topicV2},
		{http.MethodGet, "/topics/:topic/partitions", p.partitionsV2},
		{http.MethodGet, "/topics/:topic/partitions/:partition", p.partitionV2},
		{http.MethodGet, "/brokers", p.brokersV2},

		{http.MethodPost, v3Topic + "/records", p.produceV3},
		{http.MethodPost, v3Topic + `/records\:batch`, p.produceBatch},
		{http.MethodGet, "/v3/clusters", p.clustersV3},
		{http.MethodGet, "/v3/clusters/:cluster", p.clusterV3},
		{http.MethodGet, "/v3/clusters/:cluster/topics", p.topicsV3},
		{http.MethodGet, v3Topic, p.topicV3},
		{http.MethodGet, v3Topic + "/partitions", p.partitionsV3},
		{http.MethodGet, v3Topic + "/partitions/:partition", p.partitionV3},
	}
}

// Mount adds the routes to a router. Every error on their paths, the router's
// and its middleware's included, is then answered in REST Proxy's shape.
func Mount(router *echo.Echo, options Options) {
	p := &proxy{Options: options, failureLog: rate.Sometimes{Interval: 10 * time.Second}}
	for _, r := range p.routes() {
		router.Add(r.method, r.path, r.handle)
		if isV3(r.path) {
			router.Add(r.method, cloudPrefix+r.path, r.handle)
		}
	}
	router.Pre(normalizePath)
	otherwise := router.HTTPErrorHandler
	router.HTTPErrorHandler = func(err error, c echo.Context) {
		if path := c.Request().URL.Path; isV2(path) || isV3(path) {
			p.answerError(err, c)
		} else {
			otherwise(err, c)
		}
	}
}

// normalizePath matches paths as REST Proxy does: a final slash means nothing,
// and nor does escaping the colon of records:batch.
func normalizePath(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if target := c.Request().URL; isV2(target.Path) || isV3(target.Path) {
			target.Path, target.RawPath = strings.TrimSuffix(target.Path, "/"), ""
		}
		return next(c)
	}
}

// isV2 includes /consumers, so that a consumer is told in its own protocol that it is not served.
func isV2(path string) bool {
	return isUnder(path, "/topics") || isUnder(path, "/brokers") || isUnder(path, "/consumers")
}

func isV3(path string) bool { return isUnder(strings.TrimPrefix(path, cloudPrefix), "/v3") }

func isUnder(path, root string) bool {
	rest, ok := strings.CutPrefix(path, root)
	return ok && (rest == "" || rest[0] == '/')
}
