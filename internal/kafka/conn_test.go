package kafka

import (
	"context"
	"crypto/tls"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"schemagate/internal/test/testenv"
)

// securedFake has one broker, with SASL over TLS, and the topic orders.
func securedFake(t *testing.T, options ...kfake.Opt) (*kfake.Cluster, Config) {
	testenv.SkipOnApacheKafka(t)
	ca := testenv.NewCA(t)
	fake := must(kfake.NewCluster(append(options, kfake.NumBrokers(1), kfake.SeedTopics(1, "orders"),
		kfake.TLS(&tls.Config{Certificates: []tls.Certificate{ca.Server(t).TLS}}), kfake.EnableSASL(), kfake.Superuser("PLAIN", "gateway", "right"))...))
	t.Cleanup(fake.Close)
	return fake, Config{Brokers: fake.ListenAddrs(), DeliveryTimeout: patient, refreshEvery: time.Hour, Security: Security{
		TLS: func() *tls.Config { return &tls.Config{RootCAs: ca.Pool} },
		Login: func(context.Context) (*Login, error) {
			return &Login{Mechanism: "PLAIN", Username: "gateway", Secret: "right"}, nil
		},
	}}
}

func TestAHangUpIsSeenUnderTLSAndOnlyThen(t *testing.T) {
	fake, config := securedFake(t)
	var dials atomic.Int64
	config.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		dials.Add(1)
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	client := must(New(config))
	defer client.Close()
	for range 5 {
		check(t, client.Ping(t.Context()))
	}
	if dials.Load() != 1 {
		t.Fatalf("five requests in a row took %d connections", dials.Load())
	}
	fake.Close()
	testenv.Eventually(t, "the pool lends the connection no more", func() bool {
		c, err := client.pool.get(t.Context(), config.Brokers[0])
		if err == nil {
			client.pool.put(c)
		}
		return err != nil
	})
}

// agingConn is slow, and notes writes that a broker would answer by hanging up.
type agingConn struct {
	net.Conn
	expires time.Time
	late    *atomic.Int64
}

func (c agingConn) Write(data []byte) (int, error) {
	if time.Now().After(c.expires) {
		c.late.Add(1)
	}
	time.Sleep(100 * time.Millisecond)
	return c.Conn.Write(data)
}

func TestNoRequestMeetsTheEndOfASession(t *testing.T) {
	t.Parallel()
	const session = 3 * time.Second
	_, config := securedFake(t, kfake.BrokerConfigs(map[string]string{"connections.max.reauth.ms": "3000"}))
	var late atomic.Int64
	config.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := new(net.Dialer).DialContext(ctx, network, address)
		return agingConn{socket, time.Now().Add(session), &late}, err
	}
	client := must(New(config))
	defer client.Close()
	// Calls come faster than answers, so the sender never runs out of work.
	var waiting []func() []Receipt
	pace := time.Tick(10 * time.Millisecond)
	for start := time.Now(); (<-pace).Sub(start) < session+session/2; {
		waiting = append(waiting, produceLater(t, client, "orders", values("v")))
	}
	for _, wait := range waiting {
		wantOutcomes(t, wait(), Written)
	}
	if late.Load() > 0 {
		t.Errorf("%d requests were sent after their session's end", late.Load())
	}
}

func TestASessionTooShortToUseIsRefused(t *testing.T) {
	_, config := securedFake(t, kfake.BrokerConfigs(map[string]string{"connections.max.reauth.ms": "200"}))
	var log logBook
	config.Logger = log.logger()
	client := must(New(config))
	defer client.Close()
	for range 3 {
		wantError(t, client.Ping(t.Context()), ErrUnavailable)
	}
	if got := log.count("a session of only 200ms"); got != 1 {
		t.Errorf("the log says why %d times, want once", got)
	}
}
