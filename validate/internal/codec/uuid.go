package codec

// hexDigits spares a branch on each character, which random digits would mispredict.
var hexDigits = func() (table [256]byte) {
	for _, c := range "0123456789abcdefABCDEF" {
		table[c] = 1
	}
	return table
}()

// IsUUID reports whether text is 32 hex digits in groups of 8, 4, 4, 4 and 12.
func IsUUID(text []byte) bool {
	if len(text) != 36 || text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-' {
		return false
	}
	var digits byte
	for rest := text; len(rest) >= 4; rest = rest[4:] {
		digits += hexDigits[rest[0]] + hexDigits[rest[1]] + hexDigits[rest[2]] + hexDigits[rest[3]]
	}
	return digits == 32
}
