"""The workload of the speed measures: requests and releases on a cluster that is near full."""

import random
from collections import Counter
from collections.abc import Iterator
from itertools import count, islice

from allotter.decisions import GRANTED, QUEUED, RELEASED
from benchmarks.harness.commands import Command, configure, release, request
from benchmarks.harness.traces import Trace, gpus_of
from benchmarks.run import confirm

DEFAULT_POLICY = "least-stranded"
# On the openb cluster about 95% of the GPUs are then allocated, which is about all that a policy can use.
NEAR_FULL = 0.97
# Among fewer decisions, as in a quick run, it may happen that no request waits.
_TOO_FEW_TO_WAIT = 5000


class Churn:
    """Random tasks of a trace arrive while less than `load` of its GPUs is asked for; else a random one leaves.

    One that leaves may be live or still waiting. The commands do not depend on the decisions.
    """

    def __init__(self, trace: Trace, policy: str = DEFAULT_POLICY, load: float = NEAR_FULL) -> None:
        self._tasks, self._most = trace.tasks, load * trace.gpus
        self._chance = random.Random(0)
        self._names = (f"task-{number}" for number in count())
        self._present: list[tuple[str, float]] = []
        self._asked = 0.0
        # What brings an empty pool to where the mix begins.
        self.filling = [configure(policy={"placement": policy}), *trace.inventory()]
        while self._asked < self._most:
            self.filling.append(self._arrival())

    def __iter__(self) -> Iterator[Command]:
        while True:
            yield self._arrival() if self._asked < self._most else self._departure()

    @property
    def present(self) -> int:
        """How many tasks have arrived and not left."""
        return len(self._present)

    def take(self, commands: int) -> list[Command]:
        return list(islice(self, commands))

    def _arrival(self) -> Command:
        name, task = next(self._names), self._chance.choice(self._tasks)
        self._present.append((name, gpus_of(task)))
        self._asked += gpus_of(task)
        return request(name, task)

    def _departure(self) -> Command:
        name, gpus = self._present.pop(self._chance.randrange(len(self._present)))
        self._asked -= gpus
        return release(name)


def confirm_mix(decided: Counter[str]) -> None:
    """`decided` counts the decisions on some of the mix, by type."""
    confirm(decided.keys() <= {GRANTED, QUEUED, RELEASED}, f"the mix is granted, queued or released: {dict(decided)}")
    confirm(decided[QUEUED] or decided.total() < _TOO_FEW_TO_WAIT, "some requests wait")
    confirm(decided[GRANTED] > decided[RELEASED] / 2, f"most requests are granted in the end: {dict(decided)}")
