"""Drives the registry at the given URL with Confluent's client and serializers."""

import json
import sys

from confluent_kafka.schema_registry import (
    Metadata, MetadataProperties, Rule, RuleKind, RuleMode, RuleSet, Schema, SchemaReference, SchemaRegistryClient,
)
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.error import SchemaRegistryError
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format, timestamp_pb2

ORDER = {"type": "record", "name": "Order", "fields": [{"name": "id", "type": "string"}]}
CLIENT = SchemaRegistryClient({"url": sys.argv[1]})


def client():
    """With nothing cached, each call reaches the registry."""
    CLIENT.clear_caches()
    return CLIENT


def round_trip(topic, serializer, deserializer, value):
    """Auto-registers, then looks up, then uses the latest version: the bytes must not differ."""
    context = SerializationContext(topic, MessageField.VALUE)
    framed = serializer({})(value, context)
    assert serializer({"auto.register.schemas": False})(value, context) == framed
    assert serializer({"auto.register.schemas": False, "use.latest.version": True})(value, context) == framed
    assert int.from_bytes(framed[1:5], "big") == client().get_latest_version(topic + "-value").schema_id
    CLIENT.clear_caches()
    assert deserializer(framed, context) == value


def order_class():
    pool = descriptor_pool.Default()
    for text in (
        """name: "shop/money.proto" package: "shop" syntax: "proto3"
           message_type { name: "Money" field { name: "minor_units" number: 1 type: TYPE_INT64 label: LABEL_OPTIONAL } }""",
        f"""name: "shop/order.proto" package: "shop" syntax: "proto3"
           dependency: ["shop/money.proto", "{timestamp_pb2.DESCRIPTOR.name}"]
           message_type {{ name: "Order"
             field {{ name: "total" number: 1 type: TYPE_MESSAGE label: LABEL_OPTIONAL type_name: ".shop.Money" }}
             field {{ name: "placed_at" number: 2 type: TYPE_MESSAGE label: LABEL_OPTIONAL type_name: ".google.protobuf.Timestamp" }}
             field {{ name: "notes" number: 3 type: TYPE_MESSAGE label: LABEL_REPEATED type_name: ".shop.Order.NotesEntry" }}
             nested_type {{ name: "NotesEntry" options {{ map_entry: true }}
               field {{ name: "key" number: 1 type: TYPE_STRING label: LABEL_OPTIONAL }}
               field {{ name: "value" number: 2 type: TYPE_STRING label: LABEL_OPTIONAL }} }} }}""",
    ):
        pool.AddSerializedFile(text_format.Parse(text, descriptor_pb2.FileDescriptorProto()).SerializeToString())
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("shop.Order"))


def check_serializers():
    round_trip("avro", lambda conf: AvroSerializer(client(), json.dumps(ORDER), conf=conf), AvroDeserializer(client()), {"id": "a"})
    schema = json.dumps({"title": "Order", "type": "object", "properties": {"id": {"type": "string"}}})
    round_trip("json", lambda conf: JSONSerializer(schema, client(), conf=conf),
               JSONDeserializer(None, schema_registry_client=client()), {"id": "a"})

    # The import is registered as text first. The serializer's descriptor must count as the same schema.
    money = 'syntax = "proto3";\npackage shop;\nmessage Money { int64 minor_units = 1; }\n'
    client().register_schema("shop/money.proto", Schema(money, "PROTOBUF"))
    order = order_class()
    round_trip("proto", lambda conf: ProtobufSerializer(order, client(), conf),
               ProtobufDeserializer(order, schema_registry_client=client()),
               order(total={"minor_units": 250}, placed_at={"seconds": 1}, notes={"gift": "yes"}))
    assert "option map_entry = true;" in client().get_latest_version("proto-value").schema.schema_str
    assert client().get_versions("shop/money.proto") == [1]


def refused(code, call):
    try:
        call()
    except SchemaRegistryError as error:
        assert error.error_code == code, error
    else:
        raise AssertionError(f"expected error {code}")


def check_client():
    rule = Rule("has_id", None, RuleKind.CONDITION, RuleMode.WRITE, "CEL", None, None, "message.id != ''", None, None, False)
    contract = Schema('["null", "Order"]', "AVRO", [SchemaReference("Order", "avro-value", 1)],
                      Metadata(None, MetadataProperties({"owner": "billing"}), None), RuleSet(None, [rule]))
    registered = client().register_schema_full_response("contract", contract)
    schema_id = registered.schema_id

    assert client().lookup_schema("contract", contract).version == 1
    assert client().get_schema(schema_id).rule_set.domain_rules[0].expr == rule.expr
    assert client().get_schema_by_guid(registered.guid).schema_str == contract.schema_str
    assert client().get_latest_with_metadata("contract", {"owner": "billing"}).schema_id == schema_id
    assert client().get_subjects_by_schema_id(schema_id) == ["contract"]
    assert [use.version for use in client().get_schema_versions(schema_id)] == [1]
    assert client().get_referenced_by("avro-value", 1) == [schema_id]
    assert sorted(client().get_schema_types()) == ["AVRO", "JSON", "PROTOBUF"]
    assert client().get_contexts() == ["."]
    assert client().get_global_mode() == "READWRITE"
    assert client().get_compatibility() == "BACKWARD"
    client().set_compatibility("contract", "FULL")
    assert client().test_compatibility("contract", contract)
    assert not client().test_compatibility("contract", Schema('"null"', "AVRO"))
    assert not client().test_compatibility_all_versions("contract", Schema('"null"', "AVRO"))

    refused(409, lambda: client().register_schema("contract", Schema('"null"', "AVRO")))
    refused(42203, lambda: client().set_compatibility("contract", "SIDEWAYS"))
    refused(42201, lambda: client().register_schema("contract", Schema("{", "AVRO")))
    refused(42206, lambda: client().delete_subject("avro-value"))
    assert client().delete_version("contract", 1) == 1
    assert client().delete_subject("contract", permanent=True) == [1]
    refused(40403, lambda: client().get_schema(schema_id))


check_serializers()
check_client()
