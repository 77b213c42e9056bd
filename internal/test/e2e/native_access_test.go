package e2e

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"schemagate/internal/config"
	"schemagate/internal/test/backendtest"
	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

// sendersOf lists the producers of the topic's dead letters, oldest first.
func sendersOf(g proxied) string {
	var names []string
	for _, letter := range g.Stored(g.Topic + ".dlq") {
		names = append(names, backendtest.Headers(letter)["gateway.producer"])
	}
	return strings.Join(names, " ")
}

func TestOnePortServesEveryBrokerBySNIAndCertificatesNameTheClients(t *testing.T) {
	b := withQueue(t, 1)
	id := b.Register(b.Topic+"-value", validate.JSONSchema, itemJSON)
	ca := testenv.NewCA(t)
	server := ca.Server(t, "kafka.example.com", "*.kafka.example.com")
	settings := func(certificates string) string {
		return fmt.Sprintf("tls: {cert_file: %q, key_file: %q, client_ca_file: %q, client_auth: optional}\nauth: {certificates: [%s]}\n"+
			"kafka_proxy: {listen: '127.0.0.1:0', advertise: kafka.example.com}\n", server.CertFile, server.KeyFile, ca.File, certificates) + deadLettering
	}
	const reader = "{name: reader, cn: reader, role: consumer, topics: ['*']}"
	g := proxied{t: t, Gateway: b.Start(settings(reader + ", {name: shop, cn: till, role: producer, topics: [TOPIC]}, {name: other, cn: other, role: producer, topics: [x]}"))}
	var hosts sync.Map
	as := func(name string, options ...kgo.Opt) *kgo.Client {
		certificates := []tls.Certificate{ca.Client(t, name).TLS}
		return g.franz(append(options, kgo.DisableIdempotentWrite(), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()),
			kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
				host, port, _ := net.SplitHostPort(address)
				hosts.Store(host, true)
				dialer := tls.Dialer{Config: &tls.Config{ServerName: host, RootCAs: ca.Pool, Certificates: certificates}}
				return dialer.DialContext(ctx, network, "127.0.0.1:"+port)
			}))...)
	}
	till := as("till")
	wantError(t, produceWith(t, till, framed(id, good), framed(id, good), framed(id, good), framed(id, bad)), nil)
	equal(t, "the senders", sendersOf(g), "shop")
	for host := range hosts.Range {
		if !regexp.MustCompile(`^(broker-\d+\.)?kafka\.example\.com$`).MatchString(host.(string)) {
			t.Errorf("a client was sent to %s", host)
		}
	}
	for _, name := range []string{"other", "reader"} {
		wantError(t, produceWith(t, as(name), framed(id, bad)), kerr.TopicAuthorizationFailed)
	}
	isShutOut := func(client *kgo.Client) bool { return client.Ping(t.Context()) != nil }
	equal(t, "an unlisted certificate is shut out", isShutOut(as("stranger")), true)
	equal(t, "a listed one is shut out", isShutOut(till), false)
	reload(t, g.Gateway, settings(reader))
	equal(t, "a removed one is shut out", isShutOut(till), true)
	equal(t, "records stored", len(g.Stored(g.Topic)), 3)
}

func TestTheProxyNeverPresentsTheGatewaysCertificate(t *testing.T) {
	t.Parallel()
	testenv.SkipOnApacheKafka(t)
	ca := testenv.NewCA(t)
	own := ca.Client(t, "gateway")
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1),
		kfake.TLS(&tls.Config{Certificates: []tls.Certificate{ca.Server(t).TLS}, ClientCAs: ca.Pool, ClientAuth: tls.RequireAndVerifyClientCert}))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	b := gatewaytest.NewBackend(t)
	b.Brokers = cluster.ListenAddrs()
	g := proxyOn(t, b, fmt.Sprintf("kafka: {tls: {ca_file: %q, cert_file: %q, key_file: %q}}", ca.File, own.CertFile, own.KeyFile))
	w := dialWire(t, g.KafkaAddress)
	w.send(&kmsg.ApiVersionsRequest{})
	w.wantClosed()
	equal(t, "the log warns", strings.Contains(g.Log(), "does not present kafka.tls.cert_file"), true)
}

