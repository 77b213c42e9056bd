package proxy

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	sizeBytes     = 4
	maxFrameBytes = 100 << 20 // Kafka's own limit
)

// frame is a Kafka request or answer, with the size that precedes it.
type frame []byte

func readFrame(from io.Reader) (frame, error) {
	f := make(frame, sizeBytes)
	if _, err := io.ReadFull(from, f); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(f)
	if size < 4 || size > maxFrameBytes {
		return nil, fmt.Errorf("a Kafka message cannot have %d bytes", size)
	}
	f = append(f, make(frame, size)...)
	_, err := io.ReadFull(from, f[sizeBytes:])
	return f, err
}

// key and version are for requests only.
func (f frame) key() kmsg.Key  { return kmsg.Key(binary.BigEndian.Uint16(f[sizeBytes:])) }
func (f frame) version() int16 { return int16(binary.BigEndian.Uint16(f[sizeBytes+2:])) }

// clientID is for requests too. It also returns the bytes that follow.
func (f frame) clientID() (id string, rest frame) {
	const start = sizeBytes + 10 // the key, the version, the correlation id and its own length
	end := start + max(int(int16(binary.BigEndian.Uint16(f[start-2:]))), 0)
	return string(f[start:end]), f[end:]
}

// decode reads an answer's body, and returns the bytes before it.
func decode(request, answer frame, body kmsg.Response) (head frame, err error) {
	body.SetVersion(request.version())
	length := sizeBytes + 4 // the correlation id
	if body.IsFlexible() {
		length++ // an empty list of tags
	}
	return answer[:length], body.ReadFrom(answer[length:])
}

// acknowledgedBatches counts the successes in the answer to a write.
func acknowledgedBatches(request, answer frame) (count int64) {
	body := kmsg.NewPtrProduceResponse()
	if _, err := decode(request, answer, body); err != nil {
		return 0
	}
	for _, topic := range body.Topics {
		for _, partition := range topic.Partitions {
			if partition.ErrorCode == 0 {
				count++
			}
		}
	}
	return count
}

// readdress replaces each broker's address in an answer with its proxy's.
func (k *Kafka) readdress(request, answer frame) (frame, error) {
	if key := request.key(); key != kmsg.Metadata && key != kmsg.FindCoordinator {
		return answer, nil
	}
	body := request.key().Response()
	head, err := decode(request, answer, body)
	if err != nil {
		return nil, err
	}
	switch body := body.(type) {
	case *kmsg.MetadataResponse:
		for i := range body.Brokers {
			k.redirect(&body.Brokers[i].Host, &body.Brokers[i].Port)
		}
	case *kmsg.FindCoordinatorResponse:
		k.redirect(&body.Host, &body.Port)
		for i := range body.Coordinators {
			k.redirect(&body.Coordinators[i].Host, &body.Coordinators[i].Port)
		}
	}
	answer = body.AppendTo(slices.Clone(head))
	binary.BigEndian.PutUint32(answer, uint32(len(answer)-sizeBytes))
	return answer, nil
}

func (k *Kafka) redirect(host *string, port *int32) {
	advertised := net.JoinHostPort(*host, strconv.Itoa(int(*port)))
	for _, p := range k.proxies {
		if p.target == advertised {
			own := p.listener.Addr().(*net.TCPAddr)
			*host, *port = own.IP.String(), int32(own.Port)
		}
	}
}
