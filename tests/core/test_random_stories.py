"""What holds whatever the commands. ALLOTTER_TEST_SEEDS runs more stories than the default."""

import os
from collections import Counter
from functools import cache
from random import Random

import pytest

from allotter import decisions
from allotter.reasons import REASON_CODES
from allotter_services.codec import checkpoints
from allotter_services.codec.engine import Engine
from allotter_services.codec.reading import apply_decision
from allotter_services.core.state.ledger import Ledger
from tests.core.driver import Pool, copy_of, through_json
from tests.core.evictions import check_preemption, find_preemption
from tests.core.promises import check_calendar, check_grant
from tests.core.stories import CalendarStory, Story

SEEDS = range(int(os.environ.get("ALLOTTER_TEST_SEEDS", 20)))
RARE_SEEDS = [  # each has found a fault that the first twenty miss
    35,
    50,
    57,
    65,
    88,
    148,
    282,
    322,
    396,
    397,
    491,
    613,
    796,
]
# 20 deletes a window, and the others found a fault.
CALENDAR_SEEDS = sorted({*range(len(SEEDS) // 2), 12, 20, 24, 39, 42, 60, 84, 455, 626, 632, 1114})
COMMANDS = 150
CHANGES = (
    "allotter.pool.",
    "allotter.inventory.",
    "allotter.host.",
    "allotter.reservation.",
    "allotter.booking.",
    "allotter.maintenance.",
)
KEPT_BACK_BY = {
    "not_preemptible",
    "never_fits",
    "no_capacity",
    "unavailable",
    "held",
    "queue_limit",
    "user_limit",
    "max_concurrent",
    "booked",
    "maintenance",
    "before_booking",
    "booking_full",
    "queue_budget",
}


class WatchedPool(Pool):
    """A twin decides every command too, and now and then loses all but its decisions, a snapshot or its ledger."""

    def __init__(self, seed):
        super().__init__()
        self.twin, self.seen = Engine("test"), Counter()
        self._random, self._checked_victims, self._undisturbed = Random(seed), [], set()
        self._yielded = set()

    def decide(self, read_envelope):
        if self._random.random() < 0.08:
            restore = self._random.choice([self._from_decisions, copy_of, lambda ledger: ledger])
            self.twin = Engine("test", restore(self.twin.ledger))
        self._before = self.ledger.time
        decided = super().decide(read_envelope)
        assert [through_json(decision) for decision in self.twin.decide(read_envelope())] == decided
        return decided

    def inspect(self, upcoming):
        kind, data = upcoming[0]["type"], upcoming[0]["data"]
        self.seen.update([kind, data.get("reason", {}).get("code")])
        self._check_that_room_stays_kept(upcoming)
        check_grant(self.ledger, upcoming[0])
        if upcoming[0]["subject"] in self._checked_victims and kind == decisions.REVOKED:
            return
        self._checked_victims = []
        if preemption := find_preemption(self.ledger, upcoming):
            self.seen["preemption"] += 1
            self._checked_victims = preemption[1]
            check_preemption(self.ledger, self._before, self.now, *preemption, self._yielded)
        if kind == decisions.ROOM_DROPPED:
            self._yielded.add(data["queue"])
        elif not (kind == decisions.QUEUED and data["reason"]["code"] == "preempting"):  # its room comes next
            self._yielded = set()

    def _check_that_room_stays_kept(self, upcoming):
        """Only a change to the pool or to a notice, adopted work, or a request that takes it over ends a nomination."""
        kind, name = upcoming[0]["type"], upcoming[0]["subject"]
        if kind == decisions.ROOM_KEPT:
            self._undisturbed.add(name)
        if kind == decisions.RENEWED or any(
            it["type"].startswith(CHANGES) or "adopted" in it["data"].get("request", ()) for it in upcoming
        ):
            self._undisturbed.clear()
        if kind == decisions.ROOM_DROPPED and name in self._undisturbed:
            following = next((it for it in upcoming if it["type"] != decisions.ROOM_DROPPED), {"type": "", "data": {}})
            is_taken = following["type"] in (
                decisions.GRANTED,
                decisions.REVOKED,
                decisions.QUEUED,
                decisions.ROOM_KEPT,
            )
            assert is_taken or not self.ledger.earmarks[name].is_nomination

    def _from_decisions(self, _):
        ledger = Ledger()
        for decision in self.log:
            apply_decision(ledger, decision)
        return ledger


def check_that_waiters_are_kept_back(pool):
    for name in list(pool.ledger.waiting):
        room = pool.ledger.earmarks.get(name)
        if room and room.is_nomination:
            assert room.victims and all(it.notices or it.grant.ends_at for it in room.victims.values())
        elif not pool.ledger.deferral:
            assert (answer := pool.explain(name)).code in KEPT_BACK_BY, answer


def check_that_nothing_is_counted_once_all_have_left(pool):
    ledger = pool.ledger
    while names := [*ledger.allocations, *ledger.waiting]:
        pool.release(names[0])
    assert (ledger.used, ledger.reserved_used, ledger.earmarks) == ({}, {}, {})
    for queue in ledger.queues.values():
        assert not (queue.used or queue.used_by_user or queue.running or queue.waiting or queue.preemptible)
    for host in ledger.hosts.values():
        assert not (
            any(host.usage.cells) or host.usage.items or host.usage.profiles or host.allocations or host.earmarks
        )


@cache
def play(seed, kind=Story):
    story, pool = kind(seed), WatchedPool(seed)
    for command in story.opening():
        pool.send(*command)
    for _ in range(COMMANDS):
        repeated = f"c{story.randrange(pool.offset)}" if story.chance(0.01) else None
        source = "/other" if story.chance(0.1) else "/test"
        pool.after(story.pause()).send(*story.next_command(pool.ledger), id=repeated, source=source)
        for it in pool.ledger.allocations.values():
            notice = it.notice("preempted")
            assert not notice or it.name in pool.ledger.nominations or notice.reason.booking in pool.ledger.bookings
        check_calendar(pool.ledger)
        if story.chance(0.08):
            check_that_waiters_are_kept_back(pool)
    assert list(map(through_json, checkpoints.dump(pool.ledger))) == list(
        map(through_json, checkpoints.dump(pool.engine.ledger))
    )
    check_that_nothing_is_counted_once_all_have_left(pool)
    return pool.seen


@pytest.mark.parametrize("seed", sorted({*SEEDS, *RARE_SEEDS}))
def test_a_random_story_breaks_no_rule_and_is_decided_alike_after_any_restore(seed):
    assert play(seed)[decisions.GRANTED] > 0


@pytest.mark.parametrize("seed", CALENDAR_SEEDS)
def test_so_is_a_story_with_a_calendar_and_it_breaks_no_promise(seed):
    assert play(seed, CalendarStory)[decisions.GRANTED] > 0


def test_the_stories_reach_every_kind_of_decision_and_nearly_every_reason():
    seen = sum([*map(play, [*SEEDS, *RARE_SEEDS]), *(play(seed, CalendarStory) for seed in CALENDAR_SEEDS)], Counter())
    kinds = {kind for name, kind in vars(decisions).items() if name.isupper() and isinstance(kind, str)}
    out_of_reach = {"search_limit", "backlog_full", "unreadable", "unknown_command", "too_large", "internal_error"}
    out_of_reach.add("unknown_resource")  # only by the chance of naming a type just after it is removed
    rare = {decisions.TIMER_POSTPONED, decisions.NOTICES_CHANGED}  # each has a test of its own
    assert {kind for kind in kinds if kind.startswith("allotter.")} - seen.keys() <= rare
    assert REASON_CODES.keys() - seen.keys() <= out_of_reach
    assert seen["preemption"] > len(SEEDS)
