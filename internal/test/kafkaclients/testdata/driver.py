"""Works Confluent's client and its serializers. driver_test.go describes the calls."""

import base64
import functools
import json
import sys

from confluent_kafka import Consumer, KafkaException, Producer
from confluent_kafka.schema_registry import SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, message_factory

FIELDS = {"name": "string", "qty": "int", "note": "string"}
AVRO = json.dumps({"type": "record", "name": "Item", "fields": [{"name": n, "type": t} for n, t in FIELDS.items()]})
PROTO = descriptor_pb2.FileDescriptorProto(name="item.proto", syntax="proto3", message_type=[{"name": "Item", "field": [
    {"name": n, "number": i, "label": "LABEL_OPTIONAL", "type": "TYPE_INT32" if t == "int" else "TYPE_STRING"}
    for i, (n, t) in enumerate(FIELDS.items(), 1)]}])
Item = message_factory.GetMessages([PROTO])["Item"]

registry_at = functools.cache(lambda url: SchemaRegistryClient({"url": url}))


class Driver:
    def open(self, settings):
        self.settings, self.needs_to_begin = settings, settings["mode"] == "transactional"
        config = {
            "bootstrap.servers": settings["bootstrap"], "client.id": settings["clientId"], "debug": "broker",
            "compression.type": settings["codec"], "batch.num.messages": settings["batchRecords"], "linger.ms": 30000,
        }
        if settings["mode"] != "default":
            config["enable.idempotence"] = settings["mode"] != "plain"
        if self.needs_to_begin:
            config["transactional.id"] = settings["clientId"]
        self.producer = Producer(config)
        self.producer.list_topics(settings["topic"])  # Otherwise it can wait a second before it looks the topic up.
        if self.needs_to_begin:
            self.producer.init_transactions()

    def serialize(self, record, context):
        registry = registry_at(self.settings["registry"])
        config = {"schema.id.serializer": header_schema_id_serializer} if self.settings["idInHeader"] else {}
        if self.settings["format"] == "avro":
            return AvroSerializer(registry, AVRO, conf=config)(record["item"], context)
        if self.settings["format"] == "protobuf":
            return ProtobufSerializer(Item, registry, config)(Item(**record["item"]), context)
        # With its own check, the serializer would keep the invalid records from the gateway.
        return JSONSerializer(record["jsonSchema"], registry, conf=config | {"validate": False})(record["item"], context)

    def send(self, records):
        if self.needs_to_begin:
            self.producer.begin_transaction()
            self.needs_to_begin = False
        outcomes = [None] * len(records)

        def report(i, error, message):
            outcomes[i] = {"error": f"{error.name()}: {error.str()}"} if error else {"offset": message.offset()}

        contexts = [SerializationContext(self.settings["topic"], MessageField.VALUE, []) for _ in records]
        values = list(map(self.serialize, records, contexts))
        for i, (value, context) in enumerate(zip(values, contexts)):
            self.producer.produce(context.topic, value, headers=context.headers, on_delivery=functools.partial(report, i))
        while None in outcomes:  # flush could send a batch before it is full.
            self.producer.poll(0.01)
        return outcomes

    def commit(self, _):
        self.needs_to_begin = True
        try:
            self.producer.commit_transaction()
            return True
        except KafkaException:
            self.producer.abort_transaction()
            return False

    def consume(self, settings):
        consumer = Consumer({
            "bootstrap.servers": settings["bootstrap"], "group.id": settings["group"], "group.protocol": settings["protocol"],
            "auto.offset.reset": "earliest", "enable.auto.commit": False, "debug": "broker",
        })
        consumer.subscribe(settings["topics"])
        values = []
        for message in consumer.consume(settings["records"]):
            if message.error():
                raise KafkaException(message.error())
            values.append(base64.b64encode(message.value()).decode())
        consumer.commit(asynchronous=False)
        consumer.close()
        return values


driver = Driver()
for line in sys.stdin:
    call = json.loads(line)
    print(json.dumps(getattr(driver, call["method"])(call["argument"])), flush=True)
