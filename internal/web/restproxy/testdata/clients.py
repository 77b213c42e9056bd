"""Produces through two REST Proxy clients from PyPI, which are told only a URL."""

import sys

import requests
from kafka_mcp.api_client import Api
from kafka_rest import Producer

url, topic = sys.argv[1:]

v2 = Producer(kafka_rest_api_url=url, topic_id=topic)
v2.produce([1, 2], endpoint="v2", keys=["alice", "Zoë"])
try:
    v2.produce(["three"], endpoint="v2")
    sys.exit("v2 took an invalid record")
except requests.HTTPError as refusal:
    assert refusal.response.json()["violations"][0]["path"] == "/payload", refusal.response.text

v3 = Api(base_url=url)
assert [found["topic_name"] for found in v3.list_topics()["data"]] == [topic]
assert len(v3.list_partitions(topic)["data"]) == 1
written = v3.produce_record(topic, {"endpoint": "v3", "payload": 3}, key="bob", key_format="STRING")
assert (written["error_code"], written["offset"]) == (200, 2), written
refused = v3.produce_record(topic, {"endpoint": "v3"})
assert (refused["error_code"], refused["violations"][0]["path"]) == (400, "/payload"), refused
