"""What the engine and the handlers ask of the sharing policy, and the order in which its parts work."""

from typing import Final

from allotter import limits
from allotter.times import DAY
from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.claims import Members
from allotter_services.core.model.reasons import Preempting, Reason
from allotter_services.core.placement.matcher import Matcher
from allotter_services.core.placement.placer import EVERYWHERE
from allotter_services.core.scheduler import lifecycle
from allotter_services.core.scheduler.agenda import Agenda
from allotter_services.core.scheduler.allowances import Allowances
from allotter_services.core.scheduler.backlog import Backlog
from allotter_services.core.scheduler.booked_work import BookedWork
from allotter_services.core.scheduler.booker import Booker
from allotter_services.core.scheduler.catalogue import Catalogue
from allotter_services.core.scheduler.earmarks import Earmarks
from allotter_services.core.scheduler.estimates import Estimates
from allotter_services.core.scheduler.hold_reviews import HoldReviews
from allotter_services.core.scheduler.holds import Holds
from allotter_services.core.scheduler.indexes import Indexes
from allotter_services.core.scheduler.lending import Lending
from allotter_services.core.scheduler.nominations import Nominations
from allotter_services.core.scheduler.planner import Planner
from allotter_services.core.scheduler.plans import Plan, Unmet
from allotter_services.core.scheduler.reasons import Reasons
from allotter_services.core.scheduler.serving import Passes
from allotter_services.core.scheduler.standings import Standings
from allotter_services.core.scheduler.turns import CUT_SHORT, STARTED, TOO_SOON, Turns
from allotter_services.core.scheduler.upkeep import Upkeep
from allotter_services.core.scheduler.wakeups import Wakeups
from allotter_services.core.state.changes import Changes, Follower
from allotter_services.core.state.recorder import Recorder

_REVIEW_PERIOD: Final = 300_000  # the first command in each such span of log time reviews every hold
_RESUMED_WITHIN: Final = 1000  # in a log with no ticks, any command this much later stands in for one


