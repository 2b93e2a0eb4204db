import pytest

from allotter.envelope import Envelope
from allotter_services.codec.engine import Engine
from allotter_services.codec.rows import host_row, pool_row
from allotter_services.gateway.tiles import tile_of

FOUR_GPUS = {"resources": {"cpu": 32, "memory": "64Gi", "gpu": 4, "gpu_memory": "16Gi"}}


def tile_after(host, *commands):
    engine = Engine("pool")
    for offset, (kind, data) in enumerate([("inventory.update", host), *commands]):
        name = f"job-{offset}" if kind == "allocation.request" else "n1"
        envelope = Envelope(offset, offset * 1000, "/test", str(offset), f"allotter.{kind}", {"name": name, **data})
        assert not [decision for decision in engine.decide(envelope) if "reason" in decision["data"]]
    return tile_of(host_row(engine.ledger, engine.ledger.hosts["n1"]), pool_row(engine.ledger))


def take(**resources):
    return "allocation.request", {"resources": resources}


def fill_of(tile):
    return sorted((device["state"], device["used"]) for device in tile["devices"])


def test_a_device_is_free_shared_or_full():
    tile = tile_after(FOUR_GPUS, take(gpu=1, cpu=8), take(gpu=0.25))
    assert fill_of(tile) == [("free", 0), ("free", 0), ("full", 1), ("shared", 0.25)]
    assert (tile["load"], tile["stranded_by"]) == ({"cpu": 0.25, "memory": 0}, None)


def test_a_device_that_several_fill_is_still_shared():
    assert fill_of(tile_after({"resources": {"gpu": 1}}, take(gpu=0.5), take(gpu=0.5))) == [("shared", 1)]


def test_a_device_is_as_full_as_the_fullest_of_its_types():
    assert fill_of(tile_after(FOUR_GPUS, take(gpu=0.1, gpu_memory="12Gi")))[-1] == ("shared", 0.75)


def test_a_device_is_shared_through_its_parts():
    regions = [{"name": f"region{number}", "resources": {"fpga_region": 1}} for number in range(4)]
    host = {"children": [{"name": "card", "resources": {"fpga": 1}, "children": regions}]}
    tile = tile_after(host, take(fpga_region=1))
    assert (tile["devices"], tile["load"]) == ([{"type": "fpga", "used": 0.25, "state": "shared"}], {})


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
    assert tile_after(FOUR_GPUS, take(**taken))["stranded_by"] == stranded_by


def test_a_drained_device_is_unavailable_and_its_neighbours_are_not():
    tile = tile_after({"resources": {"gpu": 11}}, ("host.drain", {"name": "n1/gpu1"}))
    assert (tile["state"], fill_of(tile)) == ("ready", [("free", 0)] * 10 + [("unavailable", 0)])


def test_the_devices_of_a_draining_host_are_unavailable_and_not_stranded():
    tile = tile_after(FOUR_GPUS, take(cpu=32), ("host.drain", {}))
    assert (tile["state"], fill_of(tile), tile["stranded_by"]) == ("draining", [("unavailable", 0)] * 4, None)
