package main

import "github.com/spf13/cobra"

func newDLQCommand() *cobra.Command { return &cobra.Command{Use: "dlq"} }
