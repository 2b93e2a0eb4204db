"""Requests to the group's coordinator that aiokafka's consumer has no call for.

They go over a connection apart from the consumer's own, where a join can hold everything else up for seconds.
The names used here are private to aiokafka, which is pinned.
"""

from collections.abc import Iterable
from typing import Any

from aiokafka import AIOKafkaConsumer
from aiokafka.errors import GroupCoordinatorNotAvailableError, for_code
from aiokafka.protocol.admin import DescribeGroupsRequest
from aiokafka.protocol.commit import OffsetCommitRequest, OffsetFetchRequest
from aiokafka.protocol.group import LeaveGroupRequest

NO_OFFSET = -1


class Coordinator:
    """Speaks as the member that `consumer` is now, in the present generation of its group. Raises KafkaError."""

    def __init__(self, consumer: AIOKafkaConsumer) -> None:
        self._client, self._group = consumer._client, consumer._coordinator
        self.member: str = self._group.member_id
        self.generation: int = self._group.generation

    async def commit(self, topic: str, offset: int, note: str = "") -> None:
        """Kafka refuses it once the generation has passed."""
        retention, topics = OffsetCommitRequest.DEFAULT_RETENTION_TIME, [(topic, [(0, offset, note)])]
        answer = await self._send(
            OffsetCommitRequest(self._group.group_id, self.generation, self.member, retention, topics)
        )
        ((_, ((_, code),)),) = answer.topics
        _require_success(code)

    async def committed(self, topics: Iterable[str]) -> dict[str, tuple[int, str]]:
        """The offset and the note of each topic."""
        answer = await self._send(OffsetFetchRequest(self._group.group_id, [(topic, [0]) for topic in topics]))
        _require_success(answer.error_code)
        return {topic: (offset, note or "") for topic, ((_, offset, note, _),) in answer.topics}

    async def members(self) -> list[str]:
        ((code, _, _, _, _, members, *_),) = (await self._send(DescribeGroupsRequest([self._group.group_id]))).groups
        _require_success(code)
        return [member[0] for member in members]

    async def remove(self, member: str) -> None:
        """Take another member out of the group, as Kafka's own admin client can, and have its pools dealt again."""
        _require_success((await self._send(LeaveGroupRequest(self._group.group_id, member))).error_code)
        self._group.request_rejoin()  # sooner than the next heartbeat would

    async def _send(self, request: object) -> Any:
        if self._group.coordinator_id is None:
            raise GroupCoordinatorNotAvailableError
        return await self._client.send(self._group.coordinator_id, request)


def _require_success(code: int) -> None:
    if code:
        raise for_code(code)()
