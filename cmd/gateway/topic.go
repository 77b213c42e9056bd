package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"schemagate/client"
	"schemagate/internal/cli"
)

func newTopicCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "topic",
		Short: "See how topics stand, and halt or resume them",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		topicCommand(&cobra.Command{
			Use:   "list",
			Short: "List the topics, with their policies, halts, dead letters and lag",
			Args:  cobra.NoArgs,
		}, func(ctx context.Context, topics cli.Topics, _ []string) error { return topics.List(ctx) }),
		topicCommand(&cobra.Command{
			Use:   "show TOPIC",
			Short: "Show a topic's policy, halts, dead letters and consumer groups",
			Args:  cobra.MatchAll(needsTopic, cobra.MaximumNArgs(1)),
		}, func(ctx context.Context, topics cli.Topics, args []string) error { return topics.Show(ctx, args[0]) }),
		haltCommand(&cobra.Command{
			Use:   "halt TOPIC",
			Short: "Stop a topic, or one producer on it",
			Long: `Stop a topic, or one producer on it, on every replica and under any policy.

Until it is resumed, its requests get HTTP 423 with the reason.`,
			Example: "  gateway topic halt orders --reason 'prices are in the wrong currency'\n  gateway topic halt orders --producer checkout",
		}, cli.Topics.Halt),
		haltCommand(&cobra.Command{
			Use:   "resume TOPIC",
			Short: "Lift a topic's halts, or one producer's",
			Long: `Lift one producer's halt. Without --producer, lift every halt on the topic,
those of single producers too.`,
			Example: "  gateway topic resume orders\n  gateway topic resume orders --producer checkout --reason 'rolled back'",
		}, cli.Topics.Resume),
	)
	return cmd
}

func topicCommand(cmd *cobra.Command, run func(context.Context, cli.Topics, []string) error) *cobra.Command {
	var gateway clientFlags
	gateway.addTo(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		caller, err := gateway.client()
		if err != nil {
			return err
		}
		return explained(run(cmd.Context(), cli.Topics{Output: gateway.output(cmd), Client: caller}, args))
	}
	return cmd
}

// haltCommand gives --producer the meaning that it has in these commands'
// sentence: whom to stop. The caller's own name is --as.
func haltCommand(cmd *cobra.Command, change func(cli.Topics, context.Context, string, client.HaltOptions) error) *cobra.Command {
	var (
		gateway    clientFlags
		reason, as string
	)
	gateway.addTo(cmd)
	producer := cmd.PersistentFlags().Lookup("producer")
	producer.Usage = cmd.Name() + " only the producer of this `name`"
	cmd.Flags().StringVar(&reason, "reason", "", "`text` that says why")
	cmd.Flags().StringVar(&as, "as", "", "your own `name`, where authentication is off")
	cmd.Args = cobra.MatchAll(needsTopic, cobra.MaximumNArgs(1))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if producer.Changed && gateway.producer == "" {
			return errors.New("--producer is empty; leave it out to " + cmd.Name() + " the whole topic")
		}
		config, err := gateway.config()
		if err != nil {
			return err
		}
		config.Producer = as
		caller, err := client.New(config)
		if err != nil {
			return err
		}
		options := client.HaltOptions{Producer: gateway.producer, Reason: reason}
		return explained(change(cli.Topics{Output: gateway.output(cmd), Client: caller}, cmd.Context(), args[0], options))
	}
	return cmd
}
