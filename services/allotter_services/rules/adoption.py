"""Records work that already runs. Limits, holds and drains do not stop that, but it has to fit."""

from allotter.commands import Adopt, AdoptedClaim
from allotter_services.ledger.claims import Claim, Member
from allotter_services.ledger.fit import misfit
from allotter_services.ledger.hosts import Host, selects
from allotter_services.ledger.lots import Usage
from allotter_services.ledger.state import State
from allotter_services.matching.pieces import split
from allotter_services.rules import hosts, lifecycle
from allotter_services.rules.admission import admit, arrival
from allotter_services.rules.devices import fill_out
from allotter_services.rules.placing import Placement
from allotter_services.rules.pool import Pool
from allotter_services.rules.refusals import Rejected, unknown
from allotter_services.rules.resolving.amounts import resolve_asks, without_zeros
from allotter_services.rules.resolving.requests import resolve_terms, without_defaults


def adopt(pool: Pool, command: Adopt) -> None:
    ledger = pool.ledger
    asking = arrival(
        pool, command.name, admit(ledger, {"adopted": True} | without_defaults(resolve_terms(command)), None)
    )
    usages: dict[str, Usage] = {}
    members = []
    for at, given in enumerate(command.members):
        home = ledger.hosts.get(given.host)
        if home is None or home.shared_with is not None:
            raise unknown("host", given.host)
        claims = [
            piece
            for number, claim in enumerate(given.claims)
            for piece in _claims(ledger, home, claim, asking.request.role, usages, f"members.{at}.claims.{number}")
        ]
        members.append(Member(home.name, tuple(claims)))
    if fault := misfit(tuple(members), ledger.hosts, ledger.types):
        raise Rejected("does_not_fit", fault)
    lifecycle.grant(pool, asking, Placement(tuple(members), 0))
    hosts.notify_of_drains(pool, ledger.allocations[command.name])


def _claims(
    ledger: State, home: Host, given: AdoptedClaim, role: str | None, usages: dict[str, Usage], field: str
) -> list[Claim]:
    types = ledger.types
    asks = types.read(without_zeros(resolve_asks(given.resources, types, f"{field}.resources"), types))
    host, path = hosts.find_provider(ledger, given.provider)
    if host is not home and (host.shared_with is None or not selects(host.shared_with, home)):
        raise Rejected("does_not_fit", f"{field}: {given.provider} is neither part of {home.name} nor shared with it")
    at, usage = host.tree.index[path], usages.get(host.name) or usages.setdefault(host.name, host.usage.copy())
    stocks = host.tree.frame.stocks[at]
    taken = fill_out(asks.held, stocks, types)
    for name, amount in taken.items():
        if name not in stocks:
            beneath = "; name the device itself, by its path" if name in types.devices else ""
            raise Rejected("does_not_fit", f"{field}: {given.provider} has no {name}{beneath}", resource=name)
        if not stocks[name].allows(amount):
            cause = f"the minimum, maximum or step of {given.provider} rules out {types.show(name, amount)} {name}"
            raise Rejected("does_not_fit", f"{field}: {cause}", resource=name)
    claim = Claim(host.name, path, types.amounts(taken, asks.items), function=given.function)
    pieces = split(claim, host, usage, types, lambda lot: lot.serves(role))
    if isinstance(pieces, str):
        wanted = claim.amounts.written[pieces]
        raise Rejected(
            "does_not_fit", f"{field}: {given.provider} does not have {pieces} {wanted} free for it", resource=pieces
        )
    return pieces
