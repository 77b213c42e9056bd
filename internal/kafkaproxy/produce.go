package kafkaproxy

import (
	"cmp"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/access"
	"schemagate/internal/config"
	"schemagate/internal/ingest"
	"schemagate/internal/ingest/inflight"
	"schemagate/internal/kafka"
	"schemagate/internal/problem"
)

// forwardBytes is how much of a request is gathered before it goes to the broker. A larger one goes in several parts.
const forwardBytes = 4 << 20

// produce is one Produce request on its way.
type produce struct {
	*connection
	settings *config.Config
	caller   *access.Caller
	head     head
	reader   produceReader
	// readTime is what is left of timeouts.read. The gateway's own waits do not use it up.
	readTime  time.Duration
	formatter *kmsg.RequestFormatter
	memory    inflight.Reservation

	// request has the batches that wait to be forwarded.
	request  kmsg.ProduceRequest
	gathered gathered

	answer kmsg.ProduceResponse
	places map[topicPartition]place
	// textRoom is what is left of maxAnswerTextBytes.
	textRoom int
	// These answer a topic's later batches too, or all, since each could otherwise wait for seconds to learn the same.
	refusedTopics map[string]*refusal
	overload      *refusal
	// isLast says that the connection must be closed after the answer.
	isLast bool
}

// gathered is what belongs to the batches in produce.request.
type gathered struct {
	batches []forwarded
	buffers []*[]byte
	// bytes is the batches' size, and reserved the memory that is free once they have been sent.
	bytes, reserved int
}

type topicPartition struct {
	topic     string
	partition int32
}

// forwarded is a batch that Kafka has yet to answer for.
type forwarded struct {
	topicPartition
	// screened is nil for a topic that is not listed.
	screened *ingest.Screened
}

// produce blocks until the request is answered. It stops reading while the producer is over its quota, as a broker does.
func (c *connection) produce(settings *config.Config, caller *access.Caller, h head) error {
	if wait := c.options.Pipeline.Throttle(caller.Name); wait > 0 && !kafka.Pause(c.stopping, min(wait, ingest.LongestThrottle)) {
		return errStopped
	}
	p := &produce{
		connection: c, settings: settings, caller: caller, head: h, readTime: settings.Timeouts.Read,
		places: map[topicPartition]place{}, textRoom: maxAnswerTextBytes,
	}
	p.request.Version, p.answer.Version = h.version, h.version
	p.reader = produceReader{from: c.fromClient, left: h.size, progress: p.memory.Progress}
	p.memory.OpenApart(c.options.Budget, caller.Name)
	defer p.memory.Release()
	if err := p.takeBatches(); err != nil {
		return err
	}
	if err := p.forward(); err != nil {
		return err
	}
	if p.request.Acks != 0 {
		if err := p.reply(); err != nil {
			return err
		}
	}
	if p.isLast {
		return errStopped
	}
	return nil
}

// fromRequest runs a step of p.reader.
func (p *produce) fromRequest(step func()) error {
	return p.whilePaused(&p.memory, inflight.Body, func() error {
		deadline := time.Now().Add(p.readTime)
		_ = p.socket.SetReadDeadline(deadline)
		step()
		p.readTime = time.Until(deadline)
		return p.reader.err
	})
}

func (p *produce) takeBatches() error {
	err := p.fromRequest(func() {
		var options []kmsg.RequestFormatterOpt
		if clientID := p.reader.start(&p.request); clientID != nil {
			options = append(options, kmsg.FormatterClientID(*clientID)) // Kafka's own quotas go by it.
		}
		p.formatter = kmsg.NewRequestFormatter(options...)
	})
	for found := true; err == nil; {
		var (
			at        topicPartition
			sequenced bool
		)
		err = p.fromRequest(func() {
			if at.partition, found = p.reader.next(); found {
				at.topic, sequenced = p.reader.topic, isSequenced(p.reader.peekBatch())
			}
		})
		if err != nil || !found {
			break
		}
		if err = p.takeBatch(at, sequenced); err == nil && p.gathered.bytes >= forwardBytes {
			err = p.forward()
		}
	}
	return err
}