func TestMechanismsThatCannotPassThroughAreRefused(t *testing.T) {
	g := startProxied(t, "")
	answer := dialWire(t, g.KafkaAddress).ask(&kmsg.SASLHandshakeRequest{Version: 1, Mechanism: "GSSAPI"}).(*kmsg.SASLHandshakeResponse)
	wantError(t, kerr.ErrorForCode(answer.ErrorCode), kerr.UnsupportedSaslMechanism)
}

func TestSecuredKafkaKeepsItsACLsForNativeClients(t *testing.T) {
	k := withSecuredKafka(t)
	k.CreateTopic(k.Topic+".dlq", 1, nil)
	k.CreateTopic(k.Topic+"-halts", 1, nil)
	id := k.Register(k.Topic+"-halts-value", validate.JSONSchema, itemJSON)
	k.grantDocumented("gateway")
	k.grant(k.Topic+"-robot", "--topic "+k.Topic+" --operation Write")
	k.grant(k.Topic+"-reader", "--topic "+k.Topic+" --resource-pattern-type prefixed --operation Read")
	g := proxyOn(t, k.Backend, k.section("mechanism: PLAIN, username: gateway, password: gateway-secret")+ownAlertsTopic+
		"auth: {keys: ["+gatewaytest.Key("ana", config.Operator, "*")+"]}\ntopics: [{name: TOPIC, on_invalid: dead_letter}, {name: TOPIC-halts, on_invalid: halt}]")
	as := func(mechanism sasl.Mechanism, options ...kgo.Opt) *kgo.Client {
		return g.franz(append(options, kgo.SASL(mechanism), kgo.DisableIdempotentWrite())...)
	}
	token := func(user string) sasl.Mechanism {
		return oauth.Auth{Token: unsignedToken(user, time.Hour)}.AsMechanism()
	}

	// None of these may leave a dead letter, a halt or a count.
	for _, topic := range []string{k.Topic, k.Topic + "-halts"} {
		wantError(t, produceWith(t, as(token(k.Topic+"-reader"), kgo.DefaultProduceTopic(topic)), framed(id, bad)), kerr.TopicAuthorizationFailed)
	}
	for _, wrong := range []sasl.Mechanism{
		plain.Auth{User: "gateway", Pass: "wrong"}.AsMechanism(), scram.Auth{User: "gateway", Pass: "wrong"}.AsSha256Mechanism(),
		oauth.Auth{Token: unsignedToken("gateway", -time.Hour)}.AsMechanism(),
	} {
		equal(t, wrong.Name()+" fails", as(wrong).Ping(t.Context()) != nil, true)
	}
	w := dialWire(t, g.KafkaAddress)
	w.send(produceRequest(k.Topic, batchOf([]kmsg.Record{{Value: []byte(bad)}})))
	w.wantClosed()
	equal(t, "the topic is halted", strings.Contains(g.Get("/v1/topics/TOPIC-halts", gatewaytest.As("ana")).Body, "invalid_record"), false)

	const session = 4 * time.Second // connections.max.reauth.ms in scripts/kafka.sh
	writers := []*kgo.Client{
		as(plain.Auth{User: "gateway", Pass: "gateway-secret"}.AsMechanism()),
		as(scram.Auth{User: "gateway", Pass: "gateway-secret"}.AsSha512Mechanism()), as(token(k.Topic + "-robot")),
	}
	sent, pace := 0, time.Tick(50*time.Millisecond)
	for start := time.Now(); (<-pace).Sub(start) < session+time.Second; sent++ {
		wantError(t, produceWith(t, writers[sent%len(writers)], framed(id, good)), nil)
	}
	for _, writer := range writers {
		wantError(t, produceWith(t, writer, framed(id, bad)), nil)
	}
	equal(t, "the senders", sendersOf(g), "kafka:gateway kafka:gateway kafka:"+k.Topic+"-robot")
	equal(t, "records stored", len(k.Stored(k.Topic)), sent)
	equal(t, "a password is in the log", strings.Contains(g.Log(), "gateway-secret"), false)
}
