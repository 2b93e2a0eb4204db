"""Decisions of a later engine stand, and readers pass over fields that they do not know. An allocator may not.

It would decide without what such a field says, and leave it out of its snapshots.
"""

from collections.abc import Iterator
from functools import cache
from typing import get_type_hints

from pydantic import ValidationError

from allotter import decisions
from allotter.commands import ConfigurePool
from allotter.decisions import Decision
from allotter_services.codec.errors import TooOld
from allotter_services.core.engine import VERSION

_NO_EFFECT = (decisions.EXPLAINED, decisions.PREVIEWED, decisions.REJECTED, decisions.IGNORED)


def require_understood(decision: Decision) -> None:
    engine = decision["engine"]
    if engine.isdecimal() and int(engine) > int(VERSION) and (field := next(_unknown_fields(decision), None)):
        raise TooOld(
            f"this version of allotter is too old for the log: decision {decision['id']}, of engine {engine}, "
            f"has the unknown field {field!r:.200}; upgrade it"
        )


def _unknown_fields(decision: Decision) -> Iterator[str]:
    kind, data = decision["type"], decision["data"]
    if kind not in _NO_EFFECT:
        yield from (field for field in data if field not in _fields(kind))
    if kind == decisions.POOL_CONFIGURED:
        try:
            ConfigurePool.model_validate(data)
        except ValidationError as error:
            yield from (".".join(map(str, it["loc"])) for it in error.errors() if it["type"] == "extra_forbidden")


@cache
def _fields(kind: str) -> frozenset[str]:
    return frozenset(get_type_hints(decisions.DATA[kind]))
