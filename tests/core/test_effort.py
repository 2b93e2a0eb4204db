"""A command has a budget of steps, and what it leaves undone goes on at the next tick."""

from allotter_services.codec.engine import Engine
from tests.core.driver import Pool, copy_of


def full_pool_with_a_backlog(steps):
    pool = Pool()
    pool.engine = Engine("test", steps=steps)
    pool.with_host({"cpu": 40}).run("all", {"cpu": 40})
    pool.queue(" ".join(f"w{at}" for at in range(40)), {"cpu": 1})
    return pool


def tick_until_done(pool):
    granted = []
    while pool.engine.next_due() == pool.now:
        granted += pool.tick().names("granted")
    return granted


def test_what_one_command_cannot_serve_is_served_in_order_by_ticks_that_are_due_at_once():
    pool = full_pool_with_a_backlog(steps=600)
    answer = pool.release("all")
    assert 0 < len(answer.names("granted")) < 40 and answer.all[-1].kind == "work.deferred"
    assert answer.names("granted") + tick_until_done(pool) == [f"w{at}" for at in range(40)]


def test_what_was_left_undone_outlasts_a_restart():
    pool = full_pool_with_a_backlog(steps=600)
    pool.release("all")
    pool.engine = Engine("test", copy_of(pool.ledger), steps=600)
    assert tick_until_done(pool)[-1] == "w39" and not pool.ledger.waiting


def test_in_a_log_without_ticks_a_later_command_goes_on_with_it():
    pool = full_pool_with_a_backlog(steps=600)
    pool.release("all")
    assert not pool.explain("w39").names("granted")
    assert pool.after("1s").explain("w39").names("granted")


def test_a_search_that_runs_out_says_so_and_never_that_it_cannot_fit():
    pool = Pool().with_hosts(20, {"gpu": 8})
    ways = [{"groups": [{"resources": {"gpu": (340 + way + at) / 1000}} for at in range(17)]} for way in range(32)]
    assert pool.queue("puzzle", alternatives=ways).code == "search_limit"
    assert not tick_until_done(pool)
    assert pool.report("large", {"gpu": 9}).names("granted") + tick_until_done(pool) == ["puzzle"]
