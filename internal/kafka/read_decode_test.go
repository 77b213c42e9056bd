package kafka

import (
	"encoding/binary"
	"hash/crc32"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go/compress"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// These are more positions in a batch's header.
const atLength, atProducerID = 8, 43

// decoder decodes what a broker could have sent, in pages of 1,000 bytes.
func decoder(t testing.TB) func(offset int64, batches ...[]byte) (Page, error) {
	client := must(New(Config{Brokers: []string{"never-dialled.invalid:9092"}}))
	t.Cleanup(client.Close)
	return func(offset int64, batches ...[]byte) (Page, error) {
		return client.decode(nil, batchesOf(&kmsg.FetchResponseTopicPartition{RecordBatches: slices.Concat(batches...)}), from(offset), 1000)
	}
}

func encoded(codec compress.Compression, baseOffset uint64, records []Record) []byte {
	b := newBatch(identity{})
	for i := range records {
		b.add(&records[i], records[i].Time.UnixMilli(), 1<<30)
	}
	b.finish(codec)
	binary.BigEndian.PutUint64(b.wire[sizePrefixBytes:], baseOffset)
	return b.wire[sizePrefixBytes:]
}

// resealed mends the length and checksum of a batch that was changed.
func resealed(batch []byte) []byte {
	binary.BigEndian.PutUint32(batch[atLength:], uint32(len(batch)-atLeaderEpoch))
	binary.BigEndian.PutUint32(batch[atChecksum:], crc32.Checksum(batch[atAttributes:], castagnoli))
	return batch
}

// holding is a batch that says it has one record, compressed to the given bytes.
func holding(codec compress.Compression, packed string) []byte {
	batch := append(encoded(compress.None, 0, values("a"))[:batchHeaderBytes], packed...)
	binary.BigEndian.PutUint16(batch[atAttributes:], uint16(codec))
	return resealed(batch)
}

func TestDamagedBatchesAreReportedWhereTheyLie(t *testing.T) {
	decode, good, next := decoder(t), encoded(compress.None, 0, values("a")), encoded(compress.None, 1, values("b"))
	flipped, unknownFormat := slices.Clone(next), slices.Clone(next)
	flipped[len(flipped)-2] ^= 1
	unknownFormat[atMagic] = 3
	for name, bad := range map[string][]byte{
		"cut short": next[:len(next)-1], "a flipped bit": flipped, "an unknown format": unknownFormat,
		"half a record": resealed(slices.Clone(next[:len(next)-2])),
	} {
		if page := must(decode(0, good, bad)); summary(page.Records) != "0:a" || page.Next != 1 {
			t.Errorf("before a batch with %s, got %+v", name, page)
		}
		_, err := decode(1, bad)
		wantError(t, err, errCorruptBatch)
		if page := must(decode(0, good, bad, encoded(compress.None, 1<<60, values("c")))); summary(page.Records) != "0:a" || page.Next != 1 {
			t.Errorf("a batch with %s was skipped: got %q, and %d is next", name, summary(page.Records), page.Next)
		}
	}
}

func TestABombIsRefusedInEveryCodec(t *testing.T) {
	decode, zeros := decoder(t), []Record{{Value: make([]byte, maxInflatedBytes)}}
	for codec := compress.Gzip; codec <= compress.Zstd; codec++ {
		if _, err := decode(0, encoded(codec, 0, zeros)); err == nil || !strings.Contains(err.Error(), "expands to more than") {
			t.Errorf("%v: got %v", codec, err)
		}
	}
}

func TestAPageEndsOnceItHasExpandedToItsSize(t *testing.T) {
	decode := decoder(t)
	for codec := compress.Gzip; codec <= compress.Zstd; codec++ {
		var batches [][]byte
		for offset := range uint64(10) {
			batches = append(batches, encoded(codec, offset, []Record{{Value: make([]byte, 600)}}))
		}
		if page := must(decode(0, batches...)); len(page.Records) != 2 || page.Next != 2 {
			t.Errorf("%v: got %d records, and %d is next", codec, len(page.Records), page.Next)
		}
	}
}

func TestSnappyThatClaimsGigabytesIsRefusedUnread(t *testing.T) {
	const header, hugeBlock = "\x82SNAPPY\x00\x00\x00\x00\x01\x00\x00\x00\x01", "\xff\xff\xff\xff\x07\x00"
	for packed, want := range map[string]error{
		hugeBlock:                               errBatchTooLarge,
		header + "\x00\x00\x00\x06" + hugeBlock: errBatchTooLarge,
		header + "\xf9\xff\xff\x53\x00":         errCorruptBatch,
	} {
		_, err := decoder(t)(0, holding(compress.Snappy, packed))
		wantError(t, err, want)
	}
}

func TestZstdThatAsksForAHugeWindowIsReadWithoutOne(t *testing.T) {
	// A 256 MiB window, and one block that repeats "x" a thousand times.
	const frame = "\x28\xb5\x2f\xfd\x00\x90" + "\x43\x1f\x00x"
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	inflated, err := inflateZstd([]byte(frame))
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; err != nil || len(inflated) != 1000 || allocated > 128<<20 {
		t.Errorf("got %d bytes, having allocated %d: %v", len(inflated), allocated, err)
	}
	_, err = decoder(t)(0, holding(compress.Zstd, frame[:len(frame)-1]))
	wantError(t, err, errCorruptBatch)
}

func TestEveryTimestampIsReadAsItWasWritten(t *testing.T) {
	decode := decoder(t)
	// The last three are the end of the year 9999, and microseconds and nanoseconds sent as milliseconds.
	for _, millis := range []int64{-1, 0, 1, 1_700_000_000_123, 253_402_300_799_999, 1_700_000_000_123_456, 1_700_000_000_123_456_789} {
		want := time.UnixMilli(millis)
		batch := encoded(compress.None, 0, []Record{{Time: want}})
		if millis < 0 {
			want = time.Time{}
		}
		if got := must(decode(0, batch)).Records[0].Time; !got.Equal(want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestOnlyAProducersAbortedTransactionsAreLeftOut(t *testing.T) {
	client := must(New(Config{Brokers: []string{"never-dialled.invalid:9092"}}))
	defer client.Close()
	// Each batch is its producer and its one value. "|" stands for a transaction's marker.
	var stored []byte
	for offset, entry := range strings.Fields("1a 2b 1| 1c 2d 2| 1| 1e 3f 1|") {
		batch := encoded(compress.None, uint64(offset), values(entry[1:]))
		binary.BigEndian.PutUint64(batch[atProducerID:], uint64(entry[0]-'0'))
		if entry[1] == '|' {
			binary.BigEndian.PutUint16(batch[atAttributes:], controlFlag)
		}
		stored = append(stored, resealed(batch)...)
	}
	// A broker need not list them in order.
	page := must(client.decode(nil, batchesOf(&kmsg.FetchResponseTopicPartition{RecordBatches: stored, AbortedTransactions: []kmsg.FetchResponseTopicPartitionAbortedTransaction{
		{ProducerID: 1, FirstOffset: 7}, {ProducerID: 2, FirstOffset: 1}, {ProducerID: 1, FirstOffset: 0},
	}}), from(0), 1000))
	if summary(page.Records) != "3:c 8:f" || page.Next != 10 {
		t.Errorf("got %q, and %d is next", summary(page.Records), page.Next)
	}
}

func FuzzDecode(f *testing.F) {
	for codec := range compress.Zstd + 1 {
		f.Add(encoded(codec, 5, append(awkwardRecords()[1:], Record{Value: make([]byte, 200)})))
	}
	decode := decoder(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		if response := (kmsg.FetchResponse{Version: maxFetchVersion}); response.ReadFrom(data) == nil {
			_, _ = onlyPartition(&response)
		}
		if data = slices.Clone(data); len(data) >= batchHeaderBytes {
			resealed(data) // This lets mutations past the checks of length and checksum.
		}
		page, err := decode(6, data)
		if err == nil && page.Next < 6 || err != nil && len(page.Records) > 0 || slices.ContainsFunc(page.Records, func(r Stored) bool { return r.Offset < 6 }) {
			t.Errorf("got %+v and %v", page, err)
		}
	})
}
