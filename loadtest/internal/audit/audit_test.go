package audit

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/loadtest/internal/drive"
)

func TestLossesAreCaught(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, "t", "t.dlq"))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	records := []*kgo.Record{{Topic: "t.dlq", Value: []byte("c")}}
	for _, value := range "abab" {
		records = append(records, &kgo.Record{Topic: "t", Value: []byte{byte(value)}})
	}
	if err := client.ProduceSync(t.Context(), records...).FirstErr(); err != nil {
		t.Fatal(err)
	}
	taken := map[string]map[int32]int64{"t": {0: 4}, "t.dlq": {0: 1}}

	type places = []drive.Place
	for name, test := range map[string]struct {
		written                   drive.Written
		lostCounting, lostReading int64
		says                      string
	}{
		"all there":              {drive.Written{Accepted: 4, DeadLettered: 1, Places: places{{Offset: 2, Count: 2}, {Count: 2}, {Record: 2, Count: 1, Dead: true}}}, 0, 0, ""},
		"among others' records":  {drive.Written{Accepted: 2, Places: places{{Count: 1}, {Offset: 2, Count: 1}}}, 0, 0, ""},
		"no offsets, all there":  {drive.Written{Accepted: 4}, 0, 0, ""},
		"no offsets, too few":    {drive.Written{Accepted: 6}, 2, 2, "the broker has 4"},
		"past the end":           {drive.Written{Accepted: 3, Places: places{{Offset: 3, Count: 3}}}, 2, 2, "next offset is 4"},
		"in an empty partition":  {drive.Written{Accepted: 1, Places: places{{Partition: 1, Count: 1}}}, 1, 1, "next offset is 0"},
		"one offset twice":       {drive.Written{Accepted: 3, Places: places{{Count: 2}, {Offset: 1, Record: 1, Count: 1}}}, 1, 1, "two records"},
		"counted but not placed": {drive.Written{Accepted: 3, Places: places{{Count: 2}}}, 1, 1, "only 2 with an offset"},
		"a dead letter missing":  {drive.Written{DeadLettered: 2, Places: places{{Count: 2, Dead: true}}}, 1, 1, "t.dlq"},
		"another in its place":   {drive.Written{Accepted: 2, Places: places{{Count: 1}, {Offset: 1, Count: 1}}}, 0, 1, "other copies"},
	} {
		receipts := Receipts(map[string]drive.Written{"t": test.written}, func(topic string) string { return topic + ".dlq" })
		if finding := ByCounts(receipts, taken); finding.Lost != test.lostCounting || finding.Acknowledged != test.written.Accepted+test.written.DeadLettered {
			t.Errorf("%s, by counts: %+v", name, finding)
		}
		if finding, err := ByReading(t.Context(), cluster.ListenAddrs(), receipts); err != nil || finding.Lost != test.lostReading || !strings.Contains(finding.FirstLoss, test.says) {
			t.Errorf("%s, by reading: %+v, %v", name, finding, err)
		}
	}

	var cut kadm.Offsets
	cut.AddOffset("t", 0, 2, -1)
	if _, err := kadm.NewClient(client).DeleteRecords(t.Context(), cut); err != nil {
		t.Fatal(err)
	}
	receipts := Receipts(map[string]drive.Written{"t": {Accepted: 4, Places: places{{Count: 4}}}}, strings.Clone)
	if finding, err := ByReading(t.Context(), cluster.ListenAddrs(), receipts); err != nil || finding.Lost != 2 {
		t.Errorf("after two records were deleted: %+v, %v", finding, err)
	}
}
