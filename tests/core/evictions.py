"""Checks each preemption in a log against the rules, on the ledger as it stood just before."""

from itertools import takewhile

from allotter import decisions
from allotter.times import parse_time
from allotter_services.codec.reading import read_event
from allotter_services.core.model.claims import read_members
from allotter_services.core.placement.matcher import Matcher
from allotter_services.core.scheduler.placing import place_now, place_with
from allotter_services.core.scheduler.plans import Plan
from allotter_services.core.scheduler.pool import Pool
from allotter_services.core.state.apply import apply
from allotter_services.core.state.recorder import Recorder
from tests.core.driver import copy_of


def find_preemption(ledger, upcoming):
    """If one starts with the next decision: the data of the room or the grant that it is for, and its victims."""
    kind, data = upcoming[0]["type"], upcoming[0]["data"]
    if kind == decisions.ROOM_KEPT and data["victims"]:
        return data, data["victims"]
    asking = data.get("reason", {}).get("request")
    if kind != decisions.REVOKED or not asking or _is_due(ledger.allocations[data["name"]], upcoming[0]):
        return None
    revoked = list(takewhile(lambda it: it["type"] == decisions.REVOKED, upcoming))
    grant = upcoming[len(revoked)]
    assert (grant["type"], grant["subject"]) == (decisions.GRANTED, asking), "evicted in vain"
    return grant["data"], [it["subject"] for it in revoked]


def _is_due(victim, revocation):
    return any(notice.deadline <= parse_time(revocation["time"]) for notice in victim.notices)


def check_preemption(ledger, now, data, victims):
    _check_rights(ledger, data, [ledger.allocations[name] for name in victims])
    assert _fits_without(ledger, now, data, victims, place_now), f"{victims} are evicted in vain"
    for spared in victims:
        others = set(victims) - {spared}
        assert not _fits_without(ledger, now, data, others, _place_without_borrowing), f"{spared} could be spared"


def _check_rights(ledger, data, victims):
    request = ledger.requests.read(data["request"]) if "request" in data else ledger.waiting[data["name"]].request
    own = ledger.queues[data["queue"]]
    victims = [victim for victim in victims if not victim.notice("preempted")]  # those were to leave anyway
    assert all(victim.request.preemptible for victim in victims)
    assert all(victim.request.priority < request.priority for victim in victims if victim.queue == own.path)
    outsiders = [victim for victim in victims if victim.queue != own.path]
    if not outsiders:
        return
    charge = ledger.charger.charge(read_members(data["members"], ledger.types))
    sponsor = [queue for queue in own.lineage if queue.guarantee][-1]
    assert charge.keys() & sponsor.guarantee.keys()
    for name, promised in sponsor.guarantee.items():
        assert sponsor.used.get(name, 0) + charge.get(name, 0) <= promised, f"it passes its guarantee of {name}"
    leaving = [it for it in ledger.allocations.values() if it.notice("preempted")]
    for queue in {queue for victim in outsiders for queue in ledger.queues[victim.queue].lineage} - set(own.lineage):
        for name, promised in queue.guarantee.items():
            staying = queue.used.get(name, 0) - _charged(ledger, queue, name, leaving)
            lost = _charged(ledger, queue, name, outsiders)
            assert not staying >= promised > staying - lost, f"{queue.path} is taken below its guarantee of {name}"


def _charged(ledger, queue, name, allocations):
    return sum(it.charge.get(name, 0) for it in allocations if queue in ledger.queues[it.queue].lineage)


def _place_without_borrowing(pool, waiter):
    """The rules do not try borrowing held room together with evicting."""
    placer = pool.matcher.present()
    with placer.view.trial():
        if room := pool.ledger.earmarks.get(waiter.name):
            placer.view.lift(room)
        return place_with(pool, placer, waiter)


def _fits_without(ledger, now, data, victims, place):
    """Whether it fits, by as good an alternative, once they and the waiters with no room kept have left."""
    trial, name = copy_of(ledger), data["name"]
    trial.time = now
    if name not in trial.waiting:
        apply(trial, read_event(trial, decisions.QUEUED, data | {"reason": {"code": ""}}))
    for other in [*victims, *(it for it in trial.waiting if it != name and it not in trial.earmarks)]:
        apply(trial, read_event(trial, decisions.RELEASED, {"name": other}))
    outcome = place(Pool(Recorder(trial), Matcher(trial)), trial.waiting[name])
    return isinstance(outcome, Plan) and outcome.alternative <= data.get("alternative", 0)
