package rollout

import (
	"bytes"
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/config"
	"schemagate/internal/contract/wire"
	"schemagate/registry"
	"schemagate/validate"
)

// CheckOptions returns how a topic checks records against a schema, with the given rules.
func CheckOptions(topic *config.Topic, schema *validate.Schema, rules []validate.Rule, limits config.Limits) (validate.Options, error) {
	compiled, err := schema.CompileRules(rules)
	if err == nil && topic.Protovalidate == validate.ProtovalidateEnforce {
		err = schema.CompileConstraints()
	}
	skipped, _ := validate.NewStringFormats(topic.SkipFormats...) // the names were checked at load
	return validate.Options{
		DropUnknownFields: topic.UnknownFields == config.DropUnknownFields,
		IgnoreFormats:     topic.Formats == config.IgnoreFormats,
		SkipFormats:       skipped,
		Protovalidate:     topic.Protovalidate,
		Rules:             compiled,
		Limits:            limits.PerRecord(),
	}, err
}

// ValueOptions is CheckOptions for values, which meet the topic's own rules too.
func ValueOptions(topic *config.Topic, schema *validate.Schema, rules []validate.Rule, limits config.Limits) (validate.Options, error) {
	if topic.Framing == config.FramingNone && schema.Format() != validate.JSONSchema {
		return validate.Options{}, errors.New("the topic has framing: none, which needs a JSON Schema")
	}
	rules = slices.Clone(rules)
	for _, rule := range topic.Rules {
		rules = append(rules, validate.Rule{Name: rule.Name, Expr: rule.Expr, Message: rule.Message})
	}
	return CheckOptions(topic, schema, rules, limits)
}

// Trial tries values against a schema that is not active, as a topic would check them.
type Trial struct {
	schema  *validate.Schema
	options validate.Options
	// encryptingRule is set if the schema takes no JSON.
	encryptingRule string
}

// NewTrial fails if the topic could not use the schema.
func NewTrial(topic *config.Topic, schema *validate.Schema, rules []validate.Rule, limits config.Limits) (*Trial, error) {
	options, err := ValueOptions(topic, schema, rules, limits)
	if err != nil {
		return nil, err
	}
	return &Trial{schema: schema, options: options}, nil
}

func (m *Manager) trialOf(topic *config.Topic, version *registry.Version) (*Trial, error) {
	rules, err := version.RulesAfterEncryption(topic.SkipRules)
	if err != nil {
		return nil, err
	}
	trial, err := NewTrial(topic, version.Compiled, rules, m.options.Config.Now().Limits)
	if err == nil {
		trial.encryptingRule = EncryptingRule(topic, version.Schema)
	}
	return trial, err
}

// Value is a record's value, and how it is to be read.
type Value struct {
	// Bytes are JSON text, or with a Writer, a payload in that schema's encoding.
	Bytes                  []byte
	Writer                 *validate.Schema
	RecordName             string
	DecimalStringsAreBytes bool
	// Serialized is set if the value is known to come from a serializer, and not from JSON.
	Serialized bool
}

// Try returns a value's faults. An error means that there is no verdict.
func (t *Trial) Try(value Value) ([]validate.Violation, error) {
	if t.encryptingRule != "" && !value.Serialized {
		return []validate.Violation{needsSerializer(t.encryptingRule)}, nil
	}
	options, text := t.options, value.Bytes
	options.Record = value.RecordName
	if value.Writer == nil {
		options.DecimalStringsAreBytes = value.DecimalStringsAreBytes
	} else {
		reading := validate.Options{Limits: options.Limits, DropUnknownFields: true, IgnoreFormats: true}
		var err error
		if text, err = value.Writer.AppendJSON(nil, value.Bytes, reading); err != nil {
			return nil, err
		}
		if value.Writer.Format() == validate.Avro {
			blankDefaults(value.Writer, text, reading)
		} else if options.Record == "" {
			options.Record = laterMessage(value.Writer, value.Bytes, options.Limits)
		}
	}
	_, verdict, err := t.schema.Encode(nil, text, options)
	switch {
	case errors.Is(err, validate.ErrUnknownRecord):
		return []validate.Violation{{Stage: validate.StageSchema, Code: validate.CodeConstraint, Message: "the schema no longer has the record's message type"}}, nil
	case errors.Is(err, validate.ErrTooLarge):
		return []validate.Violation{{Stage: validate.StageSchema, Code: validate.CodeLimit, Message: "once encoded, the record is over limits.record_bytes"}}, nil
	}
	return verdict.Violations, err
}

// laterMessage names a Protobuf payload's message, unless that is the file's first.
func laterMessage(writer *validate.Schema, payload []byte, limits validate.Limits) string {
	if writer.Format() != validate.Protobuf || len(payload) == 0 || payload[0] == 0 {
		return ""
	}
	return wire.RecordName(writer, payload, limits)
}

// maxProbedBytes bounds the search for one record's defaults. Fields past it count as sent.
const maxProbedBytes = 256 << 10

// blankDefaults overwrites with spaces each field that the producer need not
// have sent: one without which the record has the same encoding.
func blankDefaults(writer *validate.Schema, text []byte, options validate.Options) {
	options.Limits.Violations = 1
	whole, verdict, err := writer.Encode(nil, text, options)
	if err != nil || !verdict.Valid() {
		return
	}
	var probe, encoded []byte
	for _, member := range members(text, maxProbedBytes/len(text)) {
		if text[member.start] == ' ' {
			continue // it went with its parent
		}
		probe = append(probe[:0], text...)
		member.blank(probe)
		if encoded, verdict, err = writer.Encode(encoded[:0], probe, options); err == nil && verdict.Valid() && bytes.Equal(encoded, whole) {
			copy(text, probe)
		}
	}
}

// span is where an object's member stands in JSON text, from its name to its value's end.
type span struct{ start, end int }

// members lists up to limit members at any depth, outer ones first.
func members(text []byte, limit int) []span {
	var all []span
	var open []int // for each member that has not ended, its index in all
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text))
	for {
		before := int(decoder.InputOffset())
		token, err := decoder.ReadToken()
		if err != nil {
			return all[:min(len(all), limit)]
		}
		kind, length := decoder.StackIndex(decoder.StackDepth())
		switch {
		case kind != '{' || token.Kind() == '{':
		case length%2 == 1:
			open, all = append(open, len(all)), append(all, span{start: before + bytes.IndexByte(text[before:], '"')})
		default:
			all[open[len(open)-1]].end, open = int(decoder.InputOffset()), open[:len(open)-1]
		}
	}
}

// blank takes one of the member's commas too.
func (s span) blank(text []byte) {
	if rest := bytes.TrimLeft(text[s.end:], " "); rest[0] == ',' {
		s.end = len(text) - len(rest) + 1
	} else if head := bytes.TrimRight(text[:s.start], " "); head[len(head)-1] == ',' {
		s.start = len(head) - 1
	}
	for i := s.start; i < s.end; i++ {
		text[i] = ' '
	}
}
