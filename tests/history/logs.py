"""Small logs for tests."""

import io
import json

from allotter.envelope import encode
from allotter.files import entries_in, read_envelopes
from allotter.times import format_time, parse_time
from allotter_services.history.replay import replay

START = parse_time("2026-01-01T00:00:00Z")


def command(kind, at=None, **data):
    """`at` is in seconds from START."""
    time = {} if at is None else {"time": format_time(START + 1000 * at)}
    return {"type": f"allotter.{kind}", **time, "data": data}


def host(name, at=None, **resources):
    return command("inventory.update", at, name=name, resources=resources)


def request(name, at=None, gpu=1, **fields):
    return command("allocation.request", at, name=name, resources={"gpu": gpu}, **fields)


def release(name, at=None, **fields):
    return command("allocation.release", at, name=name, **fields)


# 1 n1, 2 a granted, 3 b granted, 4 c queued, 5 a released, 6 c granted, 7 b released
THREE_JOBS_ON_TWO_GPUS = [
    host("n1", 0, gpu=2),
    request("a", 10),
    request("b", 20),
    request("c", 30),
    release("a", 90),
    release("b", 100),
]


def as_lines(events):
    return "".join(encode(event).decode() + "\n" for event in events)


def write(path, events):
    path.write_text(as_lines(events), encoding="utf-8")
    return str(path)


def envelopes(events):
    return [envelope for _, envelope in read_envelopes(entries_in(io.StringIO(as_lines(events))))]


def decided(events, pool="lab"):
    """The decisions, as copies that a test may spoil."""
    return [json.loads(encode(one)) for _, decisions in replay(pool, envelopes(events)) for one in decisions]


def renumbered(decisions):
    return [decision | {"id": str(number)} for number, decision in enumerate(decisions, 1)]
