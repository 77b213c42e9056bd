// Package registry reads a Confluent-compatible Schema Registry and keeps its
// schemas compiled. A cached schema is served without waiting, refreshed in the
// background within a request budget, and kept through an outage. Only
// Register changes the registry, and a running gateway never calls it.
//
// A call fails with ErrNotFound, ErrUnavailable or an *UnusableError, and
// Register also with a *RefusedError. One whose context ends first gets an error
// that matches both ErrUnavailable and the context's own.
package registry

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
)

const (
	defaultRefresh           = 30 * time.Second
	defaultRequestsPerSecond = 40
	// tableLimit is how many items each of the cache's tables holds.
	tableLimit = 10_000
)

// Config says where the registry is and how hard it may be asked.
type Config struct {
	// URL may hold a user and password, which are sent as basic authentication
	// and never shown in errors or logs.
	URL string
	// Refresh is how long a change in the registry may go unnoticed while the
	// budget suffices. Zero means 30 seconds.
	Refresh time.Duration
	// RequestsPerSecond is the budget for all requests together. Two seconds'
	// worth may be spent at once. Zero means 40.
	RequestsPerSecond float64
	// HTTPClient is optional, and the place for TLS settings and tokens.
	HTTPClient *http.Client
	// Backup is optional. It answers for what is not cached while the registry is
	// away, and for latest versions also while more is asked for than the budget allows.
	Backup Backup
	// Logger is optional.
	Logger *slog.Logger
}

// Cache serves compiled schemas from one registry. It is safe for concurrent use.
type Cache struct {
	client  *client
	refresh time.Duration
	logger  *slog.Logger

	// Absent subjects and failures have tables of their own, so that made-up
	// names never push a real schema out.
	entries    table[key, *entry]
	absent     table[key, *entry]
	failures   table[string, failure]
	numbers    table[alias, pin]
	compiled   table[schemaKey, *compilation]
	references table[key, fetchedReference]
	guids      table[string, *Schema]
	watches    table[string, *watch]
	listing    atomic.Pointer[listing]
	flights    singleflight.Group

	// Each of these is one place in the queue for spare requests. See awaitSpareIn.
	repeatLooks, unknownLooks, chores *semaphore.Weighted

	backup       backup
	restorations rate.Sometimes
	// absenceRestored says that a "no" from the backup awaits the registry's word.
	absenceRestored atomic.Bool

	// A request draws a ticket before it is sent, and so does an invalidation.
	// Tickets keep a slow, old answer from replacing a newer one.
	tickets         atomic.Uint64
	lastInvalidated atomic.Uint64

	// mu orders changes to entries. Reading a cached schema does not take it.
	mu       sync.Mutex
	lifetime context.Context
	stop     context.CancelFunc
	workers  sync.WaitGroup
}

// New returns a cache and starts its background refresh. It does not need the
// registry to be up. Call Close when done.
func New(config Config) (*Cache, error) {
	if config.Refresh < 0 {
		return nil, errors.New("the registry's refresh time must not be negative")
	}
	if !(config.RequestsPerSecond >= 0) {
		return nil, errors.New("the registry's requests per second must not be negative")
	}
	logger := cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	budget := newBudget(cmp.Or(config.RequestsPerSecond, defaultRequestsPerSecond))
	client, err := newClient(config.URL, config.HTTPClient, budget, logger)
	if err != nil {
		return nil, err
	}
	c := &Cache{client: client, refresh: cmp.Or(config.Refresh, defaultRefresh), logger: logger, backup: backup{config.Backup}}
	c.repeatLooks, c.unknownLooks, c.chores = semaphore.NewWeighted(1), semaphore.NewWeighted(1), semaphore.NewWeighted(1)
	c.restorations.Interval = time.Minute
	c.lifetime, c.stop = context.WithCancel(context.Background())
	c.workers.Go(c.refreshUntilClosed)
	c.workers.Go(c.refreshAbsentUntilClosed)
	c.workers.Go(c.findAliasesUntilClosed)
	c.workers.Go(c.auditUntilClosed)
	return c, nil
}

// Close stops all requests and waits for them. Cached schemas are still served.
func (c *Cache) Close() {
	c.mu.Lock()
	c.stop()
	c.mu.Unlock()
	c.workers.Wait()
	c.client.close()
}

// Ping reports whether the registry answers. Its result is at most a second old.
func (c *Cache) Ping(ctx context.Context) error {
	_, err := c.subjects(ctx)
	return err
}

// Invalidate makes the next call for a subject ask the registry. If the
// registry does not answer, that call still gets what is cached.
func (c *Cache) Invalidate(subject string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.markStale(func(k key) bool { return k.subject == subject })
}

// markStale also drops all that came from the backup, which may be older than
// whatever has changed. It needs c.mu.
func (c *Cache) markStale(matches func(key) bool) {
	ticket := c.tickets.Add(1)
	c.lastInvalidated.Store(ticket)
	c.dropRestored()
	for _, entries := range []*table[key, *entry]{&c.entries, &c.absent} {
		for k, e := range entries.all {
			if matches(k) {
				e.staleSince.Store(ticket)
			}
		}
	}
}
