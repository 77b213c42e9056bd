package kafkaclients

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/client"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

const (
	// noteBytes makes a batch worth compressing, and lets a limit in bytes keep it to one record.
	noteBytes = 400
	// faultyPath is where each invalid record is wrong.
	faultyPath = "/qty"
)

// bench is one client library in front of its own gateway.
type bench struct {
	library
	*gatewaytest.Gateway
	driver       driver
	registryDown *atomic.Bool
	// topics has those that the consumer groups read, and counts what the report must say of each producer.
	topics []string
	counts map[string]counts
}

type counts struct{ accepted, rejected, deadLettered, dropped, observed int64 }

// startGateway puts a topic under a policy if its name has the policy after the backend's prefix.
func (b *bench) startGateway(t *testing.T) {
	backend := gatewaytest.NewBackend(t)
	b.registryDown, _ = backend.UseRegistryOutage()

	// Avro and Protobuf have no minimum, so a rule takes its place.
	entries := []string{"{name: 'TOPIC-rule-*', rules: [{name: positive, expr: 'message.qty > 0'}]}"}
	for _, policy := range policies {
		entries = append(entries, fmt.Sprintf("{name: 'TOPIC-%s-*', on_invalid: %[1]s}", policy))
	}
	b.Gateway = backend.Start(gatewaytest.KafkaProxy() + "topics: [" + strings.Join(entries, ", ") + "]")
	testenv.Eventually(t, "the gateway is ready", func() bool { return b.Get("/readyz").Status == http.StatusOK })
}

// producer writes to a topic of one partition, whose name is also its client id.
type producer struct {
	*bench
	t *testing.T
	producerSettings
	schema   string
	schemaID int
}

func (b *bench) newProducer(t *testing.T, policy, name string, settings producerSettings) *producer {
	t.Helper()
	p := &producer{bench: b, t: t, producerSettings: settings}
	p.ClientID = fmt.Sprint(b.Topic, "-", policy, "-", name)
	p.Topic, p.Bootstrap, p.Registry = p.ClientID, b.KafkaAddress, b.Registry.URL()
	if p.Codec == "" {
		p.Codec = "none"
	}
	b.CreateTopic(p.ClientID, 1, nil)
	if p.Format == "" {
		p.registerVersion("first")
	}
	p.reopen()
	return p
}

func (p *producer) reopen() { must(p.t, p.driver.open(p.producerSettings)) }

// registerVersion gives later records a new schema.
func (p *producer) registerVersion(description string) {
	p.schema = fmt.Sprintf(`{"title":"Item","description":%q,"type":"object","properties":{"qty":{"type":"integer","minimum":1}}}`, description)
	p.schemaID = p.Register(p.ClientID+"-value", validate.JSONSchema, p.schema)
}

// records makes one for each name. Those named "bad" are invalid.
func (p *producer) records(names string) (records []record) {
	for name := range strings.FieldsSeq(names) {
		value := item{Name: "(" + name + ")", Qty: 1, Note: strings.Repeat("n", noteBytes)}
		if name == "bad" {
			value.Qty = 0
		}
		text, err := json.Marshal(value)
		must(p.t, err)
		records = append(records, record{append(binary.BigEndian.AppendUint32([]byte{0}, uint32(p.schemaID)), text...), value, p.schema})
	}
	return records
}

// nameInValue finds a record's name in any format.
var nameInValue = regexp.MustCompile(`\((\w+)\)`)

func nameOf(value []byte) string { return strings.Trim(string(nameInValue.Find(value)), "()") }

func namesOf(records []*kgo.Record) string {
	var names []string
	for _, r := range records {
		names = append(names, nameOf(r.Value))
	}
	return strings.Join(names, " ")
}

func (p *producer) send(names string) []outcome {
	p.t.Helper()
	outcomes, err := p.driver.send(p.records(names))
	must(p.t, err)
	equal(p.t, "the number of outcomes", len(outcomes), len(strings.Fields(names)))
	return outcomes
}

// deliver sends records that must all be reported as delivered, at offsets in a row. It returns the first offset.
func (p *producer) deliver(names string) int64 {
	p.t.Helper()
	outcomes := p.send(names)
	for i, got := range outcomes {
		equal(p.t, fmt.Sprintf("outcome %d of %q", i, names), got, outcome{Offset: outcomes[0].Offset + int64(i)})
	}
	return outcomes[0].Offset
}

// fail sends a batch whose records must all fail.
func (p *producer) fail(names string, want failures) {
	p.t.Helper()
	for i, got := range p.send(names) {
		if !strings.HasPrefix(got.Error, want[i].begins) || strings.Contains(got.Error, faultyPath) != want[i].showsPath {
			p.t.Errorf("outcome %d of %q: got %+v, want %+v", i, names, got, want[i])
		}
	}
}

func (p *producer) endTransaction(wantCommitted bool) {
	p.t.Helper()
	if p.Mode == transactional {
		committed, err := p.driver.commit()
		must(p.t, err)
		equal(p.t, "whether the transaction was committed", committed, wantCommitted)
	}
}

// committed reads a topic from the brokers themselves. It waits for open transactions to end.
func (b *bench) committed(t *testing.T, topic string) (records []*kgo.Record) {
	t.Helper()
	reader, err := kgo.NewClient(kgo.SeedBrokers(b.Brokers...), kgo.ConsumeTopics(topic), kgo.FetchMaxWait(100*time.Millisecond),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	must(t, err)
	defer reader.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	ends, err := kadm.NewClient(reader).ListEndOffsets(ctx, topic)
	must(t, err)
	must(t, ends.Error())
	for next := int64(0); next < ends[topic][0].Offset; {
		fetches := reader.PollFetches(ctx)
		must(t, fetches.Err())
		for _, r := range fetches.Records() {
			if next = r.Offset + 1; !r.Attrs.IsControl() {
				records = append(records, r)
			}
		}
	}
	return records
}

func (p *producer) wantStored(names string) []*kgo.Record {
	p.t.Helper()
	stored := p.committed(p.t, p.ClientID)
	if got := namesOf(stored); got != names {
		p.t.Fatalf("the topic has %q, want %q", got, names)
	}
	return stored
}

func (p *producer) deadLetters() []client.DeadLetter {
	return get[client.DeadLetterPage](p.t, p.Gateway, "/v1/topics/"+p.ClientID+"/dead-letters").DeadLetters
}

func get[Body any](t *testing.T, g *gatewaytest.Gateway, path string) (body Body) {
	t.Helper()
	response := g.Get(path)
	if response.Status != http.StatusOK {
		t.Fatalf("%s: %d %s", path, response.Status, response.Body)
	}
	must(t, json.Unmarshal([]byte(response.Body), &body))
	return body
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}
