package stats

import (
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"schemagate/validate"
)

// decode replaces the snapshot with a stored one, and reports whether it could be read.
// It reuses the snapshot's slices. All its strings share one allocation, so clone those
// that are kept.
func (s *snapshot) decode(value []byte) bool {
	if s.scan(value) {
		return true
	}
	*s = snapshot{}
	return json.Unmarshal(value, s) == nil
}

// scan reads only the exact layout that a gateway writes, and gives up on any other JSON.
// A start reads millions of counts, and this is several times as fast as json.Unmarshal.
func (s *snapshot) scan(value []byte) bool {
	in := scanner{rest: string(value), ok: utf8.Valid(value)}
	s.Counts, s.Groups = s.Counts[:0], s.Groups[:0]
	s.Writer = in.text(`{"replica":`)
	err := s.Start.UnmarshalText([]byte(in.text(`,"start":`)))
	s.Final = in.skip(`,"final":true`)
	in.need(`,"counts":[`)
	for in.nextItem(len(s.Counts)) {
		s.Counts = append(s.Counts, Count{in.series(), in.tally()})
		in.need("}")
	}
	if in.skip(`,"groups":[`) {
		for in.nextItem(len(s.Groups)) {
			key := GroupKey{in.series(), in.optionalText(`,"part":`), in.text(`,"path":`), validate.Code(in.text(`,"code":`)), in.optionalText(`,"rule":`)}
			s.Groups = append(s.Groups, Group{key, in.tally(), in.text(`,"message":`), in.optionalText(`,"hint":`)})
			in.need("}")
		}
	}
	return in.ok && in.rest == "}" && err == nil
}

// scanner reads fields in a known order. After the first surprise ok is false, and what it returns means nothing.
type scanner struct {
	rest string
	ok   bool
}

func (in *scanner) skip(literal string) (found bool) {
	in.rest, found = strings.CutPrefix(in.rest, literal)
	return found
}

func (in *scanner) need(literal string) { in.ok = in.skip(literal) && in.ok }

// nextItem reports whether an array has another item after those that were read.
func (in *scanner) nextItem(read int) bool {
	if !in.ok || in.skip("]") {
		return false
	}
	if read > 0 {
		in.need(",")
	}
	return true
}

func (in *scanner) series() Series {
	return Series{
		in.text(`{"topic":`), in.text(`,"producer":`), Outcome(in.text(`,"outcome":`)),
		in.optionalNumber(`,"schema_id":`), in.optionalNumber(`,"version":`), in.optionalNumber(`,"pinned_id":`),
	}
}

func (in *scanner) tally() Tally {
	return Tally{in.number(`,"count":`), in.number(`,"first":`), in.number(`,"last":`)}
}

func (in *scanner) optionalText(field string) string {
	if !strings.HasPrefix(in.rest, field) {
		return ""
	}
	return in.text(field)
}

func (in *scanner) optionalNumber(field string) int {
	if !strings.HasPrefix(in.rest, field) {
		return 0
	}
	return int(in.number(field))
}

func (in *scanner) text(field string) string {
	in.need(field)
	rest, escaped := in.rest, false
	in.need(`"`)
	for i := 1; i < len(rest) && rest[i] >= ' '; i++ {
		switch rest[i] {
		case '\\':
			i, escaped = i+1, true
		case '"':
			if in.rest = rest[i+1:]; !escaped {
				return rest[1:i]
			}
			plain, err := jsontext.AppendUnquote(nil, rest[:i+1])
			in.ok = in.ok && err == nil
			return string(plain)
		}
	}
	in.ok = false
	return ""
}

func (in *scanner) number(field string) (number int64) {
	const maxDigits = 18 // so many cannot overflow
	in.need(field)
	rest, digits := in.rest, 0
	for ; digits < len(rest) && rest[digits]-'0' <= 9; digits++ {
		number = 10*number + int64(rest[digits]-'0')
	}
	in.ok = in.ok && digits > 0 && digits <= maxDigits && (digits == 1 || rest[0] != '0')
	in.rest = rest[digits:]
	return number
}
