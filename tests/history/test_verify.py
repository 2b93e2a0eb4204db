"""`replay --verify` finds the first difference, and knows what is not one."""

import json
import re

import pytest

from allotter_services.history.verify import verify
from tests.history.logs import decided, envelopes, renumbered, request, write


def test_a_true_log_has_no_difference(allotter, commands_file, decisions_file):
    result = allotter("replay", "--verify", decisions_file, commands_file)
    assert result.stdout == "No difference: 6 commands gave the same 7 decisions.\n"


def test_the_first_difference_is_shown_down_to_its_field(allotter, tmp_path, commands_file, decisions):
    for decision in decisions[2], decisions[5]:
        decision["data"]["members"][0]["host"] = "elsewhere"
    arguments = "replay", "--verify", commands_file, write(tmp_path / "spoilt", decisions)
    verdict = json.loads(allotter(*arguments, "--json", status=1).stdout)
    assert (verdict["same"], verdict["commands"], verdict["difference"]["offset"]) == (False, 2, 2)
    message = 'decision 3 has data.members.0.host = "elsewhere", but the replay gives "n1"'
    assert verdict["difference"]["message"] == message
    assert message in allotter(*arguments, status=1).stdout


@pytest.mark.parametrize(
    "kept, offset, cause",
    [
        ([0, 1, 3, 4, 5, 6], 2, "it has no decision"),
        ([0, 1, 2, 3, 4, 6], 4, "decision 6 is missing"),
        ([0, 1, 1, 2], 1, "one more than the replay gives"),
        ([0, 1, 2, 1], 1, "not the next command"),
    ],
)
def test_a_lost_or_doubled_decision_is_a_difference(commands, decisions, kept, offset, cause):
    difference = verify("lab", commands, renumbered(decisions[at] for at in kept)).difference
    assert difference.offset == offset
    assert cause in difference.message


def test_decisions_on_commands_that_are_not_there_are_a_difference(commands, decisions):
    assert "take the decisions first" in verify("lab", commands[:-1], decisions).difference.message


@pytest.mark.parametrize("written, undecided", [(0, 6), (4, 2), (5, 2), (6, 1)])
def test_commands_not_yet_decided_are_no_difference(commands, decisions, written, undecided):
    verdict = verify("lab", commands, decisions[:written])
    assert (verdict.difference, verdict.commands, verdict.undecided) == (None, 6 - undecided, undecided)


def test_decisions_of_another_engine_stand_and_the_rest_are_compared(commands, decisions):
    mirrored = json.loads(re.sub(r"n1/gpu(\d)", lambda found: f"n1/gpu{1 - int(found[1])}", json.dumps(decisions)))
    assert verify("lab", commands, mirrored).difference.offset == 1
    mirrored[1]["engine"] = "0"
    verdict = verify("lab", commands, mirrored)
    assert (verdict.difference, verdict.other_engines, verdict.commands) == (None, {"0": 1}, 5)


def test_verifying_needs_both_files(failure, commands_file):
    assert "needs a file of decisions" in failure("replay", "--verify", commands_file)
    assert "needs a file of decisions" in failure("replay", "--verify", commands_file, commands_file)


def test_a_pool_that_has_decided_nothing_yet_has_no_difference(allotter, commands_file, tmp_path):
    assert "Not decided yet: 6" in allotter("replay", "--verify", commands_file, write(tmp_path / "none", [])).stdout


@pytest.mark.parametrize("field, same", [("message", True), ("code", False), ("resource", False)])
def test_a_reason_is_compared_by_its_code_and_figures(commands, decisions, field, same):
    decisions[3]["data"]["reason"][field] = "in other words"
    difference = verify("lab", commands, decisions).difference
    assert difference is None if same else f"data.reason.{field}" in difference.message


def test_a_callers_metadata_is_compared_whole():
    events = [request("a", metadata={"reason": {"code": "x", "message": "mine"}})]
    decisions = decided(events)
    decisions[0]["data"]["metadata"]["reason"]["message"] = "theirs"
    assert "data.metadata.reason.message" in verify("lab", envelopes(events), decisions).difference.message
