package config

// ListenerTLS turns the listener to HTTPS.
type ListenerTLS struct {
	CertFile string `yaml:"cert_file"`
	KeyFile  string `yaml:"key_file"`
	// ClientCAFile holds the authorities whose client certificates are accepted.
	ClientCAFile string `yaml:"client_ca_file"`
}

// Enabled reports whether the listener speaks TLS.
func (t ListenerTLS) Enabled() bool { return t.CertFile != "" }

// Metrics says where /metrics is served.
type Metrics struct {
	// Listen is a listener of its own, which asks for no credentials. Empty means the main one.
	Listen string `yaml:"listen"`
	// Profiling adds Go's /debug/pprof/ to that listener.
	Profiling bool `yaml:"profiling"`
}

func (f *file) checkListeners(c *Config) {
	f.checkAddress("listen", c.Listen)
	if c.Metrics.Listen != "" {
		f.checkAddress("metrics.listen", c.Metrics.Listen)
	} else if c.Metrics.Profiling {
		f.report("metrics.profiling", "needs metrics.listen: profiles are never served on the listener that producers reach")
	}
}
