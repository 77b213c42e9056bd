package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/spf13/cobra"

	"schemagate/internal/app"
	"schemagate/internal/dev/demo"
	"schemagate/schemas"
)

func newDevCommand() *cobra.Command {
	var (
		options                        = app.DevOptions{Config: app.DevConfig(), Schemas: schemas.Files}
		listen, configFile, schemasDir string
		withDemo                       bool
	)
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run the gateway on an embedded Kafka broker and Schema Registry",
		Long: `Run the gateway on an embedded Kafka broker and Schema Registry, for laptops and CI.

Each subject X-value in the registry opens topic X. Records and schemas are kept
in the data folder from one run to the next.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if withDemo {
				if schemasDir != "" || configFile != "" {
					return errors.New("--demo brings its own schemas and config, so it takes neither --schemas nor --config")
				}
				options.Config = demo.Configure(options.Config)
				if !cmd.Flags().Changed("data") { // made-up records stay out of the user's own topics
					options.DataDir = filepath.Join(options.DataDir, "demo")
				}
			}
			if !cmd.Flags().Changed("listen") {
				listen = ""
			}
			if options.Config, options.Source, err = openConfig(configFile, options.Config, listen); err != nil {
				return err
			}
			if schemasDir != "" {
				if _, err := os.ReadDir(schemasDir); err != nil {
					return fmt.Errorf("--schemas must be a folder: %w", err)
				}
				options.Schemas = os.DirFS(schemasDir)
			}
			options.Logger, options.LogLevel = newLogger(cmd.ErrOrStderr(), options.Config.Log)
			dev, err := app.StartDev(options)
			if err != nil {
				return err
			}
			printBanner(cmd.OutOrStdout(), dev, options.DataDir, schemasDir)
			if withDemo {
				printDemoBanner(cmd.OutOrStdout(), dev.URL())
				ctx, stop := context.WithCancel(cmd.Context())
				var traffic sync.WaitGroup
				traffic.Go(func() { demo.Run(ctx, dev.URL(), dev.KafkaAddress(), options.Logger) })
				defer traffic.Wait()
				defer stop()
			}
			return runUntilStopped(cmd.Context(), dev, options.Logger)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&listen, "listen", options.Config.Listen, "the gateway's `address`")
	flags.StringVar(&options.KafkaListen, "kafka-listen", "127.0.0.1:9092", "the embedded broker's `address`")
	flags.StringVar(&options.RegistryListen, "registry-listen", "127.0.0.1:8081", "the embedded registry's `address`")
	flags.StringVar(&options.DataDir, "data", ".gateway-data", "the `folder` for records and schemas")
	flags.StringVar(&schemasDir, "schemas", "", "a `folder` of <subject>.avsc, .json and .proto files to register, now and when saved (default: built-in examples)")
	flags.StringVar(&configFile, "config", "", "a YAML config `file`, reloaded when saved; its brokers and registry URL are not used")
	flags.BoolVar(&withDemo, "demo", false, "send made-up traffic, some of it bad, so that the console and alerts have something to show")
	return cmd
}
