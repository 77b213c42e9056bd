package main

import "github.com/spf13/cobra"

func newTopicCommand() *cobra.Command { return &cobra.Command{Use: "topic"} }
