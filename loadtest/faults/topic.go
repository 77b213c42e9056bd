package main

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/linkedin/goavro/v2"
	"google.golang.org/protobuf/encoding/protowire"

	"schemagate/validate"
)

// kind is an index into setups.
type kind int

const (
	jsonDeadLetter kind = iota
	protobufDeadLetter
	avroOrdered
	avroPartial
	kindCount
)

// topicID numbers a run's topics from 0. They take the kinds in turn.
type topicID int

func (id topicID) kind() kind     { return kind(id) % kindCount }
func (id topicID) setup() *setup  { return &setups[id.kind()] }
func (id topicID) String() string { return fmt.Sprint(id.setup().suffix, "-", int(id)) }

// setup is how the topics of one kind are set up, and how native producers write them and the checker reads them.
// No encoder or decoder here shares code with the gateway's validators.
type setup struct {
	suffix      string
	format      validate.Format
	schema      string
	deadLetters bool
	ordered     bool
	encode      func(event, flaw) []byte
	decode      func(payload []byte) (event, error)
}

var setups = [kindCount]setup{
	jsonDeadLetter:     {suffix: "json", format: validate.JSONSchema, schema: jsonSchema, deadLetters: true, encode: event.text, decode: decodeJSON},
	protobufDeadLetter: {suffix: "protobuf", format: validate.Protobuf, schema: protobufSchema, deadLetters: true, encode: encodeProtobuf, decode: decodeProtobuf},
	avroOrdered:        {suffix: "avro-ordered", format: validate.Avro, schema: avroSchema, ordered: true, encode: encodeAvro, decode: decodeAvro},
	avroPartial:        {suffix: "avro", format: validate.Avro, schema: avroSchema, encode: encodeAvro, decode: decodeAvro},
}

// namespace is one run's share of a cluster and a registry.
type namespace struct {
	prefix string
	// schemaIDs has an entry for each topic.
	schemaIDs []int
	// olderIDs has the earlier versions of versionedTopic. Each registry outage uses
	// up one, since no gateway has cached it until a native producer names it.
	olderIDs []int
}

const versionedTopic = topicID(jsonDeadLetter)

func (n namespace) topicCount() topicID { return topicID(len(n.schemaIDs)) }

// after returns the next topic of the same kind, and the first after the last.
func (n namespace) after(id topicID) topicID {
	if next := id + topicID(kindCount); next < n.topicCount() {
		return next
	}
	return topicID(id.kind())
}

func (n namespace) topic(id topicID) string       { return n.prefix + "." + id.String() }
func (n namespace) deadLetters(id topicID) string { return n.topic(id) + ".dlq" }

// framing is the start of each of a topic's values, in Confluent's wire format.
func (n namespace) framing(id topicID) []byte { return framingOf(n.schemaIDs[id]) }

func framingOf(schemaID int) []byte {
	return binary.BigEndian.AppendUint32([]byte{0}, uint32(schemaID))
}

// payload returns what follows the id of one of the topic's schemas.
func (n namespace) payload(id topicID, value []byte) (payload []byte, isFramed bool) {
	payload, isFramed = bytes.CutPrefix(value, n.framing(id))
	for i := 0; !isFramed && id == versionedTopic && i < len(n.olderIDs); i++ {
		payload, isFramed = bytes.CutPrefix(value, framingOf(n.olderIDs[i]))
	}
	return payload, isFramed
}

// spoil gives a binary record one of the two flaws that both formats can have: it is cut short, or breaks the rule.
func spoil(e event, f flaw) (_ event, bytesToCut int) {
	if f == cutShort {
		return e, 1
	} else if f != noFlaw {
		e.Quantity = -1
	}
	return e, 0
}

const jsonSchema = `{
  "$schema": "http://json-schema.org/draft-07/schema#", "type": "object", "additionalProperties": false,
  "required": ["id", "account", "quantity", "currency", "note"],
  "properties": {
    "id": {"type": "integer"}, "account": {"type": "string"}, "quantity": {"type": "integer"},
    "currency": {"enum": ["EUR", "GBP", "USD"]}, "note": {"type": "string"}}}`

