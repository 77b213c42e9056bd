// Command loadtest measures the gateway's speed and memory against reference
// servers, or puts a user's own gateway under load. See docs/internals/load-test.md.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"schemagate/loadtest/internal/bench"
	"schemagate/loadtest/internal/figures"
)

// errUnsound ends a run whose report has already said what went wrong.
var errUnsound = errors.New("requests failed or records were lost")

func main() {
	bench.ServeIfChild()
	debug.SetGCPercent(400) // the generator takes its CPU time from the servers
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal kills

	switch err := newCommand().ExecuteContext(ctx); {
	case errors.Is(err, errUnsound):
		os.Exit(1)
	case err != nil:
		fmt.Fprintln(os.Stderr, "loadtest:", err)
		os.Exit(2)
	}
}

func newCommand() *cobra.Command {
	var f flags
	cmd := &cobra.Command{
		Use:   "loadtest",
		Short: "Measure the gateway against servers that only forward, or check in the usual way",
		Long: `Measure the gateway against servers that only forward, or check in the usual way.

Without --url it starts all that it needs on loopback, and stops by itself.
Without flags it measures the headline cases, in about two minutes.

Exit status: 0, whether or not targets are met; 1 if requests failed or records
were lost; 2 if it could not run.`,
		Example: `  go run ./loadtest
  go run ./loadtest --only '^batch/' --duration 5s
  go run ./loadtest --schema order.avsc --records orders.ndjson --per-request 100
  go run ./loadtest --url http://127.0.0.1:8080 --topic orders --records orders.ndjson --rate 500`,
		Args:          cobra.NoArgs,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE:          func(cmd *cobra.Command, _ []string) error { return run(cmd, &f) },
	}
	f.declare(cmd)
	return cmd
}

func run(cmd *cobra.Command, f *flags) (err error) {
	if f.list {
		fmt.Fprintln(cmd.OutOrStdout(), strings.Join(bench.Names(), "\n"))
		return nil
	}
	if err := f.check(cmd); err != nil {
		return err
	}
	var page *figures.Page
	if f.page != "" {
		if page, err = figures.OpenPage(f.page); err != nil {
			return err
		}
	}
	f.options.Progress = cmd.ErrOrStderr()
	measure := measureCatalogue
	if given(cmd, customFlags) != "" {
		measure = measureCustom
	}
	report, err := measure(cmd.Context(), f)
	if err != nil {
		return err
	}
	report.Judge()

	fmt.Fprintln(cmd.ErrOrStderr())
	if f.json {
		encoder := json.NewEncoder(cmd.OutOrStdout())
		encoder.SetIndent("", "  ")
		err = encoder.Encode(report)
	} else {
		report.Print(cmd.OutOrStdout())
	}
	if err == nil && page != nil {
		err = page.Write(report)
	}
	if err == nil && !report.Sound() {
		return errUnsound
	}
	return err
}

func measureCatalogue(ctx context.Context, f *flags) (*figures.Report, error) {
	pattern := cmp.Or(f.only, bench.Headline)
	if f.all {
		pattern = ""
	}
	only, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("--only: %w", err)
	}
	scenarios, skipped := bench.Select(only, f.corpus, len(f.options.Brokers) > 0)
	switch {
	case len(scenarios) == 0 && len(skipped) == 0:
		return nil, fmt.Errorf("--only %q matches no case; --list names them", f.only)
	case len(scenarios) == 0:
		return nil, fmt.Errorf("nothing can be run: %s", strings.Join(skipped, "; "))
	}
	for _, reason := range skipped {
		fmt.Fprintln(f.options.Progress, "Skipping", reason)
	}
	report, err := bench.Run(ctx, scenarios, f.options)
	if err != nil {
		return nil, err
	}
	report.Skipped = skipped
	return report, nil
}

func measureCustom(ctx context.Context, f *flags) (*figures.Report, error) {
	var data *bench.Dataset
	if f.records != "" {
		loaded, err := bench.LoadDataset(f.schema, []string{f.records}, !f.keepArrays)
		if err != nil {
			return nil, err
		}
		data = &loaded
	}
	scenario := bench.Custom(f.shape, data, len(f.options.Brokers) > 0)
	if f.remote.URL == "" {
		return bench.Run(ctx, []bench.Scenario{scenario}, f.options)
	}
	f.remote.Token = cmp.Or(f.remote.Token, os.Getenv("GATEWAY_TOKEN"))
	return bench.RunRemote(ctx, f.remote, scenario, f.options)
}
