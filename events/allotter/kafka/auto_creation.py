"""Keeps clients from making topics. aiokafka lets a broker create, with its own defaults, any topic that it asks about,
so whoever still read a deleted pool would bring it back.

The names used here are private to aiokafka, which is pinned.
"""

from contextvars import ContextVar
from typing import Any

from aiokafka import client as aiokafka_client
from aiokafka.protocol.metadata import MetadataRequest

_is_ours = ContextVar("is_ours", default=False)
_in_every_client = False


def forbid_in(client: Any) -> None:
    """Other clients in the process may be the user's own, and are left as they are."""
    update = client._metadata_update

    async def update_without_creating(*arguments: Any) -> Any:
        before = _is_ours.set(True)
        try:
            return await update(*arguments)
        finally:
            _is_ours.reset(before)

    client._metadata_update = update_without_creating


def forbid_in_process() -> None:
    """For a service, in which Faust makes clients too."""
    global _in_every_client
    _in_every_client = True


def _metadata_request(topics: list[str] | None) -> MetadataRequest:
    return MetadataRequest(topics, allow_auto_topic_creation=not (_in_every_client or _is_ours.get()))


aiokafka_client.MetadataRequest = _metadata_request
