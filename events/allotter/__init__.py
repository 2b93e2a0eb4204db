"""What producers and consumers import: the client, `allotter.commands` and `allotter.decisions`."""

from importlib import import_module
from typing import TYPE_CHECKING

from allotter.decisions import Decision
from allotter.errors import (
    AllotterError,
    Denied,
    Forbidden,
    NoSuchPool,
    Refusal,
    Rejected,
    TimedOut,
    Unreachable,
    Withdrawn,
)

if TYPE_CHECKING:
    from allotter.client.asynchronous import Client
    from allotter.client.blocking import BlockingClient
    from allotter.client.grants import Grant, Lease
    from allotter.settings import Settings
else:
    # These load pydantic or aiokafka, which a reader of decisions may never need.
    _HOMES = {
        "BlockingClient": "allotter.client.blocking",
        "Client": "allotter.client.asynchronous",
        "Grant": "allotter.client.grants",
        "Lease": "allotter.client.grants",
        "Settings": "allotter.settings",
    }

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'allotter' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)


__all__ = [
    "AllotterError", "BlockingClient", "Client", "Decision", "Denied", "Forbidden", "Grant", "Lease", "NoSuchPool",
    "Refusal", "Rejected", "Settings", "TimedOut", "Unreachable", "Withdrawn",
]  # fmt: skip
