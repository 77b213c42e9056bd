package main

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"schemagate/client"
	"schemagate/internal/cli"
)

const defaultURL = "http://127.0.0.1:8080"

// clientFlags are the flags of every command that calls a gateway.
type clientFlags struct {
	url, token, producer      string
	caFile, certFile, keyFile string
	json                      bool
}

// addTo declares the flags. A command's own flag of the same name replaces one of them.
// The environment is not used for the defaults here, so that --help never prints a token.
func (f *clientFlags) addTo(cmd *cobra.Command) {
	flags := cmd.PersistentFlags()
	flags.StringVar(&f.url, "url", "", "the gateway's `URL` (default $GATEWAY_URL, or "+defaultURL+")")
	flags.StringVar(&f.token, "token", "", "an API `key` or OIDC token (default $GATEWAY_TOKEN)")
	flags.StringVar(&f.caFile, "ca-file", "", "trust only the authorities in this PEM `file` (default $GATEWAY_CA_FILE)")
	flags.StringVar(&f.certFile, "cert-file", "", "a PEM `file` with a client certificate (default $GATEWAY_CERT_FILE)")
	flags.StringVar(&f.keyFile, "key-file", "", "a PEM `file` with that certificate's key (default $GATEWAY_KEY_FILE)")
	flags.StringVar(&f.producer, "producer", "", "the `name` to go by, where authentication is off")
	flags.BoolVar(&f.json, "json", false, "print JSON")
}

// config turns retries off, so that a person sees a failure at once.
func (f *clientFlags) config() (client.Config, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	// HTTP/2 gains nothing for one request at a time, and its client can lose the
	// alert that says why a certificate was refused.
	transport.Protocols = new(http.Protocols)
	transport.Protocols.SetHTTP1(true)
	var err error
	transport.TLSClientConfig, err = f.tlsConfig()
	return client.Config{
		HTTPClient: &http.Client{Transport: transport, Timeout: time.Minute},
		URL:        cmp.Or(f.url, os.Getenv("GATEWAY_URL"), defaultURL),
		Token:      strings.TrimSpace(cmp.Or(f.token, os.Getenv("GATEWAY_TOKEN"))),
		Producer:   f.producer,
		RetryFor:   -1,
	}, err
}

func (f *clientFlags) client() (*client.Client, error) {
	config, err := f.config()
	if err != nil {
		return nil, err
	}
	return client.New(config)
}

func (f *clientFlags) tlsConfig() (*tls.Config, error) {
	config := new(tls.Config)
	if caFile := cmp.Or(f.caFile, os.Getenv("GATEWAY_CA_FILE")); caFile != "" {
		text, err := os.ReadFile(caFile)
		if err != nil {
			return nil, fmt.Errorf("--ca-file: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("--ca-file: %s holds no certificate in PEM form", caFile)
		}
	}
	certFile, keyFile := cmp.Or(f.certFile, os.Getenv("GATEWAY_CERT_FILE")), cmp.Or(f.keyFile, os.Getenv("GATEWAY_KEY_FILE"))
	if certFile == "" && keyFile == "" {
		return config, nil
	} else if certFile == "" || keyFile == "" {
		return nil, errors.New("give both --cert-file and --key-file, or neither")
	}
	certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("--cert-file and --key-file: %w", err)
	}
	config.Certificates = []tls.Certificate{certificate}
	return config, nil
}

func (f *clientFlags) output(cmd *cobra.Command) cli.Output {
	return cli.Output{Results: cmd.OutOrStdout(), Notices: cmd.ErrOrStderr(), JSON: f.json}
}

// explained escapes control characters in a client command's error, and adds advice.
func explained(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(cli.Printable(err.Error()) + advice(err))
}

// advice names the flag that would fix a failure to reach the gateway.
func advice(err error) string {
	refusal, answered := errors.AsType[*client.Problem](err)
	failure, ofNetwork := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	switch {
	case answered && refusal.Status == http.StatusUnauthorized:
		return "; give a valid key or token with --token or GATEWAY_TOKEN"
	case answered && refusal.Type == client.ProblemForbidden:
		return "; give a key that may do this with --token or GATEWAY_TOKEN"
	case untrusted:
		return "; if a private authority issued it, name that with --ca-file or GATEWAY_CA_FILE"
	case errors.Is(err, client.ErrCertificateRefused):
		return "; give one that it trusts with --cert-file and --key-file"
	case ofNetwork && failure.Op == "dial":
		return `; is the gateway running? Start one with "gateway dev", or set --url`
	}
	return ""
}

// needsTopic is cobra.MinimumNArgs(1) with an error that says what is missing.
func needsTopic(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return fmt.Errorf("name a topic: %s", cmd.UseLine())
	}
	return nil
}

var oneTopic = cobra.MatchAll(needsTopic, cobra.MaximumNArgs(1))
