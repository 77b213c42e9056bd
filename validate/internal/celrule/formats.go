package celrule

import (
	"net/mail"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// formatFunctions declares the checks on strings that Confluent's rules have.
func formatFunctions() []cel.EnvOption {
	return []cel.EnvOption{
		formatFunction("isEmail", isEmail),
		formatFunction("isHostname", isHostname),
		formatFunction("isIpv4", func(text string) bool { return ipAddress(text).Is4() }),
		formatFunction("isIpv6", func(text string) bool { return ipAddress(text).Is6() }),
		formatFunction("isUri", func(text string) bool { uri := uriReference(text); return uri != nil && uri.IsAbs() }),
		formatFunction("isUriRef", func(text string) bool { return uriReference(text) != nil }),
		formatFunction("isUuid", uuid.MatchString),
	}
}

// formatFunction declares both text.name() and name(text).
func formatFunction(name string, accepts func(string) bool) cel.EnvOption {
	binding := cel.UnaryBinding(func(text ref.Val) ref.Val { return types.Bool(accepts(textOf(text))) })
	parameters := []*cel.Type{cel.StringType}
	return cel.Function(name,
		cel.MemberOverload("string_"+name, parameters, cel.BoolType, binding),
		cel.Overload(name+"_string", parameters, cel.BoolType, binding))
}

var (
	uuid          = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
	hostnameLabel = regexp.MustCompile(`^[[:alnum:]]([[:alnum:]-]{0,61}[[:alnum:]])?$`)
)

func isEmail(text string) bool {
	const maxAddress, maxLocalPart = 254, 64
	if len(text) > maxAddress {
		return false
	}
	parsed, err := mail.ParseAddress(text)
	local, host, _ := strings.Cut(text, "@")
	return err == nil && parsed.Address == text && len(local) <= maxLocalPart && isHostname(host)
}

func isHostname(text string) bool {
	const maxLength = 253
	if text = strings.TrimSuffix(text, "."); len(text) > maxLength {
		return false
	}
	numeric := false
	for label := range strings.SplitSeq(text, ".") {
		if !hostnameLabel.MatchString(label) {
			return false
		}
		numeric = strings.Trim(label, "0123456789") == ""
	}
	return !numeric
}

// ipAddress returns the zero address, of neither version, for any other text.
func ipAddress(text string) netip.Addr {
	address, _ := netip.ParseAddr(text)
	return address
}

func uriReference(text string) *url.URL {
	uri, err := url.Parse(text)
	if err != nil || strings.ContainsAny(text, " \"<>\\^`{|}") {
		return nil
	}
	return uri
}
