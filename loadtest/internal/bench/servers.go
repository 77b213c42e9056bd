package bench

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"schemagate/internal/dev/devregistry"
	"schemagate/internal/files/schemadir"
	"schemagate/loadtest/internal/process"
)

// namespace starts the name of every topic and subject of one measurement, the
// gateway's own included, so that it meets no other on a shared cluster.
type namespace string

// loadedTopicMark is in the names of the topics under load, and of their dead-letter topics.
const loadedTopicMark = ".records-"

func newNamespace() namespace { return namespace("loadtest-" + strings.ToLower(rand.Text()[:10])) }

func (n namespace) holds(topic string) bool {
	return strings.HasPrefix(strings.TrimPrefix(topic, "_"), string(n)+".")
}

func (n namespace) topics(count int) []string {
	names := make([]string, max(1, count))
	for i := range names {
		names[i] = fmt.Sprint(n, loadedTopicMark, i)
	}
	return names
}

// running is a child that serves HTTP.
type running struct {
	*process.Process
	url string
	// metricsURL is the root of the gateway's second listener.
	metricsURL string
}

func start(ctx context.Context, command process.Command, address string) (*running, error) {
	child, err := process.Start(command)
	if err != nil {
		return nil, err
	}
	url := "http://" + address
	if err := child.WaitReady(ctx, process.Answers(url+"/readyz")); err != nil {
		child.Kill()
		return nil, err
	}
	return &running{Process: child, url: url}, nil
}

func startRole(ctx context.Context, name string, r role) (_ *running, err error) {
	if r.Listen, err = process.FreeAddress(); err != nil {
		return nil, err
	}
	command, err := r.command(name)
	if err != nil {
		return nil, err
	}
	return start(ctx, command, r.Listen)
}

// gatewayConfig leaves at its default all that bears on speed.
const gatewayConfig = `listen: %q
metrics: {listen: %q, profiling: true}
kafka: {brokers: %s, prefix: _%[4]s}
alerts: {topic: %[4]s.alerts}
registry: {url: %q}
auth: {keys: [{name: loadtest, sha256: "%x", role: producer, topics: ["*"]}]}
defaults: {on_invalid: dead_letter, key: %q}
topics:
`

func (r *rig) startGateway(ctx context.Context, c *testCase, space namespace) (*running, error) {
	address, err := process.FreeAddress()
	metrics, metricsErr := process.FreeAddress()
	if err := cmp.Or(err, metricsErr); err != nil {
		return nil, err
	}
	key := ""
	if c.keyed {
		key = "/order_id"
	}
	brokers, _ := json.Marshal(c.cluster.brokers) // strings
	config := fmt.Sprintf(gatewayConfig, address, metrics, brokers, space, r.registry.URL(), sha256.Sum256([]byte(r.token)), key)
	for _, topic := range space.topics(c.topics) {
		if _, err := r.register(topic+"-value", c.data.schemas[c.server], nil); err != nil {
			return nil, fmt.Errorf("registering the schema: %w", err)
		}
		config += "  - name: " + topic + "\n"
	}
	configFile := filepath.Join(r.dir, "gateway.yaml")
	if err := os.WriteFile(configFile, []byte(config), 0o600); err != nil {
		return nil, err
	}
	gateway, err := start(ctx, process.Command{Name: "the gateway", Path: c.binary, Args: []string{"serve", "--config", configFile}}, address)
	if err == nil {
		gateway.metricsURL = "http://" + metrics
	}
	return gateway, err
}

// register puts what a file refers to first. users are the files that wait for this one.
func (r *rig) register(subject string, file *schemadir.File, users []*schemadir.File) (version int, err error) {
	if slices.Contains(users, file) {
		return 0, fmt.Errorf("%s is in a circle of references, which a registry cannot hold", filepath.Base(file.Path))
	}
	registration := devregistry.Registration{Format: file.Format, Text: file.Text}
	for _, use := range file.Uses {
		if use.File == file {
			continue
		}
		reference, known := r.references[use.File]
		if !known {
			reference.Subject = rand.Text()
			if reference.Version, err = r.register(reference.Subject, use.File, append(users, file)); err != nil {
				return 0, err
			}
			r.references[use.File] = reference
		}
		reference.Name = use.Name
		registration.References = append(registration.References, reference)
	}
	_, version, err = r.registry.Register(subject, registration)
	return version, err
}
