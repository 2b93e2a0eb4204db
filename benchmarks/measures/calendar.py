"""A request and its release with 1,000 bookings on 1,000 hosts, against none."""

import random
from collections.abc import Iterator

from allotter.commands import CreateBooking, UpdateInventory
from allotter.decisions import BOOKING_CREATED
from allotter.times import format_time
from benchmarks.harness.commands import Command, release, request
from benchmarks.harness.core import Core, Cost
from benchmarks.report import Row, against
from benchmarks.run import Run, confirm

HOUR = 3_600_000
ROUNDS = 5


def measure(run: Run) -> Iterator[Row]:
    hosts, requests = run.size((1000, 400), quick=(10, 4))
    inventory = [(UpdateInventory.TYPE, {"name": f"n{at}", "resources": {"gpu": 8, "cpu": 64}}) for at in range(hosts)]
    chance = random.Random(0)
    calendars = {
        "spread over a month": [_booking(at, chance.choice([1, 4, 8]), chance.randint(1, 720)) for at in range(hosts)],
        "that take every GPU tomorrow": [_booking(at, 8, 24) for at in range(hosts)],
    }
    for name, bookings in calendars.items():
        booked, plain = Core(*inventory), Core(*inventory)
        confirm(booked.decide(bookings).decided[BOOKING_CREATED] == hosts, "every booking is accepted")
        for kind, is_preemptible in (("preemptible", True), ("not preemptible", False)):
            costs = [Cost(), Cost()]
            for _ in range(ROUNDS):
                commands = _requests(chance, requests, is_preemptible)
                costs = [cost + core.decide(commands) for cost, core in zip(costs, (booked, plain), strict=True)]
            with_calendar, without = (cost.each_command for cost in costs)
            title = f"A request that is {kind}, with {hosts:,} bookings {name}, against none"
            yield Row(title, against(with_calendar, without), with_calendar / without, at_most=3)


def _booking(number: int, gpus: int, hour: int) -> Command:
    period = {"starts_at": format_time(hour * HOUR), "ends_at": format_time((hour + 24) * HOUR)}
    return CreateBooking.TYPE, {"name": f"b{number}", "resources": {"gpu": gpus}} | period


def _requests(chance: random.Random, count: int, is_preemptible: bool) -> list[Command]:
    """About half would still run when tomorrow's bookings start."""
    terms = [{"resources": {"gpu": 1, "cpu": 4}, "duration": f"{chance.randint(1, 48)}h"} for _ in range(count)]
    asks = [request(f"j{at}", it | {"preemptible": is_preemptible}) for at, it in enumerate(terms)]
    return asks + [release(f"j{at}") for at in range(count)]
