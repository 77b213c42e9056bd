package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"schemagate/client"
	"schemagate/internal/cli"
)

const defaultURL = "http://127.0.0.1:8080"

// clientFlags are the flags of every command that calls a gateway.
type clientFlags struct {
	url, token, producer string
	json                 bool
}

// addTo reads the environment later, so that --help never prints a token.
func (f *clientFlags) addTo(cmd *cobra.Command) {
	flags := cmd.PersistentFlags()
	flags.StringVar(&f.url, "url", "", "the gateway's `URL` (default $GATEWAY_URL, or "+defaultURL+")")
	flags.StringVar(&f.token, "token", "", "an API `key` (default $GATEWAY_TOKEN)")
	flags.StringVar(&f.producer, "producer", "", "the `name` to go by, where authentication is off")
	flags.BoolVar(&f.json, "json", false, "print JSON")
}

// config makes one attempt a call, so that a person hears of trouble at once.
func (f *clientFlags) config() client.Config {
	return client.Config{
		URL:      cmp.Or(f.url, os.Getenv("GATEWAY_URL"), defaultURL),
		Token:    strings.TrimSpace(cmp.Or(f.token, os.Getenv("GATEWAY_TOKEN"))),
		Producer: f.producer,
		RetryFor: -1,
	}
}

func (f *clientFlags) output(cmd *cobra.Command) cli.Output {
	return cli.Output{Results: cmd.OutOrStdout(), Notices: cmd.ErrOrStderr(), JSON: f.json}
}

// explained makes a client command's error fit for a terminal.
func explained(err error) error {
	if err == nil {
		return nil
	}
	text := cli.Printable(err.Error())
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		text += `; is the gateway running? Start one with "gateway dev", or set --url`
	}
	return errors.New(text)
}

// needsTopic is cobra.MinimumNArgs(1) in words that say what is missing.
func needsTopic(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return fmt.Errorf("name a topic: %s", cmd.UseLine())
	}
	return nil
}
