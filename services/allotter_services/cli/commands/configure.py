"""`allotter config`, `apply` and `queue set`."""

import asyncio
from typing import Annotated, Any

import typer

from allotter.client.outgoing import CLI_SOURCE
from allotter.commands import ConfigurePool, ConfigureQueue, parse_command
from allotter.errors import AllotterError
from allotter_services.cli.options import AsJson, Kafka, Pool, Redis, settings_from
from allotter_services.cli.request_words import fields_from, labels_from, resources_from
from allotter_services.cli.terminal import print_json, say

app = typer.Typer()
queue = typer.Typer(help="Make or change one queue.", no_args_is_help=True)
app.add_typer(queue, name="queue")

_DELETES = "none"


def _quota(meaning: str) -> Any:
    return typer.Option(metavar="TYPE=AMOUNT", help=f"{meaning} May be repeated; TYPE={_DELETES} deletes one.")


@app.command()
def config(as_json: AsJson = False, pool: Pool = None, kafka: Kafka = None, redis: Redis = None) -> None:
    """Print the pool's resource types, queues, profiles, functions and policy, as a file that `apply` takes."""
    from allotter_services.applying.configuration import operators_part
    from allotter_services.applying.live import read_pool
    from allotter_services.applying.plans import event
    from allotter_services.cli.configuration_text import as_yaml, spelt

    contents = asyncio.run(read_pool(settings_from(kafka=kafka, pool=pool, redis=redis)))
    configuration = contents.capacity["configuration"]
    if as_json:
        print_json(event(ConfigurePool, operators_part(configuration)))
    else:
        data = spelt(operators_part(configuration), configuration["resource_types"])
        print(as_yaml([event(ConfigurePool, data)]), end="")


@app.command()
def apply(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Configuration, queues, hosts, their labels, reservations.")
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the difference; change nothing.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Remove and revoke without asking.")] = False,
    pool: Pool = None,
    kafka: Kafka = None,
    redis: Redis = None,
) -> None:
    """Show how the pool differs from the files, and make it so. It asks before it removes or revokes anything."""
    from allotter_services.cli.applying import apply_files

    apply_files(settings_from(kafka=kafka, pool=pool, redis=redis), files, dry_run=dry_run, yes=yes)


@queue.command("set")
def set_(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The queue's path, such as research.vision.")],
    guarantee: Annotated[list[str] | None, _quota("What it can take back: gpu=8, gpu=50% or gpu=2w.")] = None,
    limit: Annotated[list[str] | None, _quota("The most that it may use.")] = None,
    user_limit: Annotated[list[str] | None, _quota("The most that one user may use.")] = None,
    max_priority: Annotated[int | None, typer.Option(metavar="N", help="Reject a higher priority.")] = None,
    stopped: Annotated[bool | None, typer.Option("--stopped/--open", help="Reject new requests, or take them.")] = None,
    budget: Annotated[
        list[str] | None,
        typer.Option(metavar="TYPE=HOURS", help=f"Such as gpu=1000. Replaces the budget; {_DELETES} deletes it."),
    ] = None,
    per: Annotated[
        str | None, typer.Option(metavar="PERIOD", help="Of --budget: day, week or month (the default), in UTC.")
    ] = None,
    max_duration: Annotated[
        str | None, typer.Option(metavar="TIME", help=f"The longest duration, and the default one: 2d, or {_DELETES}.")
    ] = None,
    order: Annotated[
        str | None, typer.Option(metavar="age|fair", help="At equal priority: the oldest, or the least recent use.")
    ] = None,
    label: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Run only where a host or device has it. Replaces the queue's where."),
    ] = None,
    others: Annotated[
        list[str] | None, typer.Option("--set", metavar="FIELD=JSON", help="Any other field. FIELD=null deletes one.")
    ] = None,
    as_json: AsJson = False,
    pool: Pool = None,
    kafka: Kafka = None,
) -> None:
    """Make a queue, or change only the fields and the types that are given, and print the queue."""
    from allotter import BlockingClient
    from allotter.standard_types import standard_types
    from allotter_services.applying.configuration import by_path
    from allotter_services.cli.configuration_text import fields_text

    quotas = {"guarantee": guarantee, "limit": limit, "user_limit": user_limit}
    flags: dict[str, Any] = {field: _amounts(words) for field, words in quotas.items() if words} | {
        "name": name,
        "max_priority": max_priority,
        "stopped": stopped,
        "budget": _budget(budget, per),
        "max_duration": max_duration,
        "order": order,
        "where": {"labels": labels_from(label)} if label else None,
    }
    fields, extra = {field: value for field, value in flags.items() if value is not None}, fields_from(others or [])
    fields |= {field: None for field in ("budget", "max_duration") if fields.get(field) == _DELETES}
    if twice := sorted(fields.keys() & extra.keys()):
        raise AllotterError(f"--set {twice[0]}: it is already given")
    command = parse_command(ConfigureQueue.TYPE, fields | extra)
    with BlockingClient(settings_from(kafka=kafka, pool=pool), source=CLI_SOURCE) as client:
        reply = client.submit(command)
    if as_json:
        print_json(reply)
    else:
        units = {kind: {"unit": declared.unit} for kind, declared in standard_types().items()}
        say(f"{name}: {fields_text(by_path(reply['data']['queues'])[name], units) or 'no guarantee and no limit'}")


def _budget(words: list[str] | None, per: str | None) -> dict[str, Any] | str | None:
    if per and words in (None, [_DELETES]):
        raise AllotterError("--per needs the hours too, as in: --budget gpu=1000 --per week")
    if not words or words == [_DELETES]:
        return _DELETES if words else None
    return {"hours": _amounts(words), "per": per or "month"}


def _amounts(words: list[str]) -> dict[str, Any]:
    pairs = resources_from([pair for word in words for pair in word.split(",")])
    return {kind: None if amount == _DELETES else amount for kind, amount in pairs.items()}
