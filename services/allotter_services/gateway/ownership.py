"""Whose work a release or a renewal names. The allocator enforces a guard, but says only that it found nothing."""

from collections.abc import Awaitable, Callable, Sequence

from allotter import Decision, decisions
from allotter.commands import Command, Explain, Release, Renew
from allotter.times import parse_time
from allotter_services.gateway.problems import Refused, forbidden
from allotter_services.gateway.tokens import Caller
from allotter_services.views.results import Row

Ask = Callable[[Command], Awaitable[Decision]]
# The live allocations and waiting requests that have these names now.
FindWork = Callable[[Sequence[str]], Awaitable[list[Row]]]


async def guarded(caller: Caller, command: Release | Renew, find_work: FindWork) -> Release | Renew:
    """The command with a guard that confines it to what the caller may end. One of its own needs no view."""
    as_lead = caller.may == "lead" and isinstance(command, Release) and command.if_owner != caller.source
    if not as_lead and command.if_owner not in (None, caller.source):
        raise forbidden(caller, "may release and renew only what it submitted")
    names = command.names if isinstance(command, Release) else None
    if not as_lead and not names:
        return command.model_copy(update={"if_owner": caller.source})
    found = await find_work(names or [command.name or ""])
    meant = [row for row in found if command.if_id in (None, row["allocation_id"])]
    for row in meant:
        if not caller.oversees(row["owner"], row["queue"]):
            raise _anothers(caller, row["name"])
    meant = [row for row in meant if command.if_owner in (None, row["owner"])]
    if all(row["owner"] == caller.source for row in meant):
        if command.if_owner not in (None, caller.source):
            raise Refused(404, "unknown_name", f"there is no such work of {command.if_owner!r:.300}")
        return command.model_copy(update={"if_owner": caller.source})
    if not names:
        return command.model_copy(update={"if_id": meant[0]["allocation_id"]})
    # No guard fits several owners' work, so name only what was just seen to be the team's.
    team = {row["name"] for row in meant}
    return command.model_copy(update={"names": [name for name in names if name in team]})


async def refuse_if_anothers(caller: Caller, command: Release | Renew, reply: Decision, ask: Ask) -> None:
    """Work that is live now, and older than a reply that did not find it, was passed over for its owner.

    This asks the allocator and not the view, so that releases and renewals need no Redis.
    """
    if command.name is None or reply["data"].get("reason", {}).get("code") != "unknown_name":
        return
    answer = await ask(Explain(name=command.name))
    found = answer["data"]
    if answer["type"] != decisions.EXPLAINED or int(found["allocation_id"]) > int(reply["id"]):
        return
    if command.if_id not in (None, found["allocation_id"]) or command.if_owner != caller.source:
        return
    # A renewal finds no request that still waits, whoever owns it, nor one that was granted just afterwards.
    granted_since = parse_time(found["since"]) >= parse_time(reply["time"])
    if isinstance(command, Renew) and (found["state"] == "waiting" or granted_since):
        return
    raise _anothers(caller, command.name)


def _anothers(caller: Caller, name: str) -> Refused:
    return forbidden(caller, f"may not release or renew {name!r}, which is someone else's")
