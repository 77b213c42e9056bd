package config

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// withHashes fills in HASH and EMPTY.
var withHashes = strings.NewReplacer("HASH", fmt.Sprintf("%x", sha256.Sum256([]byte("k"))), "EMPTY", fmt.Sprintf("%x", sha256.Sum256(nil)))

func TestAuthMistakesGiveTheirLineAndNoSecret(t *testing.T) {
	const (
		keys     = "auth:\n  keys:\n    - "
		operator = "{name: a, sha256: HASH, role: operator}"
		oidc     = "auth:\n  oidc:\n    issuer: https://id.example\n    audience: gateway\n"
		grants   = "    grants: [{claim: groups, value: sre, role: operator}]\n"
	)
	for text, want := range map[string]string{
		keys + "{name: a, sha256: sgk_SECRET, role: operator}":             "line 3: auth.keys[0].sha256 must be the 64 hex digits",
		keys + "{name: a, sha256: abcd, role: operator}":                   "line 3: auth.keys[0].sha256 must be the 64 hex digits",
		keys + "{name: a, key: sgk_SECRET, role: operator}":                `line 3: unknown key "auth.keys[0].key"`,
		keys + "{name: a, sgk_SECRET}":                                     "line 3: auth.keys[0] has text that is not a key with a value",
		"kafka: {sasl: {username: a, password:SECRET}}":                    "line 1: kafka.sasl has text that is not a key with a value",
		"registry: {credentials: {username: a, password: my,SECRET}}":      "line 1: registry.credentials has text that is not a key",
		keys + "sgk_SECRET":                                                "line 3: auth.keys[0] must be a mapping",
		keys + "{name: a, sha256: EMPTY, role: operator}":                  "line 3: auth.keys[0].sha256 is the hash of an empty key",
		keys + operator + "\n    - " + operator:                            "line 4: auth.keys[1].sha256 is the same as that of auth.keys[0]",
		keys + "{sha256: HASH, role: operator}":                            "line 3: auth.keys[0].name must be text",
		keys + "{name: a, sha256: HASH, role: admin, topics: [a]}":         "line 3: auth.keys[0].role must be one of",
		keys + "{name: a, sha256: HASH, role: producer}":                   "line 3: auth.keys[0].topics must list the topics",
		keys + "{name: a, sha256: HASH, role: operator, topics: }":         "line 3: auth.keys[0].topics must list the topics",
		keys + "{name: a, sha256: HASH, role: producer, topics: ['a[']}":   "line 3: auth.keys[0].topics[0] must be one topic's name, or a valid glob",
		keys + "{name: a, sha256: HASH, role: producer, topics: ['a, b']}": "line 3: auth.keys[0].topics[0] must be one topic's name",
		keys + operator + "\n  disabled: true":                             "line 4: auth.disabled cannot be true beside keys",
		"auth: {keys: []}":                                                 "line 1: auth must have keys",
		"auth: {}":                                                         "line 1: auth must have keys",
		"auth:\n  # keys: []":                                              "line 1: auth must have keys",
		"auth: {oidc: }":                                                   "line 1: auth must have keys",
		"auth: {certificates: [{name: a, cn: a, role: operator}]}":         "line 1: auth.certificates needs tls.client_ca_file",
		"auth: {certificates: [{name: a, role: operator}]}":                "line 1: auth.certificates[0] needs either a cn or a san",
		"auth: {oidc: {issuer: 'https://id.example'}}":                     "line 1: auth.oidc.audience is required",
		"auth: {oidc: {issuer: 'http://id.example'}}":                      "line 1: auth.oidc.issuer must be an https:// URL",
		oidc: "line 2: auth.oidc.grants must say",
		oidc + grants + "    jwks_url: https://a:SECRET@id.example/keys": "line 6: auth.oidc.jwks_url must be an https:// URL with no user",
		oidc + grants + "    ca_file: missing.pem":                       "auth.oidc cannot be used",
		oidc + grants + "    name_claim: /a~2":                           "line 6: auth.oidc.name_claim must be a claim's name",
		oidc + grants + "    console: {client_secret: SECRET}":           "line 6: auth.oidc.console.client_id is required",
		oidc + "    grants: [{claim: groups, role: operator}]":           "line 5: auth.oidc.grants[0].value is required",
		oidc + "    grants: [{claim: groups, value: a, role: consumer}]": "line 5: auth.oidc.grants[0].topics must list",
	} {
		base := Default()
		base.Auth.Disabled = true // as in gateway dev, where none of these may leave the gateway open
		_, err := Parse("gateway.yaml", []byte(withHashes.Replace(text)), base)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestCallersInTheFileCloseAnOpenBase(t *testing.T) {
	for text, wantOpen := range map[string]bool{
		"": true, "auth: {hosts: [a.example]}": true,
		"auth: {keys: [{name: a, sha256: HASH, role: operator}]}":                                                                 false,
		"auth: {oidc: {issuer: 'http://keycloak:8080/realms/a', audience: a, grants: [{claim: a, value: true, role: operator}]}}": false,
	} {
		base := Default()
		base.Auth.Disabled = true
		if got, err := Parse("gateway.yaml", []byte(withHashes.Replace(text)), base); err != nil || got.Auth.Disabled != wantOpen {
			t.Errorf("%q: disabled is %v, with error %v", text, got.Auth.Disabled, err)
		}
	}
}

func TestOnlyAnOperatorIsGrantedEveryTopicByOmission(t *testing.T) {
	for topics, want := range map[string][]string{"": {"*"}, "topics: []": {}, "topics: ['a.[b-d]?']": {"a.[b-d]?"}} {
		text := withHashes.Replace("auth: {keys: [{name: a, sha256: HASH, role: operator, " + topics + "}]}")
		if got := parse(t, text).Auth.Keys[0].Topics; !slices.Equal(got, want) {
			t.Errorf("%q grants %q, want %q", topics, got, want)
		}
	}
}

func TestLocalNamesAreThoseThatNoStrangerCanOwn(t *testing.T) {
	for host, want := range map[string]bool{
		"keycloak": true, "::1": true, "app.localhost": true, "host.docker.internal": true, "id.auth.svc.cluster.local": true, "shop.test": true,
		"10.0.0.1": false, "example.com": false, "localhost.example.com": false, "example.com.": false, "a.latest": false,
	} {
		if IsLocalName(host) != want {
			t.Errorf("%s: want %v", host, want)
		}
	}
}
