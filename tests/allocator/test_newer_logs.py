"""Logs that a later version has written to."""

import pytest

from allotter_services.ledger.errors import TooOld
from allotter_services.ledger.ledger import Ledger
from tests.allocator.driving import host, request
from tests.allocator.logs import Scribe

UNKNOWN = {"type": "allotter.allocation.teleported", "engine": "999", "data": {}}
TOO_OLD = "too old for the log: decision 2 has the unknown type 'allotter.allocation.teleported'"


@pytest.fixture
def decisions(pool):
    scribe = Scribe(pool)
    known, unknown = scribe.decide(host(), request("a"))
    scribe.write(written := [known, unknown | UNKNOWN])
    return written


def test_the_ledger_refuses_a_type_that_it_does_not_know(decisions):
    ledger = Ledger()
    ledger.apply(decisions[0])
    with pytest.raises(TooOld, match=TOO_OLD):
        ledger.apply(decisions[1])


@pytest.mark.parametrize("arguments", [["audit", "--no-views"], ["replay", "--verify"]], ids=" ".join)
def test_a_reader_of_history_says_that_it_is_too_old(decisions, cli, arguments):
    result = cli(*arguments, check=False)

    assert result.returncode == 1
    assert TOO_OLD in result.stderr


def test_the_projector_says_that_it_is_too_old(decisions, services):
    projector = services.start("projector")

    projector.wait_until(lambda: TOO_OLD in projector.output() or "built the view" in projector.output())
    assert "built the view" not in projector.output()
