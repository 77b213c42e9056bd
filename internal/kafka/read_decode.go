package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/kafka/unzstd"
)

const (
	// maxInflatedBytes limits what one compressed batch may expand to.
	maxInflatedBytes = 64 << 20

	// These are bits of a batch's attributes.
	codecMask, logAppendTimeFlag, controlFlag = 0x07, 0x08, 0x20
)

var (
	errCorruptBatch  = errors.New("a record batch is corrupt")
	errBatchTooLarge = fmt.Errorf("a record batch expands to more than %d MiB", maxInflatedBytes>>20)
)

// offsetRange is the offsets from first up to but not including end.
type offsetRange struct{ first, end int64 }

func from(offset int64) offsetRange { return offsetRange{offset, math.MaxInt64} }

// undecoded is what is left to decode of a fetch from one partition.
type undecoded struct {
	partition int
	rest      []byte
	// A broker lists aborted transactions only for a read-committed fetch. Each of them
	// lasts from its first offset to its producer's next control batch.
	aborted   []kmsg.FetchResponseTopicPartitionAbortedTransaction
	inAborted map[int64]bool // by producer id
}

func batchesOf(fetched *kmsg.FetchResponseTopicPartition) *undecoded {
	slices.SortFunc(fetched.AbortedTransactions, func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	return &undecoded{int(fetched.Partition), fetched.RecordBatches, fetched.AbortedTransactions, map[int64]bool{}}
}

// decode appends the next wanted records to room, up to the batch with which they
// reach maxBytes. A bad batch that follows good ones ends the page, so that the error
// comes from the call that starts at it.
//
// It does not use kgo.ProcessFetchPartition, which skips a batch whose records it cannot
// read, and changes timestamps after the year 2262. Stored ids are made from timestamps.
func (c *Client) decode(room []Stored, b *undecoded, wanted offsetRange, maxBytes int) (Page, error) {
	page := Page{Records: room, Next: wanted.first}
	for size := 0; len(b.rest) > 0 && page.Next < wanted.end && (size < maxBytes || page.Next == wanted.first); {
		batch, records, err := c.decodeBatch(page.Records, b.rest, b.partition, offsetRange{page.Next, wanted.end})
		if err != nil && page.Next == wanted.first {
			return Page{}, err
		} else if err != nil {
			return page, nil //nolint:nilerr // the next call starts at this batch, and gets the error
		}
		end := batch.FirstOffset + int64(batch.LastOffsetDelta) + 1
		for ; len(b.aborted) > 0 && b.aborted[0].FirstOffset < end; b.aborted = b.aborted[1:] {
			b.inAborted[b.aborted[0].ProducerID] = true
		}
		if batch.Attributes&controlFlag != 0 {
			delete(b.inAborted, batch.ProducerID)
		} else if !b.inAborted[batch.ProducerID] {
			page.Records = records
		}
		page.Next, size, b.rest = min(max(page.Next, end), wanted.end), size+len(batch.Records), b.rest[atLeaderEpoch+batch.Length:]
	}
	return page, nil
}

// decodeBatch appends the records of the first batch in stored. It leaves batch.Records decompressed.
// It steps over the records that are not wanted, because a batch can hold thousands.
func (c *Client) decodeBatch(records []Stored, stored []byte, partition int, wanted offsetRange) (batch kmsg.RecordBatch, _ []Stored, err error) {
	if len(stored) > atMagic && stored[atMagic] != batchMagic {
		return batch, nil, fmt.Errorf("%w, or older than Kafka 0.11: its format is %d", errCorruptBatch, stored[atMagic])
	}
	if batch.ReadFrom(stored) != nil || uint32(batch.CRC) != crc32.Checksum(stored[atAttributes:atLeaderEpoch+batch.Length], castagnoli) {
		return batch, nil, errCorruptBatch
	}
	// Compaction can leave a batch that names a codec, but has nothing to decompress.
	if batch.NumRecords == 0 {
		return batch, records, nil
	}
	if codec := kgo.CompressionCodecType(batch.Attributes & codecMask); codec == kgo.CodecZstd {
		batch.Records, err = inflateZstd(batch.Records)
	} else {
		batch.Records, err = c.codecs.Decompress(batch.Records, codec)
	}
	if errors.Is(err, kgo.ErrMaxDecompress) {
		return batch, nil, errBatchTooLarge
	} else if err != nil {
		return batch, nil, fmt.Errorf("%w: %w", errCorruptBatch, err)
	}
	rest := batch.Records
	for range batch.NumRecords {
		size, offsetDelta, ok := peekRecord(rest)
		if !ok {
			return batch, nil, errCorruptBatch
		}
		if offset := batch.FirstOffset + int64(offsetDelta); offset >= wanted.first && offset < wanted.end {
			var r kmsg.Record
			if r.ReadFrom(rest[:size]) != nil {
				return batch, nil, errCorruptBatch
			}
			records = append(records, storedOf(&batch, &r, partition))
		}
		rest = rest[size:]
	}
	return batch, records, nil
}

// peekRecord returns the size of the first of some records, and its offset within its batch.
func peekRecord(records []byte) (size int, offsetDelta int32, ok bool) {
	all := kbin.Reader{Src: records}
	record := kbin.Reader{Src: all.Span(int(all.Varint()))}
	record.Int8()    // attributes
	record.Varlong() // timestamp
	offsetDelta = record.Varint()
	return len(records) - len(all.Src), offsetDelta, all.Ok() && record.Ok()
}

// storedOf leaves the time zero for a record that has no timestamp.
func storedOf(batch *kmsg.RecordBatch, r *kmsg.Record, partition int) Stored {
	stored := Stored{Record{Key: r.Key, Value: r.Value, Partition: partition}, batch.FirstOffset + int64(r.OffsetDelta)}
	millis := batch.FirstTimestamp + r.TimestampDelta64
	if batch.Attributes&logAppendTimeFlag != 0 {
		millis = batch.MaxTimestamp
	}
	if millis >= 0 {
		stored.Time = time.UnixMilli(millis)
	}
	for _, header := range r.Headers {
		stored.Headers = append(stored.Headers, Header(header))
	}
	return stored
}

// inflateZstd replaces franz-go's decoder, which refuses a small batch whose
// window is larger than the limit, as zstd's highest level writes it. It tries
// ever larger buffers, because the Java client does not state a batch's size.
func inflateZstd(packed []byte) ([]byte, error) {
	const growth = 4
	for size := len(packed) + 1; size < maxInflatedBytes; {
		size = min(growth*size, maxInflatedBytes)
		if plain, err := unzstd.Into(make([]byte, 0, size), packed); !errors.Is(err, unzstd.ErrNoRoom) {
			return plain, err
		}
	}
	return nil, kgo.ErrMaxDecompress
}
