import asyncio
import signal
import sys
import time
from contextlib import aclosing
from datetime import UTC, datetime

import pytest

from allotter import BlockingClient, Rejected, TimedOut, Unreachable
from allotter.client import renewing
from allotter.client.clock import PoolClock
from allotter.client.schedule import Schedule
from allotter.client.sender import Sender
from allotter.commands import Drain, Explain, Release, Request, Resume
from allotter.decisions import RENEWED, REVOKING
from allotter.envelope import UNHURRIED
from allotter_services.local.child import Child
from tests.support.cli import environment
from tests.support.waiting import PATIENCE, eventually, wait_until

pytestmark = pytest.mark.usefixtures("n1")


def gpus(name, amount, **fields):
    return Request(name=name, resources={"gpu": amount}, **fields)


@pytest.fixture
def state_of(operator):
    def state_of(name):
        try:
            return operator.submit(Explain(name=name))["data"]["state"]
        except Rejected:
            return "gone"

    return state_of


async def test_a_lease_is_held_through_its_block_and_released_even_after_an_error(client, state_of):
    with pytest.raises(ZeroDivisionError):
        async with client.lease(gpus("job", 1)) as lease:
            assert "lease_until" in lease.decision["data"]
            assert (state_of("job"), lease.revoking.is_set()) == ("granted", False)
            raise ZeroDivisionError
    assert state_of("job") == "gone"


async def test_a_lease_is_renewed_past_its_first_term(client):
    async with (
        client.lease(gpus("job", 1, lease="600ms")) as lease,
        aclosing(client.follow(int(lease.decision["id"]))) as decisions,
        asyncio.timeout(PATIENCE),
    ):
        renewals = 0
        while renewals < 4:
            renewals += (await anext(decisions))["type"] == RENEWED
        assert not lease.ended.is_set()


async def test_a_notice_of_expiry_is_answered_by_a_renewal_at_once(client, monkeypatch):
    monkeypatch.setattr(Schedule, "due", lambda *_: time.monotonic() + 1e6)  # no renewal falls due by itself
    async with (
        client.lease(gpus("job", 1, lease="200ms")) as lease,
        aclosing(client.follow(int(lease.decision["id"]) + 1)) as decisions,
        asyncio.timeout(PATIENCE),
    ):
        about_it = (decision["type"] async for decision in decisions if decision["subject"] == "job")
        assert [await anext(about_it) for _ in range(4)] == [REVOKING, RENEWED] * 2


async def test_a_failed_renewal_is_tried_again_without_waiting_for_the_next_one_due(client, monkeypatch):
    send, failures = Sender.send, []

    async def fail_thrice(sender, value):
        if len(failures) < 3:
            failures.append(value)
            raise Unreachable("cut off")
        return await send(sender, value)

    monkeypatch.setattr(renewing, "_RETRY_SECONDS", (0.01, 0.02))
    async with (
        client.lease(gpus("job", 1, lease="4s")) as lease,
        aclosing(client.follow(int(lease.decision["id"]) + 1)) as decisions,
        asyncio.timeout(PATIENCE),
    ):
        monkeypatch.setattr(Sender, "send", fail_thrice)
        first = await anext(decision async for decision in decisions if decision["subject"] == "job")
    assert (len(failures), first["type"]) == (3, RENEWED)


async def test_a_long_lease_is_renewed_unhurried(client, monkeypatch):
    moments = iter([0])
    monkeypatch.setattr(Schedule, "due", lambda *_: next(moments, time.monotonic() + 1e6))
    async with client.lease(gpus("job", 1)) as lease, asyncio.timeout(PATIENCE):
        lease.changed.clear()
        await lease.changed.wait()
        await client.submit(Explain(name="job"))  # which takes the renewal's decision along
    async with aclosing(client.follow(int(lease.decision["id"]) + 1)) as decisions, asyncio.timeout(PATIENCE):
        renewal = await anext(decision async for decision in decisions if decision["type"] == RENEWED)
    assert renewal["causeid"].endswith(UNHURRIED)


