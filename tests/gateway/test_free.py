"""Free means that a request could get it."""

import random
from itertools import count

import pytest
from msgspec.json import decode, encode

from allotter.envelope import Envelope
from allotter_services.codec.engine import Engine
from allotter_services.codec.rows import host_row, pool_row
from allotter_services.gateway.index.hosts import HostIndex, describe

FOUR_GPUS = {"cpu": 32, "memory": "64Gi", "gpu": 4, "gpu_memory": "16Gi"}
VGPUS = [{"name": f"vgpu{number}", "resources": {"vgpu": 1}} for number in range(4)]
CARD = {"name": "card", "resources": {"gpu": 1}, "children": VGPUS}
SOON = {"starts_at": "1970-01-01T00:00:03Z", "ends_at": "1970-01-02T00:00:00Z"}  # from the fourth command


class Pool:
    def __init__(self, **host):
        self.engine, self.index, self._offsets = Engine("pool"), None, count()
        self.do("pool.configure", policy={"hold_after": 0})
        if host:
            self.do("inventory.update", name="n1", **host)

    def do(self, kind, **data):
        """The type of the reply, after `allotter.`. Each command comes a second after the last."""
        offset = next(self._offsets)
        decisions = self.engine.decide(Envelope(offset, offset * 1000, "/test", str(offset), f"allotter.{kind}", data))
        [reply] = [decision for decision in decisions if decision["reply"]]
        assert reply["type"] != "allotter.command.rejected", reply["data"]
        return reply["type"].removeprefix("allotter.")

    def take(self, terms=None, **resources):
        name = f"job-{self.engine.ledger.sequence}"
        return self.do("allocation.request", name=name, resources=resources, **(terms or {}))

    def row(self, name="n1"):
        return encode(host_row(self.engine.ledger, self.engine.ledger.hosts[name]))

    def described(self):
        return describe(decode(self.row()), pool_row(self.engine.ledger)["types"])

    @property
    def tile(self):
        return self.described()[2]

    def indexed(self):
        self.index = self.index or HostIndex(pool_row(self.engine.ledger)["types"])
        for name in self.engine.ledger.hosts:
            self.index.put(name, self.row(name), 0)
        return self.index

    def figures(self):
        [model] = self.indexed().models(hosts=0)
        return {field: model[field] for field in model.keys() - {"type", "model", "hosts", "host_count"}}


def test_a_device_is_free_shared_or_held_whole():
    pool = Pool(resources=FOUR_GPUS)
    pool.take(gpu=1, cpu=8), pool.take(gpu=0.25)
    fills = sorted((device.used, device.free, device.shared) for device in pool.tile.devices)
    assert fills == [(0, 1, False), (0, 1, False), (0.25, 0.75, True), (1, 0, False)]
    assert (pool.tile.load, pool.tile.stranded_by) == ({"cpu": 0.25, "memory": 0}, None)
    assert pool.figures() == {"total": 4, "used": 1.25, "free": 2, "free_shares": 0.75}


def test_a_device_that_several_fill_is_still_shared():
    pool = Pool(resources={"gpu": 1})
    pool.take(gpu=0.5), pool.take(gpu=0.5)
    assert [(device.used, device.shared) for device in pool.tile.devices] == [(1, True)]


def test_a_device_is_as_full_as_the_fullest_of_its_types():
    pool = Pool(resources=FOUR_GPUS)
    pool.take(gpu=0.1, gpu_memory="12Gi")
    assert pool.figures() == {"total": 4, "used": 0.75, "free": 3, "free_shares": 0.25}


def test_the_least_claim_leaves_a_device_not_free_whole():
    pool = Pool(resources={"gpu": 1, "gpu_memory": "80Gi"})
    pool.take(gpu_memory=1)
    assert "free" not in pool.figures()


def test_a_card_and_its_parts_exclude_each_other():
    by_parts, whole = Pool(children=[CARD]), Pool(children=[CARD])
    by_parts.take(vgpu=1), whole.take(gpu=1)
    assert by_parts.indexed().resources() == {"gpu": {"excluded": 1}, "vgpu": {"used": 1, "free": 3}}
    assert whole.indexed().resources() == {"gpu": {"used": 1}, "vgpu": {"excluded": 4}}
    assert (by_parts.figures(), by_parts.tile.load) == ({"total": 1, "used": 0.25, "free_shares": 0.75}, {})


