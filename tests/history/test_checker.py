"""The checker passes a true log, and fails each kind of false one."""

import json

import pytest

from allotter_services.history.checker import Checker
from tests.history.logs import command, decided, envelopes, host, release, renumbered, request, write


def found(decisions, commands=None):
    return [(fault.code, fault.sequence) for fault in Checker().faults(decisions, commands)]


def messages(decisions, commands=None):
    return "\n".join(map(str, Checker().faults(decisions, commands)))


def test_a_true_log_passes(allotter, commands_file, decisions_file):
    assert allotter("audit", commands_file, decisions_file).stdout == "No faults in 7 decisions on 6 commands.\n"


def test_an_audit_says_what_it_could_not_check(allotter, decisions_file):
    assert "Not checked: that every command was decided" in allotter("audit", decisions_file).stdout


def test_a_grant_written_twice_fails(commands, decisions):
    assert ("repeated_id", 2) in found([*decisions[:2], *decisions[1:]], commands)


def test_a_doubled_grant_fails_under_an_id_of_its_own(commands, decisions):
    assert "decision 3: a is granted twice" in messages(renumbered([*decisions[:2], decisions[1]]), commands)


def test_a_command_decided_again_later_fails(commands, decisions):
    assert ("decided_twice", 8) in found(renumbered([*decisions, decisions[2]]), commands)


def test_a_command_sent_twice_that_takes_effect_twice_fails():
    decisions = decided([host("n1", gpu=1), request("a"), release("a"), request("a")])
    decisions[3]["causeid"] = decisions[1]["causeid"]
    assert messages(decisions) == "decision 4: the command '2' takes effect again after its reply 2"


def test_a_missing_grant_fails(decisions):
    del decisions[2]
    assert found(decisions) == [("gap", 4)]


def test_a_missing_grant_fails_even_with_the_ids_closed_up(commands, decisions):
    assert ("not_decided", 3) in found(renumbered(decisions[:2] + decisions[3:]), commands)
    assert found(renumbered(decisions[:5] + decisions[6:]), commands) == [("causelast", 5)]


def test_an_overcommitting_grant_fails(allotter, tmp_path, decisions):
    decisions[2]["data"]["members"] = decisions[1]["data"]["members"]
    report = json.loads(allotter("audit", write(tmp_path / "spoilt", decisions), "--json", status=1).stdout)
    first = report["faults"][0]
    assert (report["sound"], first["code"], first["sequence"]) == (False, "state", 3)
    assert "granting b overcommits" in first["message"]


def test_a_grant_past_a_limit_fails():
    limited = command("pool.configure", queues={"default": {"limit": {"gpu": 1}}})
    unlimited = command("pool.configure", queues={"default": {}})
    decisions = decided([limited]) + decided([unlimited, host("n1", gpu=2), request("a"), request("b")])[1:]
    assert messages(decisions) == "decision 4: granting b takes queue default past its limit of gpu"


@pytest.mark.parametrize(
    "at, change, fault",
    [
        (4, {"reply": False}, ("reply", 6)),
        (5, {"reply": True}, ("reply", 6)),
        (4, {"causelast": True}, ("causelast", 6)),
        (1, {"causelast": False}, ("causelast", 2)),
        (1, {"causeid": "another"}, ("wrong_cause", 2)),
        (5, {"causeid": "another"}, ("wrong_cause", 6)),
        (6, {"causeoffset": "9"}, ("no_command", 7)),
        (2, {"time": "2025-01-01T00:00:00Z"}, ("time", 3)),
        (2, {"data": {}}, ("state", 3)),
    ],
)
def test_a_spoilt_envelope_fails(commands, decisions, at, change, fault):
    decisions[at] |= change
    assert fault in found(decisions, commands)


@pytest.mark.parametrize("written, undecided", [(0, 6), (5, 2), (7, 0)])
def test_a_log_may_end_anywhere(commands, decisions, written, undecided):
    checker = Checker()
    assert list(checker.faults(decisions[:written], commands)) == []
    assert checker.undecided == undecided


def test_duplicates_and_unreadable_commands_pass():
    events = [host("n1", gpu=1), *[request("a") | {"id": "same"}] * 2, {"data": {}}, {"id": "same"}]
    assert found(decided(events), envelopes(events)) == []


def test_a_line_that_is_no_decision_is_named(failure, tmp_path, decisions):
    del decisions[3]["reply"]
    assert "spoilt:4: not a decision: 'reply'" in failure("audit", write(tmp_path / "spoilt", decisions))
