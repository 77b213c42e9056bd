package config

import (
	"fmt"
	"net/netip"
	"net/url"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// OIDC says whose bearer tokens are accepted, and what they are good for.
type OIDC struct {
	Issuer    string       `yaml:"issuer"`     // Required. Exactly the tokens' `iss`, with its final slash if it has one.
	Audience  string       `yaml:"audience"`   // Required. It must be in a token's `aud`.
	JWKSURL   string       `yaml:"jwks_url"`   // Where the signing keys are. By default, discovery finds them.
	CAFile    string       `yaml:"ca_file"`    // PEM authorities to trust for the provider, in place of the system's.
	NameClaim Claim        `yaml:"name_claim"` // The claim that names the caller: `sub` by default.
	Grants    []ClaimGrant `yaml:"grants"`
	Console   OIDCClient   `yaml:"console"`
}

// OIDCClient is the console's registration at the provider.
type OIDCClient struct {
	ClientID     string   `yaml:"client_id"`     // The console's id at the provider. It turns on single sign-on.
	ClientSecret Secret   `yaml:"client_secret"` // Leave it out for a public client.
	Scopes       []string `yaml:"scopes"`        // Asked for besides `openid`: `profile` and `email` by default.
	RedirectURL  string   `yaml:"redirect_url"`  // The console's callback address. By default, it is made from the request.
}

// ClaimGrant gives a role and topics to the tokens whose claim has a value.
type ClaimGrant struct {
	Claim  Claim    `yaml:"claim"`  // A claim's whole name, or a JSON Pointer to a nested claim.
	Value  string   `yaml:"value"`  // What the claim must equal, or hold if it is a list.
	Role   Role     `yaml:"role"`   // `producer`, `consumer` or `operator`.
	Topics []string `yaml:"topics"` // The granted topics, by name or glob.
	Name   string   `yaml:"name"`   // Replaces the name from the token. Only this lets a token share a name with an API key.
}

// Claim is a claim's whole name, dots and all, or a JSON Pointer to a nested one.
type Claim string

// Pointer returns where the claim is in a token's payload.
func (c Claim) Pointer() jsontext.Pointer {
	if strings.HasPrefix(string(c), "/") {
		return jsontext.Pointer(c)
	}
	return jsontext.Pointer("").AppendToken(string(c))
}

// Enabled reports whether the config has the section.
func (o *OIDC) Enabled() bool { return !reflect.ValueOf(*o).IsZero() }

func (f *file) checkOIDC(o *OIDC) {
	const section = "auth.oidc"
	f.checkProviderURL(section+".issuer", o.Issuer)
	if o.JWKSURL != "" {
		f.checkProviderURL(section+".jwks_url", o.JWKSURL)
	}
	if o.Audience == "" {
		f.report(section+".audience", "is required: without it, a token made for any other service would be accepted")
	}
	trust := ClientTLS{Enabled: true, CAFile: o.CAFile}
	f.checkClientTLS(section, &trust)
	o.CAFile = trust.CAFile
	if o.NameClaim == "" {
		o.NameClaim = "sub"
	}
	f.checkClaim(section+".name_claim", o.NameClaim)
	if len(o.Grants) == 0 {
		f.report(section+".grants", "must say which tokens get which role, as in [{claim: groups, value: sre, role: operator}]")
	}
	for i := range o.Grants {
		f.checkClaimGrant(fmt.Sprintf("%s.grants[%d]", section, i), &o.Grants[i])
	}
	if o.Console.ClientID == "" && !reflect.ValueOf(o.Console).IsZero() {
		f.report(section+".console.client_id", "is required")
	}
	f.checkWebURL(section+".console.redirect_url", o.Console.RedirectURL)
}

func (f *file) checkClaimGrant(section string, grant *ClaimGrant) {
	f.checkClaim(section+".claim", grant.Claim)
	if grant.Value == "" {
		f.report(section+".value", "is required")
	}
	if grant.Name != "" {
		f.checkCallerName(section+".name", grant.Name)
	}
	f.checkGrant(section, grant.Role, &grant.Topics)
}

func (f *file) checkClaim(key string, claim Claim) {
	if claim == "" || !claim.Pointer().IsValid() {
		f.report(key, "must be a claim's name, or a JSON Pointer such as /realm_access/roles")
	}
}

// checkProviderURL wants HTTPS, since whoever can change the provider's replies can sign any token.
func (f *file) checkProviderURL(key, text string) {
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || address.User != nil ||
		address.Scheme != "https" && (address.Scheme != "http" || !IsLocalName(address.Hostname())) {
		f.report(key, "must be an https:// URL with no user in it; http:// is only for a local name, such as localhost")
	}
}

// IsLocalName reports whether a host is loopback, or has a name that nobody can register
// in public DNS: a name without a dot, as containers have, or one under a reserved domain.
func IsLocalName(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback()
	}
	return slices.Contains([]string{"", ".localhost", ".internal", ".local", ".test"}, path.Ext(host))
}
