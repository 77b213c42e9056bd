package main

import (
	"github.com/spf13/cobra"

	"schemagate/internal/cli"
)

func newReportCommand() *cobra.Command {
	var (
		gateway clientFlags
		quality cli.Quality
	)
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Show what producers sent wrong, and how to fix it",
		Long: `Show what producers sent wrong, and how to fix it, over all replicas.

Counts are kept for a week. A report holds no value from any record.`,
		Example: "  gateway report\n  gateway report --team payments --since 7d --format markdown\n  gateway report --topic orders --format csv > faults.csv",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if quality.Client, err = gateway.client(); err != nil {
				return err
			}
			if quality.Out = cmd.OutOrStdout(); gateway.json {
				quality.Format = "json"
			}
			return explained(quality.Run(cmd.Context()))
		},
	}
	gateway.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVar(&quality.Query.Topic, "topic", "", "only this `topic`")
	flags.StringVar(&quality.Query.Team, "team", "", "only what this `team`'s producers sent")
	// This takes the place of the usual --producer, which names the caller.
	flags.StringVar(&quality.Query.Producer, "producer", "", "only what the producer with this `name` sent")
	flags.StringVar(&quality.Query.Owner, "owner", "", "only the topics that this `team` owns")
	flags.StringVar(&quality.Query.Since, "since", "1h", "a `duration` such as 90m or 7d, or an RFC 3339 time")
	flags.StringVar(&quality.Format, "format", "text", "text, json, markdown or csv")
	return cmd
}
