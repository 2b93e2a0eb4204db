"""`allotter state` and `allotter history`."""

import json

import pytest

from tests.history.logs import command, host, release, request, write
from tests.support.cli import json_lines


@pytest.mark.parametrize(
    "at, sequence, held, waiting",
    [
        ("0", 0, "", ""),
        ("2025-12-31", 0, "", ""),
        ("2", 2, "a", ""),
        ("2026-01-01T00:00:19.999Z", 2, "a", ""),
        ("2026-01-01T01:00:30+01:00", 4, "ab", "c"),
        ("2026-01-01 00:01:30", 6, "bc", ""),
        ("7", 7, "c", ""),
        ("2030-01-01", 7, "c", ""),
    ],
)
def test_state_is_who_held_what_then(allotter, decisions_file, at, sequence, held, waiting):
    state = json.loads(allotter("state", decisions_file, "--at", at, "--json").stdout)
    names = ["".join(row["name"] for row in state[part]) for part in ("allocations", "waiting")]
    assert (state["sequence"], names) == (sequence, [held, waiting])
    assert state["resources"].get("gpu", {"used": 0})["used"] == len(held)


def test_commands_alone_give_the_state_that_their_decisions_do(allotter, commands_file, decisions_file):
    text = allotter("state", commands_file, "--at", "4").stdout
    assert text == allotter("state", decisions_file, "--at", "4").stdout
    assert "a  -  default  holds since 2026-01-01T00:00:10Z  n1/gpu0 gpu=1" in text
    assert "c  -  default  waits since 2026-01-01T00:00:30Z" in text


@pytest.mark.parametrize("at, cause", [("8", "ends at decision 7"), ("noon", "not a time"), ("-1", "not a time")])
def test_a_moment_that_the_log_lacks_is_refused(failure, decisions_file, at, cause):
    assert cause in failure("state", decisions_file, "--at", at)


def test_a_log_with_a_gap_gives_no_state(failure, tmp_path, decisions):
    assert "decision 3 follows decision 1" in failure("state", write(tmp_path / "cut", decisions[::2]))


@pytest.mark.parametrize(
    "name, life",
    [
        ("a", "granted a, released a, granted a"),
        ("n1", "updated n1, granted a, draining n1/gpu0, released a"),
        ("n1/gpu0", "granted a, draining n1/gpu0, released a"),
        ("n10", "updated n10, granted a, created kept"),
    ],
)
def test_history_is_every_decision_about_a_name(allotter, tmp_path, name, life):
    events = [
        *(host("n1", gpu=1), request("a"), host("n10", gpu=1, cpu=1)),
        *(command("host.drain", name="n1/gpu0"), release("a"), request("a")),
        command("reservation.create", name="kept", host="n10", role="ads", resources={"cpu": 1}),
    ]
    decisions = json_lines(allotter("history", name, write(tmp_path / "log", events), "--json").stdout)
    assert ", ".join(f"{one['type'].split('.')[-1]} {one['subject']}" for one in decisions) == life


@pytest.fixture
def shared(tmp_path):
    cards = [{"name": f"gpu{at}", "resources": {"gpu": 1}, "labels": {"model": it}} for at, it in enumerate("AB")]
    events = [
        command("pool.configure", queues={"lab": {"queues": {"vision": {}}}, "prod": {}}),
        command("inventory.update", name="n1", children=cards),
        command("inventory.update", name="n2", resources={"gpu": 1, "memory": "2Gi"}, labels={"model": "C"}),
        request("a", user="ann", queue="lab.vision", where={"labels": {"model": "A"}}),
        request("b", user="bo\x1b", queue="prod", where={"labels": {"model": "B"}}),
        request("c", user="ann", queue="prod"),
        request("d", user="cy", queue="lab.vision"),
        release("a"),
    ]
    return write(tmp_path / "log", events)


@pytest.mark.parametrize(
    "flags, hosts, held, waiting",
    [
        ("", "n1 n2", "a b c", "d"),
        ("--user ann", "n1 n2", "a c", ""),
        ("--queue lab", "n1", "a", "d"),
        ("--host n1/gpu1", "n1", "b", ""),
        ("--label model=A,C", "n1 n2", "a c", ""),
        ("--user ann --host n2", "n2", "c", ""),
    ],
)
def test_state_is_filtered(allotter, shared, flags, hosts, held, waiting):
    state = json.loads(allotter("state", shared, "--at", "7", "--json", *flags.split()).stdout)
    names = [" ".join(row["name"] for row in state[part]) for part in ("hosts", "allocations", "waiting")]
    assert names == [hosts, held, waiting]


def test_state_shows_the_user_and_amounts_with_their_units(allotter, shared):
    lines = allotter("state", shared, "--at", "7", "--queue", "lab").stdout.splitlines()
    assert "  memory: 0 of 2Gi" in lines
    assert [line.split()[:4] for line in lines[-2:]] == [
        ["a", "ann", "lab.vision", "holds"],
        ["d", "cy", "lab.vision", "waits"],
    ]


def test_the_history_of_a_device_says_who_was_there(allotter, shared):
    lines = allotter("history", "n1/gpu0", shared).stdout.splitlines()
    assert [(line.split()[2], line.rpartition("  ")[2]) for line in lines] == [
        ("allocation.granted", "(user ann, queue lab.vision)"),
        ("allocation.released", "(user ann, queue lab.vision)"),
        ("allocation.granted", "(user cy, queue lab.vision)"),
    ]
    assert r"(user bo\x1b, queue prod)" in allotter("history", "n1/gpu1", shared).stdout


def test_a_name_with_no_history_is_an_error(failure, decisions_file):
    assert failure("history", "nobody", decisions_file) == "no decision of pool 'lab' is about 'nobody'"


@pytest.mark.parametrize("arguments", [["state"], ["replay"], ["history", "n1"]])
def test_a_name_cannot_steer_the_terminal(allotter, tmp_path, arguments):
    text = allotter(*arguments, write(tmp_path / "log", [host("n1", gpu=1), request("\x1b[2J[red]")])).stdout
    assert r"\x1b[2J[red]" in text
