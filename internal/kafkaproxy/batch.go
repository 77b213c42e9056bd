package kafkaproxy

import (
	"encoding/binary"
	"hash/crc32"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/contract"
	"schemagate/internal/ingest"
	"schemagate/internal/problem"
	"schemagate/reject"
)

// These are positions in the head of a batch. Its length counts from afterLength, and its checksum from afterChecksum.
const (
	afterLength, atMagic, atChecksum, afterChecksum, atProducerID, batchHeadBytes = 12, 16, 17, 21, 43, 61

	codecMask, controlFlag = 0x07, 0x20
	// leastRecordBytes is the size of a record that has nothing in it.
	leastRecordBytes = 7
	// headerBytes is the memory for a header's entry in a list.
	headerBytes = 40
)

var (
	castagnoli    = crc32.MakeTable(crc32.Castagnoli)
	errBadRecords = problem.BadRequest.New("the batch's records are malformed, or are not as many as it says")
)

// batch is a client's batch whose head has been checked.
type batch struct{ kmsg.RecordBatch }

// isSequenced reports whether the batch that starts with these bytes may have a producer id.
func isSequenced(start []byte) bool {
	return len(start) < batchHeadBytes || int64(binary.BigEndian.Uint64(start[atProducerID:])) >= 0
}

// readBatch takes exactly one batch, of the format that Kafka has had since 0.11. Its records are not read yet.
func readBatch(sent []byte) (b batch, _ error) {
	switch {
	case len(sent) < batchHeadBytes || sent[atMagic] != 2:
		return b, problem.BadRequest.New("the partition's data is not a record batch of format 2")
	case b.ReadFrom(sent) != nil || int(b.Length) != len(sent)-afterLength:
		return b, problem.BadRequest.New("a request must have exactly one whole batch for each partition")
	case uint32(b.CRC) != crc32.Checksum(sent[afterChecksum:], castagnoli):
		return b, damaged.New("the batch does not match its checksum")
	case b.Attributes&controlFlag != 0:
		return b, problem.BadRequest.New("only Kafka itself writes control batches")
	case b.NumRecords <= 0 || b.LastOffsetDelta != b.NumRecords-1:
		return b, errBadRecords
	}
	return b, nil
}

func (b *batch) codec() kgo.CompressionCodecType {
	return kgo.CompressionCodecType(b.Attributes & codecMask)
}

// cutRecord takes the next record off all, and reads it up to its key.
func cutRecord(all *kbin.Reader) (record kbin.Reader, attributes int8, timeDelta int64) {
	record = kbin.Reader{Src: all.Span(int(all.Varint()))}
	attributes, timeDelta = record.Int8(), record.Varlong()
	record.Varint() // The broker checks the offsets.
	return record, attributes, timeDelta
}

// list fills records, which has an entry for each, from b.Records, which must be decompressed. They share its
// bytes. Every byte must belong to a field, so that no consumer can find a record that was not judged.
// reserve is called before room is made for so many more headers.
func (b *batch) list(records []contract.Record, reserve func(headers int) error) error {
	var room []reject.Header
	all := kbin.Reader{Src: b.Records}
	for i := range records {
		record, _, timeDelta := cutRecord(&all)
		key, value, count := record.VarintBytes(), record.VarintBytes(), int(record.VarintArrayLen())
		if count < 0 {
			return errBadRecords
		} else if count > ingest.MaxHeaders {
			return problem.TooLarge.New("record %d has more than %d headers", i, ingest.MaxHeaders)
		}
		if count > len(room) {
			size := count * min(len(records)-i, ingest.MaxHeaders/count) // Most records have as many as their neighbours.
			if err := reserve(size); err != nil {
				return err
			}
			room = make([]reject.Header, size)
		}
		var headers []reject.Header
		if count > 0 {
			headers, room = room[:count:count], room[count:]
		}
		for j := range headers {
			headers[j].Key = kbin.UnsafeString(record.Span(int(record.Varint())))
			headers[j].Value = record.VarintBytes()
		}
		if !all.Ok() || !record.Ok() || len(record.Src) > 0 {
			return errBadRecords
		}
		records[i].SetNative(key, value, headers)
		if millis := b.FirstTimestamp + timeDelta; millis >= 0 {
			records[i].Time = time.UnixMilli(millis)
		}
	}
	if len(all.Src) > 0 {
		return errBadRecords
	}
	return nil
}

// only returns a batch of the records that pass, numbered anew and in the same codec, or nil if none does. list must have succeeded.
func (b batch) only(passes func(index int) bool) []byte {
	all, count := kbin.Reader{Src: b.Records}, int(b.NumRecords)
	b.Records, b.NumRecords, b.MaxTimestamp = make([]byte, 0, len(b.Records)), 0, -1
	for i := range count {
		record, attributes, timeDelta := cutRecord(&all)
		if !passes(i) {
			continue
		}
		size := 1 + kbin.VarlongLen(timeDelta) + kbin.VarintLen(b.NumRecords) + len(record.Src)
		b.Records = kbin.AppendVarlong(kbin.AppendInt8(kbin.AppendVarint(b.Records, int32(size)), attributes), timeDelta)
		b.Records = append(kbin.AppendVarint(b.Records, b.NumRecords), record.Src...)
		b.NumRecords, b.MaxTimestamp = b.NumRecords+1, max(b.MaxTimestamp, b.FirstTimestamp+timeDelta)
	}
	if b.NumRecords == 0 {
		return nil
	}
	packed, codec := compress(b.codec(), b.Records)
	b.Records, b.Attributes = packed, b.Attributes&^codecMask|int16(codec)
	b.LastOffsetDelta, b.Length = b.NumRecords-1, int32(batchHeadBytes-afterLength+len(b.Records))
	encoded := b.AppendTo(nil)
	binary.BigEndian.PutUint32(encoded[atChecksum:], crc32.Checksum(encoded[afterChecksum:], castagnoli))
	return encoded
}
