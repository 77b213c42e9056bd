package kafka

import (
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go/compress"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/internal/test/testenv"
)

// readAll pages through partition 0 from an offset to its end.
func readAll(t *testing.T, client *Client, topic string, offset int64, maxBytes int) (records []Stored, pages int) {
	t.Helper()
	for {
		page, err := client.Fetch(t.Context(), topic, 0, offset, maxBytes, 0)
		check(t, err)
		records, pages = append(records, page.Records...), pages+1
		if page.Next >= page.End {
			return records, pages
		}
		if page.Next <= offset {
			t.Fatalf("stuck at offset %d of %d", offset, page.End)
		}
		offset = page.Next
	}
}

func summary(records []Stored) string {
	var parts []string
	for _, record := range records {
		parts = append(parts, fmt.Sprintf("%d:%s", record.Offset, record.Value))
	}
	return strings.Join(parts, " ")
}

func TestFetchReadsWhatAnotherClientCompressed(t *testing.T) {
	cluster := anyCluster(t)
	client := cluster.client(Config{})
	for name, codec := range codecs {
		topic, want := cluster.topic(1, "retention.ms=-1"), awkwardRecords()
		var batch []*kgo.Record
		for _, record := range want {
			converted := &kgo.Record{Topic: topic, Key: record.Key, Value: record.Value, Timestamp: record.Time}
			for _, header := range record.Headers {
				converted.Headers = append(converted.Headers, kgo.RecordHeader(header))
			}
			batch = append(batch, converted)
		}
		check(t, cluster.franz(kgo.ProducerBatchCompression(codec)).ProduceSync(t.Context(), batch...).FirstErr())
		for from := range want {
			got, _ := readAll(t, client, topic, int64(from), 1)
			if !slices.EqualFunc(got, want[from:], func(a Stored, b Record) bool { return reflect.DeepEqual(a.Record, b) }) {
				t.Errorf("%s, from %d: got %.300s", name, from, fmt.Sprintf("%#v", got))
			}
		}
	}
}

func TestFetchPagesAndWaits(t *testing.T) {
	cluster := anyCluster(t)
	topic, client := cluster.topic(1), cluster.client(Config{})
	for range 10 {
		produceAll(t, client, topic, values(strings.Repeat("x", 1000)))
	}
	if records, pages := readAll(t, client, topic, 0, 2500); len(records) != 10 || pages < 4 || pages > 5 {
		t.Errorf("read %d records in %d pages", len(records), pages)
	}
	if page := must(client.Fetch(t.Context(), topic, 0, 10, 2500, 0)); !reflect.DeepEqual(page, Page{Next: 10, End: 10}) {
		t.Errorf("the page at the end is %+v", page)
	}
	hurried, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := client.Fetch(hurried, topic, 0, 10, 2500, patient)
	wantError(t, err, context.DeadlineExceeded)

	written := produceLater(t, client, topic, values("awaited"))
	if got := summary(must(client.Fetch(t.Context(), topic, 0, 10, 2500, patient)).Records); got != "10:awaited" {
		t.Errorf("the wait ended with %q", got)
	}
	written()
}

func TestReadsFollowLeadersAndKnowTheirLimits(t *testing.T) {
	cluster := anyCluster(t)
	topic, client := cluster.topic(3), cluster.client(Config{})
	produceAll(t, client, topic, append(values("a", "b", "c"), Record{Partition: 2}))
	var first kadm.Offsets
	first.AddOffset(topic, 0, 1, -1)
	check(t, must(cluster.admin.DeleteRecords(t.Context(), first)).Error())

	cluster.moveLeaders(topic)
	if got, want := must(client.Spans(t.Context(), topic)), []Span{{0, 1, 3}, {1, 0, 0}, {2, 0, 1}}; !slices.Equal(got, want) {
		t.Errorf("the spans are %v, want %v", got, want)
	}
	cluster.moveLeaders(topic)
	if got, _ := readAll(t, client, topic, 1, 1000); summary(got) != "1:b 2:c" {
		t.Errorf("read %q", summary(got))
	}
	for _, offset := range []int64{-1, 0, 4} {
		_, err := client.Fetch(t.Context(), topic, 0, offset, 1000, 0)
		wantError(t, err, ErrOffsetOutOfRange)
	}
	_, err := client.Fetch(t.Context(), topic, 3, 0, 1000, 0)
	wantError(t, err, ErrUnknownPartition)
	_, err = client.Spans(t.Context(), uniqueName())
	wantError(t, err, ErrUnknownTopic)
}

