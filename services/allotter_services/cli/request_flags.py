"""The flags that `allotter request` shares with `run`, `book` and `maintenance`, as fields of their commands."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import typer

from allotter.errors import AllotterError
from allotter_services.cli.request_words import fields_from, labels_from, names_from

Fields = dict[str, Any]
_Command = Callable[..., None]
SELECTING = ("host", "trait", "without", "label")
Resources = Annotated[
    list[str] | None, typer.Argument(metavar="TYPE=AMOUNT", help="For each member: gpu=0.5 cpu=2 memory=4Gi.")
]


def with_request_flags(command: _Command) -> _Command:
    """Gives a command these flags in place of its keyword parameter `fields`, which receives what they say."""
    return _with_flags(command, inspect.signature(_fields).parameters)


def with_some_request_flags(*names: str) -> Callable[[_Command], _Command]:
    flags = inspect.signature(_fields).parameters
    return lambda command: _with_flags(command, {name: flags[name] for name in names})


def _with_flags(command: _Command, flags: Mapping[str, inspect.Parameter]) -> _Command:
    parameters: list[inspect.Parameter] = []
    for parameter in inspect.signature(command).parameters.values():
        parameters += flags.values() if parameter.name == "fields" else [parameter]

    @functools.wraps(command)
    def with_flags(**given: Any) -> None:
        fields = _fields(**{name: given.pop(name) for name in flags})
        command(**given, fields=fields)

    with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_flags


def joined(given: Fields, others: Fields) -> Fields:
    """The fields that have a value, none of which may come both from a flag and from --set."""
    given = {field: value for field, value in given.items() if value is not None}
    if twice := next((field for field in others if field in given), None):
        raise AllotterError(f"{twice!r} is given twice, once by --set")
    return given | others


def _fields(
    *,
    queue: Annotated[str | None, typer.Option(metavar="PATH", help="Such as research.vision.")] = None,
    role: Annotated[str | None, typer.Option(metavar="PATH", help="May use what is reserved for this role.")] = None,
    user: Annotated[str | None, typer.Option(metavar="NAME", help="Whose per-user limit it counts against.")] = None,
    priority: Annotated[int | None, typer.Option(metavar="N", help="Higher goes first.")] = None,
    profile: Annotated[str | None, typer.Option(metavar="NAME", help="Supplies what is left out.")] = None,
    count: Annotated[int | None, typer.Option(metavar="N", help="Members of a gang: all are granted, or none.")] = None,
    colocate: Annotated[str | None, typer.Option(metavar="LABEL", help="All members share one value of it.")] = None,
    max_per_host: Annotated[int | None, typer.Option(metavar="N", help="At most this many members on a host.")] = None,
    host: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only on these hosts: n1,n2.")] = None,
    trait: Annotated[list[str] | None, typer.Option(metavar="NAME", help="A trait that the host must have.")] = None,
    without: Annotated[list[str] | None, typer.Option(metavar="NAME", help="A trait that the host must lack.")] = None,
    label: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="Of the host or its devices: model=T4,L4.")
    ] = None,
    tolerates: Annotated[
        list[str] | None, typer.Option(metavar="TAINT", help="May go on hosts with this taint. * stands for any text.")
    ] = None,
    booking: Annotated[
        str | None, typer.Option(metavar="NAME", help="Run in this booking's room. Give its --queue too.")
    ] = None,
    wait: Annotated[
        bool | None,
        typer.Option(
            "--wait/--no-wait",
            help="Queue even if it can never fit the pool as it is, or be denied unless it fits now.",
            show_default=False,
        ),
    ] = None,
    max_wait: Annotated[str | None, typer.Option(metavar="TIME", help="Be denied if still waiting then: 1h.")] = None,
    lease: Annotated[str | None, typer.Option(metavar="TIME", help="End unless renewed this often: 10m.")] = None,
    duration: Annotated[
        str | None, typer.Option(metavar="TIME", help="A hard end, which lets it backfill: 2h.")
    ] = None,
    preemptible: Annotated[bool | None, typer.Option(help="Whether it may be evicted (by default it may).")] = None,
    more: Annotated[
        list[str] | None, typer.Option("--set", metavar="FIELD=JSON", help="Any other field, such as groups.")
    ] = None,
) -> Fields:
    where = {"traits": trait, "without": without, "labels": labels_from(label or []), "hosts": names_from(host or [])}
    flags = {
        "where": {test: values for test, values in where.items() if values} or None,
        "queue": queue, "role": role, "user": user, "priority": priority, "profile": profile,
        "count": count, "colocate": colocate, "max_per_host": max_per_host,
        "tolerates": names_from(tolerates or []) or None, "booking": booking,
        "wait": wait, "max_wait": max_wait, "lease": lease, "duration": duration, "preemptible": preemptible,
    }  # fmt: skip
    return joined(flags, fields_from(more or []))
