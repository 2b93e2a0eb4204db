"""The subcommands that send a command and print its reply."""

import asyncio
from functools import partial
from typing import Annotated, cast

import typer

from allotter.commands import Drain, DryRun, Explain, Release, Renew, Request, Resume
from allotter.errors import AllotterError
from allotter.settings import Settings
from allotter_services.cli.expectations import with_expected_start
from allotter_services.cli.options import AsJson, Kafka, Pool, Redis, settings_from
from allotter_services.cli.replies import Timeout, ask, ask_for_grant, command_from, releases_of
from allotter_services.cli.request_flags import Fields, Resources, joined, with_request_flags
from allotter_services.cli.request_words import resources_from
from allotter_services.cli.terminal import say
from allotter_services.cli.view_filters import Hosts, Labels, Queues, Users, filter_from
from allotter_services.views.filters import Filter

app = typer.Typer()

Name = Annotated[str, typer.Argument(metavar="NAME", help="The name of the request.")]
Paths = Annotated[list[str] | None, typer.Argument(metavar="PATH", help="Hosts (n1), or devices (n1/gpu0).")]
IfId = Annotated[str | None, typer.Option(metavar="ID", help="Act only if the allocation has this id.")]
ListOnly = Annotated[bool, typer.Option("--dry-run", help="Print what is selected; change nothing.")]


@app.command()
@with_request_flags
def request(
    name: Name,
    resources: Resources = None,
    *,
    fields: Fields,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the answer it would get; change nothing.")] = False,
    until_granted: Annotated[
        bool, typer.Option("--until-granted", help="Stay until it is granted, with no limit but a --timeout.")
    ] = False,
    id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="The command's id, which makes it safe to run again.")
    ] = None,
    timeout: Timeout = None,
    as_json: AsJson = False,
    pool: Pool = None,
    kafka: Kafka = None,
) -> None:
    """Ask for resources. The exit status is 1 if the request is denied or rejected, or can never fit."""
    fields = joined({"name": name, "resources": resources_from(resources or []) or None}, fields)
    settings = settings_from(kafka=kafka, pool=pool)
    if dry_run:  # with no id, or the real request would be taken for its duplicate
        ask(settings, [command_from(DryRun, fields)], as_json, timeout)
    else:
        command = cast(Request, command_from(Request, fields))
        ask_for_grant(settings, command, as_json, timeout, id=id, until_granted=until_granted)


@app.command()
def release(
    names: Annotated[list[str] | None, typer.Argument(metavar="NAME", help="The names of the requests.")] = None,
    user: Users = None,
    queue: Queues = None,
    host: Hosts = None,
    label: Labels = None,
    if_id: IfId = None,
    list_only: ListOnly = False,
    timeout: Timeout = None,
    as_json: AsJson = False,
    pool: Pool = None,
    kafka: Kafka = None,
    redis: Redis = None,
) -> None:
    """End allocations and withdraw waiting requests, by name or by a filter, all before their room is given away."""
    if if_id is not None and len(names or ()) != 1:
        raise AllotterError("--if-id needs exactly one name")
    settings = settings_from(kafka=kafka, pool=pool, redis=redis)
    names = _select(settings, names, filter_from(user, queue, host, label), list_only, are_paths=False)
    commands = [command_from(Release, {"name": names[0], "if_id": if_id})] if len(names) == 1 else releases_of(names)
    ask(settings, commands, as_json, timeout)


@app.command()
def renew(
    name: Name,
    if_id: IfId = None,
    timeout: Timeout = None,
    as_json: AsJson = False,
    pool: Pool = None,
    kafka: Kafka = None,
) -> None:
    """Run an allocation's lease again from now."""
    command = command_from(Renew, {"name": name, "if_id": if_id})
    ask(settings_from(kafka=kafka, pool=pool), [command], as_json, timeout)


@app.command()
def explain(
    name: Name,
    timeout: Timeout = None,
    as_json: AsJson = False,
    pool: Pool = None,
    kafka: Kafka = None,
    redis: Redis = None,
) -> None:
    """Say why a request waits now and when it should start, or where it runs and when it ends."""
    settings = settings_from(kafka=kafka, pool=pool, redis=redis)
    ask(settings, [command_from(Explain, {"name": name})], as_json, timeout, partial(with_expected_start, settings))


@app.command()
def drain(
    paths: Paths = None,
    deadline: Annotated[str | None, typer.Option(metavar="TIME", help="Also end what runs there by then: 10m.")] = None,
    user: Users = None,
    queue: Queues = None,
    host: Hosts = None,
    label: Labels = None,
    list_only: ListOnly = False,
    timeout: Timeout = None,
    as_json: AsJson = False,
    pool: Pool = None,
    kafka: Kafka = None,
    redis: Redis = None,
) -> None:
    """Stop placing work on hosts or devices, by name or by a filter."""
    settings = settings_from(kafka=kafka, pool=pool, redis=redis)
    paths = _select(settings, paths, filter_from(user, queue, host, label), list_only, are_paths=True)
    ask(settings, [command_from(Drain, {"name": path, "deadline": deadline}) for path in paths], as_json, timeout)


@app.command()
def resume(
    paths: Paths = None,
    user: Users = None,
    queue: Queues = None,
    host: Hosts = None,
    label: Labels = None,
    list_only: ListOnly = False,
    timeout: Timeout = None,
    as_json: AsJson = False,
    pool: Pool = None,
    kafka: Kafka = None,
    redis: Redis = None,
) -> None:
    """End drains, and withdraw their notices."""
    settings = settings_from(kafka=kafka, pool=pool, redis=redis)
    paths = _select(settings, paths, filter_from(user, queue, host, label), list_only, are_paths=True)
    ask(settings, [command_from(Resume, {"name": path}) for path in paths], as_json, timeout)


def _select(
    settings: Settings, names: list[str] | None, only: Filter, list_only: bool, *, are_paths: bool
) -> list[str]:
    if bool(names) == bool(only):
        raise AllotterError("give either names, or a filter: --user, --queue, --host or --label")
    if only:
        from allotter_services.cli.selecting import select_allocations, select_paths

        names = asyncio.run((select_paths if are_paths else select_allocations)(settings, only))
    if not names:
        raise AllotterError("the filter selects nothing")
    if list_only:
        for name in names:
            say(name)
        raise typer.Exit
    return list(dict.fromkeys(names))
