package jsontape

// Reading a record is most of the cost of checking it, and filling the tape
// from a general tokenizer takes over twice as long as this scanner. Each scan
// function takes the offset of a value's first byte, and returns the offset
// after its last, or refused.
const refused = -1

func (t *Tape) scanValue(at, depth int) int {
	if at >= len(t.source) {
		return refused
	}
	switch t.source[at] {
	case '"':
		return t.scanString(at)
	case '{':
		return t.scanObject(at, depth+1)
	case '[':
		return t.scanArray(at, depth+1)
	case 't':
		return t.scanLiteral(at, True, "true")
	case 'f':
		return t.scanLiteral(at, False, "false")
	case 'n':
		return t.scanLiteral(at, Null, "null")
	}
	return t.scanNumber(at)
}

func (t *Tape) scanObject(at, depth int) int {
	if depth > t.limits.Nesting {
		return refused
	}
	index := t.add(Object, at, at)
	if at = t.skipSpace(at + 1); t.byteAt(at) == '}' {
		return t.close(index, at, 0)
	}
	var names nameFilter
	for size := 1; ; size++ {
		if t.byteAt(at) != '"' {
			return refused
		}
		start := at
		if at = t.scanString(at); at == refused {
			return refused
		}
		t.longestName = max(t.longestName, at-start)
		names.note(t, index)
		if at = t.skipSpace(at); t.byteAt(at) != ':' {
			return refused
		}
		if at = t.scanValue(t.skipSpace(at+1), depth); at == refused {
			return refused
		}
		if at = t.skipSpace(at); t.byteAt(at) == '}' {
			return t.close(index, at, size)
		} else if t.byteAt(at) != ',' {
			return refused
		}
		at = t.skipSpace(at + 1)
	}
}

func (t *Tape) scanArray(at, depth int) int {
	if depth > t.limits.Nesting {
		return refused
	}
	index := t.add(Array, at, at)
	if at = t.skipSpace(at + 1); t.byteAt(at) == ']' {
		return t.close(index, at, 0)
	}
	for size := 1; ; size++ {
		if at = t.scanValue(at, depth); at == refused {
			return refused
		}
		if at = t.skipSpace(at); t.byteAt(at) == ']' {
			return t.close(index, at, size)
		} else if t.byteAt(at) != ',' {
			return refused
		}
		at = t.skipSpace(at + 1)
	}
}

func (t *Tape) scanString(start int) int {
	at := skipPlainText(t.source, start+1)
	if t.byteAt(at) == '"' {
		t.add(String, start, at+1)
		return at + 1
	}
	content, escaped, end := t.readText(start, at)
	if end == refused {
		return refused
	}
	if index := t.add(String, start, end); escaped {
		n := &t.nodes[index]
		n.escaped, n.textStart, n.size = true, int32(len(t.unescaped)-len(content)), int32(len(content))
	}
	return end
}

func (t *Tape) scanNumber(start int) int {
	end, _ := t.numberEnd(start)
	if end != refused {
		t.add(Number, start, end)
	}
	return end
}

// numberEnd also reports whether the number has neither a point nor an exponent.
func (t *Tape) numberEnd(start int) (at int, whole bool) {
	if at = start; t.byteAt(at) == '-' {
		at++
	}
	if t.byteAt(at) == '0' {
		at++
	} else {
		at = skipDigits(t.source, at)
	}
	if whole = t.byteAt(at) != '.'; !whole {
		at = skipDigits(t.source, at+1)
	}
	hasExponent := t.byteAt(at)|0x20 == 'e'
	if hasExponent {
		if at++; t.byteAt(at) == '+' || t.byteAt(at) == '-' {
			at++
		}
		at = skipDigits(t.source, at)
	}
	if at != refused && (hasExponent || at-start > t.limits.NumberLength) {
		if complaint, _ := checkNumber(t.source[start:at], t.limits); complaint != "" {
			return refused, false
		}
	}
	return at, whole && !hasExponent
}

// skipDigits refuses to skip none.
func skipDigits(source []byte, start int) int {
	at := start
	for uint(at) < uint(len(source)) && source[at]-'0' <= 9 {
		at++
	}
	if at == start {
		return refused
	}
	return at
}

func (t *Tape) scanLiteral(start int, kind Kind, word string) int {
	end := start + len(word)
	if end > len(t.source) || string(t.source[start:end]) != word {
		return refused
	}
	t.add(kind, start, end)
	return end
}

// byteAt returns 0, which starts no token, past the end.
func (t *Tape) byteAt(at int) byte {
	if uint(at) < uint(len(t.source)) {
		return t.source[at]
	}
	return 0
}

func (t *Tape) skipSpace(at int) int {
	for c := t.byteAt(at); c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t'); c = t.byteAt(at) {
		t.spaced = true
		at++
	}
	return at
}

func (t *Tape) add(kind Kind, start, end int) (index int32) {
	index = int32(len(t.nodes))
	// Filled in place: copying a node that was just built stalls the processor.
	t.nodes = append(t.nodes, node{})
	n := &t.nodes[index]
	n.kind, n.start, n.end, n.next = kind, int32(start), int32(end), index+1
	return index
}

// close completes the container whose closing bracket is at the given offset.
func (t *Tape) close(index int32, bracket, size int) int {
	n := &t.nodes[index]
	n.end, n.next, n.size = int32(bracket+1), int32(len(t.nodes)), int32(size)
	return bracket + 1
}
