package kafkaclients

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/client"
	"schemagate/internal/test/backendtest"
	"schemagate/internal/test/testenv"
)

// library is a Kafka client, and what it is known to do.
type library struct {
	name           string
	start          func(t *testing.T, log io.Writer) driver
	modes          []mode
	codecs, groups []string
	// refused is for a batch whose second record is invalid, and halted for a valid batch to a halted topic.
	refused, halted failures

	idempotentByDefault, noAcksByDefault, hasSerializers bool
	// failsQueued says that a refusal also fails the batches that wait behind it.
	failsQueued bool
	// commitsAfterRefusal says that a transaction can be committed without its refused batch.
	commitsAfterRefusal bool
	// afterAbort is set if the next transaction fails too, because the library skips the
	// refused batch's sequence numbers. It does the same when a broker refuses the batch.
	afterAbort failures
	// reordersCalls says that the library keeps no order between batches that are sent at once.
	reordersCalls bool
}

// failures has the error for each record of a batch.
type failures [3]failure

type failure struct {
	begins string
	// showsPath says that the error has the gateway's own message.
	showsPath bool
}

func each(begins string, showsPath bool) failures {
	return failures{{begins, showsPath}, {begins, showsPath}, {begins, showsPath}}
}

var (
	policies = []string{"reject", "dead_letter", "drop", "halt", "observe"}
	// allCodecs is in the order of Kafka's numbers for them.
	allCodecs = []string{"none", "gzip", "snappy", "lz4", "zstd"}
	allModes  = []mode{plain, idempotent, transactional}
)

var libraries = []library{{
	name: "java", start: startJava, modes: allModes, codecs: allCodecs, groups: []string{"classic", "consumer", "share"},
	idempotentByDefault: true,
	refused: failures{
		{"KafkaException: Failed to append record because it was part of a batch", false},
		{"InvalidRecordException: /qty: ", true},
		{"KafkaException: Failed to append record because it was part of a batch", false},
	},
	halted: each("PolicyViolationException: ", true),
}, {
	name: "python", start: startPython, modes: allModes, codecs: allCodecs, groups: []string{"classic", "consumer"},
	hasSerializers: true,
	refused:        each("INVALID_RECORD: ", false),
	afterAbort:     each("_PURGE_QUEUE: ", false),
	halted:         each("POLICY_VIOLATION: ", false),
}, {
	name: "franz-go", start: startFranzGo, modes: allModes, codecs: allCodecs, groups: []string{"classic"},
	idempotentByDefault: true, commitsAfterRefusal: true, failsQueued: true,
	refused: each("INVALID_RECORD: ", false),
	halted:  each("POLICY_VIOLATION: ", false),
}, {
	name: "kafka-go", start: startKafkaGo, modes: []mode{plain}, codecs: allCodecs, groups: []string{"classic"},
	noAcksByDefault: true,
	refused:         each("[87] Invalid Record: ", true),
	halted:          each("[44] Policy Violation: ", true),
}, {
	name: "sarama", start: startSarama, modes: []mode{plain, idempotent}, codecs: allCodecs, groups: []string{"classic"},
	refused: each("kafka server: This record has failed the validation on broker", false),
	halted:  each("kafka server: Request parameters do not satisfy the configured policy", false),
}, {
	name: "kafkajs", start: startKafkaJS, modes: []mode{plain, idempotent}, codecs: allCodecs[:2], groups: []string{"classic"},
	reordersCalls: true,
	refused:       each("KafkaJSProtocolError INVALID_RECORD: ", false),
	halted:        each("KafkaJSProtocolError POLICY_VIOLATION: ", false),
}}

func TestMain(m *testing.M) {
	testenv.RaiseParallel()
	m.Run()
}

func TestClients(t *testing.T) {
	if testenv.ApacheKafka() == nil {
		t.Skip("set SCHEMAGATE_TEST_KAFKA to the list that scripts/kafka.sh start 3 prints")
	}
	for _, l := range libraries {
		t.Run(l.name, func(t *testing.T) {
			t.Parallel()
			log, err := os.Create(filepath.Join(t.ArtifactDir(), "client.log"))
			must(t, err)
			t.Cleanup(func() { _ = log.Close() })
			b := &bench{library: l, counts: map[string]counts{}}
			b.startGateway(t)
			b.driver = l.start(t, log)
			defer b.checkLog(t, log.Name())

			t.Run("defaults", b.testDefaults)
			for _, m := range l.modes {
				for _, policy := range policies {
					t.Run(fmt.Sprint(m, "-", policy), func(t *testing.T) { b.testPolicy(t, policy, producerSettings{Mode: m}) })
					if l.hasSerializers && m == plain {
						t.Run(fmt.Sprint(m, "-", policy, "-header"), func(t *testing.T) { b.testPolicy(t, policy, producerSettings{Mode: m, IDInHeader: true}) })
					}
				}
				if m != transactional {
					t.Run(fmt.Sprint(m, "-queued"), func(t *testing.T) { b.testQueuedBatches(t, m) })
				}
			}
			t.Run("codecs", b.testCodecs)
			if l.hasSerializers {
				t.Run("serializers", b.testSerializers)
			}
			if slices.Contains(l.modes, idempotent) {
				t.Run("outage", b.testOutage)
			}
			if len(b.topics) > 0 { // -run may have left the policies out.
				t.Run("groups", b.testGroups)
				t.Run("report", b.testReport)
			}
		})
	}
}

