package main

import "testing"

func TestRepliesAreHeldToTheContract(t *testing.T) {
	cases := []struct {
		status    int
		body      string
		want      outcome
		malformed bool
	}{
		{200, `{"results":[{"status":"accepted","partition":2,"offset":41}]}`, accepted, false},
		{503, `{"results":[{"status":"unknown"}]}`, unknown, false},
		{503, `{"type":"urn:schemagate:problem:not-ready"}`, failed, false},
		{200, `{}`, noAnswer, true},
		{200, `{"results":[{"status":"accepted"},{"status":"accepted"}]}`, noAnswer, true},
		{200, `{"results":[{"status":"fine"}]}`, noAnswer, true},
		{202, `{"results":[{"status":"unknown"}]}`, noAnswer, true},
		{500, `{"type":"urn:schemagate:problem:internal"}`, noAnswer, true},
	}
	for _, c := range cases {
		got := parseReply(c.status, []byte(c.body), 1)
		if got.answer(0).Outcome != c.want || (got.malformed != nil) != c.malformed {
			t.Errorf("%d %s: got %+v", c.status, c.body, got)
		}
	}
}
