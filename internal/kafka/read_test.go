package kafka

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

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
	t.Parallel()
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
	t.Parallel()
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
	t.Parallel()
	cluster := anyCluster(t)
	topic, client := cluster.topic(3), cluster.client(Config{})
	produceAll(t, client, topic, append(values("a", "b", "c"), Record{Partition: 2}))
	var first kadm.Offsets
	first.AddOffset(topic, 0, 1, -1)
	check(t, must(cluster.admin.DeleteRecords(t.Context(), first)).Error())

	cluster.moveLeaders(topic)
	if got, want := must(client.Spans(t.Context(), topic)), []Span{{0, 1, 3, 3}, {1, 0, 0, 0}, {2, 0, 1, 1}}; !slices.Equal(got, want) {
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
	t.Parallel()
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
	t.Parallel()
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

func TestFetchLeavesOutAbortedRecordsAndEndsAtAnOpenTransaction(t *testing.T) {
	t.Parallel()
	cluster := anyCluster(t)
	topic, client := cluster.topic(1), cluster.client(Config{})
	writer := cluster.franz(kgo.TransactionalID(topic))
	begin := func(value string) {
		check(t, writer.BeginTransaction())
		// The padding makes the batch worth compressing.
		record := &kgo.Record{Topic: topic, Key: make([]byte, 500), Value: []byte(value)}
		check(t, writer.ProduceSync(t.Context(), record).FirstErr())
	}
	want := func(span Span, records string) {
		t.Helper()
		testenv.Eventually(t, fmt.Sprint("the span is ", span), func() bool { return must(client.Spans(t.Context(), topic))[0] == span })
		for _, maxBytes := range []int{1, 400, 1 << 20} {
			if got, _ := readAll(t, client, topic, 0, maxBytes); summary(got) != records {
				t.Errorf("in pages of %d bytes, read %q, want %q", maxBytes, summary(got), records)
			}
		}
	}
	begin("aborted")
	produceAll(t, client, topic, values("a"))
	check(t, writer.EndTransaction(t.Context(), kgo.TryAbort))
	want(Span{End: 3, HighWatermark: 3}, "1:a")

	begin("open")
	produceAll(t, client, topic, values("b"))
	want(Span{End: 3, HighWatermark: 5}, "1:a")
	for _, offset := range []int64{3, 4} {
		if page := must(client.Fetch(t.Context(), topic, 0, offset, 1000, 0)); !reflect.DeepEqual(page, Page{Next: offset, End: 3}) {
			t.Errorf("the page at %d is %+v", offset, page)
		}
	}
	if page := must(client.FetchUncommitted(t.Context(), topic, 0, 0, 1<<20, 0)); summary(page.Records) != "0:aborted 1:a 3:open 4:b" || page.End != 5 {
		t.Errorf("uncommitted, read %q up to %d", summary(page.Records), page.End)
	}
	check(t, writer.EndTransaction(t.Context(), kgo.TryCommit))
	want(Span{End: 6, HighWatermark: 6}, "1:a 3:open 4:b")
}

func TestAFetchThatWaitsHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	cluster := fakeCluster(t, kfake.NumBrokers(1))
	topic, client := cluster.topic(2), cluster.client(Config{})
	produceAll(t, client, topic, values("a"))
	fetches := cluster.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Observe: true, Count: -1})
	var waiting sync.WaitGroup
	waiting.Go(func() {
		_, err := client.Fetch(t.Context(), topic, 1, 0, 1000, time.Hour)
		wantError(t, err, ErrClosed)
	})
	testenv.Eventually(t, "the first fetch waits", func() bool { return fetches.Hits() > 0 })
	if got, _ := readAll(t, client, topic, 0, 1000); summary(got) != "0:a" {
		t.Errorf("read %q", summary(got))
	}
	client.Close()
	waiting.Wait()
}