func (b *bench) testDefaults(t *testing.T) {
	p := b.newProducer(t, "reject", "defaults", producerSettings{Mode: byDefault, BatchRecords: 3})
	p.send("a1 a2 a3")
	testenv.Eventually(t, "the batch is stored", func() bool { return len(b.committed(t, p.ClientID)) > 0 })
	if b.noAcksByDefault {
		equal(t, "the error without acks", p.send("b1 bad b3")[1].Error, "")
	} else {
		p.fail("b1 bad b3", b.refused)
	}
	equal(t, "whether it is idempotent", p.wantStored("a1 a2 a3")[0].ProducerID >= 0, b.idempotentByDefault)
}

// testPolicy sends two valid batches, one with an invalid record, and another valid one.
// The second and the third share a transaction, so that an abort has something to undo.
func (b *bench) testPolicy(t *testing.T, policy string, settings producerSettings) {
	settings.BatchRecords = 3
	p := b.newProducer(t, policy, filepath.Base(t.Name()), settings)
	shortens := p.Mode == plain && (policy == "dead_letter" || policy == "drop")
	refuses := !shortens && policy != "observe"
	aborts := refuses && p.Mode == transactional && !b.commitsAfterRefusal

	reported := map[string]int64{"a1": p.deliver("a1 a2 a3")}
	p.endTransaction(true)
	reported["b1"] = p.deliver("b1 b2 b3")
	if refuses {
		p.fail("c1 bad c3", b.refused)
	} else {
		reported["c1"] = p.deliver("c1 bad c3")
	}
	p.endTransaction(!aborts)
	if policy == "halt" {
		p.fail("h1 h2 h3", b.halted)
		p.endTransaction(!aborts)
		equal(t, "the resume's status", b.Post("/v1/topics/"+p.ClientID+"/resume", "").Status, http.StatusOK)
	}
	if aborts && b.afterAbort != (failures{}) {
		p.fail("x1 x2 x3", b.afterAbort)
		p.endTransaction(false)
	}
	reported["d1"] = p.deliver("d1 d2 d3")
	p.endTransaction(true)

	middle, want := "b1 b2 b3 ", counts{accepted: 9, rejected: 1}
	switch {
	case aborts:
		middle = ""
	case shortens && policy == "drop":
		middle, want = middle+"c1 c3 ", counts{accepted: 11, dropped: 1}
	case shortens:
		middle, want = middle+"c1 c3 ", counts{accepted: 11, deadLettered: 1}
	case !refuses:
		middle, want = middle+"c1 bad c3 ", counts{accepted: 11, observed: 1}
	}
	for _, r := range p.wantStored("a1 a2 a3 " + middle + "d1 d2 d3") {
		if offset, isFirst := reported[nameOf(r.Value)]; isFirst {
			equal(t, "the offset reported for "+nameOf(r.Value), offset, r.Offset)
		}
		equal(t, "whether it has a producer id", r.ProducerID >= 0, p.Mode != plain)
		equal(t, "whether it is in a transaction", r.Attrs.IsTransactional(), p.Mode == transactional)
		p.checkPlaceOfID(r)
	}
	letters := p.deadLetters()
	equal(t, "dead letters", int64(len(letters)), want.deadLettered)
	for _, letter := range letters {
		equal(t, "the dead letter's producer", letter.Producer, p.ClientID)
		equal(t, "the dead letter's record", namesOf(b.Stored(p.ClientID+".dlq")), "bad")
	}
	b.topics, b.counts[p.ClientID] = append(b.topics, p.ClientID), want
}

func (p *producer) checkPlaceOfID(stored *kgo.Record) {
	_, inHeader := backendtest.Headers(stored)["__value_schema_id"]
	equal(p.t, "whether the schema id is in a header", inHeader, p.IDInHeader)
}

// testQueuedBatches shows what becomes of the batches that are already behind a refused one.
func (b *bench) testQueuedBatches(t *testing.T, m mode) {
	p := b.newProducer(t, "reject", fmt.Sprint(m, "-queued"), producerSettings{Mode: m, BatchRecords: 1})
	const sent = "a bad c d e"
	outcomes, want := p.send(sent), "a c d e"
	if b.failsQueued {
		want = "a"
	}
	p.wantStoredAsReported(sent, outcomes, want)
}

// wantStoredAsReported wants each record at the offset that was reported, or else refused and not on the topic.
func (p *producer) wantStoredAsReported(sent string, outcomes []outcome, want string) {
	p.t.Helper()
	stored := strings.Fields(namesOf(p.committed(p.t, p.ClientID)))
	for i, name := range strings.Fields(sent) {
		if offset := slices.Index(stored, name); offset >= 0 {
			equal(p.t, "the outcome of "+name, outcomes[i], outcome{Offset: int64(offset)})
		} else if !strings.HasPrefix(outcomes[i].Error, p.refused[1].begins) {
			p.t.Errorf("%s is not on the topic, and its outcome is %+v", name, outcomes[i])
		}
	}
	if p.reordersCalls {
		slices.Sort(stored)
	}
	equal(p.t, "what is on the topic", strings.Join(stored, " "), want)
}

