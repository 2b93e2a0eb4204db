"""Three teams, each with more small jobs than its share can run and a 64-GPU gang now and then, on 256 GPUs."""

import math
from collections import Counter
from random import Random
from statistics import mean

import pytest

from tests.core.driver import Pool

GUARANTEES = {"vision": 112, "speech": 80, "robots": 64}
JOINS_AT = {"vision": 0, "speech": 20, "robots": 40}  # by then the earlier teams have borrowed everything
SETTLED_AT, BACKLOG, HOLD_AFTER, HOLD_LIMIT = 50, 8, 5, 120
LONGEST_JOB, LARGEST_JOB, GANG_EVERY = 40, 4, 100


class Cluster(Pool):
    """Owners release their work when it is done. Half of the jobs say beforehand when that will be."""

    def __init__(self, gangs_until, seed=1, **policy):
        self.random, self.minute, self.gangs_until = Random(seed), 0, gangs_until
        self.lengths, self.done_at, self.asked_at, self.granted_at = {}, {}, {}, {}
        queues = {team: {"guarantee": {"gpu": gpus}} for team, gpus in GUARANTEES.items()}
        super().__init__(queues=queues, policy=policy)
        self.with_hosts(32, {"gpu": 8, "cpu": 96})

    def audit(self):
        """Each decision is still audited. Auditing the whole ledger each time would take most of the run."""

    def inspect(self, upcoming):
        if upcoming[0]["type"].endswith(".granted"):
            name = upcoming[0]["subject"]
            self.granted_at[name], self.done_at[name] = self.minute, self.minute + self.lengths[name]

    def submit(self, kind, team, gpus, count=1):
        name, length = f"{kind}-{len(self.lengths)}", self.random.randint(10, LONGEST_JOB)
        self.lengths[name], self.asked_at[name] = length, self.minute
        duration = f"{length + 1}m" if self.random.random() < 0.5 else None
        self.request(name, {"gpu": gpus, "cpu": 8 * gpus}, count=count, queue=team, duration=duration)

    def run_a_minute(self):
        self.minute += 1
        self.tick("1m")
        for name in [name for name in self.ledger.allocations if self.done_at[name] <= self.minute]:
            self.release(name)
        for team in (team for team, since in JOINS_AT.items() if since < self.minute):
            if (self.minute - JOINS_AT[team]) % GANG_EVERY == 30 and self.minute < self.gangs_until:
                self.submit("gang", team, 8, count=8)
            while self.ledger.queues[team].waiting < BACKLOG:
                self.submit("small", team, self.random.choice([1, 2, 2, LARGEST_JOB, LARGEST_JOB]))

    def play(self, minutes):
        """The mean number of GPUs that each team uses, once all have joined."""
        used = Counter()
        while self.minute < minutes:
            self.run_a_minute()
            if self.minute > SETTLED_AT:
                used.update({team: amounts.get("gpu", 0) for team, amounts in self.queues("used").items()})
        return {team: used[team] / (minutes - SETTLED_AT) for team in GUARANTEES}

    def gang_waits(self):
        gangs = [name for name in self.asked_at if name.startswith("gang")]
        return [self.granted_at.get(name, math.inf) - self.asked_at[name] for name in gangs]


def test_with_small_jobs_alone_each_team_has_its_guarantee_to_within_one_job():
    used = Cluster(gangs_until=0).play(minutes=120)
    assert all(used[team] > gpus - LARGEST_JOB for team, gpus in GUARANTEES.items()), used


@pytest.mark.parametrize("seed", [1, 2])
def test_with_gangs_each_team_gets_its_guarantee_and_no_gang_starves(seed):
    cluster = Cluster(gangs_until=260, seed=seed)
    used = cluster.play(minutes=460)
    assert all(used[team] > 0.95 * gpus for team, gpus in GUARANTEES.items()), used
    # Once its hold is firm, the work in its way has to end, and the team's gang before it may have to start.
    waits = cluster.gang_waits()
    assert len(waits) == 8 and max(waits) <= HOLD_AFTER + HOLD_LIMIT + 2 * LONGEST_JOB, waits


def test_a_short_hold_limit_shortens_the_gangs_waits_and_costs_no_team_its_guarantee():
    cluster = Cluster(gangs_until=260, hold_limit="10m")
    used = cluster.play(minutes=360)
    assert all(used[team] > 0.95 * gpus for team, gpus in GUARANTEES.items()), used
    assert mean(cluster.gang_waits()) < 1.5 * LONGEST_JOB


def test_without_holds_the_same_gangs_starve():
    cluster = Cluster(gangs_until=60, hold_after="1d")
    cluster.play(minutes=50 + GANG_EVERY)
    assert cluster.gang_waits() == [math.inf] * 2
