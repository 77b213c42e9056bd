package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/client"
	"schemagate/internal/cli"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

// securedKafka is the broker of scripts/kafka.sh start-secure. The Backend
// reaches it as a superuser, and gateways by its secured listener.
type securedKafka struct {
	*gatewaytest.Backend
	t               *testing.T
	address, caFile string
	admin           *kadm.Client
}

func withSecuredKafka(t *testing.T) *securedKafka {
	t.Helper()
	printed := strings.SplitN(os.Getenv("SCHEMAGATE_TEST_SECURE_KAFKA"), ",", 3)
	if len(printed) != 3 {
		t.Skip("set SCHEMAGATE_TEST_SECURE_KAFKA to what scripts/kafka.sh start-secure prints")
	}
	t.Parallel()
	b := gatewaytest.NewBackend(t)
	b.Brokers = printed[1:2]
	b.CreateTopic(b.Topic, 1, nil)
	b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	return &securedKafka{Backend: b, t: t, address: printed[0], caFile: printed[2], admin: kadm.NewClient(kafkaClient(t, b))}
}

func (k *securedKafka) section(sasl string) string {
	return fmt.Sprintf("kafka: {brokers: [%q], tls: {ca_file: %q}, sasl: {%s}}\n", k.address, k.caFile, sasl)
}

// newUser makes a user named as the topic is, and returns its kafka section.
func (k *securedKafka) newUser() string {
	const password = "päß, wörd=ﬁne" // SASLprep would change it, and Kafka does not
	made, err := k.admin.AlterUserSCRAMs(k.t.Context(), nil,
		[]kadm.UpsertSCRAM{{User: k.Topic, Mechanism: kadm.ScramSha512, Iterations: 4096, Password: password}})
	if err != nil || !made.Ok() {
		k.t.Fatal(err, made.Error())
	}
	return k.section(fmt.Sprintf("mechanism: SCRAM-SHA-512, username: TOPIC, password: %q", password))
}

// grantDocumented grants the ACLs of docs/reference/connections.md whose lines do not contain except.
func (k *securedKafka) grantDocumented(user string, except ...string) {
	page, err := os.ReadFile(testenv.Root("docs", "reference", "connections.md"))
	if err != nil {
		k.t.Fatal(err)
	}
	// Unlike gatewaytest's own name for the alerts topic, this one is outside the prefix.
	names := strings.NewReplacer("_gateway", "_"+k.Topic, "gateway.alerts", k.Topic+"-alerts", "orders", k.Topic, "'", "")
	for line := range strings.Lines(string(page)) {
		flags, isACL := strings.CutPrefix(line, "acl --")
		if isACL && !slices.ContainsFunc(except, func(text string) bool { return strings.Contains(line, text) }) {
			k.grant(user, names.Replace("--"+flags))
		}
	}
}

// grant takes the flags of kafka-acls.sh, and returns once the ACLs are in force.
func (k *securedKafka) grant(user, flags string) {
	acls := kadm.NewACLs().Allow("User:" + user).AllowHosts("*").ResourcePatternType(kadm.ACLPatternLiteral)
	var operations []kadm.ACLOperation
	for flag := range slices.Chunk(strings.Fields(flags), 2) {
		switch flag[0] + " " + flag[1] {
		case "--topic " + flag[1]:
			acls.Topics(flag[1])
		case "--group " + flag[1]:
			acls.Groups(flag[1])
		case "--resource-pattern-type prefixed":
			acls.ResourcePatternType(kadm.ACLPatternPrefixed)
		case "--operation " + flag[1]:
			operation, _ := kmsg.ParseACLOperation(flag[1]) // Kafka refuses an unknown one
			operations = append(operations, operation)
		default:
			k.t.Fatalf("unknown flag %q", flag)
		}
	}
	if _, err := k.admin.CreateACLs(k.t.Context(), acls.Operations(operations...)); err != nil {
		k.t.Fatal(err)
	}
	testenv.Eventually(k.t, "the broker has "+flags, func() bool {
		found, err := k.admin.DescribeACLs(k.t.Context(), acls)
		return err == nil && !slices.ContainsFunc(found, func(result kadm.DescribeACLsResult) bool { return len(result.Described) == 0 })
	})
}

