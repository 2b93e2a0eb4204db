"""Checks each preemption in a log of any requests: none is in vain, and no victim could be spared.

This asks the production placer whether a request fits. `sharing_oracle` is independent of it, for plainer requests.
"""

from dataclasses import replace
from itertools import takewhile

from allotter import decisions, limits
from allotter.commands import Release
from allotter.envelope import Envelope
from allotter.times import parse_time
from allotter_services.codec.engine import Engine
from allotter_services.codec.reading import read_event
from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.claims import read_members
from allotter_services.core.placement.clearing import BORROW, Query
from allotter_services.core.placement.matcher import Matcher
from allotter_services.core.placement.timeline import Timeline
from allotter_services.core.scheduler.backlog import Backlog
from allotter_services.core.scheduler.lending import Lending
from allotter_services.core.scheduler.plans import Plan
from allotter_services.core.scheduler.rights import NEVER, Rights
from allotter_services.core.scheduler.scheduler import Scheduler
from allotter_services.core.scheduler.standings import Standings
from allotter_services.core.scheduler.wakeups import Wakeups
from allotter_services.core.state.apply import apply
from allotter_services.core.state.recorder import Recorder
from tests.core.driver import copy_of
from tests.core.sharing_oracle import lineage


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


def check_preemption(ledger, before, now, data, victims, yielded):
    """It was decided as of some time from `before` to `now`. The `yielded` queues have just lost earmarks."""
    request = ledger.requests.read(data["request"]) if "request" in data else ledger.waiting[data["name"]].request
    evicted = [it for it in map(ledger.allocations.get, victims) if not _is_leaving(ledger, now, it)]
    if request.booking:
        assert all(it.request.preemptible and it.request.booking in (None, request.booking) for it in evicted)
        assert all(it.request.priority < request.priority for it in evicted if it.request.booking)
        return
    assert not any(it.request.booking for it in evicted)
    by_right = [it for it in evicted if int(data["allocation_id"]) not in it.grant.lent_by]
    assert all(victim.request.preemptible for victim in evicted)
    assert all(victim.request.priority < request.priority for victim in by_right if victim.queue == data["queue"])
    charge = ledger.charger.charge(read_members(data["members"], ledger.types))
    outsiders = [victim for victim in by_right if victim.queue != data["queue"]]
    for victim in outsiders:
        _check_reclaiming(ledger, data["queue"], charge, victim, victims)
    asking = Allocation(data["name"], int(data["allocation_id"]), data["queue"], "", None, None, request, now)
    holds = _holds(ledger, asking, now, now)
    was_holder = data["queue"] in yielded  # then it need not wait for later holds
    may_lend = [it for it, lends in holds.items() if lends or it.is_firm or (was_holder and it.waiter.id > asking.id)]
    must_lend = [it for it, lends in _holds(ledger, asking, before, now).items() if lends]
    # A nomination outlasts later holds and a guarantee that shrinks, which a new request would be kept back by.
    may_outlast = "victims" in data and (was_holder or not request.preemptible)
    assert _fits_without(ledger, now, data, victims, may_lend) or (may_outlast and _is_met(ledger, now, data)), (
        f"{victims} are evicted in vain"
    )
    losers = {ledger.allocations[it].queue for it in victims} | yielded
    for spared in evicted:
        may_make_it_owed = any(_kinship(data["queue"], it) < _kinship(data["queue"], spared.queue) for it in losers)
        others = [name for name in victims if name != spared.name]
        assert may_make_it_owed or not _fits_without(ledger, now, data, others, must_lend), (
            f"{spared.name} could be spared"
        )


def _kinship(one, other):
    """How many queues are on the paths to both."""
    return len(set(lineage(one)) & set(lineage(other)))


def _is_leaving(ledger, now, allocation):
    ends = [allocation.grant.ends_at, *(notice.deadline for notice in allocation.notices)]
    return allocation.notice("preempted") or any(end and end <= now + ledger.policy.grace for end in ends)


def _check_reclaiming(ledger, path, charge, victim, victims):
    pairs = zip(ledger.queues[path].lineage, ledger.queues[victim.queue].lineage, strict=False)
    own, lender = next((one, other) for one, other in pairs if one is not other)
    charged = own.guarantee.keys() & charge.keys()
    assert any(_use(ledger, own, it, victims) + charge[it] <= own.guarantee[it] for it in charged), "it is not owed"
    guaranteed = lender.guarantee.keys() & victim.charge.keys()
    is_over = any(_use(ledger, lender, name, ()) > lender.guarantee[name] for name in guaranteed)
    assert is_over or not guaranteed, f"{victim.name} is not borrowed"


def _use(ledger, queue, name, gone):
    """Once the nominations are met."""
    staying = [
        it for it in ledger.allocations.values() if not (it.name in ledger.nominations or it.notice("preempted"))
    ]
    charges = [(it.queue, it.charge) for it in staying if it.name not in gone]
    charges += [(it.waiter.queue, it.charge) for it in ledger.earmarks.values() if it.is_nomination]
    return sum(charge.get(name, 0) for path, charge in charges if queue in ledger.queues[path].lineage)


def _holds(ledger, asking, patient_at, now):
    """Whether each lends to it. That is settled before the victims go, which may bring a hold's time forward."""
    standings, backlog = Standings(ledger), Backlog(ledger)
    backlog.now = patient_at
    Lending(ledger, Timeline(ledger), standings, backlog, Wakeups(ledger))
    rights = Rights(standings, Query(asking, BORROW, now))
    return {it: rights.tier_of_hold(it) != NEVER for it in standings.holds.values() if it.waiter.name != asking.name}


def _is_met(ledger, now, nomination):
    """Whether it starts in its own place once its victims have left."""
    trial = copy_of(ledger)
    trial.time = now
    engine = Engine("trial", trial)
    engine._core.follow(apply(trial, read_event(trial, decisions.ROOM_KEPT, nomination)), is_last=True)
    decided = engine.decide(Envelope(0, now, "/trial", "1", Release.TYPE, {"names": nomination["victims"]}))
    granted = [it["data"] for it in decided if it["type"] == decisions.GRANTED and it["subject"] == nomination["name"]]
    return [it["members"] for it in granted] == [nomination["members"]]


def _fits_without(ledger, now, data, victims, lenders):
    """Whether it starts at once, by as good an alternative, when they have left. It may borrow held room."""
    trial, name = copy_of(ledger), data["name"]
    trial.time = now
    if name not in trial.waiting:
        apply(trial, read_event(trial, decisions.QUEUED, data | {"reason": {"code": ""}}))
    for hold in lenders:
        apply(trial, read_event(trial, decisions.ROOM_DROPPED, {"name": hold.waiter.name}))
    trial.policy = replace(trial.policy, hold_limit=2**50)  # so that no other begins to lend
    for other in victims:
        apply(trial, read_event(trial, decisions.RELEASED, {"name": other}))
    scheduler = Scheduler(Recorder(trial), Matcher(trial), limits.STEPS_PER_COMMAND)
    trial.sequence = max(trial.sequence, trial.waiting[name].id)  # as if it had been queued by an earlier command
    scheduler.begin(is_new_engine=False)
    plan = scheduler.answer(trial.waiting[name])
    return isinstance(plan, Plan) and not plan.victims and plan.alternative <= data.get("alternative", 0)
