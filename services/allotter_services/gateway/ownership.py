"""Telling a caller that the work it names is someone else's. The allocator, given `if_owner`, only finds none."""

from collections.abc import Awaitable, Callable

from allotter import Decision, decisions
from allotter.commands import Command, Explain, Release, Renew
from allotter.times import parse_time
from allotter_services.gateway.permissions import forbidden
from allotter_services.gateway.tokens import Caller

Ask = Callable[[Command], Awaitable[Decision]]


async def refuse_if_anothers(caller: Caller, command: Release | Renew, reply: Decision, ask: Ask) -> None:
    """Work that is live now, and older than a reply that did not find it, was passed over for its owner.

    This asks the allocator and not the view, so that releases and renewals need no Redis.
    """
    if reply["data"].get("reason", {}).get("code") != "unknown_name":
        return
    answer = await ask(Explain(name=command.name))
    found = answer["data"]
    if answer["type"] != decisions.EXPLAINED or int(found["allocation_id"]) > int(reply["id"]):
        return
    if command.if_id not in (None, found["allocation_id"]):
        return
    # A renewal finds no request that still waits, whoever owns it, nor one that was granted just afterwards.
    granted_since = parse_time(found["since"]) >= parse_time(reply["time"])
    if isinstance(command, Renew) and (found["state"] == "waiting" or granted_since):
        return
    raise forbidden(caller, f"may not release or renew {command.name!r}, which is someone else's")
