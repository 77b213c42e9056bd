package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"golang.org/x/time/rate"
)

const (
	// attemptTimeout is how long one broker gets to accept a connection or to
	// answer a small request, before another is tried.
	attemptTimeout = 3 * time.Second
	maxIdleConns   = 16 // for each broker
	// noAnswer is the outage of a broker that fails in any way other than a mismatch.
	noAnswer = "no answer"
)

type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// pool lends connections to brokers. It logs when a broker becomes unreachable, and when it
// is back.
type pool struct {
	dial     dialFunc
	security Security
	logger   *slog.Logger
	// life ends when the client closes.
	life context.Context
	end  context.CancelFunc
	// servedWithoutSASL is set once a broker has served a connection that did not sign in.
	// Later connections then skip that check.
	servedWithoutSASL atomic.Bool
	throttleLog       rate.Sometimes

	mu   sync.Mutex
	open map[*conn]struct{} // idle or lent
	idle map[string][]*conn
	// outages holds the kind of failure last logged, for each broker that is unreachable.
	outages map[string]string
}

func newPool(dial dialFunc, security Security, logger *slog.Logger) *pool {
	life, end := context.WithCancel(context.Background())
	return &pool{
		dial: dial, security: security, logger: logger, life: life, end: end, throttleLog: rate.Sometimes{Interval: time.Minute},
		open: map[*conn]struct{}{}, idle: map[string][]*conn{}, outages: map[string]string{},
	}
}

// get returns an idle connection or opens a new one. It may wait for one that is briefly
// muted. The caller must pass it to put or discard.
func (p *pool) get(ctx context.Context, address string) (*conn, error) {
	for c := p.takeIdle(address); c != nil; c = p.takeIdle(address) {
		if wait := c.mutedFor(); wait > 0 && !Pause(ctx, wait) {
			p.put(c)
			return nil, fmt.Errorf("%w: %w", ctx.Err(), errThrottled)
		}
		if !c.retired() && !hungUp(c.socket) {
			return c, nil
		}
		p.discard(c)
	}
	c, err := p.connect(ctx, address)
	if p.life.Err() != nil {
		return nil, ErrClosed
	}
	if ctx.Err() == nil {
		p.logReachability(address, err)
	} else if err != nil {
		err = p.withLastMismatch(address, err)
	}
	return c, err
}

// withLastMismatch adds the last known cause to the error of a caller whose time ran out.
// Brokers delay their refusal of a password on purpose, so such a caller never sees the
// cause itself.
func (p *pool) withLastMismatch(address string, err error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if advice := p.outages[address]; advice != "" && advice != noAnswer {
		return fmt.Errorf("%w; before that, %s", err, advice)
	}
	return err
}

func (p *pool) takeIdle(address string) *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	idle := p.idle[address]
	i := soonestUsable(idle)
	if i < 0 {
		return nil
	}
	c := idle[i]
	p.idle[address] = slices.Delete(idle, i, i+1)
	return c
}

func (p *pool) connect(ctx context.Context, address string) (*conn, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	defer context.AfterFunc(p.life, cancel)()
	login, err := p.security.login(ctx)
	if err != nil {
		return nil, err
	}
	socket, err := p.dial(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: socket, socket: socket, address: address}
	p.mu.Lock()
	p.open[c] = struct{}{}
	p.mu.Unlock()
	if err := p.during(ctx, c, func(c *conn) error { return p.handshake(ctx, c, login) }); err != nil {
		return nil, err
	}
	return c, nil
}

// during runs an exchange and interrupts it if ctx ends. It discards the connection if the
// exchange fails.
func (p *pool) during(ctx context.Context, c *conn, exchange func(*conn) error) error {
	stop := context.AfterFunc(ctx, func() { _ = c.Close() })
	err := c.SetDeadline(time.Time{})
	if err == nil {
		err = exchange(c)
	}
	switch interrupted := !stop(); {
	case p.life.Err() != nil:
		err = ErrClosed
	case interrupted:
		err = &net.OpError{Op: "waiting for", Net: "broker", Addr: c.RemoteAddr(), Err: ctx.Err()}
	}
	if err != nil {
		p.discard(c)
	}
	return err
}

// with lends a connection for one exchange, which may take as long as limit.
func (p *pool) with(ctx context.Context, address string, limit time.Duration, exchange func(*conn) error) error {
	c, err := p.get(ctx, address)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if err := p.during(ctx, c, exchange); err != nil {
		return err
	}
	p.put(c)
	return nil
}

// ask sends one request to one broker.
func ask[R protocol.Message](ctx context.Context, p *pool, address string, request protocol.Message) (response R, err error) {
	err = p.with(ctx, address, attemptTimeout, func(c *conn) (err error) {
		response, err = roundTrip[R](c, request)
		return err
	})
	return response, err
}

func (p *pool) put(c *conn) {
	if wait := c.mutedFor(); wait > 0 {
		p.throttleLog.Do(func() {
			// The caller may hold producer.mu, which must not wait for the log.
			go p.logger.Warn("a Kafka broker throttles the gateway, which is over its quota", "broker", c.address, "wait", wait.Round(time.Millisecond))
		})
	}
	p.mu.Lock()
	keep := len(p.idle[c.address]) < maxIdleConns
	if keep {
		p.idle[c.address] = append(p.idle[c.address], c)
	}
	p.mu.Unlock()
	if !keep {
		p.discard(c)
	}
}

func (p *pool) discard(c *conn) {
	_ = c.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.open, c)
}

// dropIdle closes the idle connections to a broker after one has failed. The cause, such as
// a firewall that forgot them, has probably broken them all. Trying them one by one would
// take longer than the delivery timeout.
func (p *pool) dropIdle(address string) {
	p.mu.Lock()
	idle := p.idle[address]
	delete(p.idle, address)
	p.mu.Unlock()
	for _, c := range idle {
		p.discard(c)
	}
}

// logReachability logs an outage once, and again if it turns out to be a mismatch of
// settings.
func (p *pool) logReachability(address string, err error) {
	p.mu.Lock()
	was := p.outages[address]
	now := cmp.Or(was, noAnswer)
	if wrong, ok := errors.AsType[*mismatchError](err); ok {
		now = wrong.advice
	} else if err == nil {
		now = ""
	}
	p.outages[address] = now
	p.mu.Unlock()
	switch {
	case err != nil && now != was:
		p.logger.Warn("cannot reach a Kafka broker", "broker", address, "error", err)
	case err == nil && was != "":
		p.logger.Info("a Kafka broker is reachable again", "broker", address)
	}
}

// close interrupts every exchange and fails all later ones with ErrClosed.
func (p *pool) close() {
	p.end()
	p.mu.Lock()
	defer p.mu.Unlock()
	for c := range p.open {
		_ = c.Close()
	}
}
