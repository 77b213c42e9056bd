package restproxy

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"schemagate/internal/ingest"
	"schemagate/internal/ingest/inflight"
	"schemagate/internal/problem"
	"schemagate/internal/web"
)

const (
	// streamIdle ends a stream on which no whole record comes.
	streamIdle = 2 * time.Minute
	// replyTimeout ends a stream whose caller does not read the replies. drainGrace replaces it
	// while the gateway drains.
	replyTimeout, drainGrace = time.Minute, 2 * time.Second
	// headerDelay is how long the reply's header waits for the first record. Some clients send
	// nothing until they have the header, so it cannot wait for long. But if the body has ended by
	// the time that the header is sent, the connection can stay open.
	headerDelay = 100 * time.Millisecond
	// linger is how long a stream that ends early goes on reading and discarding the body. Closing
	// a socket that has unread data resets it, and replies on their way can be lost.
	linger = 500 * time.Millisecond
	// flushBytes is how much of the replies is gathered for one write.
	flushBytes = 64 << 10
	// streamCost is the memory that an open stream reserves. It is over inflight.SmallBytes, so
	// idle streams cannot use up the part of the budget that is kept for small requests.
	streamCost = flushBytes + inflight.SmallBytes/2
)

const endOfStream = "; the stream ends here, and no record after the last one answered was written"

var (
	errDraining = problem.NotReady.New("the gateway is shutting down" + endOfStream)
	errCut      = problem.Overloaded.New("others need the memory, and this caller holds more than its share" + endOfStream)
	errStopped  = problem.KafkaUnavailable.New("later records would overtake one that failed" + endOfStream)
	errIdle     = problem.Kind{Name: "idle", Status: http.StatusRequestTimeout}.New("no record came for %v"+endOfStream, streamIdle)
)

// stream answers a v3 request's records while more are still coming. It never waits for a
// batch to fill: the records that arrive during one write to Kafka form the next batch.
type stream struct {
	*sequence
	control *http.ResponseController
	intake  *intake
	replies []byte
	// gone is set once a reply could not be written.
	gone bool
	// cut is closed if the stream must end to make room for others.
	cut chan struct{}
}

func (h *Handlers) serveStream(c *web.Context) (err error) {
	s := &stream{control: http.NewResponseController(c.Response().Writer), cut: make(chan struct{})}
	if err := s.control.EnableFullDuplex(); err != nil {
		return err
	}
	// Setting a deadline fails only on a broken connection, which the next read or write reports
	// too. This deadline is later than linger, because net/http closes a connection gently only if
	// it can still read from it.
	stopReading := func() { _ = s.control.SetReadDeadline(time.Now().Add(2 * linger)) }
	var memory inflight.Reservation
	defer memory.Release()
	if err = memory.Open(c.Budget(), c.Caller.Name); err == nil {
		s.sequence, err = h.newSequence(c)
	}
	if err == nil {
		s.memory, err = &memory, memory.Keep(streamCost)
	}
	if err != nil {
		closeUnlessRead(c, false)
		stopReading()
		return err
	}
	_ = s.control.SetReadDeadline(time.Time{})
	s.emit, s.intake = s.gather, startIntake(c.Request(), c.Settings.Limits.BodyBytes, s.memory)
	defer s.intake.stop(stopReading)

	cause := s.run()
	if cause != nil && !c.Response().Committed {
		closeUnlessRead(s.c, s.intake.body.ended.Load())
		if ingest.TurnedAway(cause) {
			return problem.Genuine(cause) // Stopping the intake cancels the request's context, as a hang-up does.
		}
		return cause
	}
	if cause != nil {
		s.gather(v3Error(&ingest.Result{Err: cause}))
	}
	s.flush()
	return nil
}

// run returns why the stream ends before its body does, or nil.
func (s *stream) run() error {
	// A record that has come whole is written, even if the connection breaks meanwhile.
	ctx := context.WithoutCancel(s.c.Request().Context())
	idle, header := time.NewTimer(streamIdle), time.NewTimer(headerDelay)
	for !s.gone {
		var isIdle, headerIsDue bool
		s.memory.Pause(inflight.Stream, s)
		select {
		case <-header.C:
			headerIsDue = true
		case <-idle.C:
			isIdle = true
		case <-s.cut:
		case <-s.Serving.Done():
		case <-s.intake.ready:
		}
		switch cut := s.memory.Resume(); {
		case cut != nil:
			return errCut
		case isIdle:
			return errIdle
		case headerIsDue:
			s.flush()
			continue
		}
		entries, ended, err := s.intake.take()
		if ended && s.answered+len(entries) == 0 {
			return err
		}
		// A stream can outlive the config, and the key or token, that it was opened with.
		if err := s.c.Renew(); err != nil && len(entries) > 0 {
			return problem.Of(err).Kind.New("%v"+endOfStream, err)
		}
		s.produce(ctx, entries)
		s.intake.answered()
		switch {
		case s.refusal != nil:
			return s.refusal
		case ended:
			return nil
		case s.Serving.Err() != nil:
			s.flush()
			return errDraining
		}
		if s.flush(); s.stopped != nil {
			return s.afterStop(ctx)
		}
		idle.Reset(streamIdle)
	}
	return nil
}

// Cut ends the stream's wait for its next record.
func (s *stream) Cut(inflight.Awaited) { close(s.cut) }

// afterStop answers the records that came during the failed write. If the body has ended by
// then, each record gets its reply and no final error follows.
func (s *stream) afterStop(ctx context.Context) error {
	entries, ended, _ := s.intake.take()
	if s.produce(ctx, entries); ended {
		return nil
	}
	if cause := problem.Of(s.stopped); cause.Kind == problem.OverQuota {
		return problem.OverQuota.New("%s"+endOfStream, cause.Detail)
	}
	return errStopped
}

func (s *stream) gather(answer v3Reply) {
	if s.replies = appendReply(s.replies, answer); len(s.replies) >= flushBytes {
		s.flush()
	}
}

func (s *stream) flush() {
	if !s.c.Response().Committed {
		s.c.SetContentType(echo.MIMEApplicationJSON)
		closeUnlessRead(s.c, s.intake.body.ended.Load())
		s.c.Response().Header().Set("X-Accel-Buffering", "no") // nginx would hold the replies back
	}
	s.gone = s.gone || s.write(s.replies) != nil
	s.replies = s.replies[:0]
}

// closeUnlessRead closes an HTTP/1.1 connection whose body may never be read to its end.
// Otherwise the rest of the body would be taken for the next request.
func closeUnlessRead(c *web.Context, bodyRead bool) {
	if !bodyRead {
		c.CloseAfterReply()
	}
}

func (s *stream) write(replies []byte) error {
	_ = s.control.SetWriteDeadline(time.Now().Add(replyTimeout))
	hurried := make(chan struct{})
	cancel := context.AfterFunc(s.Serving, func() {
		defer close(hurried)
		_ = s.control.SetWriteDeadline(time.Now().Add(drainGrace))
	})
	s.memory.Pause(inflight.Reader, s.c)
	_, err := s.c.Response().Write(replies)
	if err == nil {
		err = s.control.Flush()
	}
	err = cmp.Or(s.memory.Resume(), err)
	if !cancel() {
		<-hurried
	}
	if err == nil {
		// HTTP/2 resets a stream at its deadline even if nothing is being written.
		_ = s.control.SetWriteDeadline(time.Now().Add(streamIdle + replyTimeout))
	}
	return err
}
