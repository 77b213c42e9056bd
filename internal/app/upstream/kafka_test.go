package upstream

import (
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/config"
	"schemagate/internal/kafka"
	"schemagate/internal/test/testenv"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFailure(t *testing.T, err error, saying string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), saying) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got the error %v, want one that says %q and has no secret", err, saying)
	}
}

func parse(t *testing.T, format string, args ...any) config.Config {
	t.Helper()
	settings, err := config.Parse("test.yaml", fmt.Appendf(nil, "auth: {disabled: true}\n"+format, args...), config.Default())
	check(t, err)
	return settings
}

func overwrite(t *testing.T, path, from string) {
	t.Helper()
	text, err := os.ReadFile(from)
	check(t, err)
	check(t, os.WriteFile(path, text, 0o600))
}

func serving(t *testing.T, ca *testenv.CA, hosts ...string) *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{ca.Server(t, hosts...).TLS}}
}

func fakeKafka(t *testing.T, options ...kfake.Opt) *kfake.Cluster {
	t.Helper()
	cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(1), kfake.SeedTopics(1, "orders"))...)
	check(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

// writer returns a function that writes one record.
func writer(t *testing.T, cluster *kfake.Cluster, live *config.Live) func() error {
	t.Helper()
	security, err := Kafka(live)
	check(t, err)
	client, err := kafka.New(kafka.Config{Brokers: cluster.ListenAddrs(), Security: security})
	check(t, err)
	t.Cleanup(client.Close)
	return func() error {
		receipts, err := client.Produce(t.Context(), "orders", kafka.Murmur2, []kafka.Record{{Value: []byte("v")}})
		if err == nil {
			err = receipts[0].Err
		}
		if err != nil && !errors.Is(err, kafka.ErrUnavailable) {
			t.Errorf("%v is not retriable", err)
		}
		return err
	}
}

func TestPasswordsAreCheckedAndRotate(t *testing.T) {
	ca := testenv.NewCA(t)
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		cluster := fakeKafka(t, kfake.TLS(serving(t, ca)), kfake.EnableSASL(), kfake.Superuser(mechanism, "gateway", "right"))
		const section = "kafka: {tls: {ca_file: %q}, sasl: {mechanism: %s, username: gateway, password: %s}}"
		live := config.NewLive(parse(t, section, ca.File, mechanism, "hunter2"))
		write := writer(t, cluster, live)
		wantFailure(t, write(), "did not accept the gateway's user and password")
		live.Replace(parse(t, section, ca.File, mechanism, "right"))
		check(t, write())
	}
}

func TestMismatchesWithKafkaAreNamed(t *testing.T) {
	ca := testenv.NewCA(t)
	encrypted, named := fakeKafka(t, kfake.TLS(serving(t, ca))), fakeKafka(t, kfake.TLS(serving(t, ca, "kafka.example.test")))
	guarded := fakeKafka(t, kfake.EnableSASL(), kfake.Superuser("PLAIN", "gateway", "right"))
	for _, c := range []struct {
		cluster         *kfake.Cluster
		section, saying string
	}{
		{encrypted, "tls: true", "is not trusted"},
		{encrypted, "tls: false", "uses TLS, set kafka.tls"},
		{named, fmt.Sprintf("tls: {ca_file: %q}", ca.File), "is not trusted"},
		{guarded, "", "uses SASL, set kafka.sasl"},
		{guarded, "sasl: {mechanism: OAUTHBEARER, token: hunter2}", "offers PLAIN and SCRAM-SHA-256 and SCRAM-SHA-512"},
	} {
		wantFailure(t, writer(t, c.cluster, config.NewLive(parse(t, "kafka: {%s}", c.section)))(), c.saying)
	}
	check(t, writer(t, named, config.NewLive(parse(t, "kafka: {tls: {ca_file: %q, server_name: kafka.example.test}}", ca.File)))())
}

func TestCertificatesForKafkaRotate(t *testing.T) {
	ca, stranger := testenv.NewCA(t), testenv.NewCA(t)
	mutual := serving(t, ca)
	mutual.ClientAuth, mutual.ClientCAs = tls.RequireAndVerifyClientCert, ca.Pool
	own, next := stranger.Client(t, "gateway"), ca.Client(t, "gateway")
	write := writer(t, fakeKafka(t, kfake.TLS(mutual)),
		config.NewLive(parse(t, "kafka: {tls: {ca_file: %q, cert_file: %q, key_file: %q}}", stranger.File, own.CertFile, own.KeyFile)))

	wantFailure(t, write(), "is not trusted")
	overwrite(t, stranger.File, ca.File)
	wantFailure(t, write(), "client certificate")
	overwrite(t, own.CertFile, next.CertFile)
	wantFailure(t, write(), "client certificate") // the old pair stays until the key follows
	overwrite(t, own.KeyFile, next.KeyFile)
	check(t, write())
}

// bearerKafka stands in for a broker with OAUTHBEARER, which kfake lacks. Like a
// careless broker, it quotes what it refuses.
func bearerKafka(t *testing.T, accepted string) *kfake.Cluster {
	cluster := fakeKafka(t)
	cluster.ControlKey(kmsg.SASLHandshake.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		return request.ResponseKind(), nil, request.(*kmsg.SASLHandshakeRequest).Mechanism == "OAUTHBEARER"
	})
	cluster.ControlKey(kmsg.SASLAuthenticate.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		if sent := string(request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes); sent != accepted {
			response.ErrorCode, response.ErrorMessage = kerr.SaslAuthenticationFailed.Code, &sent
		}
		return response, nil, true
	})
	return cluster
}

func TestKafkaGetsATokenFromTheEndpointWithItsExtensions(t *testing.T) {
	endpoint := newTokenEndpoint(t)
	cluster := bearerKafka(t, "n,,\x01auth=Bearer token-1\x01identityPoolId=pool-1\x01logicalCluster=lkc-1\x01\x01")
	const section = "kafka: {sasl: {mechanism: OAUTHBEARER, %s, extensions: {logicalCluster: lkc-1, identityPoolId: pool-1}}}"
	live := config.NewLive(parse(t, section, endpoint.key("hunter2")))
	write := writer(t, cluster, live)
	wantFailure(t, write(), "the token endpoint gave no token (HTTP 401, invalid_client)")
	live.Replace(parse(t, section, endpoint.key("right")))
	check(t, write())
}

func TestKafkaGetsATokenFileAsItIsNow(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token")
	check(t, os.WriteFile(path, []byte("hunter2"), 0o600))
	write := writer(t, bearerKafka(t, "n,,\x01auth=Bearer right\x01\x01"),
		config.NewLive(parse(t, "kafka: {sasl: {mechanism: OAUTHBEARER, token_file: %q}}", path)))
	wantFailure(t, write(), "did not accept the gateway's token")
	check(t, os.WriteFile(path, []byte("hunter2\nmore\n"), 0o600))
	wantFailure(t, write(), "not one line")
	check(t, os.WriteFile(path, []byte("\uFEFFright\r\n"), 0o600))
	check(t, write())
}
