"""A report that repeats the last is not read again, and must get the answer that reading it would give."""

from random import Random

import pytest

from allotter_services.codec.engine import Engine
from allotter_services.core.handlers import repeats
from tests.core.driver import Pool, copy_of, through_json

CARD = {"name": "card", "resources": {"fpga": 1}, "function": "gzip"}
REPORT = {"name": "n1", "ttl": "1m", "resources": {"cpu": 4, "band": 2}, "children": [CARD]}


class PoolWithReader(Pool):
    """Each command is also decided on a restored copy, which knows no report's wording."""

    def decide(self, read_envelope):
        read = Engine("test", copy_of(self.engine.ledger)).decide(read_envelope())
        decided = super().decide(read_envelope)
        assert decided == [through_json(decision) for decision in read]
        return decided


def test_a_repeated_report_is_not_read_again(monkeypatch):
    pool = Pool(resource_types={"band": {}})
    pool.send("inventory.update", REPORT | {"generation": 1})
    monkeypatch.setattr(repeats, "parse_command", None)
    answer = pool.after("50s").send("inventory.update", REPORT | {"generation": 2})
    assert (answer.kind, answer.data) == ("inventory.updated", {"name": "n1", "generation": 2, "ttl": 60})
    assert [it.kind for it in pool.after("59s").send("clock.tick", {}).all] == ["ignored"]
    assert pool.after("1s").send("clock.tick", {}).names("host.silent") == ["n1"]


@pytest.mark.parametrize("seed", range(3))
def test_a_repeated_report_is_answered_as_if_it_were_read(seed):
    chance, pool = Random(seed), PoolWithReader(resource_types={"band": {}}, functions={"gzip": {}, "zstd": {}})
    programming = {"name": "job", "groups": [{"resources": {"fpga": 1}, "function": "zstd"}]}
    others = [
        ("inventory.update", REPORT | {"ttl": "2m"}),
        ("inventory.update", REPORT | {"resources": {"cpu": 4.5}}),
        ("inventory.update", REPORT | {"reservations": [{"role": "ads", "resources": {"cpu": 1}}]}),
        ("inventory.remove", {"name": "n1"}),
        ("pool.configure", {"resource_types": {"band": {"unit": "M"}}}),
        ("pool.configure", {"resource_types": {"band": None}}),
        ("pool.configure", {"resource_types": {"band": {}}}),
        ("allocation.request", programming),
        ("allocation.release", {"name": "job"}),
    ]
    for step in range(120):
        generation = chance.choice([None, None, step, step, step // 2, -1, True, "7", 1.5, 2**63])
        report = ("inventory.update", REPORT | {"generation": generation})
        pool.after(chance.choice(["1s"] * 9 + ["2m"]))
        pool.send(
            *(chance.choice(others) if chance.random() < 0.25 else report), source=chance.choice(["/a", "/a", "/b"])
        )
