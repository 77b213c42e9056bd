package console

import (
	"unicode/utf8"

	"schemagate/internal/contract"
	"schemagate/internal/contract/wire"
	"schemagate/internal/web/console/listing"
	"schemagate/validate"
)

// recordListing is a record with its faults marked. Key is empty if there is nothing to show.
type recordListing struct{ Key, Value []listing.Line }

func byPart(faults []validate.Violation) (ofKey, ofValue []validate.Violation) {
	for _, fault := range faults {
		if fault.Part == "" {
			ofValue = append(ofValue, fault)
		} else {
			ofKey = append(ofKey, fault)
		}
	}
	return ofKey, ofValue
}

func listRecord(key, value shownDatum, faults []validate.Violation) (record recordListing) {
	ofKey, ofValue := byPart(faults)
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

func (d shownDatum) list(faults []validate.Violation) []listing.Line {
	if d.binary {
		return listing.Binary(d.bytes, faults)
	}
	return listing.Text(d.bytes, faults)
}

// show turns stored bytes into JSON if they are in Confluent's wire format
// and the schema that they name can read them, which it reports as decoded.
func (h *Handlers) show(v *visit, stored, header []byte, contentType string) (_ shownDatum, decoded bool) {
	encoding := contract.Encoding(contentType)
	if encoding == contract.JSON {
		return shownDatum{bytes: stored}, false
	}
	frame, framed := wire.Split(stored, header)
	if !framed {
		return shownDatum{bytes: stored, binary: !utf8.Valid(stored)}, false
	}
	if schema, payload, err := frame.Open(v.Request().Context(), h.Registry); err == nil {
		options := validate.Options{Limits: v.Settings.Limits.PerRecord(), IgnoreFormats: true}
		if text, err := schema.Compiled.AppendJSON(nil, payload, options); err == nil {
			return shownDatum{bytes: text}, true
		}
	}
	return shownDatum{bytes: stored, binary: true}, false
}
