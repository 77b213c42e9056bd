package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"schemagate/internal/cli"
	"schemagate/validate"
)

func newSchemaInferCommand() *cobra.Command {
	var (
		infer  cli.Infer
		input  = cli.Input{Stdin: os.Stdin}
		format string
	)
	cmd := &cobra.Command{
		Use:   "infer [FILE...]",
		Short: "Print a schema that takes the sample records",
		Long: `Print a schema that takes the sample records. Standard error says where the
samples disagree.

A file holds NDJSON, JSON values or a JSON array. With no file, or "-", standard
input is read. Exit 1 if a sample was left out, for example because it is not
JSON, or if the format cannot describe the samples.`,
		Example: "  gateway schema infer orders.ndjson > orders-value.json\n  gateway schema infer --format avro --name com.shop.Order examples/*.json > orders-value.avsc",
		RunE: func(cmd *cobra.Command, args []string) error {
			infer.Format, infer.Results, infer.Notices = validate.Format(strings.ToUpper(format)), cmd.OutOrStdout(), cmd.ErrOrStderr()
			input.Files = args
			return verdictError(infer.Run(cmd.Context(), input.Samples()))
		},
	}
	flags := cmd.Flags()
	flags.Var(newChoice(&format, "json", "avro"), "format", "print a JSON Schema, or an Avro schema")
	flags.StringVar(&infer.Name, "name", "Event", "the JSON Schema's title, or the Avro record's full `name`")
	flags.Var(newChoice(&input.Arrays, cli.ArraysSplit, cli.ArraysKeep), "arrays", "split a top-level array into samples, or keep it as one")
	return cmd
}
