package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"schemagate/internal/app/upstream"
	"schemagate/internal/cli"
	"schemagate/internal/config"
	"schemagate/internal/files/schemapush"
	"schemagate/registry"
)

const defaultRegistryURL = "http://127.0.0.1:8081"

func newSchemaPushCommand() *cobra.Command {
	var (
		registryURL, configFile string
		dryRun, asJSON          bool
	)
	cmd := &cobra.Command{
		Use:   "push DIR",
		Short: "Register a folder of schemas with a Schema Registry",
		Long: `Register a folder of schemas with any Confluent-compatible Schema Registry.

Each <subject>.avsc, .json or .proto at the top of the folder is registered after
the files that it refers to. All are checked first: if one is invalid or
incompatible, none is registered, and the exit status is 1.`,
		Example: "  gateway schema push schemas --dry-run\n  gateway schema push schemas --config gateway.yaml\n" +
			"  SCHEMA_REGISTRY_URL=https://key:secret@registry.example.com gateway schema push schemas",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("name one folder: %s", cmd.UseLine())
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			entries, err := readSchemaFolder(args[0])
			if err != nil {
				return err
			}
			access, err := registryAccess(registryURL, configFile)
			if err != nil {
				return err
			}
			target, err := registry.New(access)
			if err != nil {
				return err
			}
			defer target.Close()
			results, err := schemapush.Push(cmd.Context(), target, entries, dryRun)
			report := newPushReport(results, dryRun, err)
			if err := errors.Join(err, report.print(cmd.OutOrStdout(), asJSON)); err != nil {
				return errors.New(cli.Printable(err.Error()))
			}
			if !report.OK {
				return errInvalid
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&registryURL, "registry", "", "the registry's `URL`, with any user and password (default $SCHEMA_REGISTRY_URL, or "+defaultRegistryURL+")")
	flags.StringVar(&configFile, "config", "", "take the registry's URL, TLS settings and credentials from this gateway config `file`")
	cmd.MarkFlagsMutuallyExclusive("registry", "config")
	flags.BoolVar(&dryRun, "dry-run", false, "check, and register nothing")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func registryAccess(registryURL, configFile string) (registry.Config, error) {
	if configFile == "" {
		return registry.Config{URL: cmp.Or(registryURL, os.Getenv("SCHEMA_REGISTRY_URL"), defaultRegistryURL)}, nil
	}
	settings, err := config.LoadRegistry(configFile)
	if err != nil {
		return registry.Config{}, err
	}
	client, err := upstream.Registry(config.NewLive(config.Config{Registry: settings}))
	return registry.Config{URL: settings.URL, RequestsPerSecond: settings.RequestsPerSecond, HTTPClient: client}, err
}

// readSchemaFolder refuses a folder with nothing to push, because in CI that means a wrong path.
func readSchemaFolder(dir string) ([]*schemapush.Entry, error) {
	if _, err := os.ReadDir(dir); err != nil {
		return nil, fmt.Errorf("push takes a folder of schema files: %w", err)
	}
	entries, err := schemapush.Order(os.DirFS(dir))
	if err == nil && len(entries) == 0 {
		err = fmt.Errorf("%s has no .avsc, .json or .proto file at its top", dir)
	}
	return entries, err
}