const ownAlertsTopic = "alerts: {topic: TOPIC-alerts, window: 1s}\n"

func unsignedToken(user string, life time.Duration) string {
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	now := time.Now()
	return encode(`{"alg":"none"}`) + "." + encode(fmt.Sprintf(`{"sub":%q,"iat":%d,"exp":%d}`, user, now.Add(-time.Minute).Unix(), now.Add(life).Unix())) + "."
}

func TestSecuredKafkaNeedsOnlyTheDocumentedACLs(t *testing.T) {
	k := withSecuredKafka(t)
	k.grantDocumented(k.Topic)
	g := k.Start(k.newUser() + ownAlertsTopic + "topics: [{name: TOPIC, on_invalid: dead_letter, alert_above: 0, audit: true}]")
	waitForReadiness(t, g, 200)
	awaitAuditLag(t, g, 0)

	g.Want(g.Post(records, good), 200, "accepted")
	g.Want(g.Post(replayRoute, byIDs(renamePatch, sendRenamed(t, g, 1, 1)...)), 200, "replayed")
	g.Want(g.Post(replayRoute, byIDs("", reportErrant(t, g, g.Topic, "billing", 0, 0))), 200, "replayed")
	reportErrant(t, g, g.Topic+".retry.billing", "billing", 0, 0)
	wantPayloads(t, g, good, sku(1))
	values, _ := readValues(t, g, records)
	equal(t, "records read", len(values), 2)
	awaitAudited(t, g, 2, 0)

	var offsets kadm.Offsets
	offsets.AddOffset(g.Topic, 0, 1, -1)
	testenv.Eventually(t, "offsets are committed", func() bool { return k.admin.CommitAllOffsets(t.Context(), g.Topic+"-readers", offsets) == nil })
	var topic client.Topic
	testenv.Eventually(t, "the group is shown", func() bool {
		topic = bodyOf[client.Topic](t, g.Get(topicRoute), 200)
		return groupSummaries(topic) == "-readers 1 []"
	})
	equal(t, "parts unavailable", fmt.Sprint(len(topic.Unavailable), topic.DeadLetters.Retention != nil), "0 true")

	awaitAlertSender(t, g)
	sendRenamed(t, g, 2, 1)
	for _, own := range []string{g.Topic + "-alerts", "_" + g.Topic + ".state", "_" + g.Topic + ".stats", "_" + g.Topic + ".schemas"} {
		testenv.Eventually(t, own+" is written", func() bool {
			ends, err := k.admin.ListEndOffsets(t.Context(), own)
			return err == nil && ends[own][0].Offset > 0
		})
	}
	equal(t, "a denial or the password is in the log", strings.Contains(g.Log(), "ACLs deny") || strings.Contains(g.Log(), "wörd"), false)
}

func TestSecuredKafkaIsAuditedWithOnlyTheRightToRead(t *testing.T) {
	k := withSecuredKafka(t)
	k.grant(k.Topic, "--topic "+k.Topic+" --operation Read")
	store(t, k.Backend, valued(good, bad)...)
	settings := k.newUser()
	command, _ := auditCommand(t, k.Config(settings))
	testenv.Eventually(t, "the broker knows the user", func() bool { return command.Kafka.Ping(t.Context()) == nil })
	since := func(a *cli.Audit) { a.Period.Since = time.Now().Add(-time.Hour) }
	equal(t, "the faults", faultsOf(audited(t, k.Backend, settings, since)), "1 /sku type at 0:1")
}

func TestSecuredKafkaTakesEveryMechanismAndOutlivesSessions(t *testing.T) {
	const session = 4 * time.Second // connections.max.reauth.ms in scripts/kafka.sh
	k := withSecuredKafka(t)
	k.grantDocumented("gateway")
	var gateways []*gatewaytest.Gateway
	for _, sasl := range []string{
		"mechanism: PLAIN, username: gateway, password: gateway-secret",
		"mechanism: SCRAM-SHA-256, username: gateway, password: gateway-secret",
		"mechanism: SCRAM-SHA-512, username: gateway, password: gateway-secret",
		"mechanism: OAUTHBEARER, extensions: {logicalCluster: lkc-1}, token: " + unsignedToken("gateway", time.Hour),
	} {
		gateways = append(gateways, k.Start(k.section(sasl)+ownAlertsTopic+"topics: [{name: TOPIC}]"))
	}
	accepted := make([]int, len(gateways))
	var producers sync.WaitGroup
	for i, g := range gateways {
		waitForReadiness(t, g, 200)
		producers.Go(func() {
			pace := time.Tick(20 * time.Millisecond)
			for start := time.Now(); (<-pace).Sub(start) < session+time.Second; accepted[i]++ {
				if response := g.Post(records, good); response.Status != 200 {
					t.Errorf("gateway %d answered %d %s", i, response.Status, response.Body)
					return
				}
			}
		})
	}
	producers.Wait()
	equal(t, "records stored", len(k.Stored(k.Topic)), accepted[0]+accepted[1]+accepted[2]+accepted[3])
}

