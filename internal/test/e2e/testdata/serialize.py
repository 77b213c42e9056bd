"""Serializes the JSON lines of standard input with Confluent's serializers, which
register the schema themselves, and prints each record in hex.

usage: serialize.py REGISTRY TOPIC FORMAT SCHEMA
"""
import json
import sys

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.serialization import MessageField, SerializationContext

import order_formats

registry_url, topic, schema_format, schema = sys.argv[1:]
serialize = order_formats.serializer(schema_format, SchemaRegistryClient({"url": registry_url}), schema)
for line in sys.stdin.buffer:
    print(serialize(json.loads(line), SerializationContext(topic, MessageField.VALUE)).hex())
