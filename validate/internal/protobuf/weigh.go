package protobuf

import (
	"google.golang.org/protobuf/encoding/protowire"

	"schemagate/validate/internal/codec"
)

// decodedMessageSteps is what one message costs when it is decoded for rules. Two
// bytes of payload then take over 250 of memory, and as long as this many steps.
const decodedMessageSteps = 25

// weigh charges for decoding the messages inside a valid one.
func weigh(m *message, binary []byte, run *codec.Run) {
	for len(binary) > 0 && !run.Exhausted() {
		number, wireType, tagLength := protowire.ConsumeTag(binary)
		if tagLength < 0 {
			return
		}
		binary = binary[tagLength:]
		var content []byte
		var length int
		switch wireType {
		case protowire.BytesType:
			content, length = protowire.ConsumeBytes(binary)
		case protowire.StartGroupType:
			content, length = protowire.ConsumeGroup(number, binary)
		default:
			length = protowire.ConsumeFieldValue(number, wireType, binary)
		}
		if length < 0 {
			return
		}
		if f := m.byNumber(number); f != nil && f.message != nil && run.Spend(decodedMessageSteps) {
			weigh(f.message, content, run)
		}
		binary = binary[length:]
	}
}
