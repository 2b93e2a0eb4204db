"""What a caller is not shown: others' `metadata`, and unless it is an administrator, the pool's configuration."""

from collections.abc import Mapping
from typing import Any

from msgspec.json import decode, encode

from allotter_services.gateway.tokens import Caller
from allotter_services.views.results import Row

_MARK = b'"metadata"'


def may_hold_metadata(encoded: bytes) -> bool:
    return _MARK in encoded


def without_metadata(data: Mapping[str, Any]) -> Row:
    """Of a row or a decision's data. A profile's counts too, since it becomes that of allocations."""
    shown = {field: value for field, value in data.items() if field != "metadata"}
    if isinstance(profiles := data.get("profiles"), dict):
        shown["profiles"] = {name: profile and without_metadata(profile) for name, profile in profiles.items()}
    return shown


def shown_to(caller: Caller, data: Row) -> Row:
    return data if caller.oversees(data.get("owner"), data.get("queue")) else without_metadata(data)


def encoded_for(caller: Caller, row: bytes) -> bytes:
    return encode(shown_to(caller, decode(row))) if caller.may != "admin" and may_hold_metadata(row) else row


def pool_row_for(caller: Caller, row: Row) -> Row:
    return row if caller.may == "admin" else {field: row[field] for field in row if field != "configuration"}
