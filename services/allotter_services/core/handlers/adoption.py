"""Records work that already runs. Limits, holds and drains do not stop that, but it has to fit."""

from allotter.commands import Adopt, AdoptedClaim
from allotter_services.core.handlers import hosts
from allotter_services.core.handlers.admission import admit, arrival
from allotter_services.core.handlers.devices import fill_out
from allotter_services.core.handlers.resolving.amounts import resolve_asks, without_zeros
from allotter_services.core.handlers.resolving.requests import resolve_terms, without_defaults
from allotter_services.core.model.claims import Claim, Member
from allotter_services.core.model.refusals import Rejected, unknown
from allotter_services.core.placement.pieces import split
from allotter_services.core.scheduler import lifecycle
from allotter_services.core.scheduler.scheduler import Scheduler
from allotter_services.core.state.fit import misfit
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.ledger import Ledger
from allotter_services.core.state.lots import Usage
from allotter_services.core.state.recorder import Recorder


def adopt(command: Adopt, recorder: Recorder, scheduler: Scheduler) -> None:
    ledger = recorder.ledger
    admitted = admit(ledger, {"adopted": True} | without_defaults(resolve_terms(command)), None)
    asking = arrival(ledger, command.name, recorder.source, admitted)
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
    lifecycle.grant(recorder, asking, tuple(members), 0, passes=scheduler.limit_passed(asking, tuple(members)))
    hosts.notify_of_drains(recorder, asking)


def _claims(
    ledger: Ledger, home: Host, given: AdoptedClaim, role: str | None, usages: dict[str, Usage], field: str
) -> list[Claim]:
    types = ledger.types
    asks = types.read(without_zeros(resolve_asks(given.resources, types, f"{field}.resources"), types))
    host, path = hosts.find_provider(ledger, given.provider)
    if host is not home and (host.shared_with is None or home.mismatch(host.shared_with)):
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
