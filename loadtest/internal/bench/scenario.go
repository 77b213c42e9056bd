package bench

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"schemagate/internal/test/workload"
	"schemagate/loadtest/internal/drive"
	"schemagate/loadtest/internal/reference"
)

// Server names a reference server, or the gateway with a schema of one format.
type Server string

const (
	gatewayJSON     Server = "gateway-json"
	gatewayAvro     Server = "gateway-avro"
	gatewayProtobuf Server = "gateway-protobuf"
	forward                = Server(reference.Forward)
	stockJSON              = Server(reference.StockJSON)
	stockAvro              = Server(reference.StockAvro)
	stockProtobuf          = Server(reference.StockProtobuf)
)

// Shape is how a load is sent. Zero values stand for 1 record a request, 64
// connections, 3 partitions and a closed loop.
type Shape struct {
	PerRequest, Connections, Partitions int
	// Rate is in requests a second.
	Rate float64
}

func (s Shape) withDefaults() Shape {
	s.PerRequest, s.Connections, s.Partitions = cmp.Or(s.PerRequest, 1), cmp.Or(s.Connections, 64), cmp.Or(s.Partitions, 3)
	return s
}

func (s Shape) String() string {
	text := fmt.Sprintf("%d a request, %d at once", s.PerRequest, s.Connections)
	if s.Rate > 0 {
		text += fmt.Sprintf(", %.0f requests/s", s.Rate)
	}
	return text
}

// Scenario is one load, and the servers that take it in turn.
type Scenario struct {
	name, about string
	servers     []Server
	Shape
	data     Dataset
	corpus   *corpusSet // where data is to come from
	topics   int
	keyed    bool
	envelope drive.Envelope
	// halfOf names the scenario in which the faster of pacers has twice this one's rate.
	halfOf    string
	realKafka bool
}

// pacers are the servers whose top rate sets that of a scenario at half rate.
var pacers = []Server{gatewayJSON, gatewayAvro}

// Headline selects what a run without flags measures.
const Headline = `^(single|batch)/(forward|gateway-(json|avro))$|^batch/(gateway-protobuf|stock-(json|protobuf))$|^all-invalid/gateway-json$|^one-connection/(forward|gateway-json)$`

func catalogue() []Scenario {
	var (
		valid, allInvalid = orders(workload.Orders()), orders(workload.InvalidOrders(1))
		gateways          = []Server{gatewayJSON, gatewayAvro, gatewayProtobuf}
		everyServer       = []Server{forward, gatewayJSON, gatewayAvro, gatewayProtobuf, stockJSON, stockAvro, stockProtobuf}
		three, two        = everyServer[:3], everyServer[:2]
		batch, wide       = Shape{PerRequest: 100}, Shape{PerRequest: 100, Partitions: 100}
	)
	return []Scenario{
		{name: "single", about: "orders", data: valid, servers: everyServer},
		{name: "batch", about: "orders", data: valid, Shape: batch, servers: everyServer},
		{name: "array", about: "orders in a JSON array", data: valid, Shape: batch, envelope: drive.Array, servers: gateways[:2]},
		{name: "envelope", about: "orders to /batch", data: valid, Shape: batch, envelope: drive.Batch, servers: gateways[:2]},
		{name: "rest-proxy", about: "orders in REST Proxy's v2", data: valid, Shape: batch, envelope: drive.RESTProxy, servers: gateways[:2]},
		{name: "some-invalid", about: "orders, 1% dead-lettered", data: orders(workload.InvalidOrders(100)), Shape: batch, servers: gateways},
		{name: "all-invalid", about: "orders, all dead-lettered", data: allInvalid, Shape: batch, servers: gateways},
		{name: "all-invalid-single", about: "orders, all dead-lettered", data: allInvalid, servers: gateways[:1]},
		{name: "keyed", about: "orders with keys", data: valid, Shape: batch, keyed: true, servers: three},
		{name: "wide", about: "orders on 100 partitions", data: valid, Shape: wide, servers: two},
		{name: "wide-keyed", about: "orders with keys on 100 partitions", data: valid, Shape: wide, keyed: true, servers: two},
		{name: "large", about: "orders of ten times the size", data: orders(workload.LargeOrders()), Shape: batch, servers: everyServer[:4]},
		{name: "ten-topics", about: "orders on ten topics", data: valid, Shape: batch, topics: 10, servers: gateways},
		{name: "one-connection", about: "orders", data: valid, Shape: Shape{Connections: 1}, servers: three},
		{name: "half-rate-single", about: "orders at half of the gateway's top rate", data: valid, halfOf: "single", servers: three},
		{name: "half-rate-batch", about: "orders at half of the gateway's top rate", data: valid, Shape: batch, halfOf: "batch", servers: three},
		{name: "github", about: "GitHub's pull request events", servers: []Server{forward, gatewayJSON}, corpus: &corpusSet{
			"github-webhooks/schemas/pull_request/opened.schema.json", "github-webhooks/examples/pull_request/opened.*"}},
		{name: "astronomy", about: "Zwicky Transient Facility alerts", servers: []Server{forward, gatewayAvro}, corpus: &corpusSet{
			"fink-alerts/derived/avro_multi_alerts_other.avsc", "fink-alerts/derived/avro_multi_alerts_other.jsonl"}},
		{name: "telemetry", about: "OpenTelemetry logs", Shape: batch, servers: []Server{forward, gatewayProtobuf}, corpus: &corpusSet{
			"opentelemetry-proto/opentelemetry/proto/logs/v1/logs.proto", "opentelemetry-proto/examples/logs.json"}},
		{name: "kafka-single", about: "orders on Apache Kafka", data: valid, realKafka: true, servers: three},
		{name: "kafka-batch", about: "orders on Apache Kafka", data: valid, Shape: batch, realKafka: true, servers: three},
	}
}

