package e2e

import (
	"testing"

	"schemagate/client"
	"schemagate/internal/test/gatewaytest"
	"schemagate/validate"
)

const doorEvents = `[{"type":"record","name":"Opened","fields":[{"name":"door","type":"string"}]},
	{"type":"record","name":"Closed","fields":[{"name":"door","type":"string"}]}]`

func TestRecordPicksTheBranchOfAnAvroUnion(t *testing.T) {
	t.Parallel()
	g := gatewaytest.Start(t, validate.Avro, doorEvents, "on_invalid: dead_letter, key: /door")
	g.Want(g.Post(records+"?record=Closed", lines(`{"door":"a"}`, `{"Closed":{"door":"a"}}`), ndjson), 200, "accepted accepted")
	wire := string(g.Stored(g.Topic)[0].Value)
	g.Want(g.Post(records+"?record=Closed", wire, binary), 200, "accepted")
	wantProblem(t, g.Post(records+"?record=Slammed", `{"door":"a"}`), 400, "unknown-schema", "Opened or Closed")

	letter := g.Want(g.Post(records+"?record=Closed", `{"gate":"a"}`), 202, "dead_lettered").Reply.Results[0].DeadLetter
	fixed := outcomeOf(t, g.Post(replayRoute, byIDs(`"patch":[{"op":"move","from":"/gate","path":"/door"}]`, letter)))
	equal(t, "counts", fixed.Counts, client.OutcomeCounts{Replayed: 1})
	g.Want(g.Post(records+"?record=Opened", wire, binary), 202, "dead_lettered")

	wantPayloads(t, g, "\x02\x02a", "\x02\x02a", "\x02\x02a", "\x02\x02a")
	for _, record := range g.Stored(g.Topic) {
		equal(t, "key", string(record.Key), "a")
	}
}

func TestOneAvroUnionServesTheSubjectsOfItsBranches(t *testing.T) {
	b := newBackend(t)
	b.Register(b.Topic+"-Opened", validate.Avro, doorEvents)
	b.Register(b.Topic+"-Closed", validate.Avro, doorEvents)
	g := b.Start("topics: [{name: TOPIC, subject_strategy: topic_record}]")
	g.Want(g.Post(records+"?record=Opened", `{"door":"a"}`), 200, "accepted")
	closed := g.Want(g.Post(records+"?record=Closed", `{"door":"a"}`), 200, "accepted").Reply.Results[0]
	g.Want(g.Post(records+"?record=Opened", `{"Closed":{"door":"a"}}`), 422, "rejected")

	check := bodyOf[client.SchemaCheck](t, g.Post(schemaRoute+"/check?record=Closed", proposal(doorEvents)), 200)
	equal(t, "sampled and rejected", [2]int{check.Sampled, check.WouldReject}, [2]int{1, 0})
	letter := reportErrant(t, g, "TOPIC", "g", closed.Partition, closed.Offset)
	g.Want(g.Post(replayRoute, byIDs("", letter)), 200, "replayed")
}
