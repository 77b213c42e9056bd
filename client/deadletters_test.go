package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"schemagate/client"
)

// offsets is a source whose messages are their own offsets.
type offsets struct {
	next, end int64
	committed func()
}

func (o *offsets) FetchMessage(context.Context) (int64, error) {
	if o.next++; o.next > o.end {
		return 0, io.EOF
	}
	return o.next, nil
}

func (o *offsets) CommitMessages(_ context.Context, _ ...int64) error {
	o.committed()
	return nil
}

func TestConsumerCommitsOnlyWhatIsHandledOrReported(t *testing.T) {
	failure := errors.New("no")
	outage, permanent := client.Outage(failure), fmt.Errorf("wrapped: %w", client.Permanent(failure))
	for name, test := range map[string]struct {
		handler []error
		gateway []int
		want    string
	}{
		"handled":            {[]error{client.Permanent(client.Outage(nil))}, nil, "handle commit"},
		"passing failure":    {[]error{failure, nil}, nil, "handle handle commit"},
		"lasting failure":    {[]error{failure, outage, failure}, []int{202}, "handle handle handle report commit"},
		"permanent":          {[]error{permanent}, []int{202}, "handle report commit"},
		"outage":             {[]error{outage, outage, outage, nil}, nil, "handle handle handle handle commit"},
		"gateway is down":    {[]error{permanent}, []int{503, 502, 202}, "handle report report report commit"},
		"report is refused":  {[]error{permanent}, []int{404}, "handle report"},
		"consumer is ending": {[]error{context.Canceled}, nil, "handle"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			steps := make(chan string, 10)
			gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				steps <- "report"
				w.WriteHeader(test.gateway[0])
				test.gateway = test.gateway[1:]
				fmt.Fprint(w, `{"dead_letter":"a-0-0"}`)
			}))
			defer gateway.Close()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			err := client.Consumer[int64]{
				Client: connect(t, client.Config{URL: gateway.URL, RetryFor: -1}), Group: "g", Attempts: 2,
				Source: &offsets{end: 1, committed: func() { steps <- "commit" }},
				Locate: func(offset int64) client.Position { return client.Position{Topic: "t", Offset: offset} },
				Handle: func(context.Context, int64) (err error) {
					steps <- "handle"
					if err, test.handler = test.handler[0], test.handler[1:]; errors.Is(err, context.Canceled) {
						cancel()
					}
					return err
				},
			}.Run(ctx)
			close(steps)
			var got []string
			for step := range steps {
				got = append(got, step)
			}
			if strings.Join(got, " ") != test.want || errors.Is(err, io.EOF) != strings.HasSuffix(test.want, "commit") {
				t.Errorf("got %v and %v, want %s", got, err, test.want)
			}
		})
	}
}