// Names lists every case, as scenario/server.
func Names() []string {
	var names []string
	for _, scenario := range catalogue() {
		for _, server := range scenario.servers {
			names = append(names, scenario.name+"/"+string(server))
		}
	}
	return names
}

// Select returns the scenarios with the servers for which only matches
// scenario/server, and reasons for those that lack the corpus or a real broker.
func Select(only *regexp.Regexp, corpus string, haveKafka bool) (selected []Scenario, skipped []string) {
	all := catalogue()
	needed := map[string]bool{}
	// Backwards, since a scenario at half rate needs an earlier one.
	for i, scenario := range slices.Backward(all) {
		all[i].servers = slices.DeleteFunc(slices.Clone(scenario.servers), func(server Server) bool {
			return !only.MatchString(scenario.name+"/"+string(server)) && (!needed[scenario.name] || !slices.Contains(pacers, server))
		})
		needed[scenario.halfOf] = len(all[i].servers) > 0
	}
	for _, scenario := range all {
		if len(scenario.servers) == 0 {
			continue
		}
		var err error
		if scenario.corpus != nil {
			scenario.data, err = scenario.corpus.load(corpus)
		} else if scenario.realKafka && !haveKafka {
			err = errors.New("it needs --brokers")
		}
		if err != nil {
			skipped = append(skipped, fmt.Sprintf("%s: %v", scenario.name, err))
			continue
		}
		scenario.Shape = scenario.withDefaults()
		selected = append(selected, scenario)
	}
	return selected, skipped
}

// Custom returns a scenario of the user's design. Without data it sends the workload's orders.
func Custom(shape Shape, data *Dataset, realKafka bool) Scenario {
	scenario := Scenario{name: "custom", about: "orders", Shape: shape.withDefaults(), data: orders(workload.Orders()), realKafka: realKafka}
	if data != nil {
		scenario.about, scenario.data = "your records", *data
	}
	scenario.servers = slices.DeleteFunc([]Server{forward, gatewayJSON, gatewayAvro, gatewayProtobuf}, func(server Server) bool {
		return server != forward && scenario.data.schemas[server] == nil
	})
	return scenario
}

func (s Scenario) describe() string {
	size := 0
	for _, record := range s.data.records {
		size += len(record)
	}
	return fmt.Sprintf("%s; %d bytes each, %v", s.about, size/len(s.data.records), s.Shape)
}
