package contract

import (
	"bytes"
	"testing"

	"schemagate/reject"
	"schemagate/validate"
)

const (
	id7  = "\x00\x00\x00\x00\x07"
	guid = "\x01\x89\x79\x17\x62\x23\x36\x41\x86\x96\x74\x29\x9b\x90\xa8\x02\xe2"
)

func split(value, header []byte) (Frame, bool) {
	return Split(Value, value, []reject.Header{{Key: ValueHeader, Value: header}})
}

func TestSplit(t *testing.T) {
	for _, test := range []struct {
		data, header  []byte
		format        validate.Format
		name, payload string // both are empty if the data cannot be read
	}{
		{[]byte(id7 + "x"), nil, validate.Avro, "7", "x"},
		{[]byte(guid + "x"), nil, validate.Avro, "89791762-2336-4186-9674-299b90a802e2", "x"},
		{[]byte("x"), []byte(guid), validate.JSONSchema, "89791762-2336-4186-9674-299b90a802e2", "x"},
		{[]byte(guid + "x"), []byte(id7), validate.Avro, "7", guid + "x"},
		{[]byte{}, []byte(id7), validate.Avro, "7", ""},
		{[]byte("x"), []byte(id7 + "\x00"), validate.Protobuf, "7", "\x00x"},
		{[]byte("x"), []byte(id7 + "\x04\x02\x80\x01"), validate.Protobuf, "7", "\x04\x02\x80\x01x"},

		{nil, []byte(id7), validate.Avro, "", ""},
		{[]byte(id7 + "x"), []byte{}, validate.Avro, "", ""},
		{[]byte(guid[:16]), nil, validate.Avro, "", ""},
		{[]byte("x"), []byte(id7 + "\x00"), validate.Avro, "", ""},
		{[]byte("\x00x"), []byte(id7), validate.Protobuf, "", ""},
		{[]byte("\x02x"), []byte(id7 + "\x02"), validate.Protobuf, "", ""},
		{[]byte("\x01"), []byte(id7 + "\x00\x08"), validate.Protobuf, "", ""},
		{[]byte("x"), []byte(id7 + "\x01"), validate.Protobuf, "", ""},
	} {
		var name, payload string
		if frame, ok := split(test.data, test.header); ok {
			if read, err := frame.payload(test.format); err == nil {
				name, payload = frame.String(), string(read)
			}
		}
		if name != test.name || payload != test.payload {
			t.Errorf("%q with header %q as %s: got %q and %q, want %q and %q", test.data, test.header, test.format, name, payload, test.name, test.payload)
		}
	}
}

// FuzzHeaderReadsLikeThePrefix holds the two places of a name to one meaning.
func FuzzHeaderReadsLikeThePrefix(f *testing.F) {
	f.Add([]byte(id7+"\x02\x04"), []byte("\x08\x01"))
	f.Add([]byte(guid), []byte("{}"))
	f.Fuzz(func(t *testing.T, header, data []byte) {
		frame, ok := split(data, append([]byte{}, header...))
		for _, format := range []validate.Format{validate.Avro, validate.Protobuf} {
			payload, err := frame.payload(format)
			if !ok || err != nil {
				continue
			}
			prefixed, _ := split(append(bytes.Clone(header), data...), nil)
			if want, _ := prefixed.payload(format); prefixed.SchemaName != frame.SchemaName || !bytes.Equal(payload, want) {
				t.Errorf("as %s, the header gives %v and %x, and the prefix %v and %x", format, frame.SchemaName, payload, prefixed.SchemaName, want)
			}
		}
	})
}
