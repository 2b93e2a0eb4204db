"""Reservations: static ones, which a report declares, and dynamic ones, which outlive reports."""

from contextlib import suppress
from typing import Any

from allotter import limits
from allotter.commands import CreateReservation, DeleteReservation
from allotter_services.core.handlers.hosts import change_host, find_provider
from allotter_services.core.handlers.reservation_placer import ReservationPlacer, Shortfall
from allotter_services.core.handlers.resolving.amounts import resolve_asks, without_zeros
from allotter_services.core.handlers.resolving.reports import FlatReport
from allotter_services.core.model import events
from allotter_services.core.model.claims import Claim, Reservation, claims_of, is_within, write_reservation
from allotter_services.core.model.refusals import Ignored, Rejected, invalid
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.ledger import Ledger
from allotter_services.core.state.lots import Lots
from allotter_services.core.state.recorder import Recorder


def create_reservation(command: CreateReservation, recorder: Recorder) -> None:
    ledger, role = recorder.ledger, command.role
    source = None if command.from_role == "*" else command.from_role
    if role == "*":
        raise invalid("role", "'*' means unreserved, so nothing can be reserved for it")
    if source and (role == source or not is_within(role, source)):
        raise invalid("role", f"{role!r} is not strictly beneath from_role, {source!r}")
    if command.name in ledger.reservations:
        raise Rejected("name_in_use", f"name: there is already a reservation {command.name!r}")
    asks = without_zeros(resolve_asks(command.resources, ledger.types, "resources"), ledger.types)
    host, _ = find_provider(ledger, command.host)
    if len(host.reservations) >= limits.RESERVATIONS_PER_HOST:
        raise Rejected("too_large", f"a host may have {limits.RESERVATIONS_PER_HOST} dynamic reservations at most")
    healthy = [at for at, provider in enumerate(host.tree.providers) if provider.healthy]
    placer = ReservationPlacer(host, host.usage.copy(), ledger.types, healthy, lambda lot: lot.role == source)
    try:
        claims = placer.carve(ledger.requests.read_demand({"resources": asks}))
    except Shortfall as short:
        raise _too_little(
            ledger, short, f"{host.name} has", f"free for role {source}" if source else "free and unreserved"
        ) from None
    reservation = Reservation(role, tuple(claims), command.name, host.name, source, command.principal)
    change_host(recorder, host.name, events.Reserved(reservation))


def delete_reservation(command: DeleteReservation, recorder: Recorder) -> None:
    name = command.name
    if (reservation := recorder.ledger.reservations.get(name)) is None:
        raise Ignored("unknown_name", f"there is no reservation {name!r}")
    host = recorder.ledger.hosts[reservation.host]
    users = [(f"allocation {it.name}", claims_of(it.members)) for it in host.allocations.values()]
    for user, claims in users + [(f"reservation {it.name}", list(it.claims)) for it in host.reservations.values()]:
        if any(claim.reservation == name for claim in claims):
            raise Rejected("in_use", f"reservation {name} is in use by {user}")
    change_host(recorder, host.name, events.Unreserved(reservation))


def place_static(ledger: Ledger, name: str, flat: FlatReport, before: Host | None) -> list[dict[str, Any]]:
    """Tie a report's static reservations to providers: around the dynamic ones, if there is room."""
    tree = ledger.trees.read(flat.providers)
    lots = Lots(tree, ())
    host = Host(name, b"", tree, (), None, lots, lots.unused())
    dynamic = [claim for it in before.reservations.values() for claim in it.claims if not claim.role] if before else []
    try:
        if dynamic:
            with suppress(Shortfall):
                return _place_static(ledger, host, flat, before, dynamic)
        return _place_static(ledger, host, flat, before, [])
    except Shortfall as short:
        raise _too_little(ledger, short, "reservations: the host has", "left to reserve") from None


def _place_static(
    ledger: Ledger, host: Host, flat: FlatReport, before: Host | None, taken: list[Claim]
) -> list[dict[str, Any]]:
    usage, providers, written = host.lots.unused(), host.tree.providers, []
    for claim in taken:
        if claim.path in host.tree.index:
            host.post(usage, claim, +1)
    busy = _busy_paths(before) if before else set()
    for number, (path, role, asks) in enumerate(flat.reservations):
        # It stays where it was, so that a repeated report changes nothing; or else it avoids work that runs.
        earlier = before.static_reservations[number : number + 1] if before else ()
        was = list(dict.fromkeys(claim.path for it in earlier if it.role == role for claim in it.claims))
        order = sorted(
            (not it.healthy, was.index(it.path) if it.path in was else len(was), it.path in busy, at)
            for at, it in enumerate(providers)
            if is_within(it.path, path)
        )
        placer = ReservationPlacer(host, usage, ledger.types, [key[-1] for key in order], lambda _: True)
        claims = placer.carve(ledger.requests.read_demand({"resources": asks}))
        written.append(write_reservation(Reservation(role, tuple(claims))))
    return written


def _busy_paths(host: Host) -> set[str]:
    return {it.path for at, it in enumerate(host.tree.providers) if host.lots.is_busy(host.usage, at)}


def _too_little(ledger: Ledger, short: Shortfall, who: str, state: str) -> Rejected:
    types, name = ledger.types, short.resource
    message = f"{who} {types.show(name, short.left)} {name} {state}, and {types.show(name, short.needed)} is asked for"
    figures = {"needed": types.number(name, short.needed), "left": types.number(name, short.left)}
    return Rejected("does_not_fit", message, resource=name, **figures)
