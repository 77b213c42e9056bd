package kafka

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/saslauthenticate"
	"github.com/segmentio/kafka-go/protocol/saslhandshake"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// The mechanisms are franz-go's. kafka-go has no OAUTHBEARER, and its SCRAM
// normalises passwords, which Kafka does not.

const (
	oauthBearer = "OAUTHBEARER"
	// shortestSession is the shortest SASL session in which a request has time to reach its
	// broker.
	shortestSession = time.Second
)

// Login is what one connection signs in with.
type Login struct {
	// Mechanism is PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER.
	Mechanism string
	Username  string
	// Secret is the password, or OAUTHBEARER's token.
	Secret string
	// Extensions are for OAUTHBEARER.
	Extensions map[string]string
	// Refused, unless nil, is called if a broker does not accept the secret.
	Refused func()
}

func (l *Login) begin(ctx context.Context, address string) (sasl.Session, []byte, error) {
	switch l.Mechanism {
	case "PLAIN":
		return plain.Auth{User: l.Username, Pass: l.Secret}.AsMechanism().Authenticate(ctx, address)
	case "SCRAM-SHA-256":
		return scram.Auth{User: l.Username, Pass: l.Secret}.AsSha256Mechanism().Authenticate(ctx, address)
	case "SCRAM-SHA-512":
		return scram.Auth{User: l.Username, Pass: l.Secret}.AsSha512Mechanism().Authenticate(ctx, address)
	case oauthBearer:
		return oauth.Auth{Token: l.Secret, Extensions: l.Extensions}.AsMechanism().Authenticate(ctx, address)
	}
	return nil, nil, fmt.Errorf("there is no SASL mechanism %q", l.Mechanism)
}

// refusedBy returns the error for a refused sign-in. It quotes the broker's message, with
// the secret removed.
func (l *Login) refusedBy(address string, cause error) error {
	if l.Refused != nil {
		l.Refused()
	}
	what := "the gateway's user and password"
	if l.Mechanism == oauthBearer {
		what = "the gateway's token"
	}
	return mismatch(errors.New(strings.ReplaceAll(cause.Error(), l.Secret, "(secret)")),
		"%s did not accept %s; check kafka.sasl", address, what)
}

// signIn runs the SASL exchange, and notes when the session will end.
func (c *conn) signIn(ctx context.Context, login *Login) error {
	session, message, err := login.begin(ctx, c.address)
	if err != nil {
		return err
	}
	if err := c.chooseMechanism(login.Mechanism); err != nil {
		return err
	}
	for {
		asked := time.Now()
		response, err := roundTrip[*saslauthenticate.Response](c, &saslauthenticate.Request{AuthBytes: message})
		switch {
		case isHangUp(err): // as some brokers answer a wrong password
			return login.refusedBy(c.address, err)
		case err != nil:
			return err
		case response.ErrorCode != 0:
			return login.refusedBy(c.address, fmt.Errorf("%w: %s", brokerError(response.ErrorCode), response.ErrorMessage))
		}
		var done bool
		if done, message, err = session.Challenge(response.AuthBytes); err != nil {
			return login.refusedBy(c.address, err)
		} else if done {
			return c.beginSession(login, asked, time.Duration(response.SessionLifetimeMs)*time.Millisecond)
		}
	}
}

func (c *conn) chooseMechanism(name string) error {
	response, err := roundTrip[*saslhandshake.Response](c, &saslhandshake.Request{Mechanism: name})
	if err != nil || response.ErrorCode == 0 {
		return err
	}
	cause := brokerError(response.ErrorCode)
	if kafkago.Error(cause) == kafkago.UnsupportedSASLMechanism {
		return mismatch(cause, "%s offers %s, but kafka.sasl.mechanism is %s", c.address, strings.Join(response.Mechanisms, " and "), name)
	}
	return mismatch(cause, "%s does not use SASL; remove kafka.sasl, or name another listener", c.address)
}

// beginSession arranges for the connection to retire halfway through its session. A broker
// closes the connection on a request that comes too late, and the sender could not tell that
// from a lost acknowledgement.
func (c *conn) beginSession(login *Login, start time.Time, lifetime time.Duration) error {
	switch {
	case lifetime >= shortestSession:
		c.retireAt = start.Add(lifetime / 2)
	case lifetime > 0:
		return login.refusedBy(c.address, fmt.Errorf("it granted a session of only %v, because of an expiry or connections.max.reauth.ms", lifetime))
	case login.Mechanism == oauthBearer:
		// Zero means that the session has no end. But a broker also answers zero to a token
		// that has expired within its allowance for clock skew, and then closes the
		// connection.
		err := c.probe()
		if isHangUp(err) {
			return login.refusedBy(c.address, errors.New("it ended the session at once, as it does when a token has just expired"))
		}
		return err
	}
	return nil
}

func (c *conn) retired() bool { return !c.retireAt.IsZero() && time.Now().After(c.retireAt) }
