package main

import (
	"cmp"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"schemagate/internal/app"
	"schemagate/internal/cli"
	"schemagate/internal/config"
	"schemagate/internal/report"
)

// clusterFlags say which records to read straight from Kafka, with no gateway between.
type clusterFlags struct {
	configFile, registryURL, since string
	brokers                        []string
	last                           int
}

var clusterFlagNames = []string{"config", "brokers", "registry", "since", "last"}

func (c *clusterFlags) addTo(cmd *cobra.Command, last int) {
	flags := cmd.Flags()
	flags.StringVar(&c.configFile, "config", "", "take Kafka, the registry and the topics' settings from this gateway config `file`")
	flags.StringSliceVar(&c.brokers, "brokers", nil, "the `host:port` of Kafka brokers, with commas between; for TLS or SASL, use --config")
	flags.StringVar(&c.registryURL, "registry", "", "the registry's `URL`, with any user and password (default $SCHEMA_REGISTRY_URL, or "+defaultRegistryURL+")")
	flags.StringVar(&c.since, "since", "", "read only the records since a `duration` such as 90m or 7d ago, or an RFC 3339 time")
	flags.IntVar(&c.last, "last", last, "read only the newest `N` records of a topic; 0 is all")
	cmd.MarkFlagsMutuallyExclusive("config", "brokers")
	cmd.MarkFlagsMutuallyExclusive("config", "registry")
}

// open does not use the network. Call release when done.
func (c *clusterFlags) open() (cluster cli.Cluster, release func(), err error) {
	settings := config.Default()
	switch {
	case c.last < 0:
		err = errors.New("--last cannot be negative")
	case c.configFile != "":
		settings, err = config.LoadCluster(c.configFile)
	case len(c.brokers) > 0:
		settings.Kafka.Brokers, settings.Registry.URL = c.brokers, cmp.Or(c.registryURL, os.Getenv("SCHEMA_REGISTRY_URL"), defaultRegistryURL)
	default:
		err = errors.New("name the cluster, with --brokers and --registry, or with --config")
	}
	if err != nil {
		return cluster, nil, err
	}
	cluster.Settings, cluster.Period.Last = &settings, c.last
	if cluster.Period.Since, err = report.ParseSince(c.since, time.Now()); err != nil {
		return cluster, nil, errors.New("--" + err.Error())
	}
	cluster.Auditor, release, err = app.OpenCluster(settings)
	return cluster, release, err
}
