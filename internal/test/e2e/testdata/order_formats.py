"""Confluent's serializers for the workload's order, to and from plain dicts.

The Protobuf class is built from the descriptor in ORDER_DESCRIPTOR, in place of protoc's output.
"""
import base64
import datetime
import os

from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from google.protobuf import descriptor_pool, json_format, message_factory

EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)


def order_class():
    file = descriptor_pool.Default().AddSerializedFile(base64.b64decode(os.environ["ORDER_DESCRIPTOR"]))
    return message_factory.GetMessageClass(file.message_types_by_name["Order"])


def serializer(schema_format, registry, schema, conf=None):
    if schema_format == "AVRO":
        return AvroSerializer(registry, schema, conf=conf)
    if schema_format == "JSON":
        return JSONSerializer(schema, registry, conf=conf)
    order = order_class()
    serialize = ProtobufSerializer(order, registry, conf)
    return lambda value, context: serialize(json_format.ParseDict(value, order()), context)


def deserializer(schema_format, registry):
    if schema_format == "AVRO":
        return AvroDeserializer(registry, from_dict=from_avro)
    if schema_format == "JSON":
        return JSONDeserializer(None, schema_registry_client=registry)
    deserialize = ProtobufDeserializer(order_class(), schema_registry_client=registry)
    return lambda value, context: from_protobuf(deserialize(value, context))


def from_avro(order, _context):
    return {**order, "created_at": (order["created_at"] - EPOCH) // datetime.timedelta(milliseconds=1)}


def from_protobuf(message):
    order = json_format.MessageToDict(message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True)
    order["created_at"], order["customer"]["id"] = message.created_at, message.customer.id
    return {"coupon": None, **order}
