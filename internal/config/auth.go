package config

// Auth says who may call the gateway.
type Auth struct {
	Disabled bool  `yaml:"disabled"`
	Keys     []Key `yaml:"keys"`
}

// Key is one API key. Two keys may share a name, so that one can replace the other.
type Key struct {
	Name string `yaml:"name"`
	// SHA256 is the hex of the key's hash. The key itself is never stored.
	SHA256 string `yaml:"sha256"`
	Role   Role   `yaml:"role"`
	// Topics are names or globs.
	Topics []string `yaml:"topics"`
}

// Role says what a caller may do on the topics granted to it.
type Role string

// The roles.
const (
	Producer Role = "producer"
	Consumer Role = "consumer"
	Operator Role = "operator"
)

func (f *file) checkAuth(c *Config) {
	if !c.Auth.Disabled {
		f.report("auth", "must be {disabled: true}: the gateway does not identify its callers, so anyone who can reach it can produce and read")
	}
}