// testCodecs has a record dropped too, which shows that the gateway has read the batch.
func (b *bench) testCodecs(t *testing.T) {
	for number, codec := range b.codecs {
		p := b.newProducer(t, "drop", codec, producerSettings{Mode: plain, Codec: codec, BatchRecords: 3})
		p.deliver("a1 a2 a3")
		p.deliver("b1 bad b3")
		for _, r := range p.wantStored("a1 a2 a3 b1 b3") {
			equal(t, "the number of "+codec, int(r.Attrs.CompressionType()), number)
		}
		b.topics = append(b.topics, p.ClientID)
	}
}

// testSerializers is for the formats besides JSON Schema. Each serializer registers its own schema.
func (b *bench) testSerializers(t *testing.T) {
	for _, format := range []string{"avro", "protobuf"} {
		for _, inHeader := range []bool{false, true} {
			p := b.newProducer(t, "rule", fmt.Sprint(format, "-", inHeader), producerSettings{Mode: idempotent, BatchRecords: 3, Format: format, IDInHeader: inHeader})
			p.deliver("a1 a2 a3")
			p.fail("b1 bad b3", b.refused)
			p.checkPlaceOfID(p.wantStored("a1 a2 a3")[0])
		}
	}
}

// A broker takes any sequence number from a producer that it does not know. So if a later batch
// got there while the first has to be retried, the first could be reported as delivered and be lost.
func (b *bench) testOutage(t *testing.T) {
	p := b.newProducer(t, "reject", "outage", producerSettings{Mode: idempotent, BatchRecords: 1})
	p.deliver("a") // The gateway now has the first version in its cache.
	later := p.records("c d e f")
	b.registryDown.Store(true)
	defer b.registryDown.Store(false)
	p.registerVersion("second")
	p.reopen() // A new producer gets a new id.

	var outcomes []outcome
	ended := make(chan error, 1)
	records := append(p.records("b"), later...)
	go func() {
		var err error
		outcomes, err = b.driver.send(records)
		ended <- err
	}()
	testenv.Eventually(t, "the first batch is refused twice", func() bool { return len(ended) > 0 || p.refusedBatches() >= 2 })
	b.registryDown.Store(false)
	must(t, <-ended)
	p.wantStoredAsReported("b c d e f", outcomes, "a b c d e f")
}

func (p *producer) refusedBatches() (total int) {
	response, err := http.Get(p.MetricsURL)
	must(p.t, err)
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	must(p.t, err)
	series := regexp.MustCompile(`schemagate_kafka_refused_batches_total\{.*topic="` + p.ClientID + `"\} (\d+)`)
	if found := series.FindSubmatch(metrics); found != nil {
		_, _ = fmt.Sscan(string(found[1]), &total)
	}
	return total
}

func (b *bench) testGroups(t *testing.T) {
	var want []string
	for _, topic := range b.topics {
		for _, r := range b.committed(t, topic) {
			want = append(want, string(r.Value))
		}
	}
	slices.Sort(want)
	for _, protocol := range b.groups {
		t.Run(protocol, func(t *testing.T) {
			values, err := b.driver.consume(groupSettings{b.KafkaAddress, b.Topic + protocol, protocol, b.topics, len(want)})
			must(t, err)
			var got []string
			for _, value := range values {
				got = append(got, string(value))
			}
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Errorf("the group's %d records are not the %d on the topics", len(got), len(want))
			}
		})
	}
}

func (b *bench) testReport(t *testing.T) {
	for clientID, want := range b.counts {
		var got counts
		func() {
			defer func() { equal(t, "the counts of "+clientID, got, want) }()
			testenv.Eventually(t, "the report has the counts", func() bool {
				r := get[client.Report](t, b.Gateway, "/v1/reports?producer="+clientID)
				got = counts{r.Accepted, r.Rejected, r.DeadLettered, r.Dropped, r.Observed}
				return got == want
			})
		}()
	}
}

// addressInLog also matches Java's way to print the brokers in an answer.
var addressInLog = regexp.MustCompile(`(127\.0\.0\.1)(?::|', port=)(\d+)`)

// checkLog fails if the client has learned a broker's own address.
func (b *bench) checkLog(t *testing.T, file string) {
	log, err := os.ReadFile(file)
	must(t, err)
	learned := map[string]bool{}
	for _, found := range addressInLog.FindAllStringSubmatch(string(log), -1) {
		learned[found[1]+":"+found[2]] = true
	}
	delete(learned, b.KafkaAddress)
	if len(learned) == 0 && len(b.topics) > 0 {
		t.Error("the client has produced, but its log names no broker")
	}
	for _, broker := range b.Brokers {
		equal(t, "whether the client learned of "+broker, learned[broker], false)
	}
	if t.Failed() {
		t.Logf("the end of the client's log:\n%s", log[max(0, len(log)-4000):])
	}
}
