"""Logs that a later version has written to."""

import pytest

from allotter_services.codec.errors import TooOld
from allotter_services.codec.reading import apply_decision
from allotter_services.core.state.ledger import Ledger
from tests.allocator.driving import Pool, command, host, kind_of, request
from tests.allocator.logs import Scribe
from tests.support.waiting import wait_until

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
    apply_decision(ledger, decisions[0])
    with pytest.raises(TooOld, match=TOO_OLD):
        apply_decision(ledger, decisions[1])


@pytest.mark.parametrize("arguments", [["audit", "--no-views"], ["replay", "--verify"]], ids=" ".join)
def test_a_reader_of_history_says_that_it_is_too_old(decisions, cli, arguments):
    result = cli(*arguments, check=False)

    assert result.returncode == 1
    assert TOO_OLD in result.stderr


def test_the_projector_says_that_it_is_too_old(decisions, services):
    projector = services.start("projector")

    projector.wait_until(lambda: TOO_OLD in projector.output() or "built the view" in projector.output())
    assert "built the view" not in projector.output()


def test_an_allocator_that_is_too_old_says_so_and_leaves_the_pool_to_one_that_is_not(pool, start_allocator):
    scribe = Scribe(pool).record(host())
    scribe.write([decision | UNKNOWN for decision in scribe.decide(command("clock.tick"))])

    old = start_allocator()  # the first to join, so the group prefers it
    assert TOO_OLD in old.wait_for_log("stopped serving")["message"]
    new = start_allocator(program="tests.allocator.altered", env={"KNOWS": UNKNOWN["type"]})

    assert kind_of(pool.ask(request("a"))[0]) == "allocation.granted"
    assert new.has_role("owner", pool.name) and old.has_role("stopped", pool.name)


def test_a_later_engine_s_decisions_stand_unless_a_field_of_theirs_would_be_lost(settings, start_allocator):
    additions = {"same": {}, "field": {"booking": "paper"}, "nested": {"queues": {"default": {"horoscope": 1}}}}
    pools = {name: Pool(settings, name).create() for name in additions}
    for name, pool in pools.items():
        scribe = Scribe(pool)
        *others, last = scribe.decide(host(), command("pool.configure", policy={"grace": 1}))
        scribe.write([*others, last | {"engine": "999", "data": last["data"] | additions[name]}])
    allocator = start_allocator()

    assert kind_of(pools["same"].ask(request("a"))[0]) == "allocation.granted"
    wait_until(lambda: allocator.logged("too old") and allocator.logged("unknown field 'booking'"))
    wait_until(lambda: allocator.logged("unknown field 'queues.default.horoscope'"))
