"""Random teams on a full pool, held against an independent reading of the rules. ALLOTTER_TEST_SEEDS runs more."""

import os
from collections import Counter
from functools import cache
from random import Random

import pytest

from allotter import decisions, limits
from allotter_services.codec.engine import Engine
from tests.core.driver import Pool
from tests.core.sharing_oracle import CARDS, CORES, Oracle

SEEDS = range(int(os.environ.get("ALLOTTER_TEST_SEEDS", 40)))
RARE_SEEDS = [46, 47, 59, 64, 113, 173, 235]  # each has found a fault that the first forty miss
LEAVES = ["lab.a", "lab.b", "ops.x.one", "ops.x.two", "ops.y", "solo"]
GRACE = 30
HOST = {"gpu": CARDS, "cpu": CORES // 1000}


class Lab(Pool):
    """Victims ask again at once, and the allocator's ticks are sent as it would send them."""

    def __init__(self, seed, hosts, steps=limits.STEPS_PER_COMMAND):
        super().__init__()
        self.engine, self.random, self.asked, self.evictions = Engine("test", steps=steps), Random(seed), {}, 0
        paths = {leaf.rsplit(".", depth)[0] for leaf in LEAVES for depth in range(3)}
        weights = {path: self.random.choice([1, 1, 2, 3]) for path in sorted(paths)}
        self.oracle, self._evicted = Oracle(weights, GRACE), []
        self.configure(queues=_tree(weights, ""), policy={"grace": GRACE, "hold_limit": "20m"})
        self.with_hosts(hosts, HOST)

    def audit(self):
        """Each decision is still audited."""

    def decide(self, read_envelope):
        decided = super().decide(read_envelope)
        self.oracle.follow(decided)
        revoked = [it for it in decided if it["type"] == decisions.REVOKED]
        self._evicted += [it["subject"] for it in revoked if it["data"]["reason"]["code"] == "preempted"]
        return decided

    def submit(self, queue):
        one = self.random.choice
        terms = {"queue": queue, "priority": one([0, 0, 1, 2]), "count": one([1] * 6 + [2, 3])}
        terms |= {"duration": one([None, None, "3m", "30m"]), "preemptible": self.random.random() > 0.05}
        name = f"j{len(self.asked)}"
        self.asked[name] = {"resources": {"gpu": one([0.5, 1, 1, 1, 2, 4]), "cpu": one([1, 2, 2, 6])}} | terms
        self.request(name, **self.asked[name])

    def wait(self, seconds):
        until = self.now + 1000 * seconds
        while self._evicted or ((due := self.engine.next_due()) is not None and due <= until):
            if self._evicted:
                name, self.evictions = self._evicted.pop(), self.evictions + 1
                self.request(name, **self.asked[name])
            else:
                self.now = max(self.now, due)
                self.tick()
        self.now = until
        self.tick()

    def live(self, commands):
        for _ in range(commands):
            self.wait(self.random.choice([0, 1, 10, 40, 200]) * min(1, 8 // len(self.ledger.hosts)) + 1)
            chance = self.random.random()
            if chance < 0.03 and len(self.ledger.hosts) > 2:
                self.remove(self.random.choice(list(self.ledger.hosts)))
            elif chance < 0.06:
                self.report(f"new{self.offset}", HOST)
            elif chance < 0.3 and self.ledger.allocations:
                self.release(self.random.choice(list(self.ledger.allocations)))
            else:
                self.submit(self.random.choice(LEAVES))
            self.oracle.check_those_that_wait()

    def check_that_evictions_cease(self):
        """With nothing new to run, once every duration and every hold's patience has run out."""
        for _ in range(20):
            self.wait(3600)
            self.oracle.check_those_that_wait()
            if not any(it.request.duration for it in self.ledger.allocations.values()) and not self.oracle.victims:
                before = self.evictions
                self.wait(3600)
                if self.evictions == before:
                    return
        raise AssertionError(f"{self.evictions} evictions, and still they go on")


def _tree(weights, above):
    children = [path for path in weights if path.rpartition(".")[0] == above]
    return {
        path.rpartition(".")[2]: {"guarantee": {"gpu": f"{weights[path]}w"}, "queues": _tree(weights, path)}
        for path in children
    }


@cache
def small_story(seed):
    lab = Lab(seed, hosts=2 + seed % 5)
    lab.live(30 + 10 * len(lab.ledger.hosts))
    lab.check_that_evictions_cease()
    return lab.oracle.checked + Counter(evictions=lab.evictions)


@pytest.mark.parametrize("seed", sorted({*SEEDS, *RARE_SEEDS}))
def test_a_small_pool_keeps_the_rules_and_victims_that_ask_again_make_no_loop(seed):
    assert small_story(seed)["waiting"]


def test_the_small_stories_put_every_rule_to_work():
    checked = sum(map(small_story, SEEDS), Counter())
    assert min(checked[what] for what in ("rights", "thrift", "owed", "evictions")) > len(SEEDS)


@pytest.mark.long
@pytest.mark.parametrize(("seed", "steps"), [(1, limits.STEPS_PER_COMMAND), (2, 4000)])
def test_200_hosts_keep_the_rules_also_when_commands_run_out_of_steps(seed, steps):
    lab = Lab(seed, hosts=200, steps=steps)
    for _ in range(600):
        lab.submit(lab.random.choice(LEAVES[:2]))
    lab.live(40)
    for _ in range(150):
        lab.submit(lab.random.choice(LEAVES[2:]))
    lab.check_that_evictions_cease()
    assert lab.evictions > 50
    assert lab.oracle.checked["deferred"] or steps == limits.STEPS_PER_COMMAND
