"""Whether the pool takes a request at all, whatever room there is."""

import marshal
from typing import Any, Final, cast

import orjson

from allotter import limits
from allotter.commands import Request, parse_command
from allotter_services.ledger.allocations import Allocation
from allotter_services.ledger.state import State
from allotter_services.matching.kernels.layout import NONE
from allotter_services.matching.slots import slots_of
from allotter_services.rules import lifecycle
from allotter_services.rules.pool import Admitted, Pool
from allotter_services.rules.refusals import Rejected, unknown
from allotter_services.rules.resolving.requests import resolve_request

_SMALLEST_CLAIM: Final = 44  # bytes of JSON


def receive(pool: Pool, data: object) -> Allocation:
    """Requests mostly differ only in name and metadata, so all the rest is validated and resolved once."""
    rest = data.copy() if isinstance(data, dict) else {}
    name, metadata = rest.pop("name", None), rest.pop("metadata", None)
    key = marshal.dumps(rest, 2)  # unlike JSON or hashing, it tells 1 from 1.0 and True, and infinity from null
    admitted = pool.admitted.get(key)
    if admitted is None or not (type(name) is str and 0 < len(name) <= limits.NAME_LENGTH):
        command = cast(Request, parse_command(Request.TYPE, data))
        admitted = admit_request(pool, command.model_copy(update={"metadata": None}))
        pool.admitted.keep(key, admitted, len(key) + 128)
    elif metadata is not None:
        parse_command(Request.TYPE, {"name": name, "metadata": metadata})
    return arrival(pool, cast(str, name), admitted, metadata)


def admit_request(pool: Pool, command: Request) -> Admitted:
    admitted = admit(pool.ledger, resolve_request(command, pool.ledger), command.profile)
    if stopped := next((queue for queue in pool.ledger.queues[admitted.queue].lineage if queue.stopped), None):
        raise Rejected("queue_stopped", f"queue {stopped.path} is stopped, and takes no new work", queue=stopped.path)
    _check_size(pool, admitted)
    return admitted


def admit(ledger: State, written: dict[str, Any], profile: str | None) -> Admitted:
    path, metadata = written.pop("queue", "default"), written.pop("metadata", None)
    if (queue := ledger.queues.get(path)) is None:
        raise unknown("queue", path, ledger.queues)
    if queue.children:
        raise Rejected(
            "invalid", f"queue: work runs in leaves, such as {queue.children[0].path}, and not in {path}", queue=path
        )
    priority = written.get("priority", 0)
    for above in reversed(queue.lineage):
        if above.max_priority is not None and priority > above.max_priority:
            message = f"priority: {priority} is above {above.max_priority}, the max_priority of queue {above.path}"
            raise Rejected("priority_too_high", message, queue=above.path)
    return Admitted(ledger.requests.read(written), path, profile, metadata)


def arrival(pool: Pool, name: str, admitted: Admitted, metadata: dict[str, Any] | None = None) -> Allocation:
    """The request as an allocation, with an id that no other has had."""
    ledger = pool.ledger
    if name in ledger.allocations or name in ledger.waiting:
        raise Rejected("name_in_use", f"name: {name!r} is already {'waiting' if name in ledger.waiting else 'live'}")
    owner, metadata = pool.envelope.source, admitted.metadata if metadata is None else metadata
    return Allocation(
        name, ledger.sequence + 1, admitted.queue, owner, admitted.profile, metadata, admitted.request, ledger.time
    )


def _check_size(pool: Pool, admitted: Admitted) -> None:
    request = admitted.request
    if (size := len(orjson.dumps(request.written))) > limits.REQUEST_BYTES:
        raise Rejected(
            "too_large", f"the request is {size} bytes once resolved, and the limit is {limits.REQUEST_BYTES}"
        )
    for demand in request.demands if request.count > 1 else ():
        claims = sum(slot.count for slot in slots_of(demand, pool.ledger.types) if slot.device or slot.group != NONE)
        if request.count * claims * _SMALLEST_CLAIM > pool.largest_members:
            raise Rejected(**lifecycle.too_large(pool))
