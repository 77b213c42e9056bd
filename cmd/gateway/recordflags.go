package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"schemagate/internal/cli"
)

// choice is a flag that takes one of a few words, the first by default.
type choice[Word ~string] struct {
	value *Word
	words []Word
}

func newChoice[Word ~string](value *Word, words ...Word) choice[Word] {
	*value = words[0]
	return choice[Word]{value, words}
}

func (c choice[Word]) String() string { return string(*c.value) }

func (c choice[Word]) Set(text string) error {
	if !slices.Contains(c.words, Word(text)) {
		return fmt.Errorf("use one of %s", c.Type())
	}
	*c.value = Word(text)
	return nil
}

func (c choice[Word]) Type() string {
	words := make([]string, len(c.words))
	for i, word := range c.words {
		words[i] = string(word)
	}
	return strings.Join(words, "|")
}

// addInputFlags is for the commands that read files of records.
func addInputFlags(cmd *cobra.Command, input *cli.Input) {
	input.Stdin = os.Stdin
	cmd.Flags().Var(newChoice(&input.Arrays, cli.ArraysAuto, cli.ArraysSplit, cli.ArraysKeep), "arrays",
		"split a top-level array into records, or keep it as one; auto splits unless the schema is for arrays")
}
