// Package quota holds each producer to its records and bytes a second, on this
// replica alone. A request passes whole or not at all. One that is larger than
// the burst passes if the producer has its whole allowance. The producer must then
// wait until the excess is paid back.
package quota

import (
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"schemagate/internal/config"
	"schemagate/internal/problem"
)

// maxAccounts bounds the producers that are told apart, since without auth
// callers make their names up. Past it, newcomers share one account for each quota.
const maxAccounts = 10_000

// Usage is what one request sends.
type Usage struct{ Records, Bytes int }

// Ledger is safe for concurrent use.
type Ledger struct {
	config  *config.Live
	started time.Time

	mu       sync.RWMutex
	accounts map[accountKey]*account
	swept    time.Duration
}

type accountKey struct {
	// name is a producer's or, if shared, a quota's pattern.
	name   string
	shared bool
}

// New returns a ledger. All requests share its accounts, so it follows the quotas in
// force and not a request's snapshot. What a producer has used outlasts a reload.
func New(settings *config.Live) *Ledger {
	return &Ledger{config: settings, started: time.Now(), accounts: map[accountKey]*account{}}
}

// Charge counts usage against a producer, or refuses it with a problem.OverQuota
// and counts nothing.
func (l *Ledger) Charge(producer string, usage Usage) (err error) {
	l.update(producer, func(a *account) {
		if err = a.refusal(producer, usage); err == nil {
			a.count(usage)
		}
	})
	return err
}

// Allows returns what Charge would, and counts nothing.
func (l *Ledger) Allows(producer string, usage Usage) (err error) {
	l.update(producer, func(a *account) { err = a.refusal(producer, usage) })
	return err
}

// Owe counts the later parts of a request whose first has passed.
func (l *Ledger) Owe(producer string, usage Usage) {
	l.update(producer, func(a *account) { a.count(usage) })
}

// Debt returns how long it takes until a producer is within its burst again.
func (l *Ledger) Debt(producer string) (wait time.Duration) {
	if err := l.Allows(producer, Usage{}); err != nil {
		wait = problem.Of(err).RetryAfter
	}
	return wait
}

// update calls change with the producer's account, locked and up to date. It does nothing for a producer that has no quota.
func (l *Ledger) update(producer string, change func(*account)) {
	settings := l.config.Now()
	if len(settings.Quotas) == 0 {
		return
	}
	a := l.account(settings, producer)
	if a == nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.catchUp(time.Since(l.started))
	if a.settings != settings {
		a.settings, a.quota = settings, settings.QuotaOf(producer)
	}
	if a.quota != nil {
		change(a)
	}
}

// account returns nil for a producer that has no account and needs none.
func (l *Ledger) account(settings *config.Config, producer string) *account {
	l.mu.RLock()
	found := l.accounts[accountKey{name: producer}]
	l.mu.RUnlock()
	if found != nil {
		return found
	}
	quota := settings.QuotaOf(producer)
	if quota == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	key := accountKey{name: strings.Clone(producer)} // it may be part of a request's much larger text
	// A producer that the config names is not to be crowded out by made-up ones.
	if l.accounts[key] == nil && quota.Producer != producer && !l.makeRoom() {
		key = accountKey{name: quota.Producer, shared: true}
	}
	if l.accounts[key] == nil {
		l.accounts[key] = &account{settings: settings, quota: quota}
	}
	return l.accounts[key]
}

// makeRoom forgets the producers that have their whole allowance, as a new account does.
func (l *Ledger) makeRoom() bool {
	if now := time.Since(l.started); len(l.accounts) >= maxAccounts && now-l.swept >= time.Second {
		l.swept = now
		maps.DeleteFunc(l.accounts, func(_ accountKey, a *account) bool {
			a.mu.Lock()
			defer a.mu.Unlock()
			a.catchUp(time.Since(l.started))
			return a.records == 0 && a.bytes == 0
		})
	}
	return len(l.accounts) < maxAccounts
}

// account is what one producer has used, and what the passing of time has not yet paid back.
type account struct {
	mu sync.Mutex
	// quota is the producer's under settings, and may be nil after a reload.
	settings       *config.Config
	quota          *config.Quota
	records, bytes float64
	at             time.Duration
}

func (a *account) catchUp(now time.Duration) {
	var rates config.Quota
	if a.quota != nil {
		rates = *a.quota
	}
	seconds := (now - a.at).Seconds()
	a.at, a.records, a.bytes = now, drained(a.records, rates.RecordsPerSecond, seconds), drained(a.bytes, rates.BytesPerSecond, seconds)
}

func (a *account) count(usage Usage) {
	a.records += float64(usage.Records)
	a.bytes += float64(usage.Bytes)
}

func drained(used, rate, seconds float64) float64 {
	if rate == 0 {
		return 0
	}
	return max(used-rate*seconds, 0)
}

func (a *account) refusal(producer string, usage Usage) error {
	q := a.quota
	seconds, rate, unit := wait(a.records, usage.Records, q.RecordsPerSecond, q.BurstSeconds()), q.RecordsPerSecond, "records"
	if forBytes := wait(a.bytes, usage.Bytes, q.BytesPerSecond, q.BurstSeconds()); forBytes > seconds {
		seconds, rate, unit = forBytes, q.BytesPerSecond, "bytes"
	}
	if seconds <= 0 {
		return nil
	}
	const longest = 1e9 // seconds; a Duration holds little more
	return &problem.Error{
		Kind:       problem.OverQuota,
		Detail:     fmt.Sprintf("producer %q is over its quota of %.12g %s a second; try again in %.3f s", producer, rate, unit, seconds),
		RetryAfter: time.Duration(min(seconds, longest) * float64(time.Second)),
	}
}

// wait returns the seconds until wanted will pass, if nothing else is sent meanwhile.
func wait(used float64, wanted int, rate, burstSeconds float64) float64 {
	if rate == 0 {
		return 0
	}
	return (used - max(rate*burstSeconds-float64(wanted), 0)) / rate
}