func decodeJSON(payload []byte) (e event, err error) {
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&e); err == nil && decoder.InputOffset() < int64(len(payload)) {
		err = errTrailingBytes
	}
	return e, err
}

var errTrailingBytes = errors.New("bytes follow the record")

const avroSchema = `{"type": "record", "name": "Event", "fields": [
  {"name": "id", "type": "long"}, {"name": "account", "type": "string"}, {"name": "quantity", "type": "long"},
  {"name": "currency", "type": {"type": "enum", "name": "Currency", "symbols": ["EUR", "GBP", "USD"]}},
  {"name": "note", "type": "string"}]}`

var avroCodec = sync.OnceValues(func() (*goavro.Codec, error) { return goavro.NewCodec(avroSchema) })

func encodeAvro(e event, f flaw) []byte {
	e, cut := spoil(e, f)
	payload := binary.AppendVarint(nil, int64(e.ID))
	payload = append(binary.AppendVarint(payload, int64(len(e.Account))), e.Account...)
	payload = binary.AppendVarint(payload, e.Quantity)
	payload = binary.AppendVarint(payload, int64(slices.Index(currencies, e.Currency)))
	payload = append(binary.AppendVarint(payload, int64(len(e.Note))), e.Note...)
	return payload[:len(payload)-cut]
}

func decodeAvro(payload []byte) (event, error) {
	codec, err := avroCodec()
	if err != nil {
		return event{}, err
	}
	native, rest, err := codec.NativeFromBinary(payload)
	if err != nil {
		return event{}, err
	}
	if len(rest) > 0 {
		return event{}, errTrailingBytes
	}
	fields := native.(map[string]any)
	return event{
		ID: eventID(fields["id"].(int64)), Account: fields["account"].(string), Quantity: fields["quantity"].(int64),
		Currency: fields["currency"].(string), Note: fields["note"].(string),
	}, nil
}

const protobufSchema = `syntax = "proto3";
message Event {
  enum Currency { EUR = 0; GBP = 1; USD = 2; }
  int64 id = 1;
  string account = 2;
  int64 quantity = 3;
  Currency currency = 4;
  string note = 5;
}`

func encodeProtobuf(e event, f flaw) []byte {
	e, cut := spoil(e, f)
	payload := []byte{0} // the index of Event
	payload = protowire.AppendVarint(protowire.AppendTag(payload, 1, protowire.VarintType), uint64(e.ID))
	payload = protowire.AppendString(protowire.AppendTag(payload, 2, protowire.BytesType), e.Account)
	payload = protowire.AppendVarint(protowire.AppendTag(payload, 3, protowire.VarintType), uint64(e.Quantity))
	payload = protowire.AppendVarint(protowire.AppendTag(payload, 4, protowire.VarintType), uint64(slices.Index(currencies, e.Currency)))
	payload = protowire.AppendString(protowire.AppendTag(payload, 5, protowire.BytesType), e.Note)
	return payload[:len(payload)-cut]
}

func decodeProtobuf(payload []byte) (event, error) {
	payload, isFirstMessage := bytes.CutPrefix(payload, []byte{0})
	if !isFirstMessage {
		return event{}, errors.New("the message index is not that of Event")
	}
	e := event{Currency: currencies[0]}
	for len(payload) > 0 {
		field, wireType, length := protowire.ConsumeField(payload)
		if length < 0 {
			return e, protowire.ParseError(length)
		}
		value := payload[protowire.SizeTag(field):length]
		payload = payload[length:]
		number, _ := protowire.ConsumeVarint(value)
		text, _ := protowire.ConsumeString(value)
		switch isNumber, isText := wireType == protowire.VarintType, wireType == protowire.BytesType; {
		case field == 1 && isNumber:
			e.ID = eventID(number)
		case field == 2 && isText:
			e.Account = text
		case field == 3 && isNumber:
			e.Quantity = int64(number)
		case field == 4 && isNumber && number < uint64(len(currencies)):
			e.Currency = currencies[number]
		case field == 5 && isText:
			e.Note = text
		default:
			return e, fmt.Errorf("field %d does not fit the schema", field)
		}
	}
	return e, nil
}
