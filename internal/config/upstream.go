package config

// KafkaSecurity says how connections to brokers are encrypted and signed in.
type KafkaSecurity struct{}

// RegistrySecurity says how requests to the registry are encrypted and signed.
type RegistrySecurity struct{}

func (f *file) checkUpstreamSecurity(*Config) {}
