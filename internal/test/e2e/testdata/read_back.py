"""Reads a topic with Confluent's deserializers and prints each value as a line of JSON.

usage: read_back.py BROKERS REGISTRY TOPIC FORMAT COUNT
"""
import json
import sys
import time

from confluent_kafka import Consumer, TopicPartition, OFFSET_BEGINNING
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.serialization import MessageField, SerializationContext

import order_formats

brokers, registry_url, topic, schema_format, count = sys.argv[1:]
deserialize = order_formats.deserializer(schema_format, SchemaRegistryClient({"url": registry_url}))

consumer = Consumer({"bootstrap.servers": brokers, "group.id": topic, "enable.auto.commit": False})
partitions = consumer.list_topics(topic, timeout=60).topics[topic].partitions
consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in partitions])

deadline = time.monotonic() + 60
for _ in range(int(count)):
    message = consumer.poll(max(deadline - time.monotonic(), 0))
    if message is None or message.error():
        sys.exit(f"the topic ended early: {message and message.error()}")
    print(json.dumps(deserialize(message.value(), SerializationContext(topic, MessageField.VALUE, message.headers()))))
consumer.close()
