package kafkaproxy

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"reflect"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/contract"
)

var allCodecs = []kgo.CompressionCodecType{kgo.CodecNone, kgo.CodecGzip, kgo.CodecSnappy, kgo.CodecLz4, kgo.CodecZstd}

func seedBatch(codec kgo.CompressionCodecType) []byte {
	b := batch{kmsg.RecordBatch{Magic: 2, Attributes: int16(codec), ProducerID: -1, NumRecords: 3}}
	for i, record := range []kmsg.Record{
		{Key: []byte("k"), Value: bytes.Repeat([]byte("value "), 40)},
		{Headers: []kmsg.Header{{Key: "h", Value: []byte("v")}, {Key: "null"}}, TimestampDelta64: 300},
		{Key: []byte{}, Value: []byte{0, 0, 0, 0, 1}},
	} {
		record.OffsetDelta = int32(i)
		record.Length = int32(len(record.AppendTo(nil)) - 1)
		b.Records = record.AppendTo(b.Records)
	}
	return b.only(func(int) bool { return true })
}

// opened takes the steps of produce.open, without its reservations.
func opened(sent []byte) (b batch, records []contract.Record, err error) {
	if b, err = readBatch(sent); err == nil && b.codec() != kgo.CodecNone {
		b.Records, err = decompress(b.codec(), make([]byte, 256<<10), b.Records)
	}
	if err != nil || int(b.NumRecords) > len(b.Records)/leastRecordBytes {
		return b, nil, errBadRecords
	}
	records = make([]contract.Record, b.NumRecords)
	return b, records, b.list(records, func(int) error { return nil })
}

// Whatever the proxy takes, an independent consumer must read as exactly the records that were judged.
func FuzzBatch(f *testing.F) {
	for _, codec := range allCodecs {
		f.Add(seedBatch(codec), uint8(0b101))
	}
	f.Fuzz(func(t *testing.T, sent []byte, kept uint8) {
		if sent = slices.Clone(sent); len(sent) >= batchHeadBytes { // Otherwise no mutation would pass the checksum.
			binary.BigEndian.PutUint32(sent[afterLength-4:], uint32(len(sent)-afterLength))
			binary.BigEndian.PutUint32(sent[atChecksum:], crc32.Checksum(sent[afterChecksum:], castagnoli))
		}
		b, judged, err := opened(sent)
		if err != nil {
			return
		}
		wantConsumed(t, sent, judged)
		passes := func(i int) bool { return kept&(1<<(i%8)) != 0 }
		var left []contract.Record
		for i := range judged {
			if passes(i) {
				left = append(left, judged[i])
			}
		}
		shorter := b.only(passes)
		if _, again, err := opened(shorter); (shorter == nil) != (left == nil) || shorter != nil && (err != nil || !reflect.DeepEqual(again, left)) {
			t.Fatalf("the shorter batch has %v, want %v: %v", again, left, err)
		}
		wantConsumed(t, shorter, left)
	})
}

func wantConsumed(t *testing.T, sent []byte, judged []contract.Record) {
	var b kmsg.RecordBatch
	if b.ReadFrom(sent) != nil && sent == nil {
		return
	}
	plain, err := kgo.DefaultDecompressor().Decompress(b.Records, kgo.CompressionCodecType(b.Attributes&codecMask))
	if err != nil {
		return // Then the broker refuses it too.
	}
	for i, want := range judged {
		size, sizeLength := kbin.Varint(plain)
		var got kmsg.Record
		if err := got.ReadFrom(plain[:sizeLength+int(size)]); err != nil {
			t.Fatal(err)
		}
		same := func(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }
		if !same(got.Key, want.Key.Stored()) || !same(got.Value, want.Value.Stored()) || len(got.Headers) != len(want.Headers) {
			t.Fatalf("record %d is %+v, and was judged as %+v", i, got, want)
		}
		for j, header := range got.Headers {
			if header.Key != want.Headers[j].Key || !same(header.Value, want.Headers[j].Value) {
				t.Fatalf("record %d has the header %+v, and was judged with %+v", i, header, want.Headers[j])
			}
		}
		plain = plain[sizeLength+int(size):]
	}
	if len(plain) > 0 {
		t.Fatalf("%d bytes were not judged", len(plain))
	}
}

type sentBatch struct {
	topicPartition
	bytes string
}

// A request that the proxy reads whole must be the same to kmsg, and must leave the next request unread.
func FuzzRequest(f *testing.F) {
	formatter := kmsg.NewRequestFormatter(kmsg.FormatterClientID("checkout"))
	for _, version := range []int16{3, 8, 9, 12} {
		partitions := []kmsg.ProduceRequestTopicPartition{{Records: seedBatch(kgo.CodecNone)}, {Partition: 7}}
		request := &kmsg.ProduceRequest{Version: version, TransactionID: new("t"), Acks: -1, Topics: []kmsg.ProduceRequestTopic{
			{Topic: "a", Partitions: partitions}, {Topic: "empty"}, {Topic: "b", Partitions: partitions[1:]},
		}}
		request.Topics[0].UnknownTags.Set(5, []byte("tag"))
		f.Add(formatter.AppendRequest(nil, request, 1)[sizeBytes:])
	}
	f.Add(formatter.AppendRequest(nil, &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: plain}, 1)[sizeBytes:])
	f.Add(formatter.AppendRequest(nil, &kmsg.SASLAuthenticateRequest{Version: 2, SASLAuthBytes: []byte("\x00u\x00p")}, 1)[sizeBytes:])
	f.Fuzz(func(t *testing.T, body []byte) {
		frame := append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
		from := bufio.NewReader(bytes.NewReader(append(slices.Clip(frame), "next"...)))
		h, err := peekHead(from)
		if err != nil || h.checkVersion() != nil {
			return
		}
		if h.key == kmsg.SASLHandshake || h.key == kmsg.SASLAuthenticate {
			_ = decodeRequest(h, frame, h.key.Request()) // It must only not panic.
		}
		if h.key != kmsg.Produce {
			return
		}
		got, batches := kmsg.ProduceRequest{Version: h.version}, []sentBatch(nil)
		reader := produceReader{from: from, left: h.size, progress: func() {}}
		reader.start(&got)
		for partition, found := reader.next(); found; partition, found = reader.next() {
			isSequenced(reader.peekBatch())
			data := make([]byte, reader.pending)
			reader.readBatch(data)
			batches = append(batches, sentBatch{topicPartition{reader.topic, partition}, string(data)})
		}
		var want kmsg.ProduceRequest
		if reader.err != nil || decodeRequest(h, frame, &want) != nil {
			return // The broker gets only what the proxy has read, so it does no harm if the proxy reads more than kmsg.
		}
		var wanted []sentBatch
		for _, topic := range want.Topics {
			for _, partition := range topic.Partitions {
				wanted = append(wanted, sentBatch{topicPartition{topic.Topic, partition.Partition}, string(partition.Records)})
			}
		}
		rest, _ := from.Peek(5)
		if !slices.Equal(batches, wanted) || got.Acks != want.Acks || got.TimeoutMillis != want.TimeoutMillis ||
			!reflect.DeepEqual(got.TransactionID, want.TransactionID) || string(rest) != "next" {
			t.Fatalf("read %+v and %v, and left %q; want %+v", got, batches, rest, want)
		}
	})
}
