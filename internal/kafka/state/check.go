package state

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"schemagate/internal/kafka"
)

// checkInterval is how long a replica can go on reading a topic that was
// created again as if it were the old one.
const checkInterval = time.Second

var errReplaced = errors.New("it no longer holds what was read from it, so it is being read again from its start")

// mark recognises a record. The zero value is none.
type mark struct {
	offset, millis int64
	key            string
}

func markOf(record kafka.Stored) mark {
	return mark{record.Offset, record.Time.UnixMilli(), string(record.Key)}
}

// checkSameTopic looks, now and then, for a record that was read earlier. A
// topic that was deleted, created again and has grown past this replica's
// position gives no other sign.
func (r *reader) checkSameTopic(ctx context.Context) error {
	if r.witness == (mark{}) || !r.interrupted && time.Since(r.checked) < checkInterval {
		return nil
	}
	page, err := r.config.Kafka.FetchUncommitted(ctx, r.config.Topic.Name, 0, r.witness.offset, 1, 0)
	if err != nil && !errors.Is(err, kafka.ErrOffsetOutOfRange) {
		return err
	}
	held := len(page.Records) > 0 && page.Records[0].Offset == r.witness.offset
	// Compaction removes records too. But if it overtook a replica that was cut
	// off, it may also have removed deletions that the replica never saw.
	if held && markOf(page.Records[0]) != r.witness || !held && r.interrupted {
		return errReplaced
	}
	r.witness, r.checked, r.interrupted = r.latest, time.Now(), false
	return nil
}

// warnOfSettings speaks up about a topic that somebody else created wrongly. It
// does not refuse it, since that would stop every producer.
func (s *Store) warnOfSettings(ctx context.Context, partitions int) {
	spec := s.config.Topic
	if partitions > 1 {
		s.config.Logger.Warn("one of the gateway's own topics has several partitions, and only the first is used",
			"topic", spec.Name, "partitions", partitions, "wanted", settingsOf(spec))
	}
	if spec.Configs["retention.ms"] != "-1" {
		return
	}
	// The right to read a topic's settings is optional.
	if kept, err := s.config.Kafka.Retention(ctx, spec.Name); err == nil && (kept.Milliseconds >= 0 || kept.Bytes >= 0) {
		s.config.Logger.Error("one of the gateway's own topics has a retention limit: unless its cleanup.policy is compact alone, "+
			"Kafka will delete entries that still count, which lifts halts and reopens dead letters",
			"topic", spec.Name, "retention.ms", kept.Milliseconds, "retention.bytes", kept.Bytes, "wanted", settingsOf(spec))
	}
}

func settingsOf(spec kafka.TopicSpec) string {
	settings := []string{"one partition"}
	for _, name := range slices.Sorted(maps.Keys(spec.Configs)) {
		settings = append(settings, fmt.Sprintf("%s=%s", name, spec.Configs[name]))
	}
	return strings.Join(settings, ", ")
}
