package main

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"schemagate/internal/cli"
	"schemagate/validate"
)

func newSchemaInferCommand() *cobra.Command {
	var (
		infer         cli.Infer
		input         = cli.Input{Stdin: os.Stdin}
		format, topic string
		cluster       clusterFlags
	)
	cmd := &cobra.Command{
		Use:   "infer [FILE...]",
		Short: "Print a schema that takes the sample records",
		Long: `Print a schema that takes the sample records. Standard error says where the
samples disagree.

A file holds NDJSON, JSON values or a JSON array. With no file, or "-", standard
input is read. With --topic, the samples are that topic's newest values.

Exit 1 if a sample was left out, for example because it is not JSON, or if the
format cannot describe the samples.`,
		Example: "  gateway schema infer orders.ndjson > orders-value.json\n  gateway schema infer --format avro --name com.shop.Order examples/*.json > orders-value.avsc\n" +
			"  gateway schema infer --topic clicks --brokers localhost:9092 > clicks-value.json",
		RunE: func(cmd *cobra.Command, args []string) error {
			infer.Format, infer.Results, infer.Notices = validate.Format(strings.ToUpper(format)), cmd.OutOrStdout(), cmd.ErrOrStderr()
			switch input.Files = args; {
			case topic == "" && slices.ContainsFunc(clusterFlagNames, cmd.Flags().Changed):
				return errors.New("name the topic to read with --topic")
			case topic == "":
				return verdictError(infer.Run(cmd.Context(), input.Samples()))
			case len(args) > 0:
				return errors.New("take the samples from files or from --topic, not from both")
			}
			source, release, err := cluster.open()
			if err != nil {
				return err
			}
			defer release()
			return verdictError(infer.Run(cmd.Context(), source.Samples(cmd.Context(), topic)))
		},
	}
	flags := cmd.Flags()
	flags.Var(newChoice(&format, "json", "avro"), "format", "print a JSON Schema, or an Avro schema")
	flags.StringVar(&infer.Name, "name", "Event", "the JSON Schema's title, or the Avro record's full `name`")
	flags.Var(newChoice(&input.Arrays, cli.ArraysSplit, cli.ArraysKeep), "arrays", "split a top-level array into samples, or keep it as one")
	flags.StringVar(&topic, "topic", "", "take the samples from the topic with this `name`")
	cluster.addTo(cmd, 10_000)
	return cmd
}
