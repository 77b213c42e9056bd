package audit

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/kafka"
	"schemagate/validate"
)

var english = message.NewPrinter(language.English)

// Settings are those of a topic's entry that its records show. One that they do not show is empty.
type Settings struct {
	Framing         config.Framing         `json:"framing,omitzero" yaml:"framing,omitempty"`
	Partitioner     kafka.Partitioner      `json:"partitioner,omitzero" yaml:"partitioner,omitempty"`
	SubjectStrategy config.SubjectStrategy `json:"subject_strategy,omitzero" yaml:"subject_strategy,omitempty"`
	Records         []string               `json:"records,omitempty" yaml:"records,flow,omitempty"`
	Tombstones      bool                   `json:"tombstones,omitzero" yaml:"tombstones,omitempty"`
}

// survey counts how records are written, whether or not they are valid.
type survey struct {
	// Each record is one of these. A plain value looks like JSON.
	framed, plain, other, tombstones int64
	schemas                          map[contract.SchemaName]*schemaUse
	lastUse                          *schemaUse // Most records name the same schema as the one before.
	keys                             keyPlaces
}

// schemaUse counts the values that name one schema, and has the start of one of them.
type schemaUse struct {
	count   int64
	example contract.Frame
}

// keyPlaces counts the keys, and those that each partitioner would have put elsewhere.
type keyPlaces struct {
	count int64
	moved map[kafka.Partitioner]int64
}

func newSurvey() *survey {
	return &survey{schemas: map[contract.SchemaName]*schemaUse{}, keys: keyPlaces{moved: map[kafka.Partitioner]int64{}}}
}

// surveyNewest surveys the last records of the spans, which must be those of all the topic's partitions.
func (a *Auditor) surveyNewest(ctx context.Context, topic string, spans []kafka.Span, records int) (*survey, error) {
	partitions := make([]int, len(spans))
	for i, span := range spans {
		partitions[i] = span.Partition
	}
	s, period := newSurvey(), Period{Last: records}
	spans, err := period.narrow(ctx, a.Kafka, topic, spans)
	if err != nil {
		return nil, err
	}
	return s, period.scan(ctx, a.Kafka, topic, spans, nil, func(record *kafka.Stored) error {
		s.add(record)
		s.keys.add(record, partitions)
		return nil
	})
}

func (s *survey) add(record *kafka.Stored) {
	const mostSchemas, exampleBytes = 256, 4 << 10
	frame, framed := contract.Split(contract.Value, record.Value, record.Headers)
	switch {
	case record.Value == nil:
		s.tombstones++
	case framed:
		s.framed++
		if s.lastUse == nil || s.lastUse.example.SchemaName != frame.SchemaName {
			s.lastUse = s.schemas[frame.SchemaName]
		}
		if s.lastUse != nil {
			s.lastUse.count++
		} else if len(s.schemas) < mostSchemas {
			s.schemas[frame.SchemaName] = &schemaUse{1, frame.Start(exampleBytes)}
		}
	case looksLikeJSON(record.Value):
		s.plain++
	default:
		s.other++
	}
}

func looksLikeJSON(value []byte) bool {
	kind := jsontext.Value(bytes.TrimPrefix(value, []byte("\uFEFF"))).Kind()
	return kind == '{' || kind == '[' || kind == '"' || kind == '0'
}

func (k *keyPlaces) add(record *kafka.Stored, partitions []int) {
	if len(record.Key) == 0 { // Clients disagree on whether an empty key is a key.
		return
	}
	k.count++
	for _, partitioner := range []kafka.Partitioner{kafka.Murmur2, kafka.CRC32} {
		if partitioner.Pick(record.Key, partitions) != record.Partition {
			k.moved[partitioner]++
		}
	}
}

// partitioner returns the one that explains most keys, or "". Even a wrong one explains half of them on two partitions.
func (k *keyPlaces) partitioner() kafka.Partitioner {
	best, other := kafka.Murmur2, kafka.CRC32
	if k.moved[other] < k.moved[best] {
		best, other = other, best
	}
	if k.moved[best] == k.moved[other] || 4*k.moved[best] > k.count {
		return ""
	}
	return best
}

