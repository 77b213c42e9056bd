package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/kafka/unzstd"
)

// maxInflatedBytes limits what one compressed batch may expand to.
const maxInflatedBytes = 64 << 20

var (
	errCorruptBatch  = errors.New("a record batch is corrupt")
	errBatchTooLarge = fmt.Errorf("a record batch expands to more than %d MiB", maxInflatedBytes>>20)
	errPageFull      = errors.New("the page is full")
)

// decode returns the fetched records from an offset on. It stops decompressing
// once it has maxBytes. A bad batch that follows good ones ends the page, so
// that the error comes from the Fetch that starts at it.
func (c *Client) decode(fetched *kmsg.FetchResponseTopicPartition, offset int64, maxBytes int) (Page, error) {
	inflater := &inflater{codecs: c.codecs, room: maxBytes}
	// A broker lists aborted transactions only for a read-committed fetch, so
	// this level leaves nothing out of an uncommitted one.
	options := kgo.ProcessFetchPartitionOpts{Offset: offset, IsolationLevel: kgo.ReadCommitted()}
	decoded, next := kgo.ProcessFetchPartition(options, fetched, inflater, nil)
	if decoded.Err != nil && !errors.Is(decoded.Err, errPageFull) {
		// After some errors franz-go's next offset skips the bad batch.
		if next = offset; len(decoded.Records) > 0 {
			next = decoded.Records[len(decoded.Records)-1].Offset + 1
		}
	}
	// A broker always sends the first batch whole, so any bytes must lead somewhere.
	if next == offset && len(fetched.RecordBatches) > 0 {
		if errors.Is(decoded.Err, kgo.ErrMaxDecompress) {
			return Page{}, errBatchTooLarge
		}
		return Page{}, fmt.Errorf("%w: %w", errCorruptBatch, cmp.Or(decoded.Err, errors.New("its records cannot be read")))
	}
	page := Page{Next: next}
	for _, r := range decoded.Records {
		record := Record{Key: r.Key, Value: r.Value, Time: timeOf(r), Partition: int(r.Partition)}
		for _, header := range r.Headers {
			record.Headers = append(record.Headers, Header(header))
		}
		page.Records = append(page.Records, Stored{record, r.Offset})
	}
	return page, nil
}

// timeOf returns the zero time for a record that has no timestamp.
//
// franz-go multiplies the milliseconds by a million in an int64, which overflows
// after the year 2262. A million is 15625 * 64. Multiplying by the inverse of
// 15625 modulo 2^64 and then dividing by 64 gives the milliseconds back exactly.
func timeOf(record *kgo.Record) time.Time {
	const inverseOf15625 = 0x790fb65668c26139
	millis := (record.Timestamp.UnixNano() * inverseOf15625) >> 6
	if record.Timestamp.IsZero() || millis < 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis)
}

// inflater decompresses the batches of one page. franz-go limits each batch but
// not their sum, and a small response can hold thousands of them.
type inflater struct {
	codecs kgo.Decompressor
	room   int // the bytes that the page still wants
}

func (i *inflater) Decompress(packed []byte, codec kgo.CompressionCodecType) (plain []byte, err error) {
	switch {
	case i.room <= 0:
		return nil, errPageFull
	case codec == kgo.CodecZstd:
		plain, err = inflateZstd(packed)
	default:
		plain, err = i.codecs.Decompress(packed, codec)
	}
	i.room -= len(plain)
	return plain, err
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
