package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"
)

// source is a topic, or its dead-letter topic.
type source struct {
	topic      topicID
	deadLetter bool
}

// sources has all that the checker reads, by name.
func (n namespace) sources() map[string]source {
	sources := map[string]source{}
	for id := range n.topicCount() {
		sources[n.topic(id)] = source{topic: id}
		if id.setup().deadLetters {
			sources[n.deadLetters(id)] = source{topic: id, deadLetter: true}
		}
	}
	return sources
}

// stored is one copy of a record in Kafka.
type stored struct {
	source
	event     eventID
	partition int32
	offset    int64
	gatewayID string
}

func (s stored) String() string {
	name := s.topic.String()
	if s.deadLetter {
		name += ".dlq"
	}
	return fmt.Sprintf("%s partition %d offset %d", name, s.partition, s.offset)
}

// inspect checks a record's content, and files it under its tag.
func (c *checker) inspect(from source, record *kgo.Record) {
	s := stored{source: from, partition: record.Partition, offset: record.Offset, gatewayID: header(record, "gateway.id")}
	if from.deadLetter {
		c.deadLetters++
		s.event = c.inspectDeadLetter(s, record)
	} else {
		c.records++
		s.event = c.inspectValue(s, record.Value)
	}
	if s.event == 0 {
		return // its content has been reported, and there is nothing to match it with
	}
	tag, err := strconv.Atoi(header(record, tagHeader))
	if err != nil || tag < 0 || tag >= len(c.requests) || c.requests[tag].tag != tag || c.requests[tag].topic != from.topic {
		c.report(stray, s.event, "no request to its topic has the tag of %s", s)
		return
	}
	c.copies[tag] = append(c.copies[tag], s)

	h := c.requests[tag].habits
	e, _ := c.seed.event(s.event)
	key := e.Account
	if h.keyless || from.deadLetter && h.shape == lines { // a dead letter has only the key that was sent with it
		key = ""
	}
	if string(record.Key) != key {
		c.report(altered, s.event, "%s has the key %q, not %q", s, record.Key, key)
	}
	if h.idempotent && h.shape != native && s.gatewayID == "" {
		c.report(altered, s.event, "%s has no gateway.id", s)
	}
}

func (c *checker) inspectValue(s stored, value []byte) eventID {
	got, err := event{}, errors.New("it does not start with the topic's schema id")
	if payload, isFramed := c.names.payload(s.topic, value); isFramed {
		got, err = s.topic.setup().decode(payload)
	}
	switch sent, f := c.seed.event(got.ID); {
	case err != nil:
		c.report(invalidStored, got.ID, "%s cannot be decoded: %v", s, err)
	case f != noFlaw || !got.valid():
		c.report(invalidStored, got.ID, "%s is %+v, and was sent as %s", s, got, sent.text(f))
	case got != sent:
		c.report(altered, got.ID, "%s is %+v, not %+v", s, got, sent)
	}
	return got.ID
}

func (c *checker) inspectDeadLetter(s stored, record *kgo.Record) eventID {
	digits, _, _ := bytes.Cut(bytes.TrimPrefix(record.Value, []byte(idPrefix)), []byte(","))
	id, _ := strconv.ParseUint(string(digits), 10, 63) // no record's text has the id 0
	sent, f := c.seed.event(cmp.Or(nativeID(record), eventID(id)))
	want := sent.text(f)
	if nativeID(record) != 0 {
		want = append(c.names.framing(s.topic), s.topic.setup().encode(sent, f)...)
	}
	switch {
	case !bytes.Equal(record.Value, want):
		c.report(altered, sent.ID, "%s is %q, not %q", s, record.Value, want)
	case f == noFlaw:
		c.report(validRefused, sent.ID, "it is at %s", s)
	}
	return sent.ID
}

func header(record *kgo.Record, name string) string {
	for _, h := range record.Headers {
		if h.Key == name {
			return string(h.Value)
		}
	}
	return ""
}
