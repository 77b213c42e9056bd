package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

func newSchemaCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "schema",
		Short: "Register schemas and roll them out",
		// Without RunE, cobra answers a mistyped subcommand with its help and exit status 0.
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unknown command %q; see %s --help", args[0], cmd.CommandPath())
			}
			return cmd.Help()
		},
	}
	cmd.AddCommand(
		newSchemaPushCommand(),
		newSchemaCheckCommand(),
		newSchemaStatusCommand(),
		newSchemaPromoteCommand(),
		newSchemaRollbackCommand(),
	)
	return cmd
}
