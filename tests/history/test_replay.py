"""`allotter replay` decides a file as the allocator would."""

import os
import pty
import subprocess
from contextlib import suppress

import pytest

from allotter_services.codec.engine import Engine
from allotter_services.history import replay
from tests.history.logs import THREE_JOBS_ON_TWO_GPUS, as_lines, command, decided, host, request, write
from tests.support.cli import ALLOTTER, environment, json_lines, run_cli


def test_a_bad_line_is_rejected_and_named_and_the_next_is_served():
    text = as_lines([host("n1", 5, gpu=1)]) + "\n{oops\n" + as_lines([request("a", colour="red"), request("b")])
    result = run_cli("replay", "-", "--json", input=text)
    assert [(one["causeid"], one["type"], one["time"]) for one in json_lines(result.stdout)] == [
        ("1", "allotter.inventory.updated", "2026-01-01T00:00:05Z"),
        ("3", "allotter.command.rejected", "2026-01-01T00:00:05Z"),
        ("4", "allotter.command.rejected", "2026-01-01T00:00:05Z"),
        ("5", "allotter.allocation.granted", "2026-01-01T00:00:05Z"),
    ]
    assert "standard input:3: rejected: not valid JSON" in result.stderr
    assert "standard input:4: rejected: colour: unknown field" in result.stderr


def test_without_json_each_decision_is_a_line_to_read(allotter, commands_file):
    lines = allotter("replay", commands_file).stdout.splitlines()
    assert len(lines) == 7
    assert lines[1].split()[:5] == ["2", "2026-01-01T00:00:10Z", "allocation.granted", "a", "n1/gpu0"]


def test_a_name_that_the_terminal_cannot_show_is_escaped(tmp_path, decisions):
    path = write(tmp_path / "log", [decisions[0] | {"subject": "né"}])
    ascii_only = environment() | {"PYTHONIOENCODING": "ascii"}
    assert b"n\\xe9" in subprocess.check_output([*ALLOTTER, "history", "né", path], env=ascii_only)


@pytest.mark.parametrize(
    "flags, in_file, pool",
    [([], {}, "shell"), ([], {"exportedfrom": "old"}, "old"), (["--pool", "new"], {"exportedfrom": "old"}, "new")],
)
def test_the_pool_comes_from_the_flag_then_the_file_then_the_shell(allotter, tmp_path, flags, in_file, pool):
    path = write(tmp_path / "log", [command("clock.tick") | in_file])
    [decision] = json_lines(allotter("replay", path, "--json", *flags, env={"ALLOTTER_POOL": "shell"}).stdout)
    assert decision["source"] == f"/allotter/{pool}"


def test_several_files_are_decided_in_turn_as_one_log(allotter, tmp_path, decisions):
    parts = THREE_JOBS_ON_TWO_GPUS[:1], [], THREE_JOBS_ON_TWO_GPUS[1:4], THREE_JOBS_ON_TWO_GPUS[4:]
    files = [write(tmp_path / f"part{number}", part) for number, part in enumerate(parts)]
    replayed = json_lines(allotter("replay", *files, "--json").stdout)
    assert [(one["data"], one["causeoffset"]) for one in replayed] == [
        (one["data"], one["causeoffset"]) for one in decisions
    ]
    assert [one["causeid"] for one in replayed[:3]] == ["1", "3:1", "3:2"]
    halves = write(tmp_path / "early", replayed[:3]), write(tmp_path / "late", replayed[3:])
    assert "the same 7 decisions" in allotter("replay", "--verify", *halves, *files).stdout
    runs = json_lines(allotter("what-if", *files, "--placement", "spread", "--json").stdout)[0]["runs"]
    assert [run["granted"] for run in runs] == [3, 3]
    assert f"{files[0]}:1: rejected: time runs backwards" in allotter("replay", files[2], files[0]).stderr


def test_a_file_of_decisions_is_not_taken_for_commands(failure, decisions_file):
    assert "needs a file of commands" in failure("replay", decisions_file)


@pytest.mark.parametrize("journal_bytes", [replay.JOURNAL_BYTES, 1000])
def test_a_command_that_raises_is_refused_and_leaves_no_trace(monkeypatch, journal_bytes):
    decide = Engine.decide

    def decide_then_raise(engine, envelope, failures):
        decisions = decide(engine, envelope, failures)
        if envelope.data["name"] == "poison" and not failures:
            raise RuntimeError("after the ledger has changed")
        return decisions

    def with_two_of(odd_one):
        first, second, *rest = THREE_JOBS_ON_TWO_GPUS
        return [first, second | {"id": "a"}, odd_one, *rest, odd_one, second | {"id": "a"}]

    def sketch(decisions):
        return [(one["id"], one["type"], one["data"].get("members")) for one in decisions]

    expected = decided(with_two_of(request("typo", colour="red")))
    monkeypatch.setattr(Engine, "decide", decide_then_raise)
    monkeypatch.setattr(replay, "JOURNAL_BYTES", journal_bytes)
    decisions = decided(with_two_of(request("poison")))
    assert sketch(decisions) == sketch(expected)
    assert [one["data"]["reason"]["code"] for one in decisions[-2:]] == ["internal_error", "duplicate"]


def test_progress_is_shown_on_a_terminal_and_nowhere_else(allotter, commands_file, decisions_file):
    assert allotter("replay", commands_file, "--json").stderr == ""
    screen, terminal = pty.openpty()
    arguments, shown = [*ALLOTTER, "history", "a", decisions_file, "--json"], b""
    with subprocess.Popen(
        arguments, env=environment() | {"TERM": "xterm", "COLUMNS": "300"}, stdout=subprocess.PIPE, stderr=terminal
    ) as process:
        os.close(terminal)
        with suppress(OSError), open(screen, "rb", buffering=0) as file:  # Linux ends a terminal with an error
            while more := file.read(4096):
                shown += more
        assert len(json_lines(process.stdout.read().decode())) == 2
    assert b"decisions.jsonl" in shown
    assert b"100%" in shown


def test_a_reader_that_leaves_early_causes_no_traceback(tmp_path):
    path = write(tmp_path / "log", [command("clock.tick")] * 5000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*ALLOTTER, "replay", path, "--json"], env=environment(), **pipes) as process:
        assert process.stdout.readline().startswith(b"{")
        process.stdout.close()
        assert b"Error" not in process.stderr.read()
