"""A standby's engine follows decisions that it did not make. ALLOTTER_TEST_SEEDS runs more stories than the default."""

import os
from random import Random

import pytest

from allotter_services.allocator.replica import Replica
from allotter_services.core.state.ledger import Ledger
from tests.core.driver import Pool, through_json
from tests.core.stories import Story


class PoolWithStandby(Pool):
    """The standby follows most commands. Now and then it decides one itself, and must give the same."""

    def __init__(self, seed):
        super().__init__()
        self.standby, self.takeovers, self._random = Replica("test", Ledger()), 0, Random(seed)

    def decide(self, read_envelope):
        decided = super().decide(read_envelope)
        if self._random.random() < 0.3:
            assert [through_json(it) for it in self.standby.engine().decide(read_envelope())] == decided
            self.takeovers += 1
        else:
            self.standby.apply(map(through_json, decided))
            if self._random.random() < 0.2:
                self.standby.warm()
        return decided


@pytest.mark.parametrize("seed", range(int(os.environ.get("ALLOTTER_TEST_SEEDS", 8))))
def test_a_warm_standby_decides_as_the_owner_would_have(seed):
    story, pool = Story(seed), PoolWithStandby(seed)
    for command in story.opening():
        pool.send(*command)
    for _ in range(150):
        pool.after(story.pause()).send(*story.next_command(pool.ledger))
    assert pool.takeovers > 20
