package kafkaproxy

import (
	"bufio"
	"encoding/binary"
	"math"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// maxPartitions bounds the topics and partitions in one request. A broker leads far fewer.
	maxPartitions = 20_000
	// longestTopic is Kafka's own limit.
	longestTopic = 249
	// progressBytes is how much must arrive to count as progress. A trickle of single bytes is a stall.
	progressBytes = 16 << 10
)

// produceReader reads a Produce request one batch at a time, so that its size does not decide the memory
// that it needs. kmsg can read only a whole one. After the first error, every method does nothing.
type produceReader struct {
	from *bufio.Reader
	// left is what has not been read of the request.
	left     int
	flexible bool
	progress func()
	err      error

	topic                  string
	topics, partitions     int // how many are still to come, of the request and of the topic
	entries                int
	inTopic, inPartition   bool
	sinceProgress, pending int // pending is the unread part of the batch
}

// start reads all that comes before the topics, into a request that has its version.
func (r *produceReader) start(request *kmsg.ProduceRequest) (clientID *string) {
	r.skip(atClientID)
	clientID = r.text(r.length(2), math.MaxInt16)
	r.flexible = request.IsFlexible()
	r.skipTags()
	request.TransactionID = r.text(r.length(2), math.MaxInt16)
	request.Acks, request.TimeoutMillis = int16(r.number(2)), int32(r.number(4))
	r.topics = r.count()
	return clientID
}

// next skips what is left of the last batch, and reads up to the next. It returns false at the end, and after an error.
func (r *produceReader) next() (partition int32, found bool) {
	if r.inPartition {
		r.skip(r.pending)
		r.skipTags()
	}
	for r.partitions == 0 && r.err == nil {
		if r.inTopic {
			r.skipTags()
		}
		if r.topics == 0 {
			r.skipTags()
			r.require(r.left == 0)
			return 0, false
		}
		name := r.text(r.length(2), longestTopic)
		if r.require(name != nil) {
			r.topic, r.topics, r.partitions, r.inTopic = *name, r.topics-1, r.count(), true
		}
	}
	partition = int32(r.number(4))
	r.partitions, r.inPartition, r.pending = r.partitions-1, true, max(r.length(4), 0)
	return partition, r.require(r.pending <= r.left)
}

// peekBatch returns the first bytes of the batch, which are good until the next call.
func (r *produceReader) peekBatch() (start []byte) {
	if r.err == nil {
		start, r.err = r.from.Peek(min(r.pending, batchHeadBytes))
	}
	return start
}

// readBatch fills batch, whose length must be r.pending.
func (r *produceReader) readBatch(batch []byte) {
	r.read(batch)
	r.pending = 0
}

func (r *produceReader) require(condition bool) bool {
	if r.err == nil && !condition {
		r.err = errMalformed
	}
	return r.err == nil
}

func (r *produceReader) read(into []byte) {
	for r.require(len(into) <= r.left) && len(into) > 0 {
		var n int
		n, r.err = r.from.Read(into)
		into = into[n:]
		r.advance(n)
	}
}

func (r *produceReader) skip(bytes int) {
	for r.require(bytes >= 0 && bytes <= r.left) && bytes > 0 {
		var n int
		n, r.err = r.from.Discard(min(bytes, progressBytes))
		bytes -= n
		r.advance(n)
	}
}

func (r *produceReader) advance(bytes int) {
	r.left -= bytes
	if r.sinceProgress += bytes; r.sinceProgress >= progressBytes {
		r.sinceProgress = 0
		r.progress()
	}
}

// ReadByte implements io.ByteReader.
func (r *produceReader) ReadByte() (b byte, _ error) {
	if r.require(r.left > 0) {
		b, r.err = r.from.ReadByte()
		r.advance(1)
	}
	return b, r.err
}

// number reads a signed number of so many bytes.
func (r *produceReader) number(bytes int) (n int) {
	for i := range bytes {
		b, _ := r.ReadByte()
		if n = n<<8 | int(b); i == 0 {
			n = int(int8(b))
		}
	}
	return n
}

func (r *produceReader) varint() int {
	n, err := binary.ReadUvarint(r)
	if !r.require(err == nil && n <= math.MaxInt32) {
		return 0
	}
	return int(n)
}

// length is negative for null. bytes is its size in the older versions.
func (r *produceReader) length(bytes int) int {
	if r.flexible {
		return r.varint() - 1
	}
	return r.number(bytes)
}

func (r *produceReader) count() int {
	n := max(r.length(4), 0)
	if !r.require(n <= maxPartitions-r.entries && n <= r.left) {
		return 0
	}
	r.entries += n
	return n
}

func (r *produceReader) text(length, longest int) *string {
	if length < 0 || !r.require(length <= min(longest, r.left)) {
		return nil
	}
	text := make([]byte, length)
	r.read(text)
	return new(string(text))
}

// skipTags drops tagged fields. No version that the proxy takes defines any.
func (r *produceReader) skipTags() {
	const mostTags = 16
	if !r.flexible {
		return
	}
	for tags := r.varint(); tags > 0 && r.require(tags <= mostTags); tags-- {
		r.varint()
		r.skip(r.varint())
	}
}
