"""Holds: a request that has waited long enough keeps the resources that it needs as they come free."""

from collections.abc import Iterable

from allotter_services.core.model.allocations import Earmark
from allotter_services.core.model.claims import Members, claims_of, hosts_of
from allotter_services.core.model.events import Earmarked
from allotter_services.core.placement.gangs import Gang, budget_array, place_gang
from allotter_services.core.placement.kernels.layout import UNLIMITED, Array, Verdict
from allotter_services.core.placement.misses import Miss
from allotter_services.core.placement.placer import NO_BUDGET
from allotter_services.core.placement.shortlist import START
from allotter_services.core.scheduler import lifecycle
from allotter_services.core.scheduler.backlog import Board, Mark, place_of, place_of_room
from allotter_services.core.scheduler.limits import binding, budget_of, headrooms, is_limited
from allotter_services.core.scheduler.placing import place_with
from allotter_services.core.scheduler.plans import Plan
from allotter_services.core.scheduler.pool import Pool
from allotter_services.core.state.hosts import Host


def queue_budget(pool: Pool, board: Board) -> Array:
    if not is_limited(board.queue):
        return NO_BUDGET
    return budget_array(pool.matcher.present(), budget_of(headrooms(pool.ledger, board.queue, "")))


def place_holds(pool: Pool, now: int) -> None:
    """Give each queue that has no hold one for its first overdue request that could fit on emptied hosts."""
    ledger, backlog = pool.ledger, pool.backlog
    overdue_since = now - ledger.policy.hold_after
    next_since, backlog.has_overdue = UNLIMITED, False
    for path in sorted(backlog.boards.keys() - backlog.holds.keys()):
        board = backlog.boards[path]
        if not _place_hold(pool, board, overdue_since):
            next_since = min(next_since, board.shortlist.earliest_since(later_than=overdue_since))
            backlog.has_overdue = backlog.has_overdue or board.shortlist.earliest_since(later_than=-1) <= overdue_since
    backlog.next_hold_at = next_since + ledger.policy.hold_after


def drop_holds_kept_back(pool: Pool) -> bool:
    """A request kept back by a limit holds nothing. Returns whether there was one."""
    ledger, holds = pool.ledger, sorted(pool.backlog.holds.items())
    kept_back = [
        it for path, it in holds if binding(headrooms(ledger, ledger.queues[path], it.waiter.request.user), it.charge)
    ]
    for hold in kept_back:
        lifecycle.drop_earmark(pool.recorder, hold)
    return bool(kept_back)


def move_holds(pool: Pool, freed: Iterable[str]) -> None:
    """Let holds take the devices that have come free on their hosts, in place of ones that are still in use."""
    hosts = [host for name in sorted(freed) if (host := pool.ledger.hosts.get(name)) and host.shared_with is None]
    for host in hosts:
        for hold in sorted((room for room in host.earmarks if not room.is_nomination), key=place_of_room):
            if better := _better_on(pool, hold, host):
                elsewhere = tuple(member for member in hold.members if member.host != host.name)
                lifecycle.drop_earmark(pool.recorder, hold)
                pool.recorder.emit(Earmarked(hold.waiter, elsewhere + better, hold.alternative, ()))


def _better_on(pool: Pool, hold: Earmark, host: Host) -> Members | None:
    there, charge = hold.by_host[host.name], pool.ledger.charger.charge
    if not _in_the_way(host, there) or any(claim.host != host.name for claim in claims_of(there)):
        return None
    gang = Gang(pool.shapes(hold.waiter)[hold.alternative], len(there), None, {}, charge)
    present = pool.matcher.present().view
    with present.trial():
        present.lift(hold)
        emptied = pool.matcher.emptied()
        with emptied.view.trial():
            emptied.view.lift(hold)
            members = place_gang(emptied, gang, emptied.columns.rows_of([host.name]))
    if isinstance(members, Miss) or charge(members) != charge(there) or list(hosts_of(members)) != [host.name]:
        return None
    return members if _in_the_way(host, members) < _in_the_way(host, there) else None


def _in_the_way(host: Host, members: Members) -> int:
    """How many of the devices that the members claim do not have room for them now."""
    lacking = set()
    for claim in claims_of(members):
        at = host.tree.index[claim.path] if claim.host == host.name else 0
        stocks = host.tree.frame.stocks[at]
        for name, amount in claim.amounts.held.items() if host.tree.frame.is_device[at] else ():
            if host.lots.used(host.usage, at, name) + amount > stocks[name].capacity:
                lacking.add(at)
    return len(lacking)


def _place_hold(pool: Pool, board: Board, overdue_since: int) -> bool:
    after, budget, mark = START, queue_budget(pool, board), pool.backlog.marks[Mark.CANNOT_HOLD]
    while line := board.shortlist.first_unmarked(after, budget, Mark.CANNOT_HOLD, mark, overdue_since):
        waiter = line.first
        outcome = place_with(pool, pool.matcher.emptied(), waiter)
        if isinstance(outcome, Plan):
            if lifecycle.is_writable(pool.ledger.policy, outcome.members):
                pool.recorder.emit(Earmarked(waiter, outcome.members, outcome.alternative, ()))
                return True
            outcome = []
        is_capped = pool.shapes(waiter)[0].constraints.max_concurrent
        if not (is_capped or any(miss.verdict == Verdict.BUDGET for miss in outcome)):
            board.shortlist.mark(line, Mark.CANNOT_HOLD, mark)
        after = place_of(waiter)
    return False
