package kafkaproxy

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/config"
)

const (
	// maxRequestBytes is a broker's default limit. A request is never held whole, so it can be as large.
	maxRequestBytes = 100 << 20
	// A request starts with its size, key, version and correlation id, and then has the length of its client id.
	sizeBytes, atClientID, requestHeadBytes = 4, 12, 14
	// An answer starts with its size and correlation id.
	answerHeadBytes = 8
)

var (
	errNotKafka  = errors.New("the client does not speak Kafka's protocol")
	errTLS       = errors.New("the client uses TLS, and the listener does not")
	errMalformed = errors.New("the request is malformed")
)

// head is the start of a request.
type head struct {
	// size includes the four bytes that state it.
	size        int
	key         kmsg.Key
	version     int16
	correlation int32
	// clientID is cut off at the length of the longest name.
	clientID string
}

// peekHead consumes nothing.
func peekHead(from *bufio.Reader) (h head, _ error) {
	start, err := from.Peek(sizeBytes)
	if err != nil {
		return h, err
	}
	if bytes.HasPrefix(start, []byte{0x16, 0x03}) {
		return h, errTLS
	}
	if h.size = sizeBytes + int(min(binary.BigEndian.Uint32(start), maxRequestBytes)); h.size < requestHeadBytes || h.size > maxRequestBytes {
		return h, errNotKafka
	}
	if start, err = from.Peek(requestHeadBytes); err != nil {
		return h, err
	}
	fields := kbin.Reader{Src: start[sizeBytes:]}
	h.key, h.version, h.correlation = kmsg.Key(fields.Int16()), fields.Int16(), fields.Int32()
	idBytes := max(int(fields.Int16()), 0)
	if requestHeadBytes+idBytes > h.size {
		return h, errMalformed
	}
	if start, err = from.Peek(requestHeadBytes + min(idBytes, config.LongestName)); err != nil {
		return h, err
	}
	h.clientID = string(start[requestHeadBytes:])
	return h, nil
}

// decodeRequest reads a whole frame whose head has been checked.
func decodeRequest(h head, frame []byte, request kmsg.Request) error {
	request.SetVersion(h.version)
	fields := kbin.Reader{Src: frame[atClientID:]}
	if fields.NullableString(); request.IsFlexible() {
		kmsg.SkipTags(&fields)
	}
	if !fields.Ok() || request.ReadFrom(fields.Src) != nil {
		return errMalformed
	}
	return nil
}

// hasTags is false for the list of versions, since a client must read that before it knows any.
func hasTags(answer kmsg.Response) bool {
	return answer.IsFlexible() && answer.Key() != kmsg.ApiVersions.Int16()
}

// decodeAnswer reads a whole frame, at the version that is set in answer.
func decodeAnswer(frame []byte, answer kmsg.Response) error {
	fields := kbin.Reader{Src: frame[answerHeadBytes:]}
	if hasTags(answer) {
		kmsg.SkipTags(&fields)
	}
	if code := fields; answer.Key() == kmsg.ApiVersions.Int16() && code.Int16() == kerr.UnsupportedVersion.Code {
		answer.SetVersion(0)
	}
	if err := answer.ReadFrom(fields.Src); err != nil {
		return fmt.Errorf("the broker's answer to %s cannot be read: %w", kmsg.NameForKey(answer.Key()), err)
	}
	return nil
}

func encodeAnswer(correlation int32, answer kmsg.Response) []byte {
	frame := kbin.AppendInt32(make([]byte, sizeBytes, 256), correlation)
	if hasTags(answer) {
		frame = append(frame, 0)
	}
	frame = answer.AppendTo(frame)
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-sizeBytes))
	return frame
}
