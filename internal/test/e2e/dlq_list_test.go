package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/client"
	"schemagate/validate"
)

func TestDeadLettersAreFilteredAndPagedAcrossPartitions(t *testing.T) {
	g := withQueue(t, 3).Start(deadLettering)
	wantListed(t, g, "")
	var web []string
	for n := range 6 {
		web = append(web, sendRenamed(t, g, 5*n, 5, fromProducer("web"))...)
	}
	broken := g.Want(g.Post(records+"?key=k", "\xff{", fromProducer("app")), 202, "dead_lettered").Reply.Results[0].DeadLetter
	all := append(slices.Clone(web), broken)

	wantListed(t, g, "limit=4", all...)
	wantListed(t, g, "limit=7&producer=web", web...)
	wantListed(t, g, "code=syntax", broken)
	wantListed(t, g, "since=1h", all...)
	wantListed(t, g, "since="+time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
	equal(t, "oldest first", slices.IsSortedFunc(listed(t, g, deadLetters+"?limit=4"),
		func(a, b client.DeadLetter) int { return a.Time.Compare(b.Time) }), true)
	equal(t, "value", *letterOf(t, g, web[3]).Value, renamed(3))
	equal(t, "bytes", string(letterOf(t, g, broken).ValueBytes), "\xff{")

	outcomeOf(t, g.Post(replayRoute, byIDs(renamePatch, web[:10]...)))
	outcomeOf(t, g.Post(discardRoute, byIDs("", web[10], web[12])))
	wantListed(t, g, "limit=3&state=replayed", web[:10]...)
	wantListed(t, g, "state=discarded", web[10], web[12])
	wantListed(t, g, "limit=3", append([]string{web[11]}, all[13:]...)...)
	wantListed(t, g, "state=all", all...)
	wantBacklog(t, g, g.Topic, 19)

	for _, query := range []string{"state=closed", "code=typo", "since=yesterday", "cursor=!", "cursor=AP4B", "limit=0", "status=open"} {
		wantProblem(t, g.Get(deadLetters+"?"+query), 400, "bad-request", "")
	}
	for _, id := range []string{"nonsense", "a-0-0", "a-9-0", "a-0-99999", web[0] + "0"} {
		wantProblem(t, g.Get(deadLetters+"/"+id), 404, "unknown-dead-letter", "")
	}
}

func TestPagesAndScansAreBoundedInBytes(t *testing.T) {
	g := withQueue(t, 1).Start(deadLettering)
	large := fmt.Sprintf(`{"code":%q}`, strings.Repeat("x", 900_000))
	for range 4 {
		g.Post(records, strings.Repeat(large+"\n", 10), ndjson)
	}
	last := sendRenamed(t, g, 0, 1, fromProducer("rare"))
	page := bodyOf[client.DeadLetterPage](t, g.Get(deadLetters), 200)
	equal(t, "large letters on a page", len(page.DeadLetters), 5)
	page = bodyOf[client.DeadLetterPage](t, g.Get(deadLetters+"?producer=rare"), 200)
	equal(t, "the scan stopped with a cursor", len(page.DeadLetters) == 0 && page.Cursor != "", true)
	wantListed(t, g, "producer=rare", last...)
}

func TestSharedQueueKeepsTopicsApartAndListsForeignLetters(t *testing.T) {
	b := withQueue(t, 2)
	other, queue := b.Topic+"-b", b.Topic+".dlq"
	b.Register(other+"-value", validate.JSONSchema, itemJSON)
	g := b.Start(`{defaults: {on_invalid: dead_letter, dead_letter_topic: TOPIC.dlq}, topics: [{name: TOPIC}, {name: TOPIC-b}]}`)
	own := sendRenamed(t, g, 0, 1)[0]
	others := g.Post("/v1/topics/TOPIC-b/records", bad).Reply.Results[0].DeadLetter
	produceDirectly(t, b, queue, nil, []byte("junk"))
	produceDirectly(t, b, queue, nil, nil, "gateway.format", "1", "gateway.violations", "[")
	produceDirectly(t, b, queue, nil, []byte("c"), "__connect.errors.topic", b.Topic, "__connect.errors.connector.name", "s3-sink",
		"__connect.errors.exception.message", "Unknown magic byte!")
	produceDirectly(t, b, queue, nil, []byte("s"), "kafka_dlt-original-topic", b.Topic, "kafka_dlt-exception-message", "Listener failed")

	causes := map[string]string{}
	for _, letter := range listed(t, g, deadLetters+"?limit=1") {
		causes[letter.Writer] = letterOf(t, g, letter.ID).Violations[0].Message
	}
	equal(t, "writers", len(causes), 3)
	equal(t, "Connect's cause", causes["connect"], "Unknown magic byte!")
	equal(t, "Spring's cause", causes["spring"], "Listener failed")
	wantBacklog(t, g, b.Topic, 3)

	wantProblem(t, g.Get(deadLetters+"/"+others), 404, "unknown-dead-letter", others)
	wantProblem(t, g.Post(discardRoute, byIDs("", own, others)), 404, "unknown-dead-letter", others)
	equal(t, "replay", outcomeOf(t, g.Post(replayRoute, renameAll)).Counts, client.OutcomeCounts{Replayed: 1, NotReplayable: 2})
	equal(t, "discard", outcomeOf(t, g.Post(discardRoute, `{"filter":{}}`)).Counts, client.OutcomeCounts{Discarded: 2})
	wantBacklog(t, g, b.Topic, 0)
	wantBacklog(t, g, other, 1)
}

func TestRecordWithoutACauseCanBeDiscardedFromATopicsOwnQueue(t *testing.T) {
	b := withQueue(t, 1)
	g := b.Start(deadLettering)
	produceDirectly(t, b, b.Topic+".dlq", nil, nil)
	letter := listed(t, g, deadLetters+"?")[0]
	equal(t, "writer", letter.Writer, "unknown")
	equal(t, "discarded", outcomeOf(t, g.Post(discardRoute, byIDs("", letter.ID))).Counts.Discarded, 1)
}

func TestQueueThatBeginsAgainWithTheSameForeignRecordStartsAfresh(t *testing.T) {
	b := withQueue(t, 1)
	g, stamp := b.Start(deadLettering), time.Now()
	for round, values := range []string{"abcd", "axy"} {
		if round > 0 {
			recreateTopic(t, b, b.Topic+".dlq")
		}
		writer := kafkaClient(t, b)
		for _, value := range []byte(values) {
			if err := writer.ProduceSync(t.Context(), &kgo.Record{Topic: b.Topic + ".dlq", Value: []byte{value}, Timestamp: stamp}).FirstErr(); err != nil {
				t.Fatal(err)
			}
		}
		equal(t, "discarded", outcomeOf(t, g.Post(discardRoute, `{"filter":{}}`)).Counts.Discarded, len(values))
		wantListed(t, g, "")
	}
}

func TestStateAndIDsDoNotOutliveTheirQueue(t *testing.T) {
	b := withQueue(t, 1)
	g := b.Start(deadLettering)
	old := sendRenamed(t, g, 0, 4)
	outcomeOf(t, g.Post(discardRoute, byIDs("", old[:3]...)))
	wantBacklog(t, g, b.Topic, 1)

	recreateTopic(t, b, b.Topic+".dlq")
	fresh := sendRenamed(t, g, 10, 2)
	wantListed(t, g, "", fresh...)
	fresh = append(fresh, sendRenamed(t, g, 12, 3)...)
	wantListed(t, g, "", fresh...)
	wantBacklog(t, g, b.Topic, 5)
	wantProblem(t, g.Get(deadLetters+"/"+old[0]), 404, "unknown-dead-letter", "")
	wantProblem(t, g.Post(replayRoute, byIDs("", old[3])), 404, "unknown-dead-letter", "")

	outcomeOf(t, g.Post(replayRoute, byIDs(renamePatch, fresh[4])))
	wantListed(t, b.Start(deadLettering), "", fresh[:4]...)
	equal(t, "history", len(letterOf(t, g, fresh[0]).History), 1)
}
