"""On random logs of every kind of command, a simulation that changes nothing repeats what happened."""

import pytest

from allotter.decisions import GRANTED
from allotter.envelope import Envelope
from allotter_services.history.changes import Changes
from allotter_services.history.jobs import read_jobs
from allotter_services.history.outcome import Fate
from allotter_services.history.punctual import PunctualReplay
from allotter_services.history.simulation import Simulation
from allotter_services.history.spool import Spool
from allotter_services.history.what_if import what_if
from tests.core.stories import Story
from tests.history.logs import START


class Watched(PunctualReplay):
    def __init__(self):
        super().__init__("lab")
        self.grants = []

    def decide(self, command):
        decisions = super().decide(command)
        for grant in (decision for decision in decisions if decision["type"] == GRANTED):
            name = grant["subject"].partition("~")[0]  # a name that is still in use gets a suffix
            self.grants.append((grant["time"], name, grant["data"]["members"]))
        return decisions


def without_leases(value):
    return {key: without_leases(value[key]) for key in value if key != "lease"} if isinstance(value, dict) else value


def lived(seed, edit=lambda data: data):
    """A log, and the grants of a live pool that decided it."""
    story, log, time = Story(seed), [], START
    with Watched() as pool:
        opening = list(story.opening())
        for offset in range(150):
            time += 1000 * story.pause()
            while (due := pool.tick_due(time)) is not None:
                pool.tick(due)
                log.append(Envelope(len(log), due, "/pool", str(len(log)), "allotter.clock.tick", {}))
            kind, data = opening[offset] if offset < len(opening) else story.next_command(pool.ledger)
            log.append(Envelope(len(log), time, "/test", str(len(log)), f"allotter.{kind}", edit(data)))
            pool.decide(log[-1])
    return log, pool.grants


@pytest.mark.parametrize("seed", range(6))
def test_the_unchanged_run_grants_what_the_pool_did(seed, tmp_path):
    log, grants = lived(seed, without_leases)
    spool = Spool(log, tmp_path / "spool")
    with Watched() as pool:
        Simulation(pool, read_jobs("lab", spool, spool), Changes("as it is"), 0).run(spool)
    assert grants
    assert pool.grants[: len(grants)] == grants


@pytest.mark.parametrize("seed", range(3))
def test_every_job_meets_one_fate_and_a_change_of_nothing_changes_no_figure(seed, tmp_path):
    spool = Spool(lived(seed)[0], tmp_path / "spool")
    hosts = sorted(
        {it.data["name"] for it in spool if it.type.endswith("inventory.update") and "name" in it.data}, key=str
    )
    nothing = Changes("nothing", [("here", Envelope(0, 0, "/test", "", "allotter.clock.tick", {}))])
    before, same, smaller = what_if("lab", spool, [nothing, Changes.without_hosts([str(hosts[1])])])
    assert same | {"name": ""} == before | {"name": ""}
    assert sum(smaller[fate] for fate in Fate) == smaller["jobs"] == before["jobs"] > 0
