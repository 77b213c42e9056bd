package kafkaproxy

import (
	"errors"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/internal/config"
	"schemagate/internal/ingest"
	"schemagate/internal/ingest/inflight"
	"schemagate/internal/kafka/unzstd"
	"schemagate/internal/problem"
)

// recordCost is the memory for a record's entries in the lists of records and results.
const recordCost = 400

// lists keeps the lists of a batch's records and results for the next.
var lists = sync.Pool{New: func() any { return new(ingest.NativeBatch) }}

// opening is the memory that one batch needs only while it is judged.
type opening struct {
	memory   *inflight.Reservation
	reserved int
	buffer   *[]byte
}

func (o *opening) take(bytes int) error {
	err := o.memory.Take(bytes)
	if err == nil {
		o.reserved += bytes
	}
	return err
}

// keep leaves some of the memory reserved after release, and returns how much.
func (o *opening) keep(bytes int) int {
	bytes = min(bytes, o.reserved)
	o.reserved -= bytes
	return bytes
}

func (o *opening) release() {
	inflight.PutBuffer(o.buffer)
	o.memory.EndTurn()
	o.memory.Give(o.reserved)
	o.reserved, o.buffer = 0, nil
}

// screen has a batch judged. It returns the same bytes if they may all go to Kafka, a batch
// without the records that the policy takes, or nil if it takes them all.
func (p *produce) screen(at topicPartition, entry *config.Topic, sent []byte, sequenced bool) ([]byte, *ingest.Screened, *refusal) {
	held, native := opening{memory: &p.memory}, lists.Get().(*ingest.NativeBatch)
	defer held.release()
	defer reuse(native)
	native.Topic, native.Partition, native.Producer, native.Sequenced, native.Memory = at.topic, int(at.partition), p.caller.Name, sequenced, &p.memory

	opened, err := p.open(sent, &held, native)
	p.memory.EndTurn()
	var screened *ingest.Screened
	if err == nil {
		screened, err = p.options.Pipeline.Screen(p.ctx, p.settings, entry, native)
	}
	if err != nil {
		refused := refusalFor(err)
		if refused.kind == problem.InvalidRecords {
			held.keep(len(native.Results) * recordErrorCost)
			refused.explain(native.Results, &p.textRoom)
		}
		return nil, nil, refused
	}
	passes := func(i int) bool { return native.Results[i].Status == ingest.Valid }
	if screened.TakesOut() {
		// The shorter batch is held plain and compressed, in buffers that grow.
		const copies = 4
		if err := errors.Join(held.take(copies*len(opened.Records)), p.memory.TakeTurn(p.ctx)); err != nil {
			return nil, nil, refusalFor(err)
		}
		sent = opened.only(passes)
		// Its own cost stays reserved until it is forwarded, since the client may have compressed better than the proxy.
		p.gathered.reserved += held.keep(2 * len(sent))
		p.gathered.bytes += len(sent)
	}
	return sent, screened, nil
}

func reuse(native *ingest.NativeBatch) {
	const mostKeptRecords = 8192
	if cap(native.Records) <= mostKeptRecords {
		clear(native.Records)
		clear(native.Results)
		*native = ingest.NativeBatch{Records: native.Records[:0], Results: native.Results[:0]}
		lists.Put(native)
	}
}

// open checks a batch's form, decompresses it, and lists its records in native.
func (p *produce) open(sent []byte, held *opening, native *ingest.NativeBatch) (opened batch, err error) {
	limits := p.settings.Limits
	if opened, err = readBatch(sent); err != nil {
		return opened, err
	}
	count := int(opened.NumRecords)
	if most := limits.NativeRecords(); count > most {
		return opened, problem.TooLarge.New("the batch has %d records, and the gateway takes %d in one", count, most)
	}
	if opened.codec() != kgo.CodecNone {
		if opened.Records, err = p.inflate(opened.codec(), opened.Records, held); err != nil {
			return opened, err
		}
	}
	if count > len(opened.Records)/leastRecordBytes {
		return opened, errBadRecords
	}
	if err := held.take(count * recordCost); err != nil {
		return opened, err
	}
	if err := p.memory.TakeTurn(p.ctx); err != nil {
		return opened, err
	}
	native.Records, native.Results = slices.Grow(native.Records, count)[:count], slices.Grow(native.Results, count)[:count]
	headers := 0
	return opened, opened.list(native.Records, func(more int) error {
		if headers += more; headers > limits.BodyBytes/ingest.BodyBytesPerHeader {
			return problem.TooLarge.New("the batch's records have too many headers together")
		}
		return held.take(more * headerBytes)
	})
}

// inflate tries ever larger buffers, since most clients do not state a batch's size, and none has to be believed.
func (p *produce) inflate(codec kgo.CompressionCodecType, packed []byte, held *opening) ([]byte, error) {
	const leastBytes, growth = 4 << 10, 4
	limit := p.settings.Limits.BodyBytes
	for size := max(len(packed)*max(p.expansion, growth), leastBytes); ; size = growth * len(*held.buffer) {
		size = min(size, limit+unzstd.Slack)
		held.release()
		if err := held.take(inflight.BufferSize(size)); err != nil {
			return nil, err
		}
		if err := p.memory.TakeTurn(p.ctx); err != nil {
			return nil, err
		}
		held.buffer = inflight.TakeBuffer(size)
		switch plain, err := decompress(codec, *held.buffer, packed); {
		case err == nil && len(plain) <= limit:
			p.expansion = min(len(plain)/max(len(packed), 1)+1, growth*growth)
			return plain, nil
		case err == nil, errors.Is(err, errNoRoom) && size == limit+unzstd.Slack:
			return nil, problem.TooLarge.New("once decompressed, the batch is over limits.body_bytes, which is %d", limit)
		case !errors.Is(err, errNoRoom):
			return nil, problem.BadRequest.New("the batch cannot be decompressed: %v", err)
		}
	}
}
