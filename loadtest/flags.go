package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"schemagate/loadtest/internal/bench"
)

type flags struct {
	all, list, json    bool
	only, corpus, page string
	options            bench.Options

	schema, records string
	keepArrays      bool
	shape           bench.Shape
	remote          bench.Remote
}

var (
	catalogueFlags = []string{"all", "only", "corpus", "page"}
	// customFlags make one scenario, in place of the built-in ones.
	customFlags = []string{"url", "schema", "records", "keep-arrays", "per-request", "connections", "partitions", "rate"}
	remoteFlags = []string{"token", "topic", "dead-letter-topic", "metrics"}
	// localFlags speak of a gateway that the load test starts.
	localFlags = []string{"schema", "partitions", "gateway", "profile"}
)

func (f *flags) declare(cmd *cobra.Command) {
	set := cmd.Flags()
	set.SortFlags = false
	set.BoolVar(&f.all, "all", false, "run every case, in about ten minutes")
	set.StringVar(&f.only, "only", "", "run the cases whose scenario/server matches this `regexp`")
	set.BoolVar(&f.list, "list", false, "name the cases, and run none")
	set.DurationVar(&f.options.Duration, "duration", 2*time.Second, "the length of one measurement")
	set.IntVar(&f.options.Rounds, "rounds", 3, "how often each case is measured; the median is reported")
	set.StringSliceVar(&f.options.Brokers, "brokers", nil, "`host:port` of a real Kafka, to write to and read back; with --url, only to read")
	set.StringVar(&f.corpus, "corpus", filepath.Join("..", "shared", "corpus"), "the `folder` of public schemas and events")
	set.StringArrayVar(&f.options.Gateways, "gateway", nil, "a gateway `binary` to measure in place of a new build; repeat it to compare builds")
	set.StringVar(&f.options.ProfileDir, "profile", "", "save the gateway's CPU profiles in this `folder`")
	set.BoolVar(&f.json, "json", false, "print JSON, with every round")
	set.StringVar(&f.page, "page", "", "write the figures into this Markdown `file`, and a chart beside it")

	set.StringVar(&f.records, "records", "", "a `file` of your records: NDJSON, JSON values or a JSON array")
	set.BoolVar(&f.keepArrays, "keep-arrays", false, "take an array in that file as one record")
	set.StringVar(&f.schema, "schema", "", "their schema `file` (.avsc, .json or .proto), for a gateway that the test starts")
	set.IntVar(&f.shape.PerRequest, "per-request", 1, "records in a request")
	set.IntVar(&f.shape.Connections, "connections", 64, "connections, each with one request at a time")
	set.IntVar(&f.shape.Partitions, "partitions", 3, "partitions of the topic that the test creates")
	set.Float64Var(&f.shape.Rate, "rate", 0, "`requests` a second; without it, as many as the server answers")

	set.StringVar(&f.remote.URL, "url", "", "your own gateway, which will really write the records")
	set.StringVar(&f.remote.Topic, "topic", "", "the topic to write to there")
	set.StringVar(&f.remote.Token, "token", "", "its API key or token (default $GATEWAY_TOKEN)")
	set.StringVar(&f.remote.DeadLetterTopic, "dead-letter-topic", "", "where its dead letters are read back (default TOPIC.dlq)")
	set.StringVar(&f.remote.MetricsURL, "metrics", "", "the `URL` of its /metrics, to read its CPU time and memory")

	cmd.MarkFlagsMutuallyExclusive("all", "only")
	cmd.MarkFlagsMutuallyExclusive("page", "profile") // profiling slows the gateway
}

func (f *flags) check(cmd *cobra.Command) error {
	remote := f.remote.URL != ""
	switch catalogue, custom := given(cmd, catalogueFlags), given(cmd, customFlags); {
	case catalogue != "" && custom != "":
		return fmt.Errorf("--%s is for the built-in scenarios, and --%s makes one of your own: give one or the other", catalogue, custom)
	case remote && given(cmd, localFlags) != "":
		return fmt.Errorf("--%s is for a gateway that the test starts, so it cannot go with --url", given(cmd, localFlags))
	case remote && (f.remote.Topic == "" || f.records == ""):
		return errors.New("--url needs --topic and --records")
	case !remote && given(cmd, remoteFlags) != "":
		return fmt.Errorf("--%s needs --url", given(cmd, remoteFlags))
	case !remote && (f.schema == "") != (f.records == ""):
		return errors.New("--schema needs --records, and --records needs --schema or --url")
	case f.options.Duration < 10*time.Millisecond:
		return errors.New("--duration must be at least 10ms")
	case f.options.Rounds < 1:
		return errors.New("--rounds must be at least 1")
	case !(f.shape.Rate >= 0 && f.shape.Rate <= 1e6): // also if not a number
		return errors.New("--rate must be from 0 to 1000000")
	}
	for name, value := range map[string]int{"per-request": f.shape.PerRequest, "connections": f.shape.Connections, "partitions": f.shape.Partitions} {
		if value < 1 || value > 10_000 {
			return fmt.Errorf("--%s must be from 1 to 10000", name)
		}
	}
	return nil
}

// given returns the first of the flags that is on the command line, or "".
func given(cmd *cobra.Command, names []string) string {
	if i := slices.IndexFunc(names, cmd.Flags().Changed); i >= 0 {
		return names[i]
	}
	return ""
}
