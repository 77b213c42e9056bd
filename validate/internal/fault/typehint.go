package fault

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// hintAtType recognises the usual slips behind a wrong type.
func hintAtType(v Violation, got jsontext.Value, expected []string) Violation {
	wants := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(expected, name) })
	}
	switch kind := got.Kind(); {
	case kind == 'n' && v.Path != "":
		return Hinted(v, "null is not allowed here: send a value, or leave the field out if it is optional")
	case kind == '"':
		if hinted, ok := hintAtQuotes(v, got, wants); ok {
			return hinted
		}
	case (kind == '0' || kind == 't' || kind == 'f') && wants("string"):
		return HintedWithValue(v, `send "`+v.Got+`" in quotes`, "send it in quotes")
	case kind == '0' && wants("integer"):
		return Hinted(v, "send a whole number")
	case kind == '0' && wants("boolean"):
		return Hinted(v, "send true or false")
	case kind == '[' && v.Path == "" && wants("object"):
		return Hinted(v, "to send an array of records, add ?split=true")
	}
	if wants("array") {
		return Hinted(v, "put it in [ ], even if there is only one")
	}
	return Hinted(v, "it is "+withArticle(jsonTypeName(got.Kind()))+": send "+withArticle(v.Expected))
}

// hintAtQuotes recognises a right value that was sent inside a string.
func hintAtQuotes(v Violation, quoted []byte, wants func(...string) bool) (Violation, bool) {
	text, _ := jsontext.AppendUnquote(nil, quoted) // It was read as JSON before.
	inner := jsontext.Value(text)
	kind := inner.Kind()
	isScalar := kind == '0' && (wants("number") || wants("integer") && !bytes.ContainsAny(text, ".eE")) ||
		(kind == 't' || kind == 'f') && wants("boolean") || kind == 'n' && wants("null")
	switch { // Validity is asked last, since the library is slow to say no.
	case isScalar && inner.IsValid():
		return HintedWithValue(v, "send "+Clip(text, maxGotBytes)+" without quotes", "send it without quotes"), true
	case (kind == '{' && wants("object") || kind == '[' && wants("array")) && inner.IsValid():
		return Hinted(v, "it is JSON inside a string: encode it once, not twice"), true
	}
	return v, false
}

func jsonTypeName(kind jsontext.Kind) string {
	switch kind {
	case 't', 'f':
		return "boolean"
	case '"':
		return "string"
	case '0':
		return "number"
	case '{':
		return "object"
	case '[':
		return "array"
	}
	return "null"
}
