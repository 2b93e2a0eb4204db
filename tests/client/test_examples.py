import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from allotter import Rejected
from allotter.commands import Drain, Explain, Release, RemoveInventory, Request, UpdateInventory, Where
from allotter_services.local.child import Child
from tests.support.cli import environment, json_lines, run_cli
from tests.support.services import Services
from tests.support.waiting import PATIENCE, wait_until

ROOT = Path(__file__).parents[2]
# Notes its process id and devices, and runs until it is told to stop, or its note is removed.
JOB = 'note="$0/$JOB_NAME"; echo "$$ $CUDA_VISIBLE_DEVICES" >> "$note"; while [ -e "$note" ]; do sleep 0.1; done'


def run_python(settings, *arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.check_output(command, env=environment(settings), text=True, timeout=PATIENCE)


class Host:
    """A host of four GPUs, and what its consumer has started."""

    def __init__(self, operator, settings, folder):
        self.operator, self.notes = operator, folder / "notes"
        self.notes.mkdir()
        command = [sys.executable, ROOT / "examples/consumer.py", "box", folder / "state", "sh", "-c", JOB, self.notes]
        self.consumer = Child("consumer", command, folder / "log", environment(settings))

    def grant(self, name, gpus):
        self.operator.request(Request(name=name, resources={"gpu": gpus}, where=Where(labels={"box": ["yes"]})))

    def starts(self, name):
        """The process id and the devices of each time that it was started."""
        note = self.notes / name
        return [line.split() for line in note.read_text().splitlines()] if note.exists() else []

    def runs(self, name):
        try:
            return any(psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE for pid, _ in self.starts(name))
        except psutil.NoSuchProcess:
            return False

    def was_released(self, name):
        try:
            return not self.operator.submit(Explain(name=name))
        except Rejected:
            return True


@pytest.fixture
def host(operator, served, tmp_path):
    operator.submit(UpdateInventory(name="box", resources={"gpu": 4}, labels={"box": "yes"}))
    host = Host(operator, served, tmp_path)
    yield host
    host.consumer.kill()
    for note in host.notes.iterdir():
        note.unlink()
    operator.submit(RemoveInventory(name="box"))


def test_the_producer_is_granted_denied_and_leases(served):
    granted, denied, leased = run_python(served, ROOT / "examples/producer.py").splitlines()
    assert granted.startswith("granted [{'provider': 'example-1/gpu0', 'resources': {'gpu': 0.5}")
    assert denied.startswith("denied")
    assert leased.startswith("leased [{'provider': 'example-1/gpu1'")


def test_the_replay_shows_who_held_gpus_then(served, operator, host):
    host.grant("past", 2)
    position = operator.position()
    operator.submit(Release(name="past"))
    replayed = run_python(served, ROOT / "examples/replay.py", position)
    assert replayed == f"As of decision {position}:\n  'past' holds 2 GPU\n"


def test_the_consumer_is_right_after_its_own_kill(operator, host):
    host.consumer.start()
    for name in ("stays", "goes", "finishes"):
        host.grant(name, 1)
        host.consumer.wait_until(lambda name=name: host.runs(name))
    assert [host.starts(name)[0][1] for name in ("stays", "goes", "finishes")] == ["0", "1", "2"]

    host.consumer.kill()
    (host.notes / "finishes").unlink()
    operator.submit(Release(name="goes"))
    host.grant("brief", 1)
    operator.submit(Release(name="brief"))
    host.grant("new", 2)

    host.consumer.start()
    host.consumer.wait_until(lambda: host.runs("new") and host.was_released("finishes"))
    assert host.starts("new")[0][1] == "1,3"
    assert (host.runs("goes"), host.starts("brief"), host.starts("finishes")) == (False, [], [])
    assert (host.runs("stays"), len(host.starts("stays"))) == (True, 1)


def test_the_consumer_joins_late_from_the_view_and_heeds_a_notice(served, operator, host, tmp_path):
    def viewed():
        return json_lines(run_cli("allocations", "--json", settings=served).stdout)[0]["allocations"]

    with Services(served, tmp_path) as services:
        services.start("projector")
        host.grant("early", 0.5)
        wait_until(viewed)
    host.grant("after-the-view", 1)
    host.consumer.start()
    host.consumer.wait_until(lambda: host.runs("early") and host.runs("after-the-view"))
    assert "allotter:" not in host.consumer.output()  # it did not have to do without the view

    operator.submit(Drain(name="box/gpu0", deadline="1h"))
    host.consumer.wait_until(lambda: host.was_released("early"))
    assert (host.runs("early"), host.runs("after-the-view")) == (False, True)


def test_the_fleet_is_accepted_and_the_manual_runs_on_it(served):
    published = run_cli("publish", ROOT / "examples/fleet.yaml", "--wait", settings=served)
    assert published.stderr == "Sent 5 commands: 4 inventory.updated, 1 pool.configured.\n"

    manual = (ROOT / "docs/client.md").read_text()
    programs = re.findall(r"```python\n(.*?)```\n\nIt prints:\n\n```text\n(.*?)```", manual, re.S)
    assert len(programs) == manual.count("```python")
    for program, output in programs:
        assert run_python(served, "-c", program) == output
    (session,) = re.findall(r"```sh\n(.*?)```", manual, re.S)
    script = f'allotter() {{ "$0" -m allotter_services "$@"; }}\n{session}'
    subprocess.run(["sh", "-ec", script, sys.executable], env=environment(served), cwd=ROOT, check=True)
