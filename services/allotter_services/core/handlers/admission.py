"""Whether the pool takes a request at all, whatever room there is."""

from typing import Any, Final, cast

from msgspec.msgpack import Encoder

from allotter import limits
from allotter.amounts import from_number
from allotter.commands import Request, parse_command
from allotter.times import to_seconds
from allotter_services.core.handlers.resolving.amounts import resolve_asks, without_zeros
from allotter_services.core.handlers.resolving.requests import resolve_request
from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.cache import Cache
from allotter_services.core.model.refusals import Rejected, invalid, unknown
from allotter_services.core.model.requests import Request as Resolved
from allotter_services.core.placement.kernels.layout import NONE
from allotter_services.core.placement.slots import slots_of
from allotter_services.core.scheduler import lifecycle
from allotter_services.core.state.ledger import Ledger

_SMALLEST_CLAIM: Final = 44  # bytes of JSON
_pack: Final = Encoder().encode
_NO_RESOURCES: Final[dict[str, Any]] = {"resources": None}


class Admitted:
    """A request that the pool's configuration allows, whatever its name."""

    def __init__(self, request: Resolved, queue: str, profile: str | None, metadata: dict[str, Any] | None) -> None:
        self.request, self.queue, self.profile, self.metadata = request, queue, profile, metadata


class Admission:
    """Requests mostly differ only in name, metadata and amounts, so all the rest is validated and resolved once."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._configuration = ledger, ledger.configuration
        self._admitted: Cache[bytes, Admitted] = Cache(2**21)
        self._alike: Cache[bytes, Admitted] = Cache(2**21)  # by all but its resources

    def receive(self, data: object, owner: str) -> Allocation:
        if self._configuration is not self._ledger.configuration:
            self._configuration = self._ledger.configuration
            self._admitted.clear()
            self._alike.clear()
        rest = data.copy() if isinstance(data, dict) else {}
        name, metadata = rest.pop("name", None), rest.pop("metadata", None)
        key = _key_of(rest)
        admitted = self._admitted.get(key) or self._with_other_amounts(key, rest)
        if admitted is None or not (type(name) is str and 0 < len(name) <= limits.NAME_LENGTH):
            command = cast(Request, parse_command(Request.TYPE, data))
            admitted = admit_request(self._ledger, command.model_copy(update={"metadata": None}))
            self._admitted.keep(key, admitted, len(key) + 128)
            if admitted.profile is None and "resources" in admitted.request.written:
                self._alike.keep(_key_of(rest | _NO_RESOURCES), admitted, len(key) + 128)
        elif metadata is not None:
            parse_command(Request.TYPE, {"name": name, "metadata": metadata})
        return arrival(self._ledger, cast(str, name), owner, admitted, metadata)

    def _with_other_amounts(self, key: bytes, rest: dict[str, Any]) -> Admitted | None:
        """Any fault is left for the whole validation to name."""
        ledger, given = self._ledger, rest.get("resources")
        like = self._alike.get(_key_of(rest | _NO_RESOURCES))
        if like is None or not isinstance(given, dict) or len(given) > limits.RESOURCE_TYPES:
            return None
        if not all(name in ledger.types.spellings and _is_quantity(amount) for name, amount in given.items()):
            return None
        try:
            asks = without_zeros(resolve_asks(given, ledger.types, "resources"), ledger.types)
            request = ledger.requests.read(like.request.written | {"resources": asks})
            admitted = Admitted(request, like.queue, None, None)
            _check_size(ledger, admitted)
        except Rejected:
            return None
        return self._admitted.keep(key, admitted, len(key) + 128) if asks else None


def _is_quantity(amount: object) -> bool:
    return isinstance(amount, (int, float, str)) and not isinstance(amount, bool)


def _key_of(fields: dict[str, Any]) -> bytes:
    """Unlike JSON or hashing, it tells 1 from 1.0 and True, and infinity from null."""
    try:
        return _pack(fields)
    except (OverflowError, UnicodeError):  # an integer past 64 bits, or a lone surrogate
        return ascii(fields).encode()


def admit_request(ledger: Ledger, command: Request) -> Admitted:
    return admit_new(ledger, _within_max_duration(ledger, resolve_request(command, ledger)), command.profile)


def admit_new(ledger: Ledger, written: dict[str, Any], profile: str | None) -> Admitted:
    admitted = admit(ledger, written, profile)
    if stopped := next((queue for queue in ledger.queues[admitted.queue].lineage if queue.stopped), None):
        raise Rejected("queue_stopped", f"queue {stopped.path} is stopped, and takes no new work", queue=stopped.path)
    _check_size(ledger, admitted)
    return admitted


def admit(ledger: Ledger, written: dict[str, Any], profile: str | None) -> Admitted:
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
    return Admitted(ledger.requests.read(written), queue.path, profile, metadata)


def arrival(
    ledger: Ledger, name: str, owner: str, admitted: Admitted, metadata: dict[str, Any] | None = None
) -> Allocation:
    """The request as an allocation, with an id that no other has had."""
    if name in ledger.allocations or name in ledger.waiting:
        raise Rejected("name_in_use", f"name: {name!r} is already {'waiting' if name in ledger.waiting else 'live'}")
    if admitted.request.booking is not None:
        _check_booking(ledger, admitted.request.booking, admitted.queue)
    metadata = admitted.metadata if metadata is None else metadata
    return Allocation(
        name, ledger.sequence + 1, admitted.queue, owner, admitted.profile, metadata, admitted.request, ledger.time
    )


def _within_max_duration(ledger: Ledger, written: dict[str, Any]) -> dict[str, Any]:
    leaf = ledger.queues.get(written.get("queue", "default"))
    bounds = [(it.max_duration, it.path) for it in (leaf.lineage if leaf else ()) if it.max_duration is not None]
    if not bounds:
        return written
    longest, path = min(bounds)
    if "duration" in written and from_number(written["duration"], 1000) > longest:
        message = f"duration: {written['duration']}s is above {to_seconds(longest)}s, the max_duration of queue {path}"
        raise Rejected("duration_too_long", message, queue=path)
    return written if "duration" in written else written | {"duration": to_seconds(longest)}


def _check_booking(ledger: Ledger, name: str, queue: str) -> None:
    if (booking := ledger.bookings.get(name)) is None:
        raise unknown("booking", name, ledger.bookings)
    if booking.terms.queue != queue:
        raise invalid("queue", f"the booking {name} is of queue {booking.terms.queue}, and this request is in {queue}")


def _check_size(ledger: Ledger, admitted: Admitted) -> None:
    request = admitted.request
    if (size := len(request.key)) > limits.REQUEST_BYTES:
        raise Rejected(
            "too_large", f"the request is {size} bytes once resolved, and the limit is {limits.REQUEST_BYTES}"
        )
    for at, demand in enumerate(request.demands if request.count > 1 else ()):
        claims = sum(slot.count for slot in slots_of(demand, ledger.types) if slot.device or slot.group != NONE)
        if request.counts[at] * claims * _SMALLEST_CLAIM > ledger.policy.largest_members:
            raise Rejected.because(lifecycle.too_large(ledger.policy))
