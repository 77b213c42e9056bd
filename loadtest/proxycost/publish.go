package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"net"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const produceVersion = 12

// requests returns Produce requests that are ready to send, each with one batch of so many keyed values.
// A Kafka client would spend more time on making them than the gateway does on checking them.
func requests(topic string, values [][]byte, each int, codec kgo.CompressionCodec) (frames [][]byte) {
	const lengthOfHead, checksummedFrom = 49, 21
	compressor, _ := kgo.DefaultCompressor(codec) // It is nil for none.
	for some := range slices.Chunk(values, each) {
		now := time.Now().UnixMilli()
		batch := kmsg.RecordBatch{Magic: 2, ProducerID: 1, FirstTimestamp: now, MaxTimestamp: now, NumRecords: int32(len(some)), LastOffsetDelta: int32(len(some) - 1)}
		for i, value := range some {
			record := kmsg.Record{OffsetDelta: int32(i), Key: fmt.Appendf(nil, "order-%d", i), Value: value}
			record.Length = int32(len(record.AppendTo(nil)) - 1)
			batch.Records = record.AppendTo(batch.Records)
		}
		if compressor != nil {
			packed, used := compressor.Compress(new(bytes.Buffer), batch.Records)
			batch.Records, batch.Attributes = packed, int16(used)
		}
		batch.Length = int32(lengthOfHead + len(batch.Records))
		batch.CRC = int32(crc32.Checksum(batch.AppendTo(nil)[checksummedFrom:], crc32.MakeTable(crc32.Castagnoli)))
		request := &kmsg.ProduceRequest{Version: produceVersion, Acks: -1, Topics: []kmsg.ProduceRequestTopic{{
			Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch.AppendTo(nil)}},
		}}}
		frames = append(frames, kmsg.NewRequestFormatter(kmsg.FormatterClientID("proxycost")).AppendRequest(nil, request, 1))
	}
	return frames
}

// publisher is one connection, with one request at a time.
type publisher struct {
	net.Conn
	reader *bufio.Reader
	sent   int
}

// connect returns a publisher that is closed when ctx ends.
func connect(ctx context.Context, address string) (*publisher, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	return &publisher{Conn: socket, reader: bufio.NewReader(socket)}, nil
}

// publish sends the next of the frames, and fails unless its batch is acknowledged.
func (p *publisher) publish(frames [][]byte) error {
	const sizeBytes, headBytes = 4, 9
	if _, err := p.Write(frames[p.sent%len(frames)]); err != nil {
		return err
	}
	frame, err := p.reader.Peek(sizeBytes)
	if err == nil {
		frame, err = p.reader.Peek(sizeBytes + int(binary.BigEndian.Uint32(frame)))
	}
	answer := kmsg.ProduceResponse{Version: produceVersion}
	if err == nil {
		err = answer.ReadFrom(frame[headBytes:])
	}
	if err != nil {
		return err
	}
	p.sent++
	_, _ = p.reader.Discard(len(frame)) // It is all buffered.
	return kerr.ErrorForCode(answer.Topics[0].Partitions[0].ErrorCode)
}
