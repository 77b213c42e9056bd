package kafka

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"sync"
	"time"

	"github.com/segmentio/kafka-go/compress"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// These are the positions of some fields in the header of a version 2 record batch. A
// batch's length counts from atLeaderEpoch, and its checksum from atAttributes.
const (
	atLeaderEpoch    = 12
	atMagic          = 16
	atChecksum       = 17
	atAttributes     = 21
	batchHeaderBytes = 61

	batchMagic = 2
	// sizePrefixBytes precede a batch in a request.
	sizePrefixBytes = 4
	recordsStart    = sizePrefixBytes + batchHeaderBytes
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

var codecsByName = map[string]compress.Compression{
	"": compress.None, "none": compress.None, "gzip": compress.Gzip, "snappy": compress.Snappy, "lz4": compress.Lz4, "zstd": compress.Zstd,
}

// batch is an encoded copy of some records. It can be sent again after their calls have
// returned.
type batch struct {
	// wire holds the size prefix, the header and the records. spare is a buffer to compress
	// into.
	wire, spare []byte
	parts       []batchPart
	count       int
	plainSize   int // before compression
	identity    identity
	sealedAt    time.Time

	firstTimestamp, maxTimestamp int64
	// finished is set once wire is complete. maybeWritten is set once an attempt has ended
	// without proof that the broker did not write the batch.
	finished, maybeWritten bool
}

// batchPart is the records of one run that are in a batch.
type batchPart struct {
	run          *run
	first, count int // positions in the batch
}

var batches = sync.Pool{New: func() any { return new(batch) }}

func newBatch(identity identity) *batch {
	b := batches.Get().(*batch)
	*b = batch{
		wire: append(b.wire[:0], make([]byte, recordsStart)...), spare: b.spare, parts: b.parts[:0],
		identity: identity,
	}
	return b
}

func (b *batch) release() {
	clear(b.parts)
	batches.Put(b)
}

// take copies in as much of a run as fits the limit, and reports whether that
// was all of it. An empty batch takes one record of any size.
func (b *batch) take(r *run, limit int) bool {
	first := b.count
	for index := r.head; r.sealed < r.length; index = r.call.next[index] {
		if !b.add(&r.call.records[index], r.call.timestamp(index), limit) {
			break
		}
		r.sealed++
	}
	if r.sealed > 0 {
		b.parts = append(b.parts, batchPart{run: r, first: first, count: r.sealed})
	}
	return r.sealed == r.length
}

func (b *batch) add(record *Record, timestamp int64, limit int) bool {
	if b.count == 0 {
		b.firstTimestamp = timestamp
	}
	timeDelta, offsetDelta := timestamp-b.firstTimestamp, int64(b.count)
	size := 1 + varintSize(timeDelta) + varintSize(offsetDelta) + payloadSize(record)
	grown := len(b.wire) - sizePrefixBytes + varintSize(int64(size)) + size
	if b.count > 0 && grown > limit {
		return false
	}
	wire := binary.AppendVarint(b.wire, int64(size))
	wire = append(wire, 0) // attributes
	wire = binary.AppendVarint(wire, timeDelta)
	wire = binary.AppendVarint(wire, offsetDelta)
	wire = appendNullable(wire, record.Key)
	wire = appendNullable(wire, record.Value)
	wire = binary.AppendVarint(wire, int64(len(record.Headers)))
	for _, header := range record.Headers {
		wire = append(binary.AppendVarint(wire, int64(len(header.Key))), header.Key...)
		wire = appendNullable(wire, header.Value)
	}
	b.wire, b.plainSize, b.maxTimestamp = wire, grown, max(b.maxTimestamp, timestamp)
	b.count++
	return true
}

// finish compresses the records and fills in the header, the first time only.
func (b *batch) finish(codec compress.Compression) {
	if b.finished {
		return
	}
	b.finished = true
	if codec != compress.None && !b.compress(codec) {
		codec = compress.None
	}
	encoded := b.wire[sizePrefixBytes:]
	header := kmsg.RecordBatch{
		Length: int32(len(encoded) - atLeaderEpoch), PartitionLeaderEpoch: noEpoch, Magic: batchMagic, Attributes: int16(codec),
		NumRecords: int32(b.count), LastOffsetDelta: int32(b.count - 1), FirstTimestamp: b.firstTimestamp, MaxTimestamp: b.maxTimestamp,
		ProducerID: b.identity.id, ProducerEpoch: b.identity.epoch, FirstSequence: b.identity.sequence,
	}
	header.AppendTo(encoded[:0]) // This fills the room that newBatch left before the records.
	binary.BigEndian.PutUint32(b.wire, uint32(len(encoded)))
	binary.BigEndian.PutUint32(encoded[atChecksum:], crc32.Checksum(encoded[atAttributes:], castagnoli))
}

// compress reports whether the records became smaller. If not, they are sent uncompressed,
// so compression never pushes a batch over a size limit.
func (b *batch) compress(codec compress.Compression) bool {
	packed := bytes.NewBuffer(append(b.spare[:0], b.wire[:recordsStart]...))
	writer := codec.Codec().NewWriter(packed)
	_, writeErr := writer.Write(b.wire[recordsStart:])
	closeErr := writer.Close()
	b.spare = packed.Bytes()
	if writeErr != nil || closeErr != nil || len(b.spare) >= len(b.wire) {
		return false
	}
	b.wire, b.spare = b.spare, b.wire
	return true
}

// payloadSize is the encoded size of a record's key, value and headers.
func payloadSize(record *Record) int {
	size := fieldSize(len(record.Key)) + fieldSize(len(record.Value)) + varintSize(int64(len(record.Headers)))
	for _, header := range record.Headers {
		size += fieldSize(len(header.Key)) + fieldSize(len(header.Value))
	}
	return size
}

// fieldSize is also right for nil, because the lengths -1 and 0 both take one byte.
func fieldSize(length int) int { return varintSize(int64(length)) + length }

func varintSize(v int64) int {
	zigzag := uint64(v<<1) ^ uint64(v>>63)
	return (bits.Len64(zigzag|1) + 6) / 7
}

func appendNullable(wire, field []byte) []byte {
	if field == nil {
		return binary.AppendVarint(wire, -1)
	}
	return append(binary.AppendVarint(wire, int64(len(field))), field...)
}
