"""Which commands a caller may send, and what is pinned in them first."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar

from allotter.commands import Command, CreateBooking, DeleteBooking, Explain, Release, Renew, Request, UpdateInventory
from allotter_services.gateway.ownership import FindWork, guarded
from allotter_services.gateway.problems import forbidden
from allotter_services.gateway.tokens import Caller
from allotter_services.views.filters import is_within

# The fields of the profile of this name.
FindProfile = Callable[[str], Awaitable[Mapping[str, Any]]]
# The queue of the booking of this name, if there is one.
FindBooking = Callable[[str], Awaitable[str | None]]
_Asking = TypeVar("_Asking", Request, CreateBooking)

_DEFAULT_QUEUE = "default"
_NO_ROLE = "*"


async def permitted(
    caller: Caller, command: Command, find_profile: FindProfile, find_work: FindWork, find_booking: FindBooking
) -> Command:
    """The command as it is to be sent. Whatever is not named here is for administrators, new commands included."""
    if caller.may == "admin" or (caller.reads and isinstance(command, Explain)):
        return command
    if caller.submits and isinstance(command, Request):  # a dry run is one too
        needs_profile = command.profile and not (command.queue and command.role)
        return _within_scope(caller, command, await find_profile(command.profile or "") if needs_profile else {})
    if caller.may == "lead" and isinstance(command, CreateBooking):
        return _within_scope(caller, command, {})
    if caller.may == "lead" and isinstance(command, DeleteBooking):
        return await _of_own_queue(caller, command, find_booking)
    if caller.submits and isinstance(command, Release | Renew):
        return await guarded(caller, command, find_work)
    if caller.may == "report" and isinstance(command, UpdateInventory):
        return _of_own_host(caller, command)
    raise forbidden(caller, f"may not send {command.TYPE}")


def _of_own_host(caller: Caller, report: UpdateInventory) -> UpdateInventory:
    if report.name != (host := caller.host or caller.name):
        raise forbidden(caller, f"may report only the host {host!r}, not {report.name!r}")
    if report.shared_with is not None:
        raise forbidden(caller, "may not offer resources to other hosts")
    return report


async def _of_own_queue(caller: Caller, deletion: DeleteBooking, find_booking: FindBooking) -> DeleteBooking:
    """The allocator checks `if_queue`, so a booking that has taken the name meanwhile is safe."""
    queue = deletion.if_queue or await find_booking(deletion.name) or caller.queues[0]
    if not is_within(queue, caller.queues, "."):
        raise forbidden(caller, f"may not delete a booking of the queue {queue!r}")
    return deletion.model_copy(update={"if_queue": queue})


def _within_scope(caller: Caller, request: _Asking, profile: Mapping[str, Any]) -> _Asking:
    """What is checked is also spelt out in the request, so a profile that changes meanwhile cannot supply another."""
    queue = request.queue or profile.get("queue") or (caller.queues[0] if len(caller.queues) == 1 else _DEFAULT_QUEUE)
    role = request.role or profile.get("role") or _NO_ROLE
    if not is_within(queue, caller.queues, "."):
        raise forbidden(caller, f"may not use the queue {queue!r}; it may use {', '.join(caller.queues)}")
    if role != _NO_ROLE and not is_within(role, caller.roles, "/"):
        raise forbidden(caller, f"may not use the role {role!r}; it may use {', '.join(caller.roles) or 'none'}")
    if request.user not in (None, caller.name) and not caller.any_user:
        raise forbidden(caller, f"may not submit for the user {request.user!r}")
    return request.model_copy(update={"queue": queue, "role": role, "user": request.user or caller.name})