def test_the_pools_clock_is_never_thought_earlier_than_it_is():
    def reply(stamp):
        return {"time": datetime.fromtimestamp(stamp, UTC).isoformat()}

    now, moment = time.monotonic(), datetime.fromtimestamp(2000, UTC)
    clock = PoolClock(reply(1000), now - 100)
    assert clock.earliest(moment) == pytest.approx(now + 900, abs=0.1)
    clock.learn(reply(1100), now - 30)  # held up for 30 s
    assert clock.earliest(moment) == pytest.approx(now + 900, abs=0.1)
    clock.learn(reply(1600), now)  # the broker's clock was set forward
    assert clock.earliest(moment) == pytest.approx(now + 400, abs=0.1)


async def test_a_waiting_holder_is_told_why_and_may_give_up(client, state_of):
    def give_up(reply):
        raise LookupError(reply["data"]["reason"]["code"])

    with pytest.raises(LookupError, match="never_fits"):
        async with client.lease(gpus("large", 3), on_queued=give_up):
            pytest.fail("it cannot fit")
    assert state_of("large") == "gone"


async def test_a_lease_waits_for_room(client, state_of):
    async def hold():
        async with client.lease(gpus("second", 2)) as lease:
            return lease.name

    async with client.lease(gpus("first", 2)):
        second = asyncio.create_task(hold())
        await eventually(lambda: state_of("second") == "waiting")
    assert await second == "second"


async def test_a_holder_hears_of_a_notice_of_its_withdrawal_and_of_the_end(client):
    async with client.lease(gpus("job", 1)) as lease, asyncio.timeout(PATIENCE):
        await client.submit(Drain(name="n1", deadline="1h"))
        await lease.revoking.wait()
        assert (lease.reason["code"], lease.ended.is_set()) == ("drained", False)
        assert lease.deadline.tzinfo

        await client.submit(Resume(name="n1"))
        await eventually(lambda: not lease.revoking.is_set())
        assert lease.reason is lease.deadline is None

        await client.submit(Drain(name="n1", deadline=0))
        await lease.ended.wait()
        assert lease.revoking.is_set()


async def test_a_timeout_withdraws_the_request(client, state_of):
    with pytest.raises(TimedOut):
        async with client.lease(gpus("large", 3), timeout=0.3):
            pytest.fail("it cannot fit")
    assert state_of("large") == "gone"


async def test_a_cancellation_withdraws_the_request(client, state_of):
    waiting = asyncio.create_task(client.lease(gpus("large", 3)).__aenter__())
    await eventually(lambda: state_of("large") == "waiting")
    waiting.cancel()
    with pytest.raises(asyncio.CancelledError):
        await waiting
    assert state_of("large") == "gone"


async def test_a_lease_never_releases_a_namesake(client, state_of):
    async with client.lease(gpus("job", 1)) as lease:
        with pytest.raises(Rejected, match="name_in_use"):
            async with client.lease(gpus("job", 1)):
                pytest.fail("the name is taken")
        assert state_of("job") == "granted"

        await client.submit(Release(name="job"))
        await client.request(gpus("job", 1))
        assert (lease.ended.is_set(), lease.reason["code"]) == (True, "released")
    assert state_of("job") == "granted"


def test_a_blocking_lease_is_signalled_while_its_holder_blocks(served, operator, state_of):
    with BlockingClient(served) as client:
        with client.lease(gpus("job", 1)) as lease:
            operator.submit(Drain(name="n1", deadline="1h"))
            assert lease.revoking.wait(PATIENCE)
        assert state_of("job") == "gone"


def test_ctrl_c_withdraws_a_blocking_request(served, state_of, tmp_path):
    program = """
import signal, allotter, allotter.commands
signal.signal(signal.SIGINT, signal.default_int_handler)
with allotter.BlockingClient() as client, client.lease(allotter.commands.Request(name="large", resources={"gpu": 3})):
    pass
"""
    with Child("holder", [sys.executable, "-c", program], tmp_path / "log", environment(served)) as holder:
        wait_until(lambda: state_of("large") == "waiting")
        holder.process.send_signal(signal.SIGINT)
        holder.process.wait(PATIENCE)
    assert holder.output().endswith("KeyboardInterrupt\n")
    assert state_of("large") == "gone"
