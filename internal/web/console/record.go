package console

import (
	"unicode/utf8"

	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/web/console/listing"
	"schemagate/reject"
	"schemagate/validate"
)

// recordListing is a record with its violations marked. Key is empty if there is nothing to show.
type recordListing struct{ Key, Value []listing.Line }

func byPart(violations []validate.Violation) (ofKey, ofValue []validate.Violation) {
	for _, violation := range violations {
		if violation.Part == "" {
			ofValue = append(ofValue, violation)
		} else {
			ofKey = append(ofKey, violation)
		}
	}
	return ofKey, ofValue
}

func listRecord(key, value shownDatum, violations []validate.Violation) (record recordListing) {
	ofKey, ofValue := byPart(violations)
	if len(key.bytes) > 0 || len(ofKey) > 0 {
		record.Key = key.list(ofKey)
	}
	record.Value = value.list(ofValue)
	return record
}

// shownDatum is a key or value, as text unless it is binary.
type shownDatum struct {
	bytes  []byte
	binary bool
}

func (d shownDatum) list(violations []validate.Violation) []listing.Line {
	if d.binary {
		return listing.Binary(d.bytes, violations)
	}
	return listing.Text(d.bytes, violations)
}

// show turns stored bytes into JSON if they are in Confluent's wire format
// and the schema that they name can read them, which it reports as decoded.
func (h *Handlers) show(v *visit, part contract.Part, stored []byte, headers []reject.Header, contentType string) (_ shownDatum, decoded bool) {
	if contract.Encoding(contentType) == contract.JSON {
		return shownDatum{bytes: stored}, false
	}
	frame, framed := contract.Split(part, stored, headers)
	if !framed {
		return shownDatum{bytes: stored, binary: !utf8.Valid(stored)}, false
	}
	if payload, err := frame.Open(v.Request().Context(), h.Registry); err == nil {
		if text, err := payload.JSON(v.Settings.Limits.PerRecord(), config.RejectUnknownFields); err == nil {
			return shownDatum{bytes: text}, true
		}
	}
	return shownDatum{bytes: stored, binary: true}, false
}
