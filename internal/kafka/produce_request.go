package kafka

import (
	"cmp"
	"net"
	"slices"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/produce"
	"github.com/twmb/franz-go/pkg/kbin"
)

const (
	acksAll = -1
	// lastProduceVersion is the last before the layout changed to compact lengths.
	lastProduceVersion = 8
	// copiedBatchBytes is the size below which a batch is copied into its request. Under TLS,
	// each piece of a request is a system call.
	copiedBatchBytes = 16 << 10
)

// produce sends the partitions' sealed batches in one request. It runs without the lock, because
// only its sender touches a batch in flight.
func (p *producer) produce(c *conn, l lane, parts []*partition) (*produce.Response, error) {
	for _, part := range parts {
		part.batch.finish(p.codec)
	}
	if err := c.SetDeadline(time.Now().Add(p.requestTimeout)); err != nil {
		return nil, err
	}
	c.correlation++
	version := min(c.versions[protocol.Produce], lastProduceVersion)
	request := produceRequest(version, c.correlation, p.followerWait(l), parts)
	if _, err := request.WriteTo(c.Conn); err != nil {
		return nil, err
	}
	if _, err := c.awaitResponse(); err != nil {
		return nil, err
	}
	return readResponse[*produce.Response](c, protocol.Produce, version)
}

// produceRequest lays out a request, in pieces that include the large batches as they are.
// kafka-go's own encoder would copy every batch, and write the copy to the socket 64 KiB at a time.
func produceRequest(version int16, correlation int32, followerWait time.Duration, parts []*partition) net.Buffers {
	const firstWithTransactions, usualBytes = 3, 256
	slices.SortFunc(parts, func(a, b *partition) int { return cmp.Compare(a.topic.name, b.topic.name) })
	var topics [][]*partition
	for rest := parts; len(rest) > 0; {
		count := 1
		for count < len(rest) && rest[count].topic == rest[0].topic {
			count++
		}
		topics, rest = append(topics, rest[:count]), rest[count:]
	}

	piece := kbin.AppendInt32(make([]byte, 0, usualBytes), 0) // The size is filled in last.
	piece = kbin.AppendInt16(kbin.AppendInt16(piece, int16(protocol.Produce)), version)
	piece = kbin.AppendString(kbin.AppendInt32(piece, correlation), clientID)
	if version >= firstWithTransactions {
		piece = kbin.AppendNullableString(piece, nil)
	}
	piece = kbin.AppendInt32(kbin.AppendInt16(piece, acksAll), milliseconds(followerWait))
	piece = kbin.AppendArrayLen(piece, len(topics))
	var pieces net.Buffers
	for _, ofTopic := range topics {
		piece = kbin.AppendArrayLen(kbin.AppendString(piece, ofTopic[0].topic.name), len(ofTopic))
		for _, part := range ofTopic {
			if piece = kbin.AppendInt32(piece, int32(part.id)); len(part.batch.wire) < copiedBatchBytes {
				piece = append(piece, part.batch.wire...)
			} else {
				pieces, piece = append(pieces, piece, part.batch.wire), piece[len(piece):]
			}
		}
	}
	pieces = append(pieces, piece)
	size := -sizePrefixBytes
	for _, piece := range pieces {
		size += len(piece)
	}
	kbin.AppendInt32(pieces[0][:0], int32(size))
	return pieces
}
