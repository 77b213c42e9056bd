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
	Issuer   string `yaml:"issuer"`
	Audience string `yaml:"audience"`
	// JWKSURL is where the signing keys are, in place of where discovery says.
	JWKSURL string `yaml:"jwks_url"`
	// CAFile holds the provider's authorities, in place of the system's.
	CAFile string `yaml:"ca_file"`
	// NameClaim names the caller. Loading makes it "sub" if it is left out.
	NameClaim Claim        `yaml:"name_claim"`
	Grants    []ClaimGrant `yaml:"grants"`
	Console   OIDCClient   `yaml:"console"`
}

// OIDCClient is the console as the provider knows it. Without an id, the console offers no single sign-on.
type OIDCClient struct {
	ClientID     string `yaml:"client_id"`
	ClientSecret Secret `yaml:"client_secret"`
	// Scopes are asked for beside openid.
	Scopes []string `yaml:"scopes"`
	// RedirectURL is for a console that cannot tell its own address from a request.
	RedirectURL string `yaml:"redirect_url"`
}

// ClaimGrant gives a role and topics to the tokens whose claim has a value.
type ClaimGrant struct {
	Claim  Claim    `yaml:"claim"`
	Value  string   `yaml:"value"`
	Role   Role     `yaml:"role"`
	Topics []string `yaml:"topics"`
	// Name replaces the name from the token. It is the only way for a token to go by a key's name.
	Name string `yaml:"name"`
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

// IsLocalName reports whether a host is loopback, or has a name that no stranger
// can own in public DNS: one word, as containers have, or under a reserved domain.
func IsLocalName(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback()
	}
	return slices.Contains([]string{"", ".localhost", ".internal", ".local", ".test"}, path.Ext(host))
}
