package jsonschema

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

// Confluent's registry and serializers run patterns in Java, so the schemas in
// it use Java's names for classes.
var javaClasses = map[string]string{
	"Alnum": "[[:alnum:]]", "Alpha": "[[:alpha:]]", "Blank": "[[:blank:]]", "Cntrl": "[[:cntrl:]]",
	"Digit": "[[:digit:]]", "Graph": "[[:graph:]]", "Lower": "[[:lower:]]", "Print": "[[:print:]]",
	"Punct": "[[:punct:]]", "Space": "[[:space:]]", "Upper": "[[:upper:]]", "XDigit": "[[:xdigit:]]",

	"IsAlphabetic": `[\p{L}\p{Nl}\p{Mn}\p{Mc}]`, "IsLowercase": `\p{Ll}`, "IsUppercase": `\p{Lu}`,
	"javaLowerCase": `\p{Ll}`, "javaUpperCase": `\p{Lu}`, "javaDigit": `\p{Nd}`,
	"javaLetter": `\p{L}`, "javaLetterOrDigit": `[\p{L}\p{Nd}]`,
}

var patternToken = regexp.MustCompile(`(?s)\\[pP]\{(\w+)\}(-?)|\\.|\[:\^?[a-z]+:\]|[\[\]]`)

// respellJavaClasses writes classes such as \p{Alnum} and \p{IsLatin} out as
// ranges, which both engines read.
func respellJavaClasses(source string) string {
	inClass := false
	return patternToken.ReplaceAllStringFunc(source, func(token string) string {
		parts := patternToken.FindStringSubmatch(token)
		name, hyphen := parts[1], parts[2]
		if name == "" {
			inClass = token == "[" || inClass && token != "]"
			return token
		}
		ranges, ok := javaRanges(name, token[1] == 'P')
		switch {
		case !ok:
			return token
		case inClass:
			return ranges + strings.Replace(hyphen, "-", `\x2d`, 1)
		}
		return "[" + ranges + "]" + hyphen
	})
}

func javaRanges(name string, negated bool) (string, bool) {
	class, ok := javaClasses[name]
	if property, prefixed := strings.CutPrefix(name, "Is"); !ok && prefixed {
		class = `\p{` + property + `}`
	}
	if class = strings.TrimSuffix(strings.TrimPrefix(class, "["), "]"); class == "" {
		return "", false
	}
	if negated {
		class = "^" + class
	}
	parsed, err := syntax.Parse("["+class+"]", syntax.Perl)
	if err != nil || parsed.Op != syntax.OpCharClass {
		return "", false
	}
	var ranges strings.Builder
	for i := 0; i < len(parsed.Rune); i += 2 {
		fmt.Fprintf(&ranges, `\u{%x}-\u{%x}`, parsed.Rune[i], parsed.Rune[i+1])
	}
	return ranges.String(), true
}