// settings returns all but what needs the registry.
func (s *survey) settings() Settings {
	found := Settings{Partitioner: s.keys.partitioner(), Tombstones: s.tombstones > 0}
	if s.plain > s.framed {
		found.Framing = config.FramingNone
	} else if s.framed > 0 {
		found.Framing = config.FramingConfluent
	}
	return found
}

// strategy returns the subject strategy that fits most of the values with the most used schemas, or "".
func (s *survey) strategy(ctx context.Context, judge *contract.Judge, topic string, preferred config.SubjectStrategy, limits validate.Limits) (best config.SubjectStrategy, _ error) {
	const mostAsked = 4
	uses := slices.SortedFunc(maps.Values(s.schemas), func(a, b *schemaUse) int {
		return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.example.String(), b.example.String()))
	})
	values := map[config.SubjectStrategy]int64{}
	for _, use := range uses[:min(len(uses), mostAsked)] {
		strategy, err := judge.StrategyOf(ctx, topic, use.example, preferred, limits)
		if err != nil {
			return "", err
		} else if strategy == "" {
			continue
		}
		if values[strategy] += use.count; values[strategy] > values[best] {
			best = strategy
		}
	}
	return best, nil
}

// differences says what would change on the topic if the gateway wrote to it under an entry.
func (s *survey) differences(found Settings, entry *config.Topic) (warnings []string) {
	warn := func(format string, args ...any) { warnings = append(warnings, english.Sprintf(format, args...)) }
	switch values := s.framed + s.plain + s.other; {
	case found.Framing == config.FramingNone && entry.Framing != found.Framing:
		warn("%d of %d values are plain JSON, but under framing: confluent the gateway puts five bytes before each, which their consumers cannot read; set framing: none", s.plain, values)
	case found.Framing == config.FramingConfluent && entry.Framing != found.Framing:
		warn("%d of %d values carry a schema id, but under framing: none the gateway writes none, so their consumers cannot read them; set framing: confluent", s.framed, values)
	}
	if moved := s.keys.moved[kafka.Partitioner(entry.Partitioner)]; 20*moved > s.keys.count {
		cure := "set partitioner: " + string(found.Partitioner)
		if found.Partitioner == "" || string(found.Partitioner) == entry.Partitioner {
			cure = noPartitionerFits
		}
		warn("under partitioner: %s, %d of the newest %d keys go to another partition than they are on, which breaks their order; %s", entry.Partitioner, moved, s.keys.count, cure)
	}
	if found.SubjectStrategy != "" && found.SubjectStrategy != entry.SubjectStrategy {
		warn("the values' schemas are not in the subjects that subject_strategy: %s names; set subject_strategy: %s", entry.SubjectStrategy, found.SubjectStrategy)
	}
	if found.Tombstones && !entry.Tombstones {
		warn("the topic has tombstones, which the gateway would judge as the value null; set tombstones: true")
	}
	return warnings
}

const noPartitionerFits = "neither murmur2 nor crc32 explains them all: producers may use different clients or pick partitions themselves, or partitions were added"

// notes says where the settings that were found do not fit all records. today is what the newest ones show.
func (s *survey) notes(found, today Settings, configured bool) (notes []string) {
	note := func(format string, args ...any) { notes = append(notes, english.Sprintf(format, args...)) }
	if s.other > s.framed+s.plain {
		note("most values are neither JSON nor in Confluent's wire format, and the gateway writes only those")
	}
	if today.Framing != "" && today.Framing != found.Framing {
		note("most of the newest values have framing: %s, unlike the older ones; audit them alone with --since or --last", today.Framing)
	}
	if moved := min(s.keys.moved[kafka.Murmur2], s.keys.moved[kafka.CRC32]); moved > 0 && !configured {
		note("the gateway would send %d or more of the newest %d keys to another partition; %s", moved, s.keys.count, noPartitionerFits)
	}
	return notes
}
