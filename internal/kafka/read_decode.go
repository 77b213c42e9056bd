package kafka

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"time"

	"github.com/segmentio/kafka-go/compress"

	"schemagate/internal/kafka/unzstd"
)

// Bits of a batch's attributes.
const (
	codecMask         = 0x07
	logAppendTimeFlag = 0x08
	controlFlag       = 0x20
)

// maxInflatedBytes caps what one compressed batch may expand to.
const maxInflatedBytes = 64 << 20

// The start of snappy in Java's framing.
const (
	xerialMagic       = "\x82SNAPPY\x00"
	xerialHeaderBytes = 16
)

var (
	errCorruptBatch  = errors.New("a record batch is corrupt")
	errBatchTooLarge = fmt.Errorf("a record batch expands to more than %d MiB", maxInflatedBytes>>20)
)

// decode adds the records from p.Next on, stopping after the batch with which
// they reach maxBytes. A batch cut off by the broker's size limit is left for
// the next page, as is a bad one that follows good ones.
func (p *Page) decode(stored []byte, partition, maxBytes int) error {
	start := p.Next
	for size := 0; len(stored) > atMagic && (size < maxBytes || p.Next == start); {
		length := atLeaderEpoch + int64(binary.BigEndian.Uint32(stored[atLength:]))
		if length > int64(len(stored)) {
			break
		}
		kept := len(p.Records)
		inflated, err := p.decodeBatch(stored[:length], partition)
		if err != nil {
			if p.Records = p.Records[:kept]; p.Next == start {
				return err
			}
			break
		}
		size, stored = size+inflated, stored[length:]
	}
	return nil
}

// decodeBatch returns the size of the batch's records after decompression.
func (p *Page) decodeBatch(batch []byte, partition int) (int, error) {
	order := binary.BigEndian
	if len(batch) > atMagic && batch[atMagic] != batchMagic {
		return 0, fmt.Errorf("message format %d is not supported, only the format of Kafka 0.11 and later", batch[atMagic])
	}
	if len(batch) < batchHeaderBytes || order.Uint32(batch[atChecksum:]) != crc32.Checksum(batch[atAttributes:], castagnoli) {
		return 0, errCorruptBatch
	}
	attributes, baseOffset := order.Uint16(batch[atAttributes:]), int64(order.Uint64(batch[atBaseOffset:]))
	end := baseOffset + int64(order.Uint32(batch[atLastOffsetDelta:])) + 1
	count := order.Uint32(batch[atCount:])
	if attributes&controlFlag != 0 || count == 0 || end <= p.Next {
		p.Next = max(p.Next, end)
		return 0, nil
	}
	records, err := inflate(batch[batchHeaderBytes:], compress.Compression(attributes&codecMask))
	if err != nil {
		return 0, err
	}

	in := cursor{rest: records}
	for range count {
		record, timeDelta, ok := decodeRecord(in.take(in.varint()))
		if !ok {
			return 0, errCorruptBatch
		}
		timestamp := int64(order.Uint64(batch[atFirstTimestamp:])) + timeDelta
		if attributes&logAppendTimeFlag != 0 {
			timestamp = int64(order.Uint64(batch[atMaxTimestamp:]))
		}
		if timestamp >= 0 {
			record.Time = time.UnixMilli(timestamp)
		}
		record.Partition = partition
		if record.Offset += baseOffset; record.Offset >= p.Next {
			p.Records = append(p.Records, record)
		}
	}
	p.Next = end
	return len(records), nil
}

// decodeRecord returns a record whose offset is relative to its batch.
func decodeRecord(encoded []byte) (record Stored, timeDelta int64, ok bool) {
	in := cursor{rest: encoded}
	in.take(1) // attributes
	timeDelta = in.varint()
	record.Offset = in.varint()
	record.Key = in.nullable()
	record.Value = in.nullable()
	for headers := in.varint(); headers > 0 && !in.broken; headers-- {
		record.Headers = append(record.Headers, Header{Key: string(in.nullable()), Value: in.nullable()})
	}
	return record, timeDelta, !in.broken
}

func inflate(records []byte, compression compress.Compression) ([]byte, error) {
	if compression == compress.None {
		return records, nil
	}
	codec := compression.Codec()
	if codec == nil {
		return nil, fmt.Errorf("compression type %d is not supported", int(compression))
	}
	if compression == compress.Zstd {
		return inflateZstd(records)
	}
	if compression == compress.Snappy {
		if err := checkSnappySizes(records); err != nil {
			return nil, err
		}
	}
	reader := codec.NewReader(bytes.NewReader(records))
	defer reader.Close()
	inflated, err := io.ReadAll(io.LimitReader(reader, maxInflatedBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%w: %s: %w", errCorruptBatch, codec.Name(), err)
	}
	if len(inflated) > maxInflatedBytes {
		return nil, errBatchTooLarge
	}
	return inflated, nil
}

// inflateZstd stands in for kafka-go's reader, which sets aside whatever window a
// frame asks for. It tries ever larger buffers, since Java does not state a batch's size.
func inflateZstd(records []byte) ([]byte, error) {
	const growth = 4
	for size := len(records) + 1; size < maxInflatedBytes; {
		size = min(growth*size, maxInflatedBytes)
		inflated, err := unzstd.Into(make([]byte, 0, size), records)
		if err == nil {
			return inflated, nil
		} else if !errors.Is(err, unzstd.ErrNoRoom) {
			return nil, fmt.Errorf("%w: zstd: %w", errCorruptBatch, err)
		}
	}
	return nil, errBatchTooLarge
}

// checkSnappySizes goes before kafka-go's reader, which sets aside whatever size
// a block claims, up to 4 GiB. Java frames its blocks; other clients send one, bare.
func checkSnappySizes(records []byte) error {
	in := cursor{rest: records}
	framed := bytes.HasPrefix(records, []byte(xerialMagic))
	if framed {
		in.take(xerialHeaderBytes)
	}
	for len(in.rest) > 0 {
		length := int64(len(in.rest))
		if framed {
			length = int64(in.int32())
		}
		if size, _ := binary.Uvarint(in.take(length)); size > maxInflatedBytes {
			return errBatchTooLarge
		}
	}
	if in.broken {
		return errCorruptBatch
	}
	return nil
}

// cursor reads Kafka's primitive types. Past the end it yields zeros and sets
// broken, so that a caller checks once.
type cursor struct {
	rest   []byte
	broken bool
}

func (c *cursor) take(n int64) []byte {
	if n < 0 || n > int64(len(c.rest)) {
		c.rest, c.broken = nil, true
		return nil
	}
	taken := c.rest[:n:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cursor) fixed(size int64) (v uint64) {
	for _, b := range c.take(size) {
		v = v<<8 | uint64(b)
	}
	return v
}

func (c *cursor) int16() int16 { return int16(c.fixed(2)) }
func (c *cursor) int32() int32 { return int32(c.fixed(4)) }
func (c *cursor) int64() int64 { return int64(c.fixed(8)) }

func (c *cursor) varint() int64 {
	v, size := binary.Varint(c.rest)
	if size <= 0 {
		c.rest, c.broken = nil, true
		return 0
	}
	c.rest = c.rest[size:]
	return v
}

func (c *cursor) nullable() []byte {
	if length := c.varint(); length != -1 {
		return c.take(length)
	}
	return nil
}
