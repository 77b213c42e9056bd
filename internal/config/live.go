package config

import "sync/atomic"

// Live holds the configuration in force, which a reload replaces whole.
type Live struct{ current atomic.Pointer[Config] }

// NewLive starts with the given configuration.
func NewLive(settings Config) *Live {
	live := new(Live)
	live.Replace(settings)
	return live
}

// Now returns the configuration in force. Nobody may change it. Work that needs
// two settings to agree reads them from one call's result.
func (l *Live) Now() *Config { return l.current.Load() }

// Replace puts another configuration in force.
func (l *Live) Replace(settings Config) { l.current.Store(&settings) }
