package access

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/config"
	"schemagate/internal/jsonpointer"
	"schemagate/internal/problem"
)

// tokenPrefix starts every name that comes from a token. Without it, someone who can choose
// their name at the provider could take over a key's team, quota and idempotency keys.
const tokenPrefix = "oidc:"

// callerOfClaims takes the role and name of the first grant that matches, and
// the topics of all that match with that role.
func callerOfClaims(claims jsontext.Value, settings *config.OIDC) (*Caller, error) {
	caller := &Caller{}
	for _, grant := range settings.Grants {
		if !slices.Contains(valuesOf(claims, grant.Claim), grant.Value) {
			continue
		}
		if caller.Role == "" {
			caller.Role, caller.Name = grant.Role, grant.Name
		}
		if caller.Role == grant.Role {
			caller.Topics = append(caller.Topics, grant.Topics...)
		}
	}
	if caller.Role == "" {
		return nil, problem.Forbidden.New("the token is valid, but no entry of auth.oidc.grants matches its claims, so it has no role")
	}
	caller.granted = config.NewPatterns(caller.Topics)
	if caller.Name != "" {
		return caller, nil
	}
	name := cmp.Or(valuesOf(claims, settings.NameClaim)...)
	if caller.Name = tokenPrefix + name; name == "" || !config.IsCallerName(caller.Name) {
		return nil, problem.Unauthenticated.New("the token has no %q claim that can name the caller", settings.NameClaim)
	}
	return caller, nil
}

// valuesOf returns a claim's text, or that of each of its elements.
func valuesOf(claims jsontext.Value, claim config.Claim) (values []string) {
	found := jsonpointer.Find(claims, claim.Pointer())
	if claim.Pointer() == "/email" && slices.Contains(valuesOf(claims, "email_verified"), "false") {
		return nil // anyone can type anyone's address into a sign-up form
	}
	var elements []jsontext.Value
	if json.Unmarshal(found, &elements) != nil {
		elements = []jsontext.Value{found}
	}
	for _, element := range elements {
		switch element.Kind() {
		case 't', 'f', '0':
			values = append(values, string(element))
		case '"':
			text, _ := jsontext.AppendUnquote(nil, element) // bad UTF-8 is replaced, and then matches no grant
			values = append(values, string(text))
		}
	}
	// Only scopes are lists in one string. A group may have a space in its name.
	if at := claim.Pointer(); at == "/scope" || at == "/scp" {
		return strings.Fields(strings.Join(values, " "))
	}
	return values
}
