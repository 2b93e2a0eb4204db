"""`allotter book`, `maintenance` and `calendar`."""

import time
from typing import Annotated

import typer

from allotter.commands import Command, CreateBooking, CreateMaintenance, DeleteBooking, DeleteMaintenance
from allotter.errors import AllotterError
from allotter.times import format_time, parse_duration
from allotter_services.cli.options import AsJson, Kafka, Pool, Redis, settings_from
from allotter_services.cli.replies import Timeout, ask, command_from
from allotter_services.cli.request_flags import SELECTING, Fields, Resources, joined, with_some_request_flags
from allotter_services.cli.request_words import resources_from
from allotter_services.cli.terminal import note, print_json
from allotter_services.cli.typed_times import time_from

app = typer.Typer()

Start = Annotated[
    str | None, typer.Option("--from", metavar="TIME", help="Local time: 'tomorrow 9:00', monday, '2026-03-02 09:00'.")
]
End = Annotated[str | None, typer.Option("--to", metavar="TIME", help="When it ends. A day alone means its start.")]
Length = Annotated[str | None, typer.Option("--for", metavar="DURATION", help="In place of --to: 4h, 2d.")]
Delete = Annotated[bool, typer.Option("--delete", help="Call it off, or end it early.")]


@app.command()
@with_some_request_flags("queue", "role", "user", "count", "colocate", "max_per_host", *SELECTING, "tolerates", "more")
def book(
    name: Annotated[str, typer.Argument(metavar="NAME", help="What requests give as --booking.")],
    resources: Resources = None,
    *,
    start: Start = None,
    end: End = None,
    length: Length = None,
    fields: Fields,
    delete: Delete = False,
    timeout: Timeout = None,
    as_json: AsJson = False,
    pool: Pool = None,
    kafka: Kafka = None,
) -> None:
    """Set resources aside for a queue, for a period. The exit status is 1 if that cannot be promised."""
    if delete:
        command = _deletion(DeleteBooking, name, resources, start, end, length, fields)
    else:
        given = {"name": name, "resources": resources_from(resources or []) or None}
        command = command_from(CreateBooking, joined(given | _period(start, end, length), fields))
    ask(settings_from(kafka=kafka, pool=pool), [command], as_json, timeout)


@app.command()
@with_some_request_flags(*SELECTING, "more")
def maintenance(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The window's name.")],
    *,
    start: Start = None,
    end: End = None,
    length: Length = None,
    everywhere: Annotated[bool, typer.Option("--all", help="Every host of the pool.")] = False,
    fields: Fields,
    delete: Delete = False,
    timeout: Timeout = None,
    as_json: AsJson = False,
    pool: Pool = None,
    kafka: Kafka = None,
) -> None:
    """Take hosts out of service for a period. What still runs there at its start is ended."""
    if delete:
        command = _deletion(DeleteMaintenance, name, everywhere, start, end, length, fields)
    elif everywhere == ("where" in fields):
        raise AllotterError("give either --all, or the hosts: --host, --label, --trait or --without")
    else:
        given: Fields = {"name": name, "where": {} if everywhere else None}
        command = command_from(CreateMaintenance, joined(given | _period(start, end, length), fields))
    ask(settings_from(kafka=kafka, pool=pool), [command], as_json, timeout)


@app.command()
def calendar(as_json: AsJson = False, redis: Redis = None, pool: Pool = None) -> None:
    """List the bookings and maintenance windows that have yet to end, in local time."""
    from allotter_services.cli.calendar_table import calendar_table
    from allotter_services.cli.tables import draw
    from allotter_services.cli.viewing import read_view, report_position

    position, entries = read_view(redis, pool, lambda view: view.calendar())
    if as_json:
        print_json(position.as_json() | entries)
    elif any(entries.values()):
        _, capacity = read_view(redis, pool, lambda view: view.capacity())
        draw(calendar_table(entries, capacity["resources"]))
    else:
        note("Nothing is booked, and no maintenance is planned.")
    report_position(position, as_json)


def _deletion(model: type[Command], name: str, *others: object) -> Command:
    if any(others):
        raise AllotterError("--delete takes only the name")
    return command_from(model, {"name": name})


def _period(start: str | None, end: str | None, length: str | None) -> Fields:
    if start is None or (end is None) == (length is None):
        raise AllotterError("give --from, and either --to or --for, as in: --from 'tomorrow 9:00' --for 2d")
    now = int(time.time() * 1000)
    first = time_from("--from", start, now)
    last = time_from("--to", end, now, after=first) if end is not None else first + _milliseconds(length or "")
    return {"starts_at": format_time(first), "ends_at": format_time(last)}


def _milliseconds(length: str) -> int:
    if length.strip().replace(".", "", 1).isdecimal():  # elsewhere it is seconds, which no one books
        raise AllotterError(f"--for {length!r:.60} has no unit; write such as 90m, 4h or 2d")
    try:
        return parse_duration(length)
    except ValueError as error:
        raise AllotterError(f"--for: {error}") from None
