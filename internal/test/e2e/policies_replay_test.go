package e2e

import (
	"strings"
	"testing"

	"schemagate/client"
	"schemagate/internal/test/testenv"
)

func TestReplayUnderHaltsAndOnOrderedTopics(t *testing.T) {
	const route = topicRoute + "/dead-letters/replay"
	g := startItems(t, "on_invalid: dead_letter")
	id := g.Want(g.Post(records, bad, fromProducer("checkout")), 202, "dead_lettered").Reply.Results[0].DeadLetter
	asItIs, mended := `{"ids":["`+id+`"]}`, `{"ids":["`+id+`"],"value":`+good+`}`
	testenv.Eventually(t, "the status counts it", func() bool {
		letters := bodyOf[client.Topic](t, g.Get(topicRoute), 200).DeadLetters
		return letters != nil && letters.Open == 1
	})

	ordered := g.Start("topics: [{name: TOPIC, ordered: true}]")
	wantProblem(t, ordered.Post(route, mended), 409, "replay-breaks-order", "ordered: true")

	halting := g.Start(haltingTopic)
	equal(t, "still invalid", halting.Post(route, asItIs).Reply.Counts["still_invalid"], 1)
	equal(t, "halts after an invalid replay", len(haltsOn(t, halting)), 0)
	halting.Post(haltRoute, "")
	wantProblem(t, halting.Post(route, mended), 423, "halted", "")
	wantPayloads(t, g)

	halting.Post(resumeRoute, "")
	halting.Post(haltRoute, `{"producer":"checkout"}`)
	equal(t, "replayed past its producer's halt", strings.Contains(halting.Post(route, mended).Body, `"replayed":1`), true)
	wantPayloads(t, g, good)
}
