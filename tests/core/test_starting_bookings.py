"""Preemption on a host where a booking is about to start."""

from tests.core.driver import Pool


def booked(cpus):
    """One host of 10, with a booking from 1h, whose last grace starts at 59m."""
    pool = Pool(policy={"grace": "60s"})
    pool.report("n", {"cpu": 10})
    assert pool.book("b", {"cpu": cpus}, "1h", "2h").kind == "booking.created"
    return pool


def test_a_request_evicts_just_enough_to_fit_beside_the_booking():
    pool = booked(4)
    pool.run("small", {"cpu": 2})
    pool.run("large", {"cpu": 4})
    pool.until("3545s")

    assert pool.request("urgent", {"cpu": 2}, priority=1).names("revoking") == ["small"]
    assert pool.release("small").names("granted") == ["urgent"]
    assert pool.until("3610s") == []


def test_no_grant_takes_what_a_nomination_needs_beside_the_booking():
    pool = booked(4)
    pool.run("three", {"cpu": 3}, priority=2)
    pool.run("one", {"cpu": 1})
    pool.until("3545s")
    assert pool.request("grows", {"cpu": 3}, priority=5).names("revoking") == ["one"]
    assert pool.request("shrinks", {"cpu": 1}, priority=5).names("revoking") == ["three"]

    assert pool.request("late", {"cpu": 2}, priority=1).kind == "queued"
    assert pool.release("one").names("granted") == ["grows"]


def test_a_victim_that_is_also_in_the_way_of_the_booking_keeps_its_deadline_when_the_request_goes():
    pool = booked(5)
    pool.run("low", {"cpu": 6})
    pool.run("high", {"cpu": 3}, priority=3)
    pool.until("3538s")
    assert pool.request("urgent", {"cpu": 2}, priority=1).names("revoking") == ["low"]
    pool.until("3590s")

    assert pool.release("urgent").names("reprieved") == []
    assert pool.until("1h") == ["revoked low"]


def test_work_that_the_booking_no_longer_needs_still_leaves_for_a_request_that_counted_on_it():
    pool = booked(6)
    pool.run("high", {"cpu": 2}, priority=1)
    pool.run("low", {"cpu": 3})
    assert pool.until("3541s") == ["revoking low"]
    assert pool.request("urgent", {"cpu": 4}, priority=5).names("revoking") == ["high"]

    assert pool.release("high").names("reprieved") == []
    assert pool.until("1h") == ["revoked low", "granted urgent"]
