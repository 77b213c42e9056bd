package bench

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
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

// gatewayConfig keeps the default of every setting that affects speed.
const gatewayConfig = `metrics: {listen: %q, profiling: true}
kafka: {brokers: %s, prefix: _%[3]s}
alerts: {topic: %[3]s.alerts}
registry: {url: %q}
auth: {keys: [{name: loadtest, sha256: "%x", role: producer, topics: ["*"]}]}
defaults: {on_invalid: dead_letter, key: %q}
topics:
`

// startGateway also returns the root URL of the gateway's metrics listener.
func (r *rig) startGateway(ctx context.Context, c *testCase, space namespace) (_ *process.Server, metricsURL string, _ error) {
	metrics, err := process.FreeAddress()
	if err != nil {
		return nil, "", err
	}
	key := ""
	if c.keyed {
		key = "/order_id"
	}
	brokers, _ := json.Marshal(c.cluster.brokers) // strings always marshal
	config := fmt.Sprintf(gatewayConfig, metrics, brokers, space, r.registry.URL(), sha256.Sum256([]byte(r.token)), key)
	for _, topic := range space.topics(c.topics) {
		if _, err := r.register(topic+"-value", c.data.schemas[c.server], nil); err != nil {
			return nil, "", fmt.Errorf("registering the schema: %w", err)
		}
		config += "  - name: " + topic + "\n"
	}
	gateway, err := process.StartGateway(ctx, c.binary, r.dir, config)
	return gateway, "http://" + metrics, err
}

// register first registers the files that this one refers to. users is the chain
// of files that led here, which shows a circle of references.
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
