"""Orders that go by recent use."""

import pytest

from allotter_services.core.state.recent_use import Account
from tests.core.driver import Pool

FAIR = {"default": {"order": "fair"}}


def test_users_take_turns_at_room_that_comes_free_together():
    pool = Pool(queues=FAIR).with_host({"gpu": 4})
    pool.run("busy", {"gpu": 4})
    pool.queue("a1 a2 a3 a4", {"gpu": 1}, user="a")
    pool.queue("b1 b2 b3", {"gpu": 1}, user="b")
    assert pool.release("busy").names("granted") == ["a1", "b1", "a2", "b2"]


def test_a_newcomer_goes_before_a_sweep_that_has_the_hold_but_not_before_a_higher_priority():
    pool = Pool(queues=FAIR).with_host({"gpu": 1})
    pool.run("s0", {"gpu": 1}, user="a", preemptible=False)
    pool.queue("s1 s2", {"gpu": 1}, user="a")
    pool.after("1h").queue("new", {"gpu": 1}, user="b")
    assert (pool.explain("new").data["place"], pool.explain("s1").data["behind"]) == (1, "new")
    pool.queue("urgent", {"gpu": 1}, user="a", priority=1)
    assert pool.release("s0").names("granted") == ["urgent"]
    assert pool.release("urgent").names("granted") == ["new"]


@pytest.mark.parametrize(("half_life", "first"), [("1h", "a"), ("7d", "b")])
def test_old_use_fades(half_life, first):
    pool = Pool(queues=FAIR, policy={"half_life": half_life}).with_host({"gpu": 1})
    pool.run("long-ago", {"gpu": 1}, user="a", duration="10h")
    pool.until("1d")
    pool.run("lately", {"gpu": 1}, user="b", duration="1h")
    for user in "ab":
        pool.queue(user, {"gpu": 1}, user=user)
    assert pool.until("25h") == ["revoked lately", f"granted {first}"]


@pytest.mark.parametrize(("order", "first"), [("share", "heavy"), ("fair", "light")])
def test_queues_past_their_guarantees_go_by_recent_use(order, first):
    queues = {name: {"guarantee": {"gpu": 1}} for name in ("heavy", "light")} | {"other": {}}
    pool = Pool(queues=queues, policy={"order": order, "hold_after": "9d"}).with_host({"gpu": 3})
    pool.run("past", {"gpu": 3}, queue="heavy", duration="1d")
    pool.until("1d")
    for queue in queues:
        pool.run(f"in-{queue}", {"gpu": 1}, queue=queue)
    for queue in ("heavy", "light"):
        pool.queue(queue, {"gpu": 1}, queue=queue)
    assert pool.release("in-other").names("granted") == [first]


@pytest.mark.parametrize("elapsed", [1, 999, 5000, 12_345, 10**6])
def test_decay_in_integers_is_within_a_millionth_of_the_exponential(elapsed):
    account = Account(0)
    account.level = {"gpu": 2**60}
    assert account.level_at(elapsed, 5000).get("gpu", 0) / 2**60 == pytest.approx(0.5 ** (elapsed / 5000), abs=1e-6)
