"""What the client needs of a way to its pool. There are two: Kafka, and the gateway."""

from collections.abc import AsyncGenerator, Sequence
from typing import Protocol

from allotter.client.outgoing import Outgoing, Record
from allotter.decisions import Decision
from allotter.errors import Unreachable
from allotter.settings import Settings


class Transport(Protocol):
    async def open(self) -> None:
        """Connect, unless it is connected."""

    async def close(self) -> None: ...

    async def publish(self, records: Sequence[Record]) -> list[int]:
        """The records' offsets, once the log has them all, in order."""

    async def send(self, outgoing: Outgoing) -> None:
        """Return once the log has it."""

    def ask(self, outgoing: Outgoing) -> AsyncGenerator[Decision]:
        """The reply (for a duplicate, the first reply), then every later decision on the allocation that it made."""

    async def outage(self) -> Unreachable | None:
        """Why no decision can be heard now, if none can."""

    def follow(self, start: int, group: str | None) -> AsyncGenerator[Decision]: ...

    async def position(self) -> int: ...

    def lease_source(self, source: str) -> str:
        """The source for the commands of one lease."""

    async def release(self, name: str, request: Outgoing, reply: Decision | None) -> None:
        """End whatever a lease's request obtained, and never a namesake. Its reply may not have come yet."""


def transport_for(settings: Settings) -> Transport:
    """It loads only the library that it uses, so that a command starts sooner."""
    if settings.uses_gateway:
        from allotter.client.gateway.transport import GatewayTransport

        return GatewayTransport(settings)
    from allotter.client.direct import KafkaTransport

    return KafkaTransport(settings)
