"""What a release stored opens whole in every later one. The recorded files are never written again."""

import json
from pathlib import Path

import pytest

from allotter.envelope import decode_decision, encode
from allotter.files import read_entries, read_envelopes
from allotter_services.codec import rows
from allotter_services.codec.engine import Engine
from allotter_services.codec.reading import apply_decision
from allotter_services.core.state.audit import audit
from allotter_services.core.state.ledger import Ledger
from allotter_services.history.checker import Checker
from allotter_services.recovery.packing import Manifest, unpack


@pytest.fixture(params=["1", "2"])
def folder(request):
    return Path(__file__).with_name(request.param)


def decisions_in(folder):
    return [decode_decision(line) for line in (folder / "decisions.jsonl").read_bytes().splitlines()]


def commands_in(folder):
    return [envelope for _, envelope in read_envelopes(read_entries(folder / "commands.jsonl"))]


def snapshot_in(folder):
    return unpack(
        (folder / "snapshot.gz").read_bytes(), Manifest.model_validate_json((folder / "manifest.json").read_text())
    )


def applied(ledger, decisions):
    for decision in decisions:
        apply_decision(ledger, decision)
    return ledger


def holdings(ledger):
    return {
        "resources": {name: [row["total"], row["used"]] for name, row in rows.pool_row(ledger)["resources"].items()},
        "queues": {row["name"]: row["used"] for row in rows.queue_rows(ledger)},
        **{part: list(getattr(ledger, part)) for part in ("hosts", "allocations", "waiting", "reservations")},
        "rooms": list(ledger.earmarks),
    }


def test_the_recorded_log_is_whole_and_answers_every_command(folder):
    assert list(Checker().faults(decisions_in(folder), commands_in(folder))) == []


def test_the_log_and_the_snapshot_each_give_the_recorded_state(folder):
    restored, recorded = snapshot_in(folder), json.loads((folder / "holdings.json").read_text())
    replayed = applied(Ledger(), decisions_in(folder)[: restored.sequence])
    assert holdings(restored) == holdings(replayed) == recorded
    assert audit(restored) == []


def test_the_rest_of_the_log_applies_to_the_snapshot(folder):
    restored, decisions = snapshot_in(folder), decisions_in(folder)
    assert holdings(applied(restored, decisions[restored.sequence :])) == holdings(applied(Ledger(), decisions))


def test_the_present_engine_decides_on_from_the_snapshot_and_keeps_the_log_whole(folder):
    engine, commands = Engine("default", snapshot_in(folder)), commands_in(folder)
    before, later = decisions_in(folder)[: engine.ledger.sequence], commands[engine.ledger.offset + 1 :]
    decided = [decode_decision(encode(decision)) for command in later for decision in engine.decide(command)]
    assert later and list(Checker().faults(before + decided, commands)) == []
