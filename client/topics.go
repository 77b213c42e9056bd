package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// ErrIncomplete is matched by the error that comes with a list that lacks
// topics, because the gateway could not match its globs against Kafka's.
var ErrIncomplete = errors.New("the list is incomplete")

// Topic is how a topic stands. A part that the gateway could not read is empty
// or incomplete, and is named in Unavailable.
type Topic struct {
	Name string `json:"name"`
	// OnInvalid is "reject", "dead_letter", "drop", "halt" or "observe". It and the
	// fields down to Audit are the topic's settings in the gateway's config.
	OnInvalid       string   `json:"on_invalid"`
	HaltScope       string   `json:"halt_scope"`
	Ordered         bool     `json:"ordered"`
	DeadLetterTopic string   `json:"dead_letter_topic"`
	Key             string   `json:"key,omitzero"`
	Partitioner     string   `json:"partitioner"`
	Tombstones      bool     `json:"tombstones"`
	Framing         string   `json:"framing"`
	SubjectStrategy string   `json:"subject_strategy"`
	UnknownFields   string   `json:"unknown_fields"`
	Formats         string   `json:"formats"`
	SkipFormats     []string `json:"skip_formats,omitzero"`
	Protovalidate   string   `json:"protovalidate,omitzero"`
	Rules           []string `json:"rules,omitzero"`
	Records         []string `json:"records,omitzero"`
	Audit           bool     `json:"audit,omitzero"`

	// Unprotected says that the policy writes invalid records to the topic. Only then is WouldRefuse given.
	Unprotected bool         `json:"unprotected,omitzero"`
	WouldRefuse *WouldRefuse `json:"would_refuse,omitzero"`

	// Warnings say where the settings do not match the records that the topic holds.
	Warnings []string `json:"warnings,omitzero"`
	// AuditLag counts the offsets that the audit has yet to check. It is nil until the audit has begun.
	AuditLag *int64 `json:"audit_lag,omitzero"`

	Partitions int    `json:"partitions,omitzero"`
	Halts      []Halt `json:"halts,omitzero"`
	// Dropped counts on the replica that answered, since it started. Only operators are told.
	Dropped        int64           `json:"dropped"`
	DeadLetters    *Backlog        `json:"dead_letters,omitzero"`
	ConsumerGroups []ConsumerGroup `json:"consumer_groups,omitzero"`
	// Unavailable says why, under "partitions", "halts", "would_refuse", "dead_letters" or "consumer_groups".
	Unavailable map[string]string `json:"unavailable,omitzero"`
}

// WouldRefuse is what a topic would have refused in the last day, if it were enforced.
type WouldRefuse struct {
	Since   time.Time `json:"since"`
	Sent    int64     `json:"sent"`
	Invalid int64     `json:"invalid"`
	// Producers sent invalid records. Those that sent most come first, and MoreProducers are left out.
	Producers     []RefusedProducer `json:"producers"`
	MoreProducers int64             `json:"more_producers,omitzero"`
	// OwnTeamOnly says that the caller may not see other teams' records, so they are left out.
	OwnTeamOnly bool `json:"own_team_only,omitzero"`
	// Stale says that the gateway could not reach Kafka, so the newest records are missing.
	Stale bool `json:"stale,omitzero"`
}

// RefusedProducer is one producer's part of a WouldRefuse.
type RefusedProducer struct {
	Name        string    `json:"name"`
	Team        string    `json:"team,omitzero"`
	Sent        int64     `json:"sent"`
	Invalid     int64     `json:"invalid"`
	LastInvalid time.Time `json:"last_invalid"`
}

// Backlog is a topic's open dead letters.
type Backlog struct {
	Open int64 `json:"open"`
	// Counting says that Open is only a lower bound so far.
	Counting bool `json:"counting,omitzero"`
	// Retention is nil until the dead-letter topic exists.
	Retention *Retention `json:"retention,omitzero"`
}

// Retention is how much of a topic Kafka keeps. -1 is no limit.
type Retention struct {
	Milliseconds int64 `json:"ms"`
	// Bytes is for each partition.
	Bytes int64 `json:"bytes"`
}

// ConsumerGroup is a group that reads a topic, or has committed offsets on it.
type ConsumerGroup struct {
	Name string `json:"name"`
	// State is Kafka's word, such as "Stable". If it is empty, Members is not known.
	State string `json:"state,omitzero"`
	// Lag is nil if it is not known.
	Lag        *int64         `json:"lag,omitzero"`
	Partitions []PartitionLag `json:"partitions,omitzero"`
	Members    []GroupMember  `json:"members"`
}

// PartitionLag is how far a group is behind on one partition. If it has
// committed nothing there, that is all that the partition holds.
type PartitionLag struct {
	Partition int    `json:"partition"`
	Committed *int64 `json:"committed,omitzero"`
	End       int64  `json:"end"`
	Lag       int64  `json:"lag"`
}

// GroupMember is one consumer, and its partitions of the topic, if it has any.
type GroupMember struct {
	ClientID   string `json:"client_id"`
	Host       string `json:"host"`
	Partitions []int  `json:"partitions"`
}

// Topics describes every topic that is open to producers, in order of name. With
// ErrIncomplete it still returns those that the gateway's config names.
func (c *Client) Topics(ctx context.Context) ([]Topic, error) {
	type topicPage struct {
		Topics     []Topic `json:"topics"`
		Cursor     string  `json:"next_cursor"`
		Incomplete string  `json:"incomplete"`
	}
	var incomplete error
	topics, query := []Topic{}, url.Values{}
	for {
		page, err := do[topicPage](ctx, c, &call{method: http.MethodGet, path: "/v1/topics", query: query})
		if err != nil {
			return nil, err
		}
		if page.Topics == nil {
			return nil, errForeignReply
		}
		if page.Incomplete != "" {
			incomplete = fmt.Errorf("%w: %s", ErrIncomplete, page.Incomplete)
		}
		if topics = append(topics, page.Topics...); page.Cursor == "" {
			return topics, incomplete
		}
		query.Set("cursor", page.Cursor)
	}
}

// Topic describes one topic.
func (c *Client) Topic(ctx context.Context, name string) (Topic, error) {
	path, err := topicPath(name, "")
	if err != nil {
		return Topic{}, err
	}
	topic, err := do[Topic](ctx, c, &call{method: http.MethodGet, path: strings.TrimSuffix(path, "/")})
	if err == nil && topic.OnInvalid == "" {
		err = errForeignReply
	}
	return topic, err
}