func TestSecuredKafkaMismatchesAreToldAndRetriable(t *testing.T) {
	k := withSecuredKafka(t)
	const login = "mechanism: SCRAM-SHA-512, username: gateway, password: "
	tls := fmt.Sprintf("tls: {ca_file: %q}", k.caFile)
	for _, c := range []struct{ section, saying string }{
		{k.section(login + "hunter2"), "did not accept the gateway's user and password"},
		{k.section("mechanism: PLAIN, username: gateway, password: hunter2"), "did not accept the gateway's user and password"},
		{k.section("mechanism: OAUTHBEARER, token: hunter2"), "did not accept the gateway's token"},
		{k.section("mechanism: OAUTHBEARER, token: " + unsignedToken("gateway", -2*time.Second)), "did not accept the gateway's token"},
		{fmt.Sprintf("kafka: {brokers: [%q], tls: true}\n", k.address), "is not trusted"},
		{fmt.Sprintf("kafka: {brokers: [%q]}\n", k.address), "uses TLS, set kafka.tls"},
		{fmt.Sprintf("kafka: {brokers: [%q], %s}\n", k.address, tls), "uses SASL, set kafka.sasl"},
		{"kafka: {" + tls + "}\n", "is plaintext, remove kafka.tls"},
		{"kafka: {sasl: {" + login + "hunter2}}\n", "does not use SASL"},
	} {
		wantKafkaMismatch(t, k.Start(strings.Replace(c.section, "kafka: {", "kafka: {delivery_timeout: 300ms, ", 1)+deadLettering), c.saying)
	}
	equal(t, "records stored", len(k.Stored(k.Topic)), 0)
}

func TestSecuredKafkaDenialsAreFinalUntilLifted(t *testing.T) {
	k := withSecuredKafka(t)
	k.CreateTopic(k.Topic+"-closed", 1, nil)
	produceDirectly(t, k.Backend, k.Topic+"-closed", nil, []byte(good))
	k.CreateTopic(k.Topic+".dlq", 1, nil)
	k.Register(k.Topic+"-closed-value", validate.JSONSchema, itemJSON)
	k.grantDocumented(k.Topic, "orders.dlq")
	g := k.Start(k.newUser() + ownAlertsTopic + "topics: [{name: TOPIC, on_invalid: dead_letter}, {name: TOPIC-closed}]")
	waitForReadiness(t, g, 200)

	// Without Describe it is the look-up that Kafka denies, and with it, the write.
	for _, next := range []string{"Describe", "Write"} {
		wantKafkaRefusal(t, g, "TOPIC-closed", good, refusedAs{403, "kafka-denied", 403, 40301, "ACLs deny"})
		wantKafkaRefusal(t, g, "TOPIC", bad, refusedAs{403, "kafka-denied", 403, 40301, "could not be dead-lettered"})
		wantProblem(t, g.Get("/v1/topics/TOPIC-closed/records"), 403, "kafka-denied", "ACLs deny")
		mixed := g.Want(g.Post(records, lines(good, bad), ndjson), 403, "accepted failed")
		equal(t, "violations", len(mixed.Reply.Results[1].Violations), 1)
		k.grant(k.Topic, "--topic "+k.Topic+"-closed --operation "+next)
		k.grant(k.Topic, "--topic "+k.Topic+".dlq --operation "+next)
	}
	g.Want(g.Post("/v1/topics/TOPIC-closed/records", good), 200, "accepted")
	g.Want(g.Post(records, bad), 202, "dead_lettered")
}