@pytest.mark.parametrize(
    ("commands", "figures"),
    [
        ([("host.drain", {"name": "n1/gpu1"})], {"free": 10, "unavailable": 1}),
        ([("host.drain", {"name": "n1"})], {"unavailable": 11}),
        ([("host.configure", {"name": "n1", "taints": ["spot"]})], {"tainted": 11}),
        ([("maintenance.create", {"name": "m", "where": {}, **SOON})], {"free": 11}),
        ([("maintenance.create", {"name": "m", "where": {}, **SOON}), ("clock.tick", {})], {"unavailable": 11}),
        (
            [
                ("booking.create", {"name": "paper", "resources": {"gpu": 4}, **SOON}),
                ("allocation.request", {"name": "run", "booking": "paper", "resources": {"gpu": 1}}),
            ],
            {"used": 1, "booked": 3, "free": 7},
        ),
        ([("inventory.update", {"name": "n1", "resources": {"gpu": 11}, "healthy": False})], {"unavailable": 11}),
        (
            [("inventory.update", {"name": "n1", "resources": {"gpu": 11}, "ttl": 1}), ("clock.tick", {})],
            {"unavailable": 11},
        ),
        (
            [("reservation.create", {"name": "kept", "host": "n1", "role": "lab", "resources": {"gpu": 2}})],
            {"free": 9, "reserved": 2},
        ),
        (
            [
                ("allocation.request", {"name": "small", "resources": {"gpu": 1}, "preemptible": False}),
                ("allocation.request", {"name": "large", "resources": {"gpu": 11}}),
                ("clock.tick", {}),
            ],
            {"used": 1, "held": 10},
        ),
    ],
)
def test_what_stands_idle_is_not_free_if_something_keeps_it(commands, figures):
    pool = Pool(resources={"gpu": 11})
    for kind, data in commands:
        pool.do(kind, **data)
    assert pool.figures() == {"total": 11, **figures}


def test_room_that_a_victim_has_yet_to_leave_is_not_counted_twice():
    pool = Pool(resources={"cpu": 10})
    pool.take(cpu=6)
    assert pool.take({"priority": 1}, cpu=8) == "allocation.queued"
    assert pool.indexed().resources() == {"cpu": {"used": 6, "held": 2, "free": 2}}


@pytest.mark.parametrize(
    ("taken", "stranded_by"),
    [
        ({"gpu": 2, "cpu": 28}, None),  # two free GPUs are due 16 cores, and a quarter of that is left
        ({"gpu": 2, "cpu": 29}, "cpu"),
        ({"cpu": 1, "memory": "63Gi"}, "memory"),
        ({"gpu": 4, "cpu": 32}, None),
    ],
)
def test_free_devices_are_stranded_when_something_else_runs_short(taken, stranded_by):
    pool = Pool(resources=FOUR_GPUS)
    pool.take(**taken)
    assert pool.tile.stranded_by == stranded_by


def test_the_devices_of_a_draining_host_are_not_stranded():
    pool = Pool(resources=FOUR_GPUS)
    pool.take(cpu=32), pool.do("host.drain", name="n1")
    assert (pool.tile.state, pool.tile.stranded_by) == ("draining", None)


def test_a_devices_model_is_its_own_label_or_its_hosts():
    own = {"name": "odd", "resources": {"gpu": 1}, "labels": {"model": "L4"}}
    models = Pool(resources={"gpu": 2}, labels={"model": "T4"}, children=[own]).indexed().models(hosts=1)
    assert [(it["model"], it["free"], it["hosts"][0]["name"]) for it in models] == [("T4", 2, "n1"), ("L4", 1, "n1")]


@pytest.mark.parametrize("seed", range(20))
def test_requests_get_just_as_many_devices_as_are_said_to_be_free(seed):
    chance, pool = random.Random(seed), Pool()
    for name in ("n1", "n2", "n3", "n4"):
        card = CARD | {"healthy": chance.random() < 0.9}
        reserved = [{"role": "lab", "resources": {"gpu": chance.choice([0.5, 1])}}] * chance.randint(0, 1)
        pool.do("inventory.update", name=name, resources={"gpu": 3}, children=[card], reservations=reserved)
    for _ in range(12):
        terms = chance.choice([{}, {}, {"role": "lab"}, {"priority": 1}])
        pool.take(terms, **chance.choice([{"gpu": 0.25}, {"gpu": 1}, {"vgpu": 1}, {"vgpu": 1}, {"gpu": 1}, {"gpu": 4}]))
        if chance.random() < 0.2:
            pool.do("host.drain", name=f"n{chance.randint(1, 4)}{chance.choice(['', '/gpu1', '/card', '/card/vgpu2'])}")
        if chance.random() < 0.1:
            pool.do("host.configure", name=f"n{chance.randint(1, 4)}", taints=["spot"])
        if pool.engine.ledger.allocations and chance.random() < 0.3:
            pool.do("allocation.release", name=chance.choice(list(pool.engine.ledger.allocations)))
        pool.indexed()  # so that the totals are those of many updates

    free = pool.figures().get("free", 0)
    answers = [pool.take({"wait": False, "priority": -1}, gpu=1) for _ in range(int(free) + 1)]
    assert answers == ["allocation.granted"] * int(free) + ["allocation.denied"]
