package drive

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"time"
)

// worker is one connection, and what it has been told.
type worker struct {
	load    *Load
	conn    conn
	timer   *time.Timer
	tally   Tally
	written []Written // by topic
}

func (w *worker) send(ctx context.Context, r *request) (answered time.Time) {
	status, reply, err := w.conn.exchange(ctx, r.wire)
	answered = time.Now()
	if err != nil {
		w.fail(err.Error)
		w.sleep(ctx, 10*time.Millisecond) // or a server that is down would be dialled without pause
		return answered
	}
	// Even a request that failed may have had some records written.
	accepted, deadLettered := replyCounts(reply)
	w.tally.Accepted += accepted
	w.tally.DeadLettered += deadLettered
	w.written[r.topic].note(w.load, r, reply, accepted, deadLettered)
	// REST Proxy's protocol puts errors inside a 200.
	hidesFailure := w.load.Envelope == RESTProxy && accepted < int64(w.load.PerRequest)
	if status != http.StatusOK && status != http.StatusAccepted || !isReply(reply) || hidesFailure {
		w.fail(func() string { return fmt.Sprintf("HTTP %d %#.400q", status, bytes.TrimSpace(reply)) })
		return answered
	}
	w.tally.Records += int64(w.load.PerRequest)
	w.tally.RecordBytes += int64(r.recordBytes)
	return answered
}

func (w *worker) fail(describe func() string) {
	if w.tally.Failed++; w.tally.Failed == 1 {
		w.tally.FirstFailure = describe()
	}
}

func (w *worker) sleep(ctx context.Context, length time.Duration) {
	if length <= 0 {
		return
	}
	w.timer.Reset(length)
	select {
	case <-w.timer.C:
	case <-ctx.Done():
	}
}
