package avro

import (
	"encoding/hex"
	"strings"
)

const (
	uuidBytes = 16
	uuidShape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"
)

var uuidGroups = strings.Split(uuidShape, "-")

// appendUUIDBytes appends the bytes of text, which has passed codec.IsUUID.
func appendUUIDBytes(dst, text []byte) []byte {
	at := 0
	for _, group := range uuidGroups {
		dst, _ = hex.AppendDecode(dst, text[at:at+len(group)])
		at += len(group) + 1
	}
	return dst
}

func appendUUIDText(dst, id []byte) []byte {
	for i, group := range uuidGroups {
		if i > 0 {
			dst = append(dst, '-')
		}
		dst, id = hex.AppendEncode(dst, id[:len(group)/2]), id[len(group)/2:]
	}
	return dst
}