class Scheduler(Follower):
    def __init__(self, recorder: Recorder, matcher: Matcher, steps: int) -> None:
        self._recorder, self._matcher = recorder, matcher
        self._ledger = ledger = recorder.ledger
        self._agenda = agenda = Agenda(recorder, matcher.effort, steps)
        self._catalogue = catalogue = Catalogue(ledger, matcher)
        self._standings = standings = Standings(ledger)
        self._backlog = backlog = Backlog(ledger)
        self._wakeups = wakeups = Wakeups(ledger)
        self._lending = lending = Lending(ledger, matcher.timeline, standings, backlog, wakeups)
        self._indexes = indexes = Indexes(ledger, matcher, catalogue, standings, lending)
        self._allowances = allowances = Allowances(ledger)
        self._planner = planner = Planner(ledger, matcher, catalogue, standings, backlog, indexes, allowances)
        holds = Holds(recorder, matcher, catalogue, standings, backlog, indexes, allowances)
        earmarks = Earmarks(ledger, matcher, catalogue, standings, planner)
        self._turns = turns = Turns(recorder, agenda, standings, wakeups, lending, planner, earmarks, holds)
        self._passes = Passes(ledger, matcher, agenda, standings, backlog, wakeups, indexes, turns)
        self._reviews = HoldReviews(recorder, matcher, catalogue, agenda, standings, backlog, lending, holds)
        self._nominations = Nominations(recorder, catalogue, agenda, standings, wakeups, turns)
        self._reasons = Reasons(ledger, catalogue, planner)
        self._booked_work = BookedWork(ledger, catalogue, agenda, backlog, turns)
        self.estimates = Estimates(ledger, matcher.timeline, agenda, standings, backlog, holds)
        self.booker = Booker(ledger, matcher, catalogue, allowances)
        self.upkeep = Upkeep(recorder, matcher, agenda, self.booker)

    def follow(self, changes: Changes) -> None:
        self._catalogue.follow(changes)
        self._standings.follow(changes)
        self._backlog.follow(changes)
        self._wakeups.follow(changes)
        self._lending.follow(changes)
        self._indexes.follow(changes)
        self._allowances.follow(changes)
        self.upkeep.follow(changes)

    @property
    def turn(self) -> Allocation | None:
        return self._agenda.turn

    @property
    def steps_spent(self) -> int:
        return self._agenda.spent

    def next_due(self) -> int:
        """When it next needs a tick. A hold needs none to be placed: that is done before whatever comes next."""
        ledger = self._ledger
        if ledger.deferral:
            return ledger.deferral.since
        if any(queue.waiting for queue in ledger.budgeted):  # every period starts with a day
            return min(self._backlog.next_patient_at(), (ledger.time // DAY + 1) * DAY)
        return self._backlog.next_patient_at()

    def begin(self, is_new_engine: bool) -> None:
        self._planner.fresh_from, self._planner.first_id = self._ledger.grants + 1, self._ledger.sequence + 1
        if is_new_engine:
            self._wakeups.wake_all()

    def catch_up(self, now: int) -> None:
        """Serve what has changed by `now`, which is earlier than the ledger's time while past deadlines are decided."""
        if now >= self._backlog.next_change:
            self.serve(now)

    def prepare(self, before: int, is_tick: bool) -> None:
        """What is done ahead of a command. `before` is the time of the last one."""
        ledger = self._ledger
        now, deferral = ledger.time, ledger.deferral
        wakeups = self._wakeups
        if ledger.budgeted and now // DAY > before // DAY:
            wakeups.wake_budgeted(ledger.budgeted)
        if ledger.bookings and now // _REVIEW_PERIOD > before // _REVIEW_PERIOD:
            self.upkeep.offer_all()
        if now >= self._backlog.next_change or wakeups.everything or wakeups.queues or self.upkeep.is_due:
            self.serve(now)
        self._backlog.now = now
        if ledger.waiting and now // _REVIEW_PERIOD > before // _REVIEW_PERIOD:
            self._reviews.review_all(now // _REVIEW_PERIOD)
            self.serve(now)
        if deferral and (is_tick or now >= deferral.since + _RESUMED_WITHIN):
            self._resume()

    def skip_to(self, now: int) -> None:
        """For a command that is not decided. It leaves this scheduler as a new one would find the ledger."""
        self._age(now)
        self._lending.refresh()
        self._wakeups.clear()
        self._standings.forget_wakeups()
        self.upkeep.clear()

    def warm(self) -> None:
        """Build the indexes that a first pass would need."""
        self._indexes.waitlist()
        self.skip_to(self._ledger.time)

    def finish(self) -> None:
        self.serve(self._ledger.time)
        self._agenda.finish()
        self._indexes.keep_up()

    def answer(self, asking: Allocation) -> Plan | Unmet:
        """A new request's turn. Those that wait have had theirs, so it takes nothing that they could use."""
        agenda, planner, request = self._agenda, self._planner, asking.request
        waits = request.wait and request.max_wait != 0
        if request.booking is not None and (early := self._reasons.before_booking(asking)) is not None:
            return self._dismissal(asking, waits) or Unmet(early, waits)
        agenda.begin_turn(None, agenda.budget)
        outcome = planner.in_free_capacity(asking, EVERYWHERE, explains=True)
        if isinstance(outcome, Plan):
            return outcome
        if (hopeless := self._dismissal(asking, waits)) is not None:
            return hopeless
        plan = None if agenda.ran_out else planner.by_moving_others(asking, EVERYWHERE)
        if plan is not None and not planner.is_too_soon(asking, plan):
            return plan
        agenda.end_turn()
        if plan is not None or agenda.ran_out:
            return Unmet(Reason(code="search_limit" if plan is None else "too_soon"), waits, goes_on=True)
        return Unmet(self._reasons.why_not(asking, outcome), waits)

    def _dismissal(self, asking: Allocation, waits: bool) -> Unmet | None:
        if waits and len(self._ledger.waiting) >= limits.BACKLOG:
            return Unmet(Reason(code="backlog_full"), waits=False)
        reason = self._reasons.never_fits(asking)
        return None if reason is None else Unmet(reason, waits)

    def never_fits(self, asking: Allocation) -> Reason | None:
        return self._reasons.never_fits(asking)

    def carry_out(self, asking: Allocation, plan: Plan) -> None:
        self._turns.carry_out(asking, plan)

    def go_on_later(self, waiter: Allocation) -> None:
        self._agenda.defer_turn(waiter)

    def why_it_waits(self, waiter: Allocation) -> Reason:
        ledger, earmark = self._ledger, self._ledger.earmarks.get(waiter.name)
        if earmark is not None and earmark.is_nomination:
            return Preempting(victims=tuple(earmark.victims))
        if (settled := self._reasons.never_fits(waiter) or self._reasons.before_booking(waiter)) is not None:
            return settled
        self._agenda.begin_turn(None, self._agenda.turn_steps)
        outcome = self._planner.in_free_capacity(waiter, EVERYWHERE, explains=True)
        if isinstance(outcome, Plan) or self._agenda.ran_out or waiter.name in ledger.deferral.searches:
            return Reason(code="search_limit")
        return self._reasons.why_not(waiter, outcome)

    def limit_passed(self, adopted: Allocation, members: Members) -> Reason | None:
        return self._reasons.limit_passed(adopted, self._ledger.charger.charge(members))

    def place_in_queue(self, waiter: Allocation) -> tuple[int, Allocation]:
        return self._backlog.place_of(waiter)

    def set_aside(self, name: str) -> None:
        """For a request whose turn raised."""
        if (waiter := self._ledger.waiting.get(name)) is not None:
            lifecycle.deny(self._recorder, waiter, Reason(code="internal_error"))

    def serve(self, now: int) -> None:
        ledger, wakeups = self._ledger, self._wakeups
        self.upkeep.tend()
        if not (ledger.waiting or wakeups.is_in_use):
            return
        while ledger.waiting:
            self.upkeep.tend()
            if now >= self._backlog.next_change:
                self._age(now)
            self._backlog.now = max(self._backlog.now, now)
            if self._lending.stale:
                self._lending.refresh()
            # A victim that is spared keeps its headroom, which a pass would otherwise give away.
            if self._nominations.tend() or (ledger.has_limits and self._nominations.reprieve()):
                continue
            if self._serve_booked_work() or self._tend_holds_before() or self._pass():
                continue
            if not (self._tend_holds_after() or self._nominations.reprieve() or self.upkeep.is_due):
                break
        self._nominations.reprieve()
        self.upkeep.tend()
        wakeups.clear()
        self._standings.forget_wakeups()

    def _age(self, now: int) -> None:
        overdue, patient = self._backlog.age(now)
        self._wakeups.holds_lost.update(dict.fromkeys(overdue))
        for path in patient:
            self._wakeups.queues[path] = None
            self._lending.note(path)

    def _serve_booked_work(self) -> bool:
        woken, sequence = self._wakeups.bookings, self._ledger.sequence
        if woken:
            self._wakeups.bookings = {}
            self._booked_work.serve(woken)
        return self._ledger.sequence > sequence

    def _tend_holds_before(self) -> bool:
        wakeups = self._wakeups
        lost, freed = wakeups.holds_lost, wakeups.freed
        if not (lost or freed):
            return False
        wakeups.holds_lost, wakeups.freed, sequence = {}, {}, self._ledger.sequence
        self._reviews.choose(lost)
        if self._standings.holds:
            self._reviews.follow_freed_hosts(freed)
        return self._ledger.sequence > sequence

    def _pass(self) -> bool:
        if is_due := self._passes.is_due():
            self._passes.run()
        return is_due

    def _tend_holds_after(self) -> bool:
        wakeups = self._wakeups
        due, offers = wakeups.holds_due, wakeups.offers_holds
        if not (due or offers):
            return False
        wakeups.holds_due, wakeups.offers_holds, sequence = {}, False, self._ledger.sequence
        self._reviews.choose(due)
        if offers:
            self._reviews.offer()
        return self._ledger.sequence > sequence

    def _resume(self) -> None:
        agenda, ledger = self._agenda, self._ledger
        draft = agenda.draft()
        queues, searches = draft.queues, dict(draft.searches)
        if queues:
            draft.queues = {}
            self._wakeups.holds_due.update(dict.fromkeys(queues))
            self._booked_work.serve(dict.fromkeys(ledger.bookings))
            self._passes.run(queues)
        # Whole turns go first, and a long search that has had its share goes to the back.
        for name in sorted(searches, key=lambda it: searches[it] is not None):
            if agenda.left > 0 and (waiter := ledger.waiting.get(name)) is not None:
                after = draft.searches.pop(name)
                if after is not None:
                    self._search_on(waiter, after)
                elif (ending := self._turns.take(waiter, EVERYWHERE, agenda.budget)) == TOO_SOON:
                    draft.searches[name] = None
                elif ending == CUT_SHORT and waiter.request.count == 1 and not waiter.request.colocate:
                    draft.searches[name] = ""
        self.serve(ledger.time)

    def _search_on(self, waiter: Allocation, after: str) -> None:
        """Host by host, for a request that one command's steps could not settle."""
        agenda = self._agenda
        for name in sorted([name for name in self._ledger.hosts if name > after]):
            among = self._matcher.present().columns.rows_of([name])
            ending = self._turns.take(waiter, among, agenda.budget)
            if ending == STARTED:
                return
            if ending == TOO_SOON or agenda.left <= 0:
                agenda.draft().searches[waiter.name] = None if ending == TOO_SOON else name
                return
