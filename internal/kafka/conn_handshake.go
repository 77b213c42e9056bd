package kafka

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"

	kmetadata "github.com/segmentio/kafka-go/protocol/metadata"
)

// Security says how connections are encrypted and signed in. Both functions are
// called for each new connection, so that credentials can change.
type Security struct {
	// TLS is nil for plaintext. Without a ServerName, each broker's host is expected.
	TLS func() *tls.Config
	// Login is nil, or returns nil, if the brokers use no SASL.
	Login func(context.Context) (*Login, error)
}

// mismatchError means that a broker was reached, but the gateway's TLS or SASL settings do
// not seem to match it. It is always retriable: an operator can fix either side, and nothing
// is wrong with the records.
type mismatchError struct {
	advice string
	cause  error
}

func (e *mismatchError) Error() string { return fmt.Sprintf("%s (%v)", e.advice, e.cause) }

func mismatch(cause error, format string, args ...any) error {
	return &mismatchError{advice: fmt.Sprintf(format, args...), cause: cause}
}

func (s Security) login(ctx context.Context) (*Login, error) {
	if s.Login == nil {
		return nil, nil
	}
	login, err := s.Login(ctx)
	if err != nil {
		return nil, mismatch(err, "the gateway has no token to sign in with; check kafka.sasl")
	}
	return login, nil
}

// handshake prepares a new connection for requests: TLS, then versions, then SASL.
func (p *pool) handshake(ctx context.Context, c *conn, login *Login) error {
	if p.security.TLS != nil {
		if err := c.encrypt(p.security.TLS()); err != nil {
			return err
		}
	}
	c.reader = bufio.NewReader(c.Conn)
	switch err := c.negotiate(); {
	case p.security.TLS != nil && (isAlert(err) || isHangUp(err)):
		// In TLS 1.3 the server checks the client's certificate after the client has
		// finished its handshake, so the refusal shows on the first request.
		return mismatch(err, "%s ended the connection after the TLS handshake; if it wants a client certificate, check kafka.tls.cert_file", c.address)
	case isHangUp(err):
		return mismatch(err, "%s hung up without answering; if that listener uses TLS, set kafka.tls", c.address)
	case err != nil:
		return err
	case login != nil:
		return c.signIn(ctx, login)
	case p.servedWithoutSASL.Load():
		return nil
	}
	err := c.probe()
	if isHangUp(err) {
		return mismatch(err, "%s hung up on the first request; if that listener uses SASL, set kafka.sasl", c.address)
	} else if err == nil {
		p.servedWithoutSASL.Store(true)
	}
	return err
}

// DialAnonymous connects to a broker for somebody else, who signs in themselves. It uses kafka.tls to
// know the broker, but it never presents the gateway's certificate. The connection's Close does not block.
func (c *Client) DialAnonymous(ctx context.Context, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	socket, err := c.pool.dial(ctx, "tcp", address)
	if err != nil || c.pool.security.TLS == nil {
		return socket, err
	}
	own, encrypted := c.pool.security.TLS(), &conn{socket: socket, address: address}
	stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
	if err := encrypted.encrypt(&tls.Config{RootCAs: own.RootCAs, ServerName: own.ServerName}); !stop() || err != nil {
		_ = socket.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return encrypted, nil
}

func (c *conn) encrypt(settings *tls.Config) error {
	if settings.ServerName == "" {
		settings = settings.Clone()
		settings.ServerName, _, _ = net.SplitHostPort(c.address) // the address has been dialled
	}
	encrypted := tls.Client(c.socket, settings)
	c.Conn = encrypted
	err := encrypted.Handshake()
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case untrusted:
		return mismatch(err, "the certificate of %s is not trusted; check kafka.tls.ca_file and server_name", c.address)
	case notTLS || isHangUp(err):
		return mismatch(err, "%s did not answer the TLS handshake; if that listener is plaintext, remove kafka.tls", c.address)
	case isAlert(err):
		return mismatch(err, "%s refused the TLS handshake; if it wants a client certificate, check kafka.tls.cert_file", c.address)
	}
	return err
}

// probe checks that the broker serves this connection. It sends the cheapest request that a
// broker with SASL refuses before sign-in.
func (c *conn) probe() error {
	_, err := roundTrip[*kmetadata.Response](c, &kmetadata.Request{TopicNames: []string{}})
	return err
}

func isHangUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// isAlert reports whether the peer sent a TLS alert, for which crypto/tls exports no type.
func isAlert(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "remote error"
}
