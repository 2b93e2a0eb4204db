"""Reading and changing the settings of topics."""

import random
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from aiokafka import AIOKafkaClient
from aiokafka.admin.config_resource import ConfigResourceType
from aiokafka.errors import (
    KafkaConnectionError,
    NodeNotReadyError,
    RequestTimedOutError,
    TopicAuthorizationFailedError,
    for_code,
)
from aiokafka.errors import UnknownTopicOrPartitionError as UnknownTopic
from aiokafka.protocol.admin import AlterConfigsResponse_v0, DescribeConfigsRequest
from aiokafka.protocol.api import Request, RequestStruct
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.protocol.types import Array, Boolean, Int8, Schema, String

_TOPIC = ConfigResourceType.TOPIC
_SET = 0


@dataclass(frozen=True, slots=True)
class Described:
    """`configs` has every setting in force, the broker's defaults included."""

    name: str
    partitions: int
    replicas: int
    configs: Mapping[str, str]

    @property
    def message_bytes(self) -> int:
        return int(self.configs["max.message.bytes"])


async def describe(client: AIOKafkaClient, topics: Collection[str]) -> dict[str, Described]:
    """Those of these topics that exist."""
    metadata = await _ask(client, MetadataRequest(list(topics), allow_auto_topic_creation=False))
    partitions = {}
    for code, name, *_, found in metadata.topics:
        if code == TopicAuthorizationFailedError.errno:
            raise TopicAuthorizationFailedError(f"finding {name} needs the right Describe")
        partitions[name] = found
    described = {}
    answer = await _ask(client, DescribeConfigsRequest([(_TOPIC, name, None) for name in topics]))
    for code, _, _, name, entries in answer.resources:
        if code not in (0, UnknownTopic.errno):
            raise for_code(code)(f"reading the settings of {name} needs the right DescribeConfigs")
        if not code and (found := partitions[name]):
            _, _, _, replicas, *_ = found[0]
            configs = {key: value for key, value, *_ in entries}
            described[name] = Described(name, len(found), len(replicas), configs)
    return described


async def count_brokers(client: AIOKafkaClient) -> int:
    return len((await _ask(client, MetadataRequest([]))).brokers)


async def alter(client: AIOKafkaClient, topic: str, key: str, value: str) -> str | None:
    """Change one setting. Returns the cluster's reason if it refuses."""
    ((code, message, *_),) = (await _ask(client, _Alter(topic, key, value))).resources
    return (message or for_code(code).__name__) if code else None


async def _ask(client: AIOKafkaClient, request: Request) -> Any:
    """Tries every broker, where aiokafka's admin client asks one that may have just died."""
    brokers = list(client.cluster.brokers())
    for broker in random.sample(brokers, len(brokers)):
        with suppress(KafkaConnectionError, NodeNotReadyError, RequestTimedOutError):
            return await client.send(broker.nodeId, request)
    raise KafkaConnectionError


class _AlterV0(RequestStruct):  # type: ignore[misc]
    """IncrementalAlterConfigs. aiokafka has only AlterConfigs, which resets every setting that it does not name."""

    API_KEY, API_VERSION = 44, 0
    RESPONSE_TYPE = AlterConfigsResponse_v0  # of the same layout
    _CHANGES = Array(("name", String()), ("operation", Int8), ("value", String()))
    SCHEMA = Schema(
        ("resources", Array(("type", Int8), ("name", String()), ("changes", _CHANGES))), ("validate_only", Boolean)
    )


class _Alter(Request[_AlterV0]):  # type: ignore[misc]
    API_KEY = _AlterV0.API_KEY

    def __init__(self, topic: str, key: str, value: str) -> None:
        self._resources = [(_TOPIC, topic, [(key, _SET, value)])]

    def build(self, struct: type[_AlterV0]) -> _AlterV0:
        return struct(self._resources, False)
