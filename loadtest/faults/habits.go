package main

// shape is how a producer puts records in a request.
type shape int

const (
	single   shape = iota // one record to /records, with ?key=
	lines                 // NDJSON to /records, with the key taken from the value
	envelope              // /batch, with a key beside each value
)

// roaming is the home of a producer that picks a gateway for each request.
const roaming = -1

// habits is how one producer behaves. All send again what was failed or skipped.
type habits struct {
	topic topicID
	shape shape
	// home is the gateway that it uses whenever that one is up.
	home    int
	keyless bool
	// idempotent repeats a request under its key until no record is failed or unanswered.
	idempotent bool
	// persistent sends doubtful records again in a new request, and risks a duplicate.
	persistent bool
}

// producers gives each topic a producer on either gateway, and one that roams.
var producers = []habits{
	{topic: jsonDeadLetter, shape: lines, home: 0, persistent: true},
	{topic: jsonDeadLetter, shape: envelope, home: 1, idempotent: true},
	{topic: jsonDeadLetter, shape: single, home: roaming},
	{topic: protobufDeadLetter, shape: single, home: 0, idempotent: true, persistent: true},
	{topic: protobufDeadLetter, shape: lines, home: 1},
	{topic: protobufDeadLetter, shape: envelope, home: roaming, persistent: true},
	{topic: avroOrdered, shape: envelope, home: 0},
	{topic: avroOrdered, shape: single, home: 1, persistent: true},
	{topic: avroOrdered, shape: lines, home: roaming, idempotent: true},
	{topic: avroPartial, shape: envelope, home: 0, idempotent: true, persistent: true},
	{topic: avroPartial, shape: envelope, home: 1, keyless: true, persistent: true},
	{topic: avroPartial, shape: single, home: roaming, keyless: true},
}
