package restproxy

import (
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/files/split"
	"schemagate/internal/ingest"
	"schemagate/internal/problem"
	"schemagate/internal/web"
)

type batchReply struct {
	Successes []v3Reply `json:"successes"`
	Failures  []v3Reply `json:"failures"`
	listed    int
}

func (h *Handlers) produceBatch(c *web.Context) error {
	s, err := h.newSequence(c)
	if err != nil {
		return err
	}
	body, err := s.readBody()
	if err != nil {
		return err
	}
	defer body.Release()
	s.memory, s.keepsReplies = body.Memory(), true
	entries, err := parseBatch(body.Bytes(), newEntryCount(c.Settings.Limits, s.memory))
	if err != nil {
		return err
	}
	var answer batchReply
	s.emit = answer.add
	if s.produce(c.Request().Context(), entries); s.refusal != nil {
		return s.refusal
	}
	if len(answer.Successes) == 0 && answer.Failures[0].Code == http.StatusConflict {
		return problem.IdempotencyConflict.New("%s", answer.Failures[0].Message)
	}
	return reply(c, v3, http.StatusMultiStatus, answer)
}

func (b *batchReply) add(answer v3Reply) {
	// The reply is held in memory. Once it lists this many violations, each further record lists only its first.
	const mostListed = 50_000
	if b.listed += len(answer.Violations); b.listed > mostListed && len(answer.Violations) > 1 {
		answer.Violations, answer.Truncated = []violation{answer.Violations[0]}, true
	}
	if answer.placement != nil {
		if b.listed += len(answer.Warnings); b.listed > mostListed && len(answer.Warnings) > 1 {
			answer.Warnings = []violation{answer.Warnings[0]}
		}
		answer.Code = 0
		b.Successes = append(b.Successes, answer)
		return
	}
	b.Failures = append(b.Failures, answer)
}

// parseBatch reads {"entries":[…]}. It returns at least one entry, or an error.
func parseBatch(body []byte, count *entryCount) ([]entry, error) {
	defer count.headers.Memory.EndTurn()
	var entries []entry
	walker, ids := split.NewWalker(body), map[string]bool{}
	readEntry := func() error {
		if len(entries) == count.most {
			return ingest.TooManyRecords(count.most)
		}
		value, err := walker.Value()
		if err != nil {
			return err
		}
		e := parseEntry(value, batchEntryFields)
		if e.id = entryID(value); e.id == "" || ids[e.id] {
			return problem.BadRequest.New(`entries[%d] needs an "id": a string that no other entry has`, len(entries))
		}
		entries, ids[e.id] = append(entries, e), true
		return count.add(&e, value)
	}
	err := readObject(walker, "the body", []string{"entries"}, func(string) error { return walker.Array("entries", readEntry) })
	if err == nil {
		err = walker.End()
	}
	if err == nil && entries == nil {
		err = problem.BadRequest.New(`the batch is empty: the body must be {"entries":[{"id":…,"value":…}]}`)
	}
	return entries, web.BadBody(err, "")
}

// entryID returns "" if the entry has no id that is a string.
func entryID(sent jsontext.Value) (id string) {
	walker := split.NewWalker(sent)
	_ = walker.Object("an entry", func(name string) error { // parseEntry reports what is wrong with it
		value, err := walker.Value()
		if err == nil && name == "id" {
			id, err = text(value)
		}
		return err
	})
	return id
}
