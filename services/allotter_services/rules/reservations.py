"""Reservations: static ones, which a report declares, and dynamic ones, which outlive reports."""

from contextlib import suppress
from typing import Any

from allotter import decisions, limits
from allotter.commands import CreateReservation, DeleteReservation
from allotter_services.ledger.claims import Claim, Reservation, claims_of, is_within, write_reservation
from allotter_services.ledger.hosts import Host
from allotter_services.ledger.lots import Lots
from allotter_services.ledger.state import State
from allotter_services.rules.hosts import change_host, find_provider
from allotter_services.rules.pool import Pool
from allotter_services.rules.refusals import Ignored, Rejected, invalid
from allotter_services.rules.reserving import Carver, Shortfall
from allotter_services.rules.resolving.amounts import resolve_asks, without_zeros
from allotter_services.rules.resolving.reports import FlatReport


def create_reservation(pool: Pool, command: CreateReservation) -> None:
    ledger, role = pool.ledger, command.role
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
    carver = Carver(host, host.usage.copy(), ledger.types, healthy, lambda lot: lot.role == source)
    try:
        claims = carver.carve(ledger.requests.read_demand({"resources": asks}))
    except Shortfall as short:
        raise _too_little(
            ledger, short, f"{host.name} has", f"free for role {source}" if source else "free and unreserved"
        ) from None
    reservation = Reservation(role, tuple(claims), command.name, host.name, source, command.principal)
    change_host(pool, host.name, decisions.RESERVATION_CREATED, write_reservation(reservation))


def delete_reservation(pool: Pool, command: DeleteReservation) -> None:
    name = command.name
    if (reservation := pool.ledger.reservations.get(name)) is None:
        raise Ignored("unknown_name", f"there is no reservation {name!r}")
    host = pool.ledger.hosts[reservation.host]
    users = [(f"allocation {it.name}", claims_of(it.members)) for it in host.allocations.values()]
    for user, claims in users + [(f"reservation {it.name}", list(it.claims)) for it in host.reservations.values()]:
        if any(claim.reservation == name for claim in claims):
            raise Rejected("in_use", f"reservation {name} is in use by {user}")
    change_host(
        pool, host.name, decisions.RESERVATION_DELETED, {"name": name, "host": host.name, "role": reservation.role}
    )


def place_static(ledger: State, name: str, flat: FlatReport, before: Host | None) -> list[dict[str, Any]]:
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
    ledger: State, host: Host, flat: FlatReport, before: Host | None, taken: list[Claim]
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
        carver = Carver(host, usage, ledger.types, [key[-1] for key in order], lambda _: True)
        claims = carver.carve(ledger.requests.read_demand({"resources": asks}))
        written.append(write_reservation(Reservation(role, tuple(claims))))
    return written


def _busy_paths(host: Host) -> set[str]:
    return {it.path for at, it in enumerate(host.tree.providers) if host.lots.is_busy(host.usage, at)}


def _too_little(ledger: State, short: Shortfall, who: str, state: str) -> Rejected:
    types, name = ledger.types, short.resource
    message = f"{who} {types.show(name, short.left)} {name} {state}, and {types.show(name, short.needed)} is asked for"
    figures = {"needed": types.number(name, short.needed), "left": types.number(name, short.left)}
    return Rejected("does_not_fit", message, resource=name, **figures)
