package replay

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"time"

	"schemagate/internal/access"
	"schemagate/internal/config"
	"schemagate/internal/kafka"
	"schemagate/internal/problem"
	"schemagate/reject"
	"schemagate/validate"
)

// State is what has become of a dead letter.
type State string

// The states. All is for filters only.
const (
	Open      State = "open"
	Replayed  State = "replayed"
	Discarded State = "discarded"
	All       State = "all"
)

// Letter is a record in a dead-letter topic. Its bytes are part of a fetched
// page: copy them to keep them for long.
type Letter struct {
	reject.DeadLetter
	ID     string
	State  State
	Writer reject.Writer
	// Key, Value and Headers are the record's own.
	Key, Value []byte
	Headers    []reject.Header

	at   position
	size int
}

// position is a place in a topic.
type position struct {
	partition int
	offset    int64
}

// latestTime is the last instant that RFC 3339 can spell. Kafka stores later ones.
var latestTime = time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)

func readLetter(stored kafka.Stored) *Letter {
	facts, writer, own := reject.ReadDeadLetter(stored.Headers)
	letter := &Letter{
		DeadLetter: facts, Writer: writer, Key: stored.Key, Value: stored.Value, Headers: stored.Headers[:own:own],
		at: position{stored.Partition, stored.Offset}, size: storedSize(stored),
	}
	if writer == reject.WriterGateway {
		letter.ID = facts.ID(stored.Partition, stored.Offset)
		return letter
	}
	// Other writers keep the original's timestamp, which alone would not tell
	// this record from one at the same offset of a topic since deleted.
	letter.ID = fmt.Sprintf("x%s-%d-%d", fingerprint(stored), stored.Partition, stored.Offset)
	letter.Time = boundedTime(stored.Time)
	return letter
}

func boundedTime(t time.Time) time.Time {
	return time.UnixMilli(min(max(t.UnixMilli(), 0), latestTime.UnixMilli())).UTC()
}

func fingerprint(stored kafka.Stored) string {
	hash := fnv.New64a()
	hash.Write(binary.BigEndian.AppendUint64(nil, uint64(stored.Time.UnixMilli())))
	hash.Write(stored.Key)
	hash.Write(stored.Value)
	return strconv.FormatUint(hash.Sum64(), 36)
}

// storedSize counts an overhead, so that empty records use up a budget too.
func storedSize(stored kafka.Stored) int {
	const overhead = 64
	size := overhead + len(stored.Key) + len(stored.Value)
	for _, header := range stored.Headers {
		size += len(header.Key) + len(header.Value)
	}
	return size
}

// positionOf returns where an id says that its letter is.
func positionOf(id string) (position, bool) {
	parts := strings.Split(id, "-")
	if len(parts) < 3 {
		return position{}, false
	}
	partition, partitionErr := strconv.ParseInt(parts[len(parts)-2], 10, 32)
	offset, offsetErr := strconv.ParseInt(parts[len(parts)-1], 10, 64)
	return position{int(partition), offset}, partitionErr == nil && offsetErr == nil
}

// recordAt returns nil if Kafka has no such topic, partition or record. It reads
// past open transactions, because a consumer that does so may report any record there.
func (s *Service) recordAt(ctx context.Context, topic string, at position) (*kafka.Stored, error) {
	page, err := s.options.Kafka.FetchUncommitted(ctx, topic, at.partition, at.offset, 1, 0)
	absent := errors.Is(err, kafka.ErrUnknownTopic) || errors.Is(err, kafka.ErrUnknownPartition) || errors.Is(err, kafka.ErrOffsetOutOfRange)
	if err != nil && !absent {
		return nil, kafka.Problem(topic, err)
	}
	if len(page.Records) == 0 || page.Records[0].Offset != at.offset {
		return nil, nil
	}
	return &page.Records[0], nil
}

// find returns nil unless the dead-letter topic holds the letter with this id.
func (s *Service) find(ctx context.Context, queue, id string) (*Letter, error) {
	at, ok := positionOf(id)
	if !ok {
		return nil, nil
	}
	stored, err := s.recordAt(ctx, queue, at)
	if stored == nil {
		return nil, err
	}
	if letter := readLetter(*stored); letter.ID == id {
		return letter, nil
	}
	return nil, nil
}

// owner names the topic whose dead letter this is. What other programs wrote
// to a topic's own dead-letter topic is that topic's, whatever it says.
func (from source) owner(letter *Letter) string {
	if letter.Writer == reject.WriterGateway {
		return letter.Topic
	}
	if !from.shared {
		return from.topic
	}
	topic, _, _ := strings.Cut(letter.Topic, config.RetryTopic("", ""))
	return topic
}

// shows reports whether a letter is the topic's, and the scope may see it. To
// the scope, any other does not exist.
func (from source) shows(scope access.Scope, letter *Letter) bool {
	return from.owner(letter) == from.topic && scope.HasProducer(letter.sender())
}

// sender names the producer whose record this is, or is empty if that is not
// known: an errant record names its reporter, and another program's headers prove nothing.
func (l *Letter) sender() string {
	if l.Writer != reject.WriterGateway || l.Consumed != nil {
		return ""
	}
	return l.Producer
}

func (from source) unknown(id string) error {
	return problem.UnknownDeadLetter.New("topic %s has no dead letter %.80q; retention may have removed it from %s", from.topic, id, from.queue)
}

// Filter picks dead letters. The zero value picks every open one.
type Filter struct {
	State    State
	Producer string
	// Code picks letters that have a violation with this code.
	Code  validate.Code
	Since time.Time
}

var codes = []validate.Code{
	validate.CodeSyntax, validate.CodeDuplicateField, validate.CodeType, validate.CodeRequired, validate.CodeUnknownField,
	validate.CodeEnum, validate.CodeRange, validate.CodeLength, validate.CodePattern, validate.CodeFormat, validate.CodeUnion,
	validate.CodeRule, validate.CodeLimit, validate.CodeSchemaID, validate.CodeConstraint,
}

func (f Filter) check() error {
	if !slices.Contains([]State{"", Open, Replayed, Discarded, All}, f.State) {
		return problem.BadRequest.New("state must be open, replayed, discarded or all")
	}
	if f.Code != "" && !slices.Contains(codes, f.Code) {
		return problem.BadRequest.New("code must be one of %v", codes)
	}
	return nil
}

// matches leaves the state to the scan, which knows it without reading the letter.
func (f Filter) matches(letter *Letter) bool {
	hasCode := func(v validate.Violation) bool { return v.Code == f.Code }
	return (f.Producer == "" || letter.Producer == f.Producer) && !letter.Time.Before(f.Since) &&
		(f.Code == "" || slices.ContainsFunc(letter.Violations, hasCode))
}
