package protobuf

import (
	"google.golang.org/protobuf/encoding/protowire"

	"schemagate/validate/internal/codec"
)

// decodedMessageSteps is what one message costs when it is decoded for rules. A
// message of two bytes then takes over 250 bytes of memory, and as much time as this many steps.
const decodedMessageSteps = 25

// weigh spends the steps that decoding will cost, for each message inside a valid payload.
func weigh(m *message, binary []byte, run *codec.Run) {
	for len(binary) > 0 && !run.Exhausted() {
		number, wireType, tagLength := protowire.ConsumeTag(binary)
		if tagLength < 0 {
			return
		}
		o, length := delimit(binary, tagLength, number, wireType)
		if length < 0 {
			return
		}
		if f := m.byNumber(number); f != nil && f.message != nil && run.Spend(decodedMessageSteps) {
			weigh(f.message, binary[o.start:o.end], run)
		}
		binary = binary[tagLength+length:]
	}
}
