package split

import (
	"encoding/binary"
	"math/bits"
)

// skim returns the offset after the array or object that starts at an offset, or -1 if that never
// ends. It only counts brackets outside strings, so its answer is right only for text that is JSON.
// That takes much less time than checking the text.
func skim(text []byte, at int) (end int) {
	for depth, inString := 0, false; ; at++ {
		var oddQuotes bool
		if at, oddQuotes = nextMark(text, at); at >= len(text) {
			return -1
		}
		switch inString = inString != oddQuotes; text[at] {
		case '\\':
			at++ // The escaped byte may be a quote.
		case '{', '[':
			if !inString {
				depth++
			}
		case '}', ']':
			if !inString {
				if depth--; depth == 0 {
					return at + 1
				}
			}
		}
	}
}

// nextMark finds the next of [ \ ] { | }, which are neighbours in ASCII. It also reports whether an
// odd number of quotes comes before that. It looks at eight bytes at a time.
func nextMark(text []byte, at int) (mark int, oddQuotes bool) {
	const ones, lowBits, highBits = 0x0101010101010101, 0x7F7F7F7F7F7F7F7F, 0x8080808080808080
	var allQuotes uint64 // Only whether it has an odd number of bits matters.
	for ; at+8 <= len(text); at += 8 {
		// Each sum sets the high bit of the bytes that are at least a bound. No sum carries into the next byte.
		word := binary.LittleEndian.Uint64(text[at:])
		low, ascii := word&lowBits, ^word&highBits
		quotes := ascii &^ ((low ^ ones*'"') + lowBits)
		folded := low | ones*('{'-'[')
		if marks := ascii & (folded + ones*(0x80-'{')) &^ (folded + ones*(0x80-'~')); marks != 0 {
			return at + bits.TrailingZeros64(marks)/8, bits.OnesCount64(allQuotes^quotes&(marks^(marks-1)))%2 == 1
		}
		allQuotes ^= quotes
	}
	oddQuotes = bits.OnesCount64(allQuotes)%2 == 1
	for ; at < len(text) && (text[at]|('{'-'['))-'{' > '}'-'{'; at++ {
		oddQuotes = oddQuotes != (text[at] == '"')
	}
	return at, oddQuotes
}