// takeBatch gathers or refuses the batch that p.reader is at. An error ends the connection.
func (p *produce) takeBatch(at topicPartition, sequenced bool) error {
	if err := p.addPlace(at); err != nil {
		return err
	}
	entry, refused := entryFor(p.settings, p.caller, at.topic)
	var err error
	if refused = cmp.Or(refused, p.refusedTopics[at.topic], p.overload); refused == nil && entry != nil {
		refused, err = p.askPermission(at)
	}
	if refused == nil && err == nil {
		refused, err = p.gather(at, entry, sequenced)
	}
	if refused != nil {
		p.refuse(at, refused, sequenced)
	}
	return err
}

// gather reads a batch, and adds to p.request what may go to Kafka. entry is nil for a topic that is not listed.
func (p *produce) gather(at topicPartition, entry *config.Topic, sequenced bool) (*refusal, error) {
	size := p.reader.pending
	if most := p.settings.Limits.BodyBytes; size > most {
		return refusalFor(problem.TooLarge.New("the batch has %d bytes, and limits.body_bytes is %d", size, most)), nil
	}
	// The batch is held as it was read, and once more in the request to the broker.
	cost := 2 * inflight.BufferSize(size)
	if err := p.memory.Take(cost); err != nil {
		return refusalFor(err), nil
	}
	buffer := inflight.TakeBuffer(size)
	p.gathered.buffers, p.gathered.bytes, p.gathered.reserved = append(p.gathered.buffers, buffer), p.gathered.bytes+size, p.gathered.reserved+cost
	batch := (*buffer)[:size]
	if err := p.fromRequest(func() { p.reader.readBatch(batch) }); err != nil {
		return nil, err
	}
	sent := forwarded{topicPartition: at}
	if entry != nil {
		var refused *refusal
		if batch, sent.screened, refused = p.screen(at, entry, batch, sequenced); refused != nil {
			return refused, nil
		} else if batch == nil { // The policy has taken every record.
			p.settle(sent, kerr.NotEnoughReplicas)
			return nil, nil
		}
	}
	if last := len(p.request.Topics) - 1; last < 0 || p.request.Topics[last].Topic != at.topic {
		p.request.Topics = append(p.request.Topics, kmsg.ProduceRequestTopic{Topic: at.topic})
	}
	topic := &p.request.Topics[len(p.request.Topics)-1]
	topic.Partitions = append(topic.Partitions, kmsg.ProduceRequestTopicPartition{Partition: at.partition, Records: batch})
	p.gathered.batches = append(p.gathered.batches, sent)
	return nil, nil
}

// forward sends the gathered batches, and enters the broker's answers. Their memory is free while it waits.
func (p *produce) forward() (err error) {
	var stored *kmsg.ProduceResponse
	part, limit := p.gathered, p.settings.Timeouts.Write
	if len(part.batches) > 0 {
		var expected kmsg.Response
		if p.request.Acks != 0 {
			stored = &kmsg.ProduceResponse{Version: p.head.version}
			expected = stored
		}
		const fieldBytes = 512 // A guess: the frame grows if it is wrong.
		frame := inflight.TakeBuffer(part.bytes + fieldBytes*(len(part.batches)+1))
		part.buffers = append(part.buffers, frame)
		err = p.broker.send(p.head.correlation, p.formatter.AppendRequest((*frame)[:0], &p.request, p.head.correlation), expected, limit)
	}
	for _, buffer := range part.buffers {
		inflight.PutBuffer(buffer)
	}
	p.request.Topics, p.gathered, part.buffers = nil, gathered{}, nil
	p.memory.Give(part.reserved)
	if err == nil && stored != nil {
		if err = p.broker.receive(limit); err == nil {
			err = p.merge(stored, part.batches)
		}
	}
	if err != nil {
		return err
	}
	for _, sent := range part.batches {
		if p.answerFor(sent.topicPartition).ErrorCode == 0 {
			p.settle(sent, kerr.NotEnoughReplicasAfterAppend)
		}
	}
	return nil
}

// settle has a batch's dead letters stored and its records counted. If that fails, the client gets the code.
func (p *produce) settle(sent forwarded, code *kerr.Error) {
	if sent.screened == nil {
		return
	}
	if err := sent.screened.Settle(p.life); err != nil {
		refused := refusalFor(err)
		refused.code = code
		p.refuse(sent.topicPartition, refused, false)
	}
	p.memory.Give(sent.screened.Held)
}
