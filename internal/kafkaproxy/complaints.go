package kafkaproxy

import (
	"log/slog"
	"sync"
	"time"
)

// complaints bounds the log lines that clients can cause. A client that retries must not crowd out the line about another.
type complaints struct {
	logger *slog.Logger

	mu     sync.Mutex
	logged map[[2]string]bool
	since  time.Time
}

// log writes a message once in a period for each thing that it is about.
func (c *complaints) log(about, message string, details ...any) {
	const period, mostLines = 10 * time.Second, 50
	key := [2]string{about, message}
	c.mu.Lock()
	if time.Since(c.since) > period {
		c.logged, c.since = map[[2]string]bool{}, time.Now()
	}
	isNew := !c.logged[key] && len(c.logged) < mostLines
	if isNew {
		c.logged[key] = true
	}
	c.mu.Unlock()
	if isNew {
		c.logger.Warn(message, details...)
	}
}
