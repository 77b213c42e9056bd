package kafka

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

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

// decode returns the fetched records from an offset on, up to the batch with which they
// reach maxBytes. A bad batch that follows good ones ends the page, so that the error
// comes from the Fetch that starts at it.
//
// It does not use kgo.ProcessFetchPartition, which skips a batch whose records it cannot
// read, and changes timestamps after the year 2262. Stored ids are made from timestamps.
func (c *Client) decode(fetched *kmsg.FetchResponseTopicPartition, offset int64, maxBytes int) (Page, error) {
	// A broker lists aborted transactions only for a read-committed fetch. Each of them
	// lasts from its first offset to its producer's next control batch.
	aborted, inAborted := fetched.AbortedTransactions, map[int64]bool{}
	slices.SortFunc(aborted, func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	page, rest := Page{Next: offset}, fetched.RecordBatches
	for size := 0; len(rest) > 0 && (size < maxBytes || page.Next == offset); {
		batch, records, err := c.decodeBatch(rest, int(fetched.Partition))
		if err != nil && page.Next == offset {
			return Page{}, err
		} else if err != nil {
			return page, nil //nolint:nilerr // the next Fetch starts at this batch, and gets the error
		}
		end := batch.FirstOffset + int64(batch.LastOffsetDelta) + 1
		for ; len(aborted) > 0 && aborted[0].FirstOffset < end; aborted = aborted[1:] {
			inAborted[aborted[0].ProducerID] = true
		}
		if batch.Attributes&controlFlag != 0 {
			delete(inAborted, batch.ProducerID)
		} else if !inAborted[batch.ProducerID] {
			page.Records = append(page.Records, slices.DeleteFunc(records, func(r Stored) bool { return r.Offset < page.Next })...)
		}
		page.Next, size, rest = max(page.Next, end), size+len(batch.Records), rest[atLeaderEpoch+batch.Length:]
	}
	return page, nil
}

// decodeBatch decodes the first batch in stored. It leaves batch.Records decompressed.
func (c *Client) decodeBatch(stored []byte, partition int) (batch kmsg.RecordBatch, records []Stored, err error) {
	if len(stored) > atMagic && stored[atMagic] != batchMagic {
		return batch, nil, fmt.Errorf("%w, or older than Kafka 0.11: its format is %d", errCorruptBatch, stored[atMagic])
	}
	if batch.ReadFrom(stored) != nil || uint32(batch.CRC) != crc32.Checksum(stored[atAttributes:atLeaderEpoch+batch.Length], castagnoli) {
		return batch, nil, errCorruptBatch
	}
	// Compaction can leave a batch that names a codec, but has nothing to decompress.
	if batch.NumRecords == 0 {
		return batch, nil, nil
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
		var r kmsg.Record
		length, prefix := binary.Varint(rest)
		if prefix <= 0 || length < 0 || length > int64(len(rest)-prefix) || r.ReadFrom(rest[:prefix+int(length)]) != nil {
			return batch, nil, errCorruptBatch
		}
		records, rest = append(records, storedOf(&batch, &r, partition)), rest[prefix+int(length):]
	}
	return batch, records, nil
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
