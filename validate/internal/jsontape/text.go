package jsontape

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

// Text is read a word of eight bytes at a time. These are words with a bit set in each byte.
const ones, highBits = 0x0101010101010101, 0x8080808080808080

// plainBytes counts the bytes of a word that come before any quote, backslash, control or non-ASCII byte.
func plainBytes(word uint64) int {
	// Each subtraction sets a byte's high bit if that byte is one sought.
	// A borrow can set it in later bytes too, but only the first counts.
	return bits.TrailingZeros64((word|(word-ones*' ')|((word^ones*'"')-ones)|((word^ones*'\\')-ones))&highBits) / 8
}

// skipPlainText finds the next quote, backslash, control or non-ASCII byte.
func skipPlainText(source []byte, at int) int {
	for ; at+8 <= len(source); at += 8 {
		if count := plainBytes(binary.LittleEndian.Uint64(source[at:])); count < 8 {
			return at + count
		}
	}
	for at < len(source) && isPlain[source[at]] {
		at++
	}
	return at
}

var isPlain = func() (plain [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		plain[c] = c != '"' && c != '\\'
	}
	return plain
}()

// readText reads the rest of the string whose quote is at start, and which is plain before at.
// If it has escapes, its content is what readText has appended to t.unescaped.
func (t *Tape) readText(start, at int) (content []byte, escaped bool, end int) {
	source, plainEnd := t.source, at
	for at < len(source) && source[at] >= utf8.RuneSelf {
		for at++; at < len(source) && source[at] >= utf8.RuneSelf; {
			at++
		}
		at = skipPlainText(source, at)
	}
	switch c := t.byteAt(at); {
	case c < ' ' || at > plainEnd && !utf8.Valid(source[plainEnd:at]):
		return nil, false, refused
	case c == '"':
		return source[start+1 : at], false, at + 1
	}
	from := len(t.unescaped)
	t.unescaped, end = unescape(append(t.unescaped, source[start+1:at]...), source, at)
	return t.unescaped[from:], true, end
}

// unescape appends the rest of a string. Avro's bytes come as strings that are mostly escapes,
// on which a general decoder takes several times as long.
func unescape(dst, source []byte, at int) (_ []byte, end int) {
	for at < len(source) {
		if at+8 <= len(source) {
			// All of the word is copied, and only its plain bytes are kept.
			word := binary.LittleEndian.Uint64(source[at:])
			count, length := plainBytes(word), len(dst)
			dst = binary.LittleEndian.AppendUint64(dst, word)[:length+count]
			if at += count; count == 8 {
				continue
			}
		}
		r, size := rune(source[at]), 1
		switch {
		case r == '\\':
			r, size = readEscape(source[at:])
		case r == '"':
			return dst, at + 1
		case r >= utf8.RuneSelf:
			if r, size = utf8.DecodeRune(source[at:]); size == 1 {
				return dst, refused
			}
		case r < ' ':
			return dst, refused
		}
		if r < 0 {
			return dst, refused
		}
		dst, at = utf8.AppendRune(dst, r), at+size
	}
	return dst, refused
}

// readEscape returns a negative rune for a malformed escape, or for half of a surrogate pair.
func readEscape(text []byte) (r rune, size int) {
	const unitSize = len(`\u0000`)
	if r = codeUnit(text); r < 0 {
		if len(text) < 2 {
			return -1, 0
		}
		i := slices.Index([]byte(`"\/bfnrt`), text[1])
		if i < 0 {
			return -1, 0
		}
		return rune("\"\\/\b\f\n\r\t"[i]), 2
	}
	if !utf16.IsSurrogate(r) {
		return r, unitSize
	}
	if r = utf16.DecodeRune(r, codeUnit(text[unitSize:])); r == utf8.RuneError {
		return -1, 0
	}
	return r, 2 * unitSize
}

// codeUnit reads \u and four hex digits. It is negative if text does not start so.
func codeUnit(text []byte) rune {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	return hexValue[text[2]]<<12 | hexValue[text[3]]<<8 | hexValue[text[4]]<<4 | hexValue[text[5]]
}

// hexValue is -1 for a byte that is no hex digit.
var hexValue = func() (values [256]rune) {
	for c := range values {
		values[c] = -1
	}
	for value := range rune(16) {
		values["0123456789abcdef"[value]], values["0123456789ABCDEF"[value]] = value, value
	}
	return values
}()
