package api

import (
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/deadletter"
	"schemagate/internal/web"
	"schemagate/reject"
	"schemagate/validate"
)

type lettersReply struct {
	DeadLetters []shownLetter `json:"dead_letters"`
	NextCursor  *string       `json:"next_cursor"`
}

type shownLetter struct {
	ID          string               `json:"id"`
	State       deadletter.State     `json:"state"`
	Producer    string               `json:"producer"`
	Time        time.Time            `json:"time"`
	Writer      reject.Writer        `json:"writer"`
	Violations  []validate.Violation `json:"violations"`
	Key         *string              `json:"key,omitzero"`
	KeyBase64   []byte               `json:"key_base64,omitzero"`
	Headers     []storedHeader       `json:"headers,omitzero"`
	Value       *string              `json:"value,omitzero"`
	ValueBase64 []byte               `json:"value_base64,omitzero"`
	ContentType string               `json:"content_type,omitzero"`
	SchemaID    int                  `json:"schema_id,omitzero"`
	Consumer    *shownConsumer       `json:"consumer,omitzero"`
	History     []shownEvent         `json:"history,omitzero"`
}

type shownConsumer struct {
	Group          string `json:"group"`
	Topic          string `json:"topic"`
	Partition      int    `json:"partition"`
	Offset         int64  `json:"offset"`
	ExceptionClass string `json:"exception_class,omitzero"`
}

type shownEvent struct {
	Action    string         `json:"action"`
	Time      time.Time      `json:"time"`
	By        string         `json:"by"`
	Reason    string         `json:"reason,omitzero"`
	Patch     jsontext.Value `json:"patch,omitzero"`
	Corrected bool           `json:"corrected,omitzero"`
	Written   *shownPlace    `json:"written,omitzero"`
}

type shownPlace struct {
	Topic     string `json:"topic"`
	Partition int    `json:"partition"`
	Offset    int64  `json:"offset"`
}

func newLettersReply(page deadletter.Page) lettersReply {
	reply := lettersReply{DeadLetters: make([]shownLetter, len(page.Letters)), NextCursor: nullIfEmpty(page.Cursor)}
	for i, letter := range page.Letters {
		reply.DeadLetters[i] = newShownLetter(letter, nil)
	}
	return reply
}

func newShownLetter(letter *deadletter.Letter, history []deadletter.Event) shownLetter {
	shown := shownLetter{
		ID: letter.ID, State: letter.State, Producer: letter.Producer, Time: letter.Time, Writer: letter.Writer,
		Violations: letter.Violations, ContentType: letter.ContentType, SchemaID: letter.SchemaID,
		Headers: newStoredHeaders(letter.Headers), Consumer: (*shownConsumer)(letter.Consumed),
	}
	shown.Key, shown.KeyBase64 = textOrBytes(letter.Key)
	shown.Value, shown.ValueBase64 = textOrBytes(letter.Value)
	for _, e := range history {
		shown.History = append(shown.History, shownEvent{e.Action, e.Time, e.By, e.Reason, e.Patch, e.Corrected, (*shownPlace)(e.Written)})
	}
	return shown
}

// textOrBytes returns text if stored is UTF-8, and otherwise the bytes. For Kafka's null it returns neither.
func textOrBytes(stored []byte) (*string, []byte) {
	if stored == nil || !utf8.Valid(stored) {
		return nil, stored
	}
	return new(string(stored)), nil
}

func nullIfEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

type outcomeReply struct {
	DryRun     bool                      `json:"dry_run,omitzero"`
	Counts     map[deadletter.Status]int `json:"counts"`
	NextCursor *string                   `json:"next_cursor"`
	Remaining  int64                     `json:"remaining,omitzero"`
	Results    []letterResult            `json:"results"`
}

type interruptedReply struct {
	web.ProblemDocument
	Counts  map[deadletter.Status]int `json:"counts"`
	Results []letterResult            `json:"results"`
}

type letterResult struct {
	ID         string               `json:"id"`
	Status     deadletter.Status    `json:"status"`
	Written    *shownPlace          `json:"written,omitzero"`
	Violations []validate.Violation `json:"violations,omitzero"`
	Error      string               `json:"error,omitzero"`
}

func newOutcomeReply(outcome deadletter.Outcome, dryRun bool) outcomeReply {
	reply := outcomeReply{
		DryRun: dryRun, Counts: outcome.Counts, NextCursor: nullIfEmpty(outcome.Cursor), Remaining: outcome.Remaining,
		Results: make([]letterResult, len(outcome.Results)),
	}
	for i, r := range outcome.Results {
		reply.Results[i] = letterResult{r.ID, r.Status, (*shownPlace)(r.Written), r.Violations, r.Error}
	}
	return reply
}
