package gatewaytest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"schemagate/internal/config"
)

// Key returns an entry of auth.keys, in YAML's flow style, whose key is KeyOf(name).
func Key(name string, role config.Role, topics ...string) string {
	list, _ := json.Marshal(append([]string{}, topics...)) // strings always marshal
	return fmt.Sprintf(`{name: %q, sha256: "%x", role: %s, topics: %s}`, name, sha256.Sum256([]byte(KeyOf(name))), role, list)
}

// KeyOf returns the key of an entry made by Key.
func KeyOf(name string) string { return "key-of-" + name }

// As returns the header that sends KeyOf(name).
func As(name string) string { return "Authorization: Bearer " + KeyOf(name) }

// Routes lists the router's routes, each as "METHOD /path/:parameter".
func (g *Gateway) Routes() (routes []string) {
	for _, route := range g.running.Routes() {
		routes = append(routes, route.Method+" "+route.Path)
	}
	return routes
}
