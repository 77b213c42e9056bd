// Package clocktest drives the clock that a gateway's counts and alerts follow.
// Everything else keeps real time: timeouts, the election of the sender, the
// registry's cache, and the timestamps of Kafka's records.
package clocktest

import (
	"testing"
	"time"

	"github.com/coder/quartz"

	"schemagate/internal/test/testenv"
)

// Clock stands still until the test moves it. It never moves past a flush or an
// evaluation of alerts that is still running. It does not wait for deliveries, the
// poller or the election, so wait for the sender to be elected before moving it.
type Clock struct {
	*quartz.Mock
	t testing.TB
}

// New starts a minute ahead of real time. The gateway dates its config by the
// real clock, and a digest leaves out what was counted before that date.
func New(t testing.TB) *Clock {
	mock := quartz.NewMock(t).WithLogger(quartz.NoOpLogger)
	mock.Set(time.Now().Add(time.Minute).Truncate(time.Second))
	return &Clock{mock, t}
}

// Pass moves the clock forward, and runs each tick on the way.
func (c *Clock) Pass(d time.Duration) {
	c.t.Helper()
	end := c.Now().Add(d)
	c.AfterFunc(d, func() {}) // makes the last step stop at the end
	for c.Now().Before(end) {
		_, ticks := c.AdvanceNext()
		ticks.MustWait(c.t.Context())
	}
}

// PassUntil moves the clock forward in small steps until a condition holds.
func (c *Clock) PassUntil(what string, condition func() bool) {
	c.t.Helper()
	testenv.Eventually(c.t, what, func() bool {
		if condition() {
			return true
		}
		c.Pass(250 * time.Millisecond)
		return false
	})
}