func TestFetchStepsOverTransactionMarkers(t *testing.T) {
	cluster := anyCluster(t)
	topic, client := cluster.topic(1), cluster.client(Config{})
	writer := cluster.franz(kgo.TransactionalID(topic))
	for i, value := range []string{"a", "b"} {
		check(t, writer.BeginTransaction())
		check(t, writer.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte(value)}).FirstErr())
		check(t, writer.EndTransaction(t.Context(), kgo.TryCommit))
		testenv.Eventually(t, "the marker is written", func() bool { return must(client.Spans(t.Context(), topic))[0].End == int64(2*i+2) })
	}
	for _, maxBytes := range []int{1, 1 << 20} {
		if got, _ := readAll(t, client, topic, 0, maxBytes); summary(got) != "0:a 2:b" {
			t.Errorf("read %q", summary(got))
		}
	}
}

func TestFetchStepsOverCompactedGaps(t *testing.T) {
	cluster := anyCluster(t)
	configs := []string{"cleanup.policy=compact", "retention.ms=-1"}
	if cluster.fake == nil {
		configs = append(configs, "segment.ms=1", "min.cleanable.dirty.ratio=0")
	}
	topic, client := cluster.topic(1, configs...), cluster.client(Config{Compression: "gzip"})
	// The first batch will lose its tail, and the second everything.
	for i, keys := range []string{"abb", "b", "bc", "d"} {
		var records []Record
		for _, key := range strings.Split(keys, "") {
			records = append(records, Record{
				Key: []byte(key), Value: []byte(key), Headers: []Header{{Key: "padding", Value: make([]byte, 200)}},
				Time: time.Now().Add(time.Duration(i-10) * time.Second),
			})
		}
		produceAll(t, client, topic, records)
	}
	if cluster.fake != nil {
		cluster.fake.Compact()
	}
	testenv.Eventually(t, "the topic is compacted", func() bool {
		got, _ := readAll(t, client, topic, 0, 1)
		return summary(got) == "0:a 4:b 5:c 6:d"
	})
	for offset := range int64(3) {
		if got, _ := readAll(t, client, topic, 1+offset, 1); summary(got) != "4:b 5:c 6:d" {
			t.Errorf("from %d, read %q", 1+offset, summary(got))
		}
	}
}

func encoded(codec compress.Compression, baseOffset uint64, records []Record) []byte {
	b := newBatch(identity{})
	for i := range records {
		b.add(&records[i], 0, 1<<30)
	}
	b.finish(codec)
	binary.BigEndian.PutUint64(b.wire[sizePrefixBytes:], baseOffset)
	return b.wire[sizePrefixBytes:]
}

func TestDamagedBatchesAreReportedWhereTheyLie(t *testing.T) {
	good, bad := encoded(compress.None, 0, values("a")), encoded(compress.None, 1, values("b"))
	var cut Page
	if check(t, cut.decode(slices.Concat(good, bad[:len(bad)-1]), 0, 1000)); summary(cut.Records) != "0:a" || cut.Next != 1 {
		t.Errorf("before a batch cut short, got %+v", cut)
	}
	bad[len(bad)-2] ^= 1
	var page Page
	if check(t, page.decode(slices.Concat(good, bad), 0, 1000)); summary(page.Records) != "0:a" || page.Next != 1 {
		t.Errorf("before a damaged batch, got %+v", page)
	}
	wantError(t, page.decode(bad, 0, 1000), errCorruptBatch)

	bomb := encoded(compress.Zstd, 0, []Record{{Value: make([]byte, maxInflatedBytes)}})
	if err := new(Page).decode(bomb, 0, 1000); err == nil || !strings.Contains(err.Error(), "expands to more than") {
		t.Errorf("got %v", err)
	}
}

func TestSnappyThatClaimsGigabytesIsRefusedUnread(t *testing.T) {
	const header, hugeBlock = xerialMagic + "\x00\x00\x00\x01\x00\x00\x00\x01", "\xff\xff\xff\xff\x07\x00"
	for records, want := range map[string]error{
		hugeBlock:                               errBatchTooLarge,
		header + "\x00\x00\x00\x06" + hugeBlock: errBatchTooLarge,
		header + "\xf9\xff\xff\x53\x00":         errCorruptBatch,
	} {
		_, err := inflate([]byte(records), compress.Snappy)
		wantError(t, err, want)
	}
}

func FuzzDecode(f *testing.F) {
	for codec := range compress.Zstd + 1 {
		f.Add(encoded(codec, 5, append(awkwardRecords()[1:], Record{Value: make([]byte, 200)})))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _, _ = parseFetchResponse(data)
		if data = slices.Clone(data); len(data) >= batchHeaderBytes {
			// Let mutations past the checks of length and checksum.
			binary.BigEndian.PutUint32(data[atLength:], uint32(len(data)-atLeaderEpoch))
			binary.BigEndian.PutUint32(data[atChecksum:], crc32.Checksum(data[atAttributes:], castagnoli))
		}
		page := Page{Next: 6}
		err := page.decode(data, 0, 1000)
		if page.Next < 6 || err != nil && len(page.Records) > 0 || slices.ContainsFunc(page.Records, func(r Stored) bool { return r.Offset < 6 }) {
			t.Errorf("got %+v and %v", page, err)
		}
	})
}
