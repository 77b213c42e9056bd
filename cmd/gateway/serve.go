package main

import (
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"schemagate/internal/app"
	"schemagate/internal/config"
)

func newServeCommand() *cobra.Command {
	var configFile, listen string
	cmd := &cobra.Command{
		Use:   "serve --config FILE",
		Short: "Run the gateway against Kafka and a Schema Registry",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if configFile == "" {
				return errors.New(`serve needs --config FILE; to try the gateway without one, run "gateway dev"`)
			}
			settings, err := config.Load(configFile, config.Default())
			if err != nil {
				return err
			}
			if listen != "" {
				settings.Listen = listen
			}
			logger := newLogger(cmd.ErrOrStderr(), settings.Log)
			gateway, err := app.Start(app.Options{Config: settings, Logger: logger})
			if err != nil {
				return err
			}
			logger.Info("listening", "url", gateway.URL())
			if len(settings.Topics) == 0 {
				logger.Warn("the config lists no topics, so nothing can be posted")
			}
			return runUntilStopped(cmd.Context(), gateway, logger)
		},
	}
	cmd.Flags().StringVar(&configFile, "config", "", "the YAML config `file`")
	cmd.Flags().StringVar(&listen, "listen", "", "the `address` to listen on, in place of the config's")
	return cmd
}

type runningGateway interface {
	Failed() <-chan error
	Drain() error
}

func runUntilStopped(ctx context.Context, gateway runningGateway, logger *slog.Logger) error {
	var failure error
	select {
	case <-ctx.Done():
	case failure = <-gateway.Failed():
	}
	logger.Info("draining: answering the requests in progress")
	if err := errors.Join(failure, gateway.Drain()); err != nil {
		return err
	}
	logger.Info("stopped")
	return nil
}

func newLogger(out io.Writer, settings config.Log) *slog.Logger {
	options := &slog.HandlerOptions{Level: settings.Level}
	if settings.Format == "json" {
		return slog.New(slog.NewJSONHandler(out, options))
	}
	return slog.New(slog.NewTextHandler(out, options))
}
