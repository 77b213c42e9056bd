package config

import (
	"sync/atomic"
	"time"
)

// Live holds the configuration in force, which a reload replaces whole.
type Live struct{ current atomic.Pointer[edition] }

type edition struct {
	settings Config
	since    time.Time
	replaced chan struct{}
}

// NewLive starts with the given configuration.
func NewLive(settings Config) *Live {
	live := new(Live)
	live.Replace(settings)
	return live
}

// Now returns the configuration in force. Nobody may change it. Work that needs
// two settings to agree reads them from one call's result.
func (l *Live) Now() *Config { return &l.current.Load().settings }

// Watch is Now, with a channel that is closed once that configuration has been replaced.
func (l *Live) Watch() (*Config, <-chan struct{}) {
	current := l.current.Load()
	return &current.settings, current.replaced
}

// Since returns when the configuration came into force.
func (l *Live) Since() time.Time { return l.current.Load().since }

// Replace puts another configuration in force.
func (l *Live) Replace(settings Config) {
	settings.buildIndexes()
	if old := l.current.Swap(&edition{settings, time.Now(), make(chan struct{})}); old != nil {
		close(old.replaced)
	}
}
