"""Writes the orders of standard input straight to Kafka with Confluent's producer, in
transactions, and prints each one's partition and offset.

Each line is a word and an order. The word says how the order is written:
  prefix, header   by the serializer, with the schema named there
  cut              as prefix, without its last byte
  foreign          by the serializer, under another topic's subject
  plain            as JSON, with no serializer
  tombstone        only its key
  aborted          as cut, in a transaction that is aborted

usage: produce.py BROKERS REGISTRY TOPIC FORMAT SCHEMA
"""
import json
import sys

from confluent_kafka import Producer
from confluent_kafka.schema_registry import SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

import order_formats

brokers, registry_url, topic, schema_format, schema = sys.argv[1:]
registry = SchemaRegistryClient({"url": registry_url})
with_prefix = order_formats.serializer(schema_format, registry, schema)
with_header = order_formats.serializer(schema_format, registry, schema, {"schema.id.serializer": header_schema_id_serializer})
other_schema = AvroSerializer(registry, '"string"')


def value_of(how, order, headers):
    context = SerializationContext(topic, MessageField.VALUE, headers)
    if how == "tombstone":
        return None
    if how == "plain":
        return json.dumps(order).encode()
    if how == "foreign":
        return other_schema(order["order_id"], SerializationContext(topic + "-other", MessageField.VALUE))
    if how == "header":
        return with_header(order, context)
    value = with_prefix(order, context)
    return value if how == "prefix" else value[:-1]


lines = [line.split(b" ", 1) for line in sys.stdin.buffer]
places = [None] * len(lines)


def note_place(index, error, message):
    if error:
        sys.exit(str(error))
    places[index] = f"{message.partition()} {message.offset()}"


producer = Producer({"bootstrap.servers": brokers, "transactional.id": topic})
producer.init_transactions(60)
for aborted in (True, False):
    producer.begin_transaction()
    for index, (how, text) in enumerate(lines):
        if (how == b"aborted") == aborted:
            order, headers = json.loads(text), []
            value = value_of(how.decode(), order, headers)
            producer.produce(topic, value, order["order_id"], headers=headers, on_delivery=lambda e, m, i=index: note_place(i, e, m))
    producer.flush(60)
    if aborted:
        producer.abort_transaction(60)
    else:
        producer.commit_transaction(60)
print("\n".join(places))
