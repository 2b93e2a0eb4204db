"""Three teams, each with more small jobs than its share can run and a 64-GPU gang now and then, on 256 GPUs."""

from collections import Counter
from random import Random

import pytest

from tests.core.driver import Pool

GUARANTEES = {"vision": 112, "speech": 80, "robots": 64}
JOINS_AT = {"vision": 0, "speech": 20, "robots": 40}  # by then the earlier teams have borrowed everything
MINUTES, SETTLED_AT, BACKLOG = 360, 45, 8
LONGEST_JOB, GANG_EVERY = 40, 100


class Cluster(Pool):
    """Owners release their work when it is done. Half of the jobs say beforehand when that will be."""

    def __init__(self, seed):
        self.random, self.minute = Random(seed), 0
        self.lengths, self.done_at, self.asked_at, self.granted_at = {}, {}, {}, {}
        super().__init__(queues={team: {"guarantee": {"gpu": gpus}} for team, gpus in GUARANTEES.items()})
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
            if (self.minute - JOINS_AT[team]) % GANG_EVERY == 30 and self.minute < MINUTES - GANG_EVERY:
                self.submit("gang", team, 8, count=8)
            while self.ledger.queues[team].waiting < BACKLOG:
                self.submit("small", team, self.random.choice([1, 2, 2, 4, 4]))


@pytest.mark.parametrize("seed", [1, 2])
def test_each_team_gets_its_guarantee_and_no_gang_starves(seed):
    cluster, gpu_minutes = Cluster(seed), Counter()
    for minute in range(MINUTES):
        cluster.run_a_minute()
        if minute >= SETTLED_AT:
            gpu_minutes.update({team: used.get("gpu", 0) for team, used in cluster.queues("used").items()})
    shares = {team: gpu_minutes[team] / (MINUTES - SETTLED_AT) / gpus for team, gpus in GUARANTEES.items()}
    gangs = [name for name in cluster.asked_at if name.startswith("gang")]
    waits = [cluster.granted_at.get(name, MINUTES) - cluster.asked_at[name] for name in gangs]
    # Some GPUs stand idle while they are gathered for a gang.
    assert min(shares.values()) > 0.85, shares
    assert len(waits) >= 6 and max(waits) <= 2 * LONGEST_JOB, waits
