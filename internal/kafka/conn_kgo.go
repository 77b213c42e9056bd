package kafka

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// newKgo returns the franz-go client that sends admin and group requests. It
// finds the right broker for each, agrees on a version, and retries.
//
// It gets its connections from the pool, already encrypted and signed in. So it
// uses the same rotating credentials as the producer, and a broker that cannot
// be reached is logged once, with the same advice.
func newKgo(brokers []string, pool *pool, more ...kgo.Opt) (*kgo.Client, error) {
	// Later versions give committed offsets by topic id. If franz-go then fails to
	// look up the names, a group seems to have committed nothing.
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.OffsetFetch.Int16(), 9)
	return kgo.NewClient(append(more,
		kgo.MaxVersions(versions),
		kgo.SeedBrokers(brokers...),
		kgo.ClientID(clientID),
		kgo.Dialer(pool.dialForKgo),
		kgo.RequestTimeoutOverhead(attemptTimeout),
		kgo.RequestRetries(3),
		kgo.RetryBackoffFn(backoff),
		kgo.MaxDecompressBatchBytes(maxInflatedBytes),
		kgo.DisableClientMetrics(),
	)...)
}

func (p *pool) dialForKgo(ctx context.Context, _, address string) (net.Conn, error) {
	c, err := p.get(ctx, address)
	if err != nil {
		// Only a dial error makes franz-go look for a new coordinator or controller.
		// A frozen broker accepts the connection, and then fails the handshake.
		// Only the text is kept: after a timeout franz-go would wait for the same broker again.
		return nil, &net.OpError{Op: "dial", Err: errors.New(err.Error())}
	}
	return kgoConn{c, p}, c.SetDeadline(time.Time{})
}

// kgoConn is a connection that franz-go keeps until it closes it.
type kgoConn struct {
	*conn
	pool *pool
}

// Write fails once the SASL session is near its end, which franz-go does not
// know of. It then sends the request on a new connection.
func (c kgoConn) Write(request []byte) (int, error) {
	if c.retired() {
		return 0, net.ErrClosed
	}
	return c.conn.Write(request)
}

func (c kgoConn) Close() error {
	c.pool.discard(c.conn)
	return nil
}
