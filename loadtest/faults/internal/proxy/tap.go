package proxy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Tap sits inside franz-go clients' connections. It shows the retries and refusals that a client
// keeps to itself, and loses answers on demand. Unlike Kafka, it lets many requests be in flight.
// Its zero value is ready to use.
type Tap struct {
	// DropAcks cuts some connections as the answer to a write arrives.
	DropAcks atomic.Bool
	// MuteAcks keeps back the answer to a write, and all later ones, until the connection ends.
	MuteAcks atomic.Bool
	// Writing is how many idempotent batches wait for their answers now.
	Writing atomic.Int64
	// Dropped counts the acknowledged batches whose answers DropAcks lost.
	Dropped atomic.Int64

	open sync.Map // of *tapped
}

// Batch is one attempt to write to a partition.
type Batch struct {
	Topic     string
	Partition int32
	Records   []*kgo.Record
}

func (b Batch) isIdempotent() bool { return b.Records[0].ProducerID >= 0 }

// Watcher is told of one connection's batches, from several goroutines.
type Watcher interface {
	Sent(Batch)
	// Answered is not called for an answer that is lost. behind counts the later requests in flight.
	Answered(batch Batch, answer kmsg.ProduceResponseTopicPartition, behind int)
}

// Watch returns the connection for the client to use.
func (t *Tap) Watch(conn net.Conn, watcher Watcher) net.Conn {
	c := &tapped{Conn: conn, tap: t, watcher: watcher}
	t.open.Store(c, nil)
	return c
}

// Cut closes every open connection.
func (t *Tap) Cut() {
	for c := range t.open.Range {
		_ = c.(*tapped).Close()
	}
}

type tapped struct {
	net.Conn
	tap     *Tap
	watcher Watcher
	unread  bytes.Reader

	mu       sync.Mutex
	inFlight []sent
}

type sent struct {
	request frame
	batches []Batch
}

// Write relies on franz-go writing one whole request at a time.
func (c *tapped) Write(request []byte) (int, error) {
	s := sent{request: slices.Clone(request)}
	if s.request.key() == kmsg.Produce {
		var err error
		if s.batches, err = readBatches(s.request); err != nil {
			return 0, fmt.Errorf("the tap cannot read a write: %w", err)
		}
	}
	c.mu.Lock()
	if _, isOpen := c.tap.open.Load(c); !isOpen {
		c.mu.Unlock()
		return 0, net.ErrClosed
	}
	c.inFlight = append(c.inFlight, s)
	c.countWriting(s, 1)
	c.mu.Unlock()
	for _, batch := range s.batches {
		c.watcher.Sent(batch)
	}
	return c.Conn.Write(request)
}

func (c *tapped) Read(into []byte) (int, error) {
	if c.unread.Len() == 0 {
		answer, err := c.nextAnswer()
		if err != nil {
			return 0, err
		}
		c.unread.Reset(answer)
	}
	return c.unread.Read(into)
}

func (c *tapped) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tap.open.Delete(c)
	for _, s := range c.inFlight {
		c.countWriting(s, -1)
	}
	c.inFlight = nil
	return c.Conn.Close()
}

func (c *tapped) countWriting(s sent, change int64) {
	for _, batch := range s.batches {
		if batch.isIdempotent() {
			c.tap.Writing.Add(change)
		}
	}
}

func (c *tapped) nextAnswer() (frame, error) {
	answer, err := readFrame(c.Conn)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	if len(c.inFlight) == 0 {
		c.mu.Unlock()
		return nil, net.ErrClosed
	}
	s, behind := c.inFlight[0], len(c.inFlight)-1
	muted := s.batches != nil && c.tap.MuteAcks.Load()
	if !muted {
		c.inFlight = c.inFlight[1:]
		c.countWriting(s, -1)
	}
	c.mu.Unlock()
	switch {
	case s.batches == nil:
		return answer, nil
	case muted:
		if _, err := io.Copy(io.Discard, c.Conn); err != nil {
			return nil, err
		}
		return nil, io.EOF
	case c.tap.DropAcks.Load() && unlucky():
		c.tap.Dropped.Add(acknowledgedBatches(s.request, answer))
		return nil, io.EOF
	}
	body := kmsg.NewPtrProduceResponse()
	_, err = decode(s.request, answer, body)
	for _, topic := range body.Topics {
		for _, partition := range topic.Partitions {
			for _, batch := range s.batches {
				if batch.Topic == topic.Topic && batch.Partition == partition.Partition {
					c.watcher.Answered(batch, partition, behind)
				}
			}
		}
	}
	return answer, err
}

func readBatches(request frame) (batches []Batch, err error) {
	body := &kmsg.ProduceRequest{Version: request.version()}
	_, rest := request.clientID()
	if body.IsFlexible() {
		rest = rest[1:] // an empty list of tags
	}
	err = body.ReadFrom(rest)
	for _, topic := range body.Topics {
		for _, partition := range topic.Partitions {
			asFetched := &kmsg.FetchResponseTopicPartition{RecordBatches: partition.Records}
			read, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{}, asFetched, kgo.DefaultDecompressor(), nil)
			batches, err = append(batches, Batch{topic.Topic, partition.Partition, read.Records}), errors.Join(err, read.Err)
		}
	}
	return batches, err
}
