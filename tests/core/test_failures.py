"""A fault in the core costs at most what was being decided."""

import pytest

from allotter.envelope import Envelope
from allotter.times import parse_duration
from allotter_services.core.handlers import deadlines
from allotter_services.history.replay import Replay
from tests.core.driver import START, Answer, copy_of


@pytest.fixture
def send(monkeypatch):
    """Sends to a pool in which a host whose name starts with "bad" cannot fall silent."""
    change_host = deadlines.change_host

    def faulty(recorder, name, event, is_reply):
        change_host(recorder, name, event, is_reply)
        if name.startswith("bad"):
            raise ZeroDivisionError("a fault in a timer")

    def send(kind, elapsed=0, **data):
        offset = send.replay.ledger.offset + 1
        command = Envelope(offset, START + parse_duration(elapsed), "/test", str(offset), f"allotter.{kind}", data)
        return Answer(send.replay.decide(command))

    monkeypatch.setattr(deadlines, "change_host", faulty)
    with Replay("test") as send.replay:
        yield send


def test_a_timer_that_raises_is_set_aside_and_the_rest_is_decided(send):
    for name, ttl in {"early": "1m", "bad": "2m", "late": "3m", "lasting": "1d"}.items():
        send("inventory.update", name=name, ttl=ttl, resources={"cpu": 1})
    answer = send("allocation.request", "5m", name="a", resources={"cpu": 1}, where={"hosts": ["lasting"]})
    assert answer.kind == "granted"
    assert (answer.names("timer.postponed"), answer.names("host.silent")) == (["bad"], ["early", "late"])
    assert [it.kind for it in send("allocation.release", "6m", name="a").all] == ["released"]


def test_a_timer_that_was_set_aside_is_tried_again_later_even_after_a_restart(send, monkeypatch):
    send("inventory.update", name="bad", ttl="1m")
    send("clock.tick", "1m")
    assert copy_of(send.replay.ledger).timers.first()[0] == START + parse_duration("11m")
    monkeypatch.undo()
    assert send("clock.tick", "11m").names("host.silent") == ["bad"]


def test_many_timers_that_raise_are_set_aside_together(send):
    names = [f"bad{at}" for at in range(9)]
    for name in names:
        send("inventory.update", name=name, ttl="1m")
    answer = send("inventory.update", "1m", name="good")
    assert (answer.kind, answer.names("timer.postponed")) == ("inventory.updated", names)
